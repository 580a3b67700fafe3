#include "core/listing/variables.h"

#include "core/analysis/value_names.h"
#include "core/graph/walk.h"
#include "core/listing/calls.h"
#include "core/ops/control_flow.h"
#include "core/support/unique_names.h"

namespace switchyard::listing {
namespace {

using Kind = Statement::Kind;

/// When each value is written and read, by the numbers of the statements.
class LiveRanges {
public:
    explicit LiveRanges(const Statements &statements) : m_statements(statements.all())
    {
        for (size_t at = 0; at < m_statements.size(); ++at) {
            const Statement &statement = m_statements[at];
            m_endOfRegion[statement.region] = at;
            if (statement.kind == Kind::Join)
                m_joinOf[statement.node] = at;
            for (const Value &target : statement.kind == Kind::Copy ? Values() : statement.targets)
                m_ranges[keyOf(target)].written = at;
        }
        for (size_t at = 0; at < m_statements.size(); ++at) {
            for (const Value &value : statements.variablesIn(m_statements[at].operands))
                m_ranges[keyOf(value)].reads.push_back(lastTimeAround(value, at));
            // A loop that ends at its test gives its carried values as they are there.
            const LoopForm form = m_statements[at].kind == Kind::Test ? loopForm(*m_statements[at].node) : LoopForm();
            for (int i = 0; i < form.carriedCount; ++i)
                m_ranges[keyOf(form.parameter(i))].reads.push_back(at);
        }
    }

    bool overlap(Value a, Value b)
    {
        const Range &first = m_ranges[keyOf(a)];
        const Range &second = m_ranges[keyOf(b)];
        return first.written == second.written
               || (first.written < second.written ? isReadAfter(first, second.written)
                                                  : isReadAfter(second, first.written));
    }

private:
    struct Range {
        size_t written = 0;
        std::vector<size_t> reads;
    };

    const Region *regionAround(size_t at) const
    {
        const Statement &statement = m_statements[at];
        return statement.kind == Kind::Open && statement.node ? statement.node->parent : statement.region;
    }

    /// A value that a loop reads but does not write is needed until the loop ends.
    size_t lastTimeAround(Value value, size_t at) const
    {
        const Node *home = value.node->parent->owner;
        for (const Node *owner = regionAround(at)->owner; owner && owner != home; owner = owner->parent->owner)
            at = isLoop(*owner) ? m_joinOf.at(owner) : at;
        return at;
    }

    bool isReadAfter(const Range &range, size_t at) const
    {
        const auto liesInLaterBranch = [&](size_t read) {
            for (const Region *region = regionAround(at); region->owner; region = region->enclosing()) {
                if (isConditional(roleOf(*region->owner)) && read < m_joinOf.at(region->owner))
                    return read > m_endOfRegion.at(region);
            }
            return false;
        };
        return std::ranges::any_of(range.reads, [&](size_t read) { return read > at && !liesInLaterBranch(read); });
    }

    const std::vector<Statement> &m_statements;
    std::unordered_map<uint64_t, Range> m_ranges;
    std::unordered_map<const Node *, size_t> m_joinOf;
    std::unordered_map<const Region *, size_t> m_endOfRegion;
};

/// The sets of values that share a variable.
class Coalescer {
public:
    explicit Coalescer(const Statements &statements) : m_ranges(statements)
    {
        for (const Statement &statement : statements.all()) {
            const bool endsLoop = statement.kind == Kind::Join && isLoop(*statement.node);
            const LoopForm form = endsLoop ? loopForm(*statement.node) : LoopForm();
            for (int i = 0; i < form.carriedCount; ++i)
                unite(form.parameter(i), statement.node->output(i));
        }
        // The copies that end a region run most often, and so come before those that start a loop.
        for (const bool endsRegion : {true, false}) {
            for (const Statement &copy : statements.all()) {
                if (copy.kind != Kind::Copy || (copy.region->owner == copy.node) != endsRegion)
                    continue;
                for (size_t i = 0; i < copy.targets.size(); ++i) {
                    const Value source = statements.resolve(copy.operands[i]);
                    if (source && !statements.isInline(source) && mayShare(copy.targets[i], source))
                        unite(copy.targets[i], source);
                }
            }
        }
    }

    const Values &setOf(Value value) { return *sharedSetOf(value); }

private:
    std::shared_ptr<Values> sharedSetOf(Value value)
    {
        std::shared_ptr<Values> &set = m_sets[keyOf(value)];
        return set ? set : set = std::make_shared<Values>(1, value);
    }

    /// The list of a loop's rows is written from before the loop, which its range does not show.
    static bool isRowList(Value value)
    {
        return isLoop(*value.node) && value.index >= loopForm(*value.node).carriedCount;
    }

    /// An input keeps its name, so a loop variable that starts from it would lose the one that the graph shows.
    bool wouldLoseName(Value target, Value source)
    {
        return roleOf(*source.node) == Role::Input && std::ranges::any_of(setOf(target), [source](Value member) {
                   return !shownNamesOf(member).empty() && shortName(member) != shortName(source);
               });
    }

    bool mayShare(Value target, Value source)
    {
        // Comparing two sets costs the product of their sizes.
        constexpr size_t maxSetSize = 64;
        if (isRowList(source) || wouldLoseName(target, source)
            || setOf(target).size() + setOf(source).size() > maxSetSize)
            return false;
        return std::ranges::none_of(setOf(target), [&](Value a) {
            return std::ranges::any_of(setOf(source), [&](Value b) { return m_ranges.overlap(a, b); });
        });
    }

