#include "core/dialects/tensorflow/builder/graph_builder.h"
#include "core/dialects/tensorflow/file/graph_def_writer.h"
#include "core/graph/walk.h"
#include "core/pipeline/report.h"
#include "core/support/atomic_file.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>

#include <random>

using namespace switchyard;
using namespace switchyard::test;

namespace {

/// SWITCHYARD_SEEDS asks for a longer search.
int seedCount()
{
    return std::max(qEnvironmentVariableIntValue("SWITCHYARD_SEEDS"), 100);
}

/// Conds and loops nested in any way, over integers, with captures, constant predicates, a variable and Asserts.
class NestedProgram {
public:
    NestedProgram(unsigned seed, ControlForm form) : m_random(seed), m_builder(form) {}

    Graph build()
    {
        Values values = {m_builder.input("a", DType::Int32), m_builder.input("b", DType::Int32)};
        m_flag = m_builder.input("p", DType::Bool);
        m_variable = m_builder.op("VarHandleOp", {}, {{"dtype", DType::Int32}, {"shape", Shape::scalar()}});
        m_builder.node("AssignVariableOp", {m_variable, values[0]});
        const ValueNest results = block(values, 3, 2);
        return m_builder.finish(ValueNest::map({{"first", results[0]}, {"second", results[1]}, {"state", read()}}));
    }

private:
    size_t below(size_t limit) { return m_random() % limit; }
    Value pick(const Values &values)
    {
        return values[values.size() - 1 - std::min(below(values.size()), below(values.size()))];
    }
    Value number(size_t limit) { return m_builder.scalar(static_cast<int32_t>(below(limit))); }
    Value read() { return m_builder.op("ReadVariableOp", {m_variable}, {{"dtype", DType::Int32}}); }

    Value predicate(const Values &values)
    {
        const size_t kind = below(6);
        return kind == 0   ? m_flag
               : kind == 1 ? m_builder.op("LogicalNot", {m_flag})
                           : m_builder.op("Less", {kind == 2 ? number(3) : pick(values), number(4)});
    }

    ValueNest loop(const Values &values, int depth)
    {
        const auto withVariables = [&values](const ValueNest &variables) {
            Values all = values;
            std::ranges::copy(flatten(variables), std::back_inserter(all));
            return all;
        };
        return m_builder.whileLoop(
            [&](const ValueNest &v) {
                return predicate(below(4) ? withVariables(v) : flatten(block(withVariables(v), depth, 1)));
            },
            [&](const ValueNest &v) { return block(withVariables(v), depth, 2); },
            ValueNest::list({pick(values), pick(values)}), {.maximumIterations = number(4)});
    }

    ValueNest statement(const Values &values, int depth)
    {
        switch (below(depth > 0 ? 12 : 7)) {
        case 0:
            return number(5);
        case 1:
            m_builder.node(below(2) ? "AssignAddVariableOp" : "AssignVariableOp", {m_variable, pick(values)});
            return {};
        case 2:
            return read();
        case 3:
            if (below(4) == 0)
                m_builder.node("Assert", {m_builder.op("NotEqual", {pick(values), m_builder.scalar(6)}), pick(values)});
            return m_builder.op("Identity", {pick(values)});
        case 4:
        case 5:
        case 6:
            return m_builder.op(below(2) ? "AddV2" : "Sub", {pick(values), pick(values)});
        case 7:
        case 8:
            return loop(values, depth - 1);
        default:
            const auto branch = [&, count = below(3)] { return block(values, depth - 1, count); };
            return m_builder.cond(predicate(values), branch, branch);
        }
    }

    ValueNest block(Values values, int depth, size_t resultCount)
    {
        for (size_t left = depth == 3 ? 4 : below(4); left > 0; --left)
            std::ranges::copy(flatten(statement(values, depth)), std::back_inserter(values));
        std::vector<ValueNest> results;
        while (results.size() < resultCount)
            results.emplace_back(pick(values));
        return ValueNest::list(results);
    }

