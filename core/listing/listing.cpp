#include "core/listing/listing.h"

#include "core/analysis/trip_count.h"
#include "core/graph/walk.h"
#include "core/listing/calls.h"
#include "core/listing/mentions.h"
#include "core/listing/variables.h"
#include "core/ops/control_flow.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/support/ranges.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <set>
#include <unordered_map>

namespace switchyard::listing {
namespace {

using Kind = Statement::Kind;
using Texts = std::vector<std::string>;

constexpr size_t maxLineWidth = 100;

std::string joined(const Texts &texts)
{
    return absl::StrJoin(texts, ", ");
}

std::string typeOf(Value value)
{
    const ValueType &type = value.type();
    if (isHandle(type.dtype) && type.elementDType != DType::Unknown)
        return "holds " + typeText(type.elementDType, type.elementShape);
    return typeTextOf(value);
}

/// What has been noted for a line that is still being spelled.
struct Draft {
    std::vector<NodeId> nodes;
    std::vector<Phrase> phrases;
    std::vector<Variable> assigned;
};

/// One of a list of parameters or results.
struct Item {
    std::string text;
    Draft draft;
};

class Lister {
public:
    explicit Lister(const Graph &graph)
        : m_graph(graph), m_statements(graph), m_identifiers(assignVariables(graph, m_statements))
    {
    }

    std::vector<Line> list(const Region &wanted)
    {
        const RegionTree tree(m_graph.root());
        const std::vector<Statement> &all = m_statements.all();
        for (size_t at = 0; at < all.size(); ++at) {
            m_statement = &all[at];
            if (!tree.encloses(wanted, *m_statement->region) && !opensLoopOf(wanted))
                continue;
            // A test right at the top of a loop with no range is that loop's own.
            if (m_statement->kind == Kind::Open && m_statement->node && isLoop(*m_statement->node))
                at += openLoop(all[at + 1].kind == Kind::Test && all[at + 1].node == m_statement->node ? &all[at + 1]
                                                                                                       : nullptr);
            else
                addStatement();
        }
        closeBlock(0);
        const int outermost = m_lines.empty() ? 0 : std::ranges::min(m_lines, {}, &Line::depth).depth;
        for (Line &line : m_lines)
            line.depth -= outermost;
        return std::move(m_lines);
    }

private:
    bool opensLoopOf(const Region &body) const
    {
        return m_statement->kind == Kind::Open && m_statement->node == body.owner && body.kind == RegionKind::Body;
    }

    const std::string &nameOf(Value value) const { return m_identifiers.at(keyOf(value)); }

    /// Notes the nodes that go into the text, for the next line.
    Spelling spell(Value given)
    {
        const Value value = m_statements.resolve(given);
        for (; given != value && !given.node->isParameter(); given = given.node->inputs[given.index])
            m_draft.nodes.push_back(given.node->id);
        const bool isInline = m_statements.isInline(value);
        if (isInline)
            m_draft.nodes.push_back(value.node->id);
        const Tensor *constant = isInline ? constantOf(*value.node) : nullptr;
        if (constant && isShort(*constant))
            return spellLiteral(*constant);
        const size_t phrase = m_draft.phrases.size();
        m_draft.phrases.push_back({.value = value, .depth = m_nesting++, .isVariable = !isInline});
        Spelling spelling = isInline && !constant
                                ? spellNode(*value.node, [this](Value operand) { return spell(operand); })
                                : Spelling{nameOf(value)};
        --m_nesting;
        m_draft.phrases[phrase].text = spelling.text;
        return spelling;
    }

    /// Spells a variable that the next line writes, and notes the value that it takes.
    const std::string &assign(Value target, Value value)
    {
        if (value) {
            m_draft.assigned.push_back({nameOf(target), value});
            m_draft.phrases.push_back({.value = value, .text = nameOf(target), .isVariable = true});
        }
        return nameOf(target);
    }

    /// Notes a value that the next line tests, returns or appends.
    Value give(Value value)
    {
        m_draft.assigned.push_back({"", m_statements.resolve(value)});
        return value;
    }

    const Node *stepOfLine(const std::string &code) const
    {
        if (m_statement->kind == Kind::Evaluate)
            return constantOf(*m_statement->node) ? nullptr : m_statement->node;
        if (m_statement->kind == Kind::Open) {
            const Region &region = *m_statement->region;
            const bool isFirst = region.owner && region.kind != RegionKind::Function && region.index() == 0;
            return isFirst && code.ends_with(':') ? region.owner : nullptr;
        }
        const Node *step = nullptr;
        for (const Phrase &phrase : m_draft.phrases) {
            if (phrase.depth == 0 && !phrase.isVariable && !constantOf(*phrase.value.node))
                step = phrase.value.node;
        }
        return step;
    }