    void unite(Value a, Value b)
    {
        const std::shared_ptr<Values> kept = sharedSetOf(a);
        const std::shared_ptr<Values> absorbed = sharedSetOf(b);
        for (const Value &value : *absorbed) {
            kept->push_back(value);
            m_sets[keyOf(value)] = kept;
        }
    }

    LiveRanges m_ranges;
    std::unordered_map<uint64_t, std::shared_ptr<Values>> m_sets;
};

/// What to call a variable after one of its values. A lower rank is a better name.
struct Wish {
    int rank = 0;
    std::string name;
};

class Namer {
public:
    Namer(const Graph &graph, const Statements &statements) : m_coalescer(statements)
    {
        for (const std::string_view word :
             {"and",    "as",     "assert", "async",  "await",   "break",    "case", "class", "continue", "count",
              "def",    "del",    "elif",   "else",   "except",  "finally",  "for",  "from",  "global",   "if",
              "import", "in",     "is",     "lambda", "match",   "nonlocal", "not",  "or",    "pass",     "raise",
              "range",  "return", "stack",  "try",    "weights", "while",    "with", "yield", "zip"})
            m_taken.claim(std::string(word));
        for (const Node *node : nodesWithin(graph.root())) {
            if (roleOf(*node) != Role::Input && roleOf(*node) != Role::Constant)
                m_taken.claim(functionNameOf(*node));
        }
        for (size_t i = 0; i < graph.outputNames.size(); ++i) {
            if (const std::string name = lastPartOf(graph.outputNames[i]); !isGenericName(name))
                m_wishes[keyOf(statements.resolve(graph.root().results[i]))] = {2, name};
        }
        for (const GraphInput &input : graph.inputs)
            m_wishes[keyOf(input.node->output())] = {0, input.name.ends_with(":0") ? input.node->name : input.name};
    }

    void nameVariable(Value value)
    {
        if (m_identifiers.contains(keyOf(value)))
            return;
        Wish best = {INT32_MAX};
        for (const Value &member : m_coalescer.setOf(value)) {
            if (Wish wish = wishOf(member); wish.rank < best.rank)
                best = std::move(wish);
        }
        const std::string name = m_taken.fresh(identifierOf(best.name));
        for (const Value &member : m_coalescer.setOf(value))
            m_identifiers[keyOf(member)] = name;
    }

    /// The end of a long path says the most.
    void nameWeight(Value value)
    {
        constexpr size_t maxLength = 30;
        std::string name = identifierOf(value.name());
        if (const size_t cut = name.size() > maxLength ? name.find('_', name.size() - maxLength) : name.npos;
            cut != name.npos)
            name = identifierOf(name.substr(cut));
        m_identifiers[keyOf(value)] = "weights." + m_weights.fresh(name);
    }

    Identifiers take() { return std::move(m_identifiers); }

private:
    Wish wishOf(Value value) const
    {
        if (const auto found = m_wishes.find(keyOf(value)); found != m_wishes.end())
            return found->second;
        const Node &node = *value.node;
        if (node.isParameter()) {
            const bool isCount = &node == loopForm(*node.parent->owner).iterationParameter;
            return {1, isCount && shownNamesOf(value).empty() ? "i" : withoutNumber(shortName(value))};
        }
        const std::string own = lastPartOf(value.name().substr(0, value.name().rfind("_output_")));
        if (!isGenericName(own) && !isNamedAfterOp(own, node))
            return {3, withoutNumber(own)};
        // A node that its framework named after its op is known better by its layer, if it computes with the data.
        const size_t slash = node.name.rfind('/');
        const std::string layer = slash + 1 > 1 ? lastPartOf(node.name.substr(0, slash)) : "";
        const bool isLayer = node.regions.empty() && isFloat(value.type().dtype) && !isGenericName(layer)
                             && !layer.starts_with("while") && !layer.starts_with("cond");
        return isLayer ? Wish{4, layer} : Wish{5, node.regions.empty() ? functionNameOf(node) : "result"};
    }

    /// TorchScript numbers each assignment to a variable: "cache.17".
    static std::string withoutNumber(const std::string &name)
    {
        const size_t dot = name.find_last_not_of("0123456789");
        return dot != name.npos && dot > 0 && name[dot] == '.' ? name.substr(0, dot) : name;
    }

    Coalescer m_coalescer;
    std::unordered_map<uint64_t, Wish> m_wishes;
    UniqueNames m_taken;
    UniqueNames m_weights;
    Identifiers m_identifiers;
};

} // namespace

Identifiers assignVariables(const Graph &graph, const Statements &statements)
{
    Namer namer(graph, statements);
    for (const GraphInput &input : graph.inputs)
        namer.nameVariable(input.node->output());
    for (const Statement &statement : statements.all()) {
        for (const Value &target : statement.targets) {
            if (statement.kind != Kind::Evaluate || statement.targets.size() == 1 || statements.isUsed(target))
                namer.nameVariable(target);
        }
    }
    for (const Node *node : nodesWithin(graph.root())) {
        if (const Tensor *constant = constantOf(*node);
            constant && !isShort(*constant) && statements.isInline(node->output()))
            namer.nameWeight(node->output());
    }
    return namer.take();
}

} // namespace switchyard::listing