    std::mt19937 m_random;
    GraphBuilder m_builder;
    Value m_flag;
    Value m_variable;
};

/// Switches and Merges wired in any way that is deterministic, as no cond() would: values cross between conds, and
/// predicates are passed in any order.
std::string tangledGraph(unsigned seed)
{
    struct Wire {
        std::string name;
        std::map<char, int> sides;
    };
    std::mt19937 random(seed);
    std::string text = "a: int; p: bool; q: bool; r: bool; c = 7;";
    std::vector<Wire> wires = {{"a"}, {"c"}};
    const auto pick = [&] {
        return wires[wires.size() - 1 - std::min(random() % wires.size(), random() % wires.size())];
    };
    const auto add = [&](const std::string &definition, const std::map<char, int> &sides) {
        const std::string name = "n" + std::to_string(wires.size());
        text += name + " = " + definition + ";";
        return wires.emplace_back(Wire{name, sides});
    };
    const auto gate = [&](const Wire &wire, char predicate, int side) {
        std::map<char, int> sides = wire.sides;
        sides[predicate] = side;
        const std::string name = "s" + std::to_string(wires.size());
        text += name + " = Switch " + wire.name + " " + predicate + ";";
        return wires.emplace_back(Wire{name + ":" + std::to_string(side), sides});
    };
    const auto fitsUnder = [](const Wire &wire, const std::map<char, int> &sides) {
        return std::ranges::includes(sides, wire.sides);
    };
    const auto merge = [&](const Wire &wire) {
        std::map<char, int> sides = wire.sides;
        const auto chosen = std::next(sides.begin(), static_cast<ptrdiff_t>(random() % sides.size()));
        chosen->second ^= 1;
        Wire other = pick();
        while (!fitsUnder(other, sides))
            other = pick();
        std::vector<std::pair<char, int>> order(sides.begin(), sides.end());
        std::ranges::shuffle(order, random);
        for (const auto &[predicate, side] : order)
            other = other.sides.contains(predicate) && random() % 3 ? other : gate(other, predicate, side);
        sides.erase(chosen);
        return add("Merge " + (random() % 2 ? wire.name + " " + other.name : other.name + " " + wire.name), sides);
    };
    for (int step = 0; step < 30; ++step) {
        const Wire first = pick();
        const Wire second = pick();
        const char predicate = "pqr"[random() % 3];
        std::map<char, int> both = first.sides;
        both.insert(second.sides.begin(), second.sides.end());
        if (const auto kind = random() % 4; kind == 0 && !first.sides.contains(predicate))
            gate(first, predicate, static_cast<int>(random() % 2));
        else if (kind == 1 && !first.sides.empty())
            merge(first);
        else if (fitsUnder(second, both))
            add("Sub " + first.name + (random() % 4 || second.name[0] != 'n' ? " " : " c ^") + second.name, both);
    }
    std::string sum = "out = AddN";
    for (int term = 0; term < 3; ++term) {
        Wire wire = pick();
        while (!wire.sides.empty())
            wire = merge(wire);
        sum += " " + wire.name;
    }
    return text + sum;
}

/// Each node's op, attributes, outputs and edges, in the order of the graph. Names are left out.
std::string structureOf(const Graph &graph)
{
    std::map<const Node *, size_t> numbers;
    const auto spelled = [&numbers](const auto &values, const std::vector<Node *> &controls) {
        std::string text;
        for (const Value &value : values)
            text += " " + std::to_string(numbers[value.node]) + ":" + std::to_string(value.index);
        for (const Node *control : controls)
            text += " ^" + std::to_string(numbers[control]);
        return text;
    };
    const std::vector<Region *> regions = regionsWithin(graph.root());
    for (const Region *region : regions) {
        for (const auto *nodes : {&region->parameters, &region->nodes}) {
            for (const Node *node : *nodes)
                numbers.try_emplace(node, numbers.size());
        }
    }
    std::string text;
    for (const Region *region : regions) {
        for (const Node *node : region->nodes) {
            text += node->op.name() + spelled(node->inputs, node->controlInputs);
            for (const auto &[name, value] : node->attributes)
                text += " " + name + "=" + toString(value);
            for (const ValueType &output : node->outputs)
                text += " " + dtypeName(output.dtype);
            text += "\n";
        }
        text += "->" + spelled(region->results, region->controlResults) + "\n";
    }
    return text;
}

Graph writtenAndRead(const Graph &graph, Encoding encoding)
{
    const QTemporaryDir folder;
    const std::string path = folder.filePath("model").toStdString();
    std::string bytes;
    writeGraphDef(graph, encoding, [&bytes](std::string_view piece) { bytes += piece; });
    writeFileAtomically(path, bytes);
    return readModelFile(path).graph;
}

} // namespace