    /// Python has no empty block, and needs no empty else.
    void closeBlock(int depth)
    {
        if (m_lines.empty() || !m_lines.back().opensBlock() || depth > m_lines.back().depth)
            return;
        if (m_lines.back().code == "else:")
            m_lines.pop_back();
        else
            m_lines.push_back({m_lines.back().depth + 1, "pass", "", m_lines.back().nodes, m_lines.back().region});
    }

    /// TensorFlow's If and While take any tensor for a predicate, by rules that are not Python's.
    Spelling spellPredicate(Value predicate)
    {
        const ValueType &type = predicate.type();
        const bool isPlain =
            type.dtype == DType::Bool && std::ranges::all_of(type.shape.dims(), [](int64_t dim) { return dim == 1; });
        return isPlain ? spell(predicate) : Spelling{"is_true(" + spell(predicate).text + ")"};
    }

    void add(std::string code, std::string comment = {}, int deeper = 0)
    {
        closeBlock(m_statement->depth + deeper);
        if (const Node *node = m_statement->node)
            m_draft.nodes.insert(m_statement->kind == Kind::Copy ? m_draft.nodes.end() : m_draft.nodes.begin(),
                                 node->id);
        const Region *region = m_statement->region;
        Line line = {.depth = m_statement->depth + deeper,
                     .comment = std::move(comment),
                     .nodes = std::move(m_draft.nodes),
                     .region = region->kind == RegionKind::Condition ? region->owner->regions.back() : region,
                     .step = stepOfLine(code),
                     .mentions = locatePhrases(code, m_draft.phrases),
                     .assigned = std::move(m_draft.assigned)};
        line.code = std::move(code);
        for (int i = 0; line.step && line.opensBlock() && i < line.step->outputCount(); ++i)
            line.results.push_back({nameOf(line.step->output(i)), line.step->output(i)});
        m_lines.push_back(std::move(line));
        m_draft = {};
    }

    /// On one line if that is short, and else with a line for each item.
    void addList(const std::string &opening, const std::vector<Item> &items, const std::string &closing)
    {
        const std::string line = opening + joined(transformed(items, &Item::text)) + closing;
        if (line.size() <= maxLineWidth || items.size() < 2) {
            for (const Item &item : items) {
                std::ranges::copy(item.draft.nodes, std::back_inserter(m_draft.nodes));
                std::ranges::copy(item.draft.phrases, std::back_inserter(m_draft.phrases));
                std::ranges::copy(item.draft.assigned, std::back_inserter(m_draft.assigned));
            }
            return add(line);
        }
        add(opening);
        for (const Item &item : items) {
            m_draft = item.draft;
            add(item.text + ",", "", 1);
        }
        add(closing);
    }

    static std::string commentOn(const Values &targets)
    {
        const auto isScalar = [](Value value) {
            return value.type().shape.rank() == 0 && !isHandle(value.type().dtype);
        };
        Texts types;
        std::ranges::transform(targets, std::back_inserter(types), typeOf);
        return std::ranges::all_of(targets, isScalar) ? "" : shortened(joined(types), maxLineWidth);
    }

    void addStatement()
    {
        switch (m_statement->kind) {
        case Kind::Evaluate:
            return addEvaluation(*m_statement->node);
        case Kind::Open:
            return open(*m_statement->region);
        case Kind::Test:
            return add("if not " + spellPredicate(give(m_statement->operands[0])).within(Spelling::Atom) + ": break");
        case Kind::Append:
            for (size_t i = 0; i < m_statement->targets.size(); ++i)
                add(nameOf(m_statement->targets[i]) + ".append(" + spell(give(m_statement->operands[i])).text + ")");
            return;
        case Kind::Copy:
            return addCopies();
        case Kind::Join:
            return stackRows(*m_statement->node);
        case Kind::Return:
            return addReturn();
        }
    }

    void addEvaluation(const Node &node)
    {
        Texts targets;
        for (const Value &target : m_statement->targets)
            targets.push_back(m_statements.isUsed(target) || node.outputCount() == 1 ? assign(target, target) : "_");
        std::string value;
        if (roleOf(node) == Role::Input && !node.inputs.empty())
            value = fmt::format("{0} if {1} is None else {1}", spell(node.inputs[0]).text, targets[0]);
        else if (const Tensor *constant = constantOf(node))
            value = spellLiteral(*constant).text;
        else if (roleOf(node) == Role::Identity && node.inputs.size() == 1)
            value = spell(node.inputs[0]).text;
        else
            value = spellNode(node, [this](Value operand) { return spell(operand); }).text;
        Texts awaited;
        for (const Node *control : node.controlInputs)
            awaited.push_back(control->outputCount() == 1 ? nameOf(control->output()) : printable(control->name));
        std::string comment = targets.empty() ? printable(node.name) : commentOn(m_statement->targets);
        if (!awaited.empty())
            comment += (comment.empty() ? "after " : ", after ") + shortened(joined(awaited), maxLineWidth / 2);
        add((targets.empty() ? "" : joined(targets) + " = ") + value, comment);
    }

    void open(const Region &region)
    {
        const Node *owner = region.owner;
        std::vector<Item> parameters;
        const auto addParameter = [&](Value parameter, const std::string &fallback) {
            m_draft.nodes.push_back(parameter.node->id);
            const std::string text = assign(parameter, parameter) + ": " + typeOf(parameter) + fallback;
            parameters.push_back({text, std::exchange(m_draft, {})});
        };
        for (const Value &parameter : m_statement->targets)
            addParameter(parameter, "");
        for (const GraphInput &input : owner ? std::span<const GraphInput>() : m_graph.inputs) {
            const std::string fallback = input.pinned                 ? " = " + spellLiteral(input.pinned).text
                                         : input.node->inputs.empty() ? ""
                                                                      : " = None";
            addParameter(input.node->output(), fallback);
        }
        if (!owner || region.kind == RegionKind::Function)
            return addList("def " + (owner ? identifierOf(region.label()) : "main") + "(", parameters, "):");
        if (region.kind == RegionKind::Call)
            return add(fmt::format("with call(\"{}\"):", printable(region.sourceName)));
        if (&region == owner->regions.back() && region.index() > 0)
            return add("else:");
        give(owner->inputs[0]);
        const Spelling selector =
            region.kind == RegionKind::Then ? spellPredicate(owner->inputs[0]) : spell(owner->inputs[0]);
        add(region.kind == RegionKind::Then ? "if " + selector.text + ":"
                                            : fmt::format("{} {} == {}:", region.index() == 0 ? "if" : "elif",
                                                          selector.within(Spelling::Sum), region.index()));
    }

    /// Returns whether the header took in the test.
    bool openLoop(const Statement *test)
    {
        const Node &loop = *m_statement->node;
        const LoopForm form = loopForm(loop);
        for (int i = form.carriedCount; i < loop.outputCount(); ++i)
            add(nameOf(loop.output(i)) + " = []");
        Texts variables;
        Texts ranges;
        // PyTorch writes a while loop with the largest integer as its limit.
        const Tensor *limit = form.tripLimit ? constantOf(*m_statements.resolve(form.tripLimit).node) : nullptr;
        const bool hasLimit =
            form.tripLimit
            && !(limit && limit->size() == 1 && limit->dtype() == DType::Int64 && limit->toInt() == INT64_MAX);
        if (hasLimit || (form.iterationParameter && m_statements.isUsed(form.iterationParameter->output()))) {
            variables.push_back(assign(form.iterationParameter->output(), form.iterationParameter->output()));
            ranges.push_back(hasLimit ? "range(" + spell(form.tripLimit).text + ")" : "count()");
        }
        for (int i = 0; i < form.scannedCount; ++i) {
            variables.push_back(assign(form.parameter(form.carriedCount + i), form.parameter(form.carriedCount + i)));
            const ScanAxis along = form.axisOfScanned(i);
            std::string rows = spell(form.first(form.carriedCount + i)).text;
            rows = along.axis == 0 ? rows : fmt::format("unstack({}, axis={})", rows, along.axis);
            ranges.push_back(along.isReversed ? "reversed(" + rows + ")" : rows);
        }
        for (int i = 0; i < form.carriedCount; ++i)
            m_draft.assigned.push_back({nameOf(form.parameter(i)), form.parameter(i)});
        if (form.conditionParameter && !isNeverBrokenOff(form))
            m_draft.assigned.push_back({nameOf(form.conditionParameter->output()), form.conditionParameter->output()});
        const std::optional<int64_t> trips = knownTripCount(loop);
        const std::string comment = trips ? counted(*trips, "iteration") : "";
        if (ranges.empty())
            add("while " + (test ? spellPredicate(test->operands[0]).text : "True") + ":", comment);
        else
            add("for " + joined(variables) + " in " + (ranges.size() > 1 ? "zip(" + joined(ranges) + ")" : ranges[0])
                    + ":",
                comment);
        for (const Region *region : loop.regions)
            std::ranges::transform(region->parameters, std::back_inserter(m_lines.back().nodes), &Node::id);
        return test && ranges.empty();
    }