class TestRandomPrograms : public QObject {
    Q_OBJECT

private slots:
    void nestedProgramsKeepTheirValues()
    {
        int skipped = 0;
        for (int seed = 0; seed < seedCount(); ++seed) {
            const auto regions = convertChecked(modelOf(NestedProgram(seed, ControlForm::Regions).build()));
            const auto dataflow = convertChecked(modelOf(NestedProgram(seed, ControlForm::SwitchMerge).build()));
            const std::string where = "seed " + std::to_string(seed) + ": ";
            if (firstDisagreement(*regions) == "before fails on every feed") {
                ++skipped;
                continue;
            }
            for (const auto &conversion : {regions, dataflow}) {
                QCOMPARE(where + firstDisagreement(*conversion), where);
                QVERIFY2(conversion->warnings.empty(), where.c_str());
            }
            for (const Feeds &feeds : feedsForEveryBranch(regions->before()))
                QCOMPARE(where + outcomeOf(dataflow->before(), feeds), where + outcomeOf(regions->before(), feeds));
        }
        QVERIFY(skipped < seedCount() / 10);
    }

    /// The loops make up to three trips, so the lower bounds are sometimes broken. One with a write in it stays.
    void flatteningKeepsValuesAndEffects()
    {
        int flatCount = 0;
        for (int seed = 0; seed < seedCount(); ++seed) {
            const ControlForm form = seed % 2 ? ControlForm::Regions : ControlForm::SwitchMerge;
            const auto conversion = convert(modelOf(NestedProgram(seed, form).build()),
                                            {.fit = {.target = "flat", .maxTrips = {{"", 1 + seed % 3}}}},
                                            {.stages = {Stage::Fitted}, .verifiesPasses = true});
            const Graph &fitted = conversion->graph(Stage::Fitted);
            flatCount += conversion->reportOf(Stage::Fitted).refusals.empty() ? 1 : 0;
            const std::string where = "seed " + std::to_string(seed) + ": ";
            for (Feeds feeds : feedsForEveryBranch(conversion->before())) {
                const std::string expected = outcomeOf(conversion->before(), feeds);
                std::erase_if(feeds, [&](auto feed) { return !inputNamed(fitted, feed.first); });
                const std::string actual = outcomeOf(fitted, feeds);
                const bool isEitherError = expected.starts_with("error") || actual.starts_with("error");
                if (fitted.outputNames.back() != "assumptions_hold")
                    QCOMPARE(where + actual, where + expected);
                else if (!isEitherError && !actual.ends_with("false"))
                    QCOMPARE(where + actual, where + expected + "; true");
            }
        }
        QVERIFY(flatCount > seedCount() / 4);
    }

    /// Writing adds Identities for names, and Stateless to ops, so those are not counted.
    void convertingTwiceChangesNothing()
    {
        const auto work = [](const Graph &graph) {
            std::map<std::string, int64_t> counts;
            for (const auto &[op, count] : countOps(graph))
                counts[op.starts_with("Stateless") ? op.substr(std::size("Stateless") - 1) : op] += count;
            std::string text;
            for (const auto &[op, count] : counts)
                text += op == "Identity" ? "" : " " + op + "=" + std::to_string(count);
            return text;
        };
        for (int seed = 0; seed < seedCount(); ++seed) {
            const auto once = convertChecked(modelOf(NestedProgram(seed, ControlForm::SwitchMerge).build()));
            const auto twice = writtenAndReread(*once);
            const std::string where = "seed " + std::to_string(seed) + ": ";
            QCOMPARE(where + controlFlowOf(twice->after()), where + controlFlowOf(once->after()));
            QCOMPARE(where + work(twice->after()), where + work(once->after()));
        }
    }

    /// The first writing adds the nodes that carry the outputs' names.
    void writingThenReadingGivesTheSameGraph()
    {
        for (int seed = 0; seed < seedCount(); ++seed) {
            const ControlForm form = seed % 2 ? ControlForm::Regions : ControlForm::SwitchMerge;
            const Graph graph = writtenAndRead(NestedProgram(seed, form).build(), Encoding::Binary);
            const std::string where = "seed " + std::to_string(seed) + ": ";
            QCOMPARE(where + structureOf(writtenAndRead(graph, static_cast<Encoding>(seed % 3))),
                     where + structureOf(graph));
        }
    }

    void tangledCondsKeepTheirValues()
    {
        for (int seed = 0; seed < seedCount(); ++seed) {
            const std::string graph = tangledGraph(seed);
            const auto conversion = convertChecked(modelFromShorthand(graph), {.outputs = {"out"}});
            QVERIFY2(conversion->warnings.empty(),
                     (conversion->warnings.empty() ? "" : graph + conversion->warnings[0].text()).c_str());
            QVERIFY2(!countOps(conversion->after()).contains("Merge"), graph.c_str());
            QCOMPARE(firstDisagreement(*conversion) + graph, graph);
        }
    }
};

QTEST_APPLESS_MAIN(TestRandomPrograms)
#include "tst_random_programs.moc"