    void stackRows(const Node &owner)
    {
        const LoopForm form = isLoop(owner) ? loopForm(owner) : LoopForm{.carriedCount = owner.outputCount()};
        for (int i = form.carriedCount; i < owner.outputCount(); ++i) {
            const ScanAxis along = form.axisOfStacked(i - form.carriedCount);
            add(fmt::format("{0} = stack({0}{1}{2})", assign(owner.output(i), owner.output(i)),
                            along.isReversed ? "[::-1]" : "",
                            along.axis == 0 ? "" : fmt::format(", axis={}", along.axis)),
                commentOn({owner.output(i)}));
        }
    }

    /// The copies happen at once, so each waits until no other still reads its target. A cycle becomes one tuple.
    void addCopies()
    {
        std::unordered_multimap<std::string_view, size_t> waiting;
        std::vector<Values> reads;
        std::unordered_map<std::string_view, int> readerCounts;
        const Values &targets = m_statement->targets;
        for (size_t i = 0; i < targets.size(); ++i) {
            const Value source = m_statements.resolve(m_statement->operands[i]);
            reads.push_back(m_statements.variablesIn({source}));
            std::erase_if(reads[i], [&](Value read) { return nameOf(read) == nameOf(targets[i]); });
            if (!source || m_statements.isInline(source) || !reads[i].empty())
                waiting.emplace(nameOf(targets[i]), i);
            for (const Value &read : reads[i])
                ++readerCounts[nameOf(read)];
        }
        // They are made in rounds, each in the order of the targets.
        std::set<std::pair<int, size_t>> free;
        const auto release = [&](std::string_view name, int round, size_t next) {
            if (readerCounts[name] > 0)
                return;
            for (auto [copy, end] = waiting.equal_range(name); copy != end; ++copy)
                free.emplace(copy->second < next ? round + 1 : round, copy->second);
            waiting.erase(name);
        };
        for (const Value &target : targets)
            release(nameOf(target), 0, 0);
        while (!free.empty()) {
            const auto [round, i] = free.extract(free.begin()).value();
            addCopy({i});
            for (const Value &read : reads[i]) {
                --readerCounts[nameOf(read)];
                release(nameOf(read), round, i);
            }
        }
        std::vector<size_t> cycles = transformed(waiting, [](const auto &copy) { return copy.second; });
        std::ranges::sort(cycles);
        if (!cycles.empty())
            addCopy(cycles);
    }

    void addCopy(const std::vector<size_t> &indices)
    {
        Values targets;
        Texts names;
        Texts values;
        for (const size_t i : indices) {
            targets.push_back(m_statement->targets[i]);
            names.push_back(assign(targets.back(), m_statements.resolve(m_statement->operands[i])));
        }
        for (const size_t i : indices)
            values.push_back(m_statement->operands[i] ? spell(m_statement->operands[i]).text : "True");
        add(joined(names) + " = " + joined(values), commentOn(targets));
    }

    void addReturn()
    {
        const bool isByName = !m_statement->node && m_statement->operands.size() > 1;
        std::vector<Item> results;
        Texts texts;
        for (const Value &result : m_statement->operands) {
            const std::string key = isByName ? "\"" + printable(m_graph.outputNames[texts.size()]) + "\": " : "";
            texts.push_back(key + spell(give(result)).text);
            if (isByName)
                results.push_back({texts.back(), std::exchange(m_draft, {})});
        }
        if (isByName)
            addList("return {", results, "}");
        else
            add("return " + joined(texts), commentOn(m_statement->operands));
    }

    const Graph &m_graph;
    const Statements m_statements;
    const Identifiers m_identifiers;
    const Statement *m_statement = nullptr;
    Draft m_draft;
    /// How many expressions lie around the one that is being spelled.
    int m_nesting = 0;
    std::vector<Line> m_lines;
};

} // namespace

std::vector<Line> listGraph(const Graph &graph, const Region *region)
{
    return Lister(graph).list(region ? *region : graph.root());
}

std::string Line::text() const
{
    constexpr size_t columnStep = 24;
    std::string line = std::string(indentWidth * depth, ' ') + code;
    if (comment.empty())
        return line;
    line.resize(std::max((line.size() + 1) / columnStep + 1, size_t{2}) * columnStep, ' ');
    return line + "# " + comment;
}

} // namespace switchyard::listing
