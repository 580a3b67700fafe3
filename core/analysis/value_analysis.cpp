#include "core/analysis/value_analysis.h"

#include "core/analysis/infer_types.h"
#include "core/analysis/node_analysis.h"
#include "core/analysis/partial_sweep.h"
#include "core/analysis/size_analysis.h"
#include "core/graph/prefetch.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/ops/dialect.h"
#include "core/support/context.h"
#include "core/support/ranges.h"

#include <map>
#include <memory>
#include <numeric>

namespace switchyard {
namespace {

/// After this many sweeps of a region with frames, its loop variables are given up as of unknown shape.
constexpr int maxFrameSweeps = 8;
/// A partial sweep costs more for each node. So sweeps are whole until they have covered the graph this often, and this
/// many nodes more.
constexpr size_t maxWholeSweeps = 3;
constexpr size_t spareVisits = 2000;

/// Sets a type, but keeps a declared dtype that inference did not find.
void assign(ValueType &type, ValueType found)
{
    if (found.dtype == DType::Unknown)
        found.dtype = type.dtype;
    type = std::move(found);
}

bool isBackEdge(Value input)
{
    return roleOf(*input.node) == Role::NextIteration;
}

bool isScalarBool(Value value)
{
    return value.type().dtype == DType::Bool && value.type().shape.rank() == 0;
}

/// A predicate with its Identities and Nots stripped, so that two spellings of one test compare equal.
struct Selector {
    Value source;
    bool negated = false;

    explicit Selector(const Node &conditional) : source(conditional.inputs[0])
    {
        while (true) {
            const Node &node = *source.node;
            const bool negates = meaningOf(node) == Meaning::Not && isScalarBool(source);
            if ((!negates && roleOf(node) != Role::Identity) || source.index >= std::ssize(node.inputs)
                || !node.inputs[source.index] || roleOf(*node.inputs[source.index].node) == Role::Variable)
                return;
            negated ^= negates;
            source = node.inputs[source.index];
        }
    }

    int translate(int branch) const { return negated ? 1 - branch : branch; }
};

/// Walks the regions on an explicit stack. A node with regions advances in steps, each of which may open one.
class ValueAnalysis {
public:
    ValueAnalysis(Graph &graph, Evaluation evaluation, const std::optional<SizeOptions> &sizes)
        : m_graph(graph), m_evaluation(evaluation), m_facts(graph.idLimit()), m_seen(graph.idLimit())
    {
        m_stack.push_back({&graph.root()});
        for (NodeId id = 0; id < graph.idLimit(); ++id) {
            if (Node *node = graph.find(id))
                node->sizes = nullptr;
        }
        if (sizes)
            m_sizes.emplace(graph, *sizes, m_facts);
    }

    std::vector<NodeFacts> run()
    {
        while (!m_stack.empty()) {
            throwIfStopped();
            Visit &visit = m_stack.back();
            prefetchAfter(visit.region->nodes, visit.next);
            if (visit.next == visit.region->nodes.size()) {
                if (visit.hasBackEdges && widenFrames(visit))
                    visit.next = 0;
                else
                    m_stack.pop_back();
                continue;
            }
            Node &node = *visit.region->nodes[visit.next];
            if (visit.partial && visit.step == 0)
                visit.earlier = visit.partial->findingsOf(node);
            if (Region *inner = advance(node, visit)) {
                PartialSweep *partial = inner->kind == RegionKind::Body ? visit.ofLoop.get() : nullptr;
                m_stack.push_back({.region = inner, .partial = partial, .next = partial ? partial->takeNode() : 0});
                continue;
            }
            if (visit.partial)
                visit.partial->noteVisit(node, visit.earlier);
            visit.next = visit.partial ? visit.partial->takeNode() : visit.next + 1;
            visit.step = 0;
            visit.ofLoop.reset();
            ++m_visitCount;
        }
        return std::move(m_facts);
    }

private:
    struct Visit {
        Region *region;
        /// Null if every node is visited.
        PartialSweep *partial = nullptr;
        size_t next = 0;
        int step = 0;
        bool hasBackEdges = false;
        int sweeps = 0;
        /// While a branch of the current node is open: what was known of its selector outside.
        std::optional<std::vector<KnownValue>> outerValues;
        /// In a partial sweep, what was known of the current node before.
        PartialSweep::Findings earlier;
        /// If the current node is a loop whose body is swept partially.
        std::unique_ptr<PartialSweep> ofLoop;
    };

    enum LoopStep { Start, Probed, BodyVisited, ConditionVisited };
    using BranchKey = std::tuple<uint64_t, Role, size_t>;

    Region *advance(Node &node, Visit &visit)
    {
        const Role role = roleOf(node);
        if (role == Role::Merge)
            joinMerge(node, visit);
        else if (node.regions.empty())
            analyzePlainNode(node);
        else if (role == Role::Loop)
            return advanceLoop(node, visit);
        else if (isConditional(role) || role == Role::Call)
            return advanceBranches(node, visit);
        else
            return advanceFunctions(node, visit.step);
        return nullptr;
    }

    void analyzePlainNode(Node &node)
    {
        analyzeNode(node, m_facts, m_evaluation, &m_spareBytes);
        if (m_sizes)
            m_sizes->visit(node);
    }

    void joinMerge(Node &merge, Visit &visit)
    {
        const bool inLoop = std::ranges::any_of(merge.inputs, isBackEdge);
        std::optional<ValueType> joined;
        if (inLoop && m_seen[merge.id])
            joined = merge.outputs[0];
        for (const Value &input : merge.inputs) {
            if (!isBackEdge(input))
                joined = joined ? joinTypes(*joined, input.type()) : input.type();
        }
        assign(merge.outputs[0], joined.value_or(ValueType{}));
        merge.outputs.at(1).shape = Shape::scalar();
        m_facts[merge.id] = {};
        if (m_sizes && !inLoop)
            m_sizes->join(merge.output(), {merge.inputs.begin(), merge.inputs.end()});
        else if (m_sizes && std::ranges::count_if(merge.inputs, std::not_fn(isBackEdge)) == 1)
            m_sizes->enter(merge.output(), *std::ranges::find_if_not(merge.inputs, isBackEdge), m_seen[merge.id]);
        m_seen[merge.id] = true;
        visit.hasBackEdges |= inLoop;
    }

    static bool widen(ValueType &type, const ValueType &other)
    {
        ValueType wider = joinTypes(type, other);
        std::swap(type, wider);
        return type != wider;
    }

    bool widenFrames(Visit &visit)
    {
        const bool giveUp = visit.sweeps >= maxFrameSweeps;
        bool widened = false;
        bool widenedSizes = false;
        for (Node *node : visit.region->nodes) {
            for (const Value &input : node->inputs) {
                if (!isBackEdge(input) || roleOf(*node) != Role::Merge)
                    continue;
                widened |= widen(node->outputs[0], giveUp ? ValueType{} : input.type());
                widenedSizes |= m_sizes && m_sizes->widen(node->output(), input);
            }
        }
        visit.sweeps += widened ? 1 : 0;
        return widened || widenedSizes;
    }

    Region *advanceFunctions(Node &node, int &step)
    {
        const Op &op = opOf(node);
        m_facts[node.id] = {};
        if (step == 0 && op.inferParameters)
            applyRule(op.inferParameters, node, m_facts);
        if (step == std::ssize(node.regions)) {
            analyzePlainNode(node);
            return nullptr;
        }
        for (const Node *parameter : m_sizes ? node.regions[step]->parameters : std::vector<Node *>())
            m_sizes->join(parameter->output(), {});
        return node.regions[step++];
    }

    static BranchKey keyFor(const Node &conditional, const Selector &selector)
    {
        return {keyOf(selector.source), roleOf(conditional), conditional.regions.size()};
    }

    void decideBranch(const Node &node)
    {
        NodeFacts &own = m_facts[node.id] = {};
        if (roleOf(node) == Role::Call) {
            own.liveBranch = 0;
            return;
        }
        const Selector selector(node);
        if (const auto taken = m_openBranches.find(keyFor(node, selector)); taken != m_openBranches.end()) {
            own.liveBranch = selector.translate(taken->second);
            own.decidedByEnclosingBranch = true;
        } else if (const Tensor *value = constant(node.inputs[0])) {
            try {
                own.liveBranch = chosenBranch(node, *value);
            } catch (const Error &) {
                own.liveBranch = -1; // The run will say what is wrong with it.
            }
        }
    }

    /// Inside a branch, the selector has the value that chose it.
    void assumeBranch(const Node &node, int branch, Visit &visit)
    {
        const Selector selector(node);
        const Value source = selector.source;
        if (roleOf(*source.node) == Role::Variable)
            return;
        m_openBranches[keyFor(node, selector)] = selector.translate(branch);
        std::vector<KnownValue> &values = m_facts[source.node->id].values;
        visit.outerValues = values;
        values.resize(source.node->outputCount());
        if (roleOf(node) == Role::If && isScalarBool(source))
            values[source.index] = {.elements = Tensor::scalar(selector.translate(branch) == 0)};
        else if (roleOf(node) == Role::Case && source.type().shape.rank() == 0 && branch + 1 < std::ssize(node.regions))
            values[source.index] = {.elements = Tensor::scalar<int32_t>(branch)};
    }

    void retractBranch(const Node &node, Visit &visit)
    {
        const Selector selector(node);
        m_openBranches.erase(keyFor(node, selector));
        m_facts[selector.source.node->id].values = std::move(*visit.outerValues);
        visit.outerValues.reset();
    }

    Region *advanceBranches(Node &node, Visit &visit)
    {
        if (visit.step == 0)
            decideBranch(node);
        if (visit.outerValues)
            retractBranch(node, visit);
        const int live = m_facts[node.id].liveBranch;
        while (visit.step < std::ssize(node.regions)) {
            const int branch = visit.step++;
            if (live < 0)
                assumeBranch(node, branch, visit);
            if (live < 0 || live == branch || m_evaluation == Evaluation::ForShapes)
                return node.regions[branch];
        }
        for (int i = 0; i < node.outputCount(); ++i) {
            Values results;
            for (const Region *region : live < 0 ? std::span(node.regions) : std::span(node.regions).subspan(live, 1))
                results.push_back(region->results[i]);
            takeFrom(node.output(i), results);
        }
        return nullptr;
    }

    /// Gives `target` the join of the types and known values of `sources`.
    void takeFrom(Value target, const Values &sources)
    {
        ValueType type = sources[0].type();
        const KnownValue *known = findKnown(m_facts, sources[0]);
        for (const Value &source : std::span(sources).subspan(1)) {
            type = joinTypes(type, source.type());
            const KnownValue *other = findKnown(m_facts, source);
            if (known && !(other && other->elements == known->elements && other->mask == known->mask))
                known = nullptr;
        }
        assign(target.node->outputs[target.index], std::move(type));
        if (known) {
            NodeFacts &own = m_facts[target.node->id];
            own.values.resize(target.node->outputCount());
            own.values[target.index] = *known;
            own.sourceBytes = std::max(own.sourceBytes, m_facts[sources[0].node->id].sourceBytes);
        }
        if (m_sizes)
            m_sizes->join(target, sources);
    }

    const Tensor *constant(Value value) const
    {
        return value ? m_facts[value.node->id].constant(value.index) : nullptr;
    }

    bool isConstantFalse(const Node &loop, Value value) const
    {
        const Tensor *known = constant(value);
        return known && known->rank() == 0
               && (known->dtype() == DType::Bool || (loopForm(loop).condition && !isComplex(known->dtype())))
               && !opOf(loop).dialect->isTrue(*known);
    }

    bool isNeverEntered(const Node &loop, const LoopForm &form, int step) const
    {
        if (form.condition)
            return step == Probed && isConstantFalse(loop, form.condition->results[0]);
        const Tensor *trips = constant(form.tripLimit);
        const bool noTrips = trips && trips->size() == 1 && trips->dtype() == DType::Int64 && trips->toInt() <= 0;
        return m_evaluation == Evaluation::ForFolding && (noTrips || isConstantFalse(loop, form.firstCondition))
               && form.carriedCount == loop.outputCount();
    }

    /// Visits the condition with the first values, to see whether the loop is ever entered.
    Region *probe(const Node &loop, const LoopForm &form)
    {
        m_probing = true;
        for (int i = 0; i < form.carriedCount; ++i)
            takeFrom(form.condition->parameters[i]->output(), {loop.inputs[i]});
        return form.condition;
    }

    /// Sets the types of the body's parameters. A loop that is visited again starts from the types that it reached
    /// before, so the cost of nested loops does not multiply.
    void enterLoop(Node &loop, const LoopForm &form)
    {
        for (int i = 0; i < form.carriedCount; ++i) {
            ValueType &type = form.body->parameters[form.firstParameter + i]->outputs[0];
            const ValueType &first = loop.inputs[form.firstInput + i].type();
            assign(type, m_seen[loop.id] ? joinTypes(type, first) : first);
        }
        if (const auto rule = opOf(loop).inferParameters)
            applyRule(rule, loop, m_facts);
        for (int i = 0; m_sizes && i < form.carriedCount; ++i)
            m_sizes->enter(form.parameter(i), form.first(i), m_seen[loop.id]);
        if (m_sizes)
            m_sizes->enterLoop(form);
        m_seen[loop.id] = true;
    }

    /// Null for a body with frames, whose back edges need whole sweeps.
    std::unique_ptr<PartialSweep> partialSweepOf(const LoopForm &form)
    {
        if (std::ranges::any_of(form.body->nodes, [](const Node *node) { return isDataflowControl(roleOf(*node)); }))
            return nullptr;
        if (!m_captures)
            m_captures.emplace(m_graph.root());
        return std::make_unique<PartialSweep>(form, *m_captures, m_facts);
    }

    /// Calls `change`, and tells a partial sweep which of the parameters it changed.
    template <class Change>
    static void changeParameters(const std::vector<Node *> &parameters, PartialSweep *partial, Change change)
    {
        std::vector<PartialSweep::Findings> earlier;
        for (size_t i = 0; partial && i < parameters.size(); ++i)
            earlier.push_back(partial->findingsOf(*parameters[i]));
        change();
        for (size_t i = 0; i < earlier.size(); ++i)
            partial->noteVisit(*parameters[i], earlier[i]);
    }

    bool widenLoop(const LoopForm &form, std::unique_ptr<PartialSweep> &partial)
    {
        std::vector<int> due = partial ? partial->takeVariables() : std::vector<int>(form.carriedCount);
        if (!partial) {
            std::iota(due.begin(), due.end(), 0);
            m_visitCount += due.size();
            if (m_visitCount > maxWholeSweeps * m_graph.idLimit() + spareVisits)
                partial = partialSweepOf(form);
        }
        // A result may be another parameter, so all are read before any is changed.
        const std::vector<ValueType> results = transformed(due, [&](int i) { return form.next(i).type(); });
        const std::vector<Node *> parameters = transformed(due, [&](int i) { return form.parameter(i).node; });
        bool widened = false;
        changeParameters(parameters, partial.get(), [&] {
            for (size_t at = 0; at < due.size(); ++at)
                widened |= widen(parameters[at]->outputs[0], results[at]);
            for (size_t at = 0; m_sizes && at < due.size(); ++at)
                widened |= m_sizes->widen(form.parameter(due[at]), form.next(due[at]));
        });
        return widened;
    }

    Region *advanceLoop(Node &loop, Visit &visit)
    {
        const LoopForm form = loopForm(loop);
        int &step = visit.step;
        if (step == Start) {
            // If it captures the same as last time, then only what follows from its first values can change.
            if (visit.partial && !visit.partial->hasChangedCapture(loop) && !m_facts[loop.id].neverEntered)
                visit.ofLoop = partialSweepOf(form);
            m_facts[loop.id] = {};
            if (form.condition && m_evaluation == Evaluation::ForFolding && !m_probing)
                return step = Probed, probe(loop, form);
        }
        if (step == Start || step == Probed)
            return startLoop(loop, form, visit);
        if (step == BodyVisited && widenLoop(form, visit.ofLoop))
            return form.body;
        for (int i = 0; i < form.carriedCount; ++i)
            assign(loop.outputs[i], form.body->parameters[form.firstParameter + i]->outputs[0]);
        if (step == BodyVisited && form.condition) {
            for (int i = 0; i < form.carriedCount; ++i)
                form.condition->parameters[i]->outputs[0] = loop.outputs[i];
            for (int i = 0; m_sizes && i < form.carriedCount; ++i)
                m_sizes->leave(form.condition->parameters[i]->output(), form.parameter(i));
            return step = ConditionVisited, form.condition;
        }
        if (opOf(loop).infer)
            applyRule(opOf(loop).infer, loop, m_facts);
        for (int i = 0; m_sizes && i < form.carriedCount; ++i)
            m_sizes->leave(loop.output(i), form.parameter(i));
        if (m_sizes)
            m_sizes->stackRows(form);
        return nullptr;
    }

    Region *startLoop(Node &loop, const LoopForm &form, Visit &visit)
    {
        int &step = visit.step;
        const bool neverEntered = isNeverEntered(loop, form, step);
        if (step == Probed) {
            m_probing = false;
            for (const Node *parameter : form.condition->parameters)
                m_facts[parameter->id] = {};
        }
        if (!neverEntered) {
            changeParameters(form.body->parameters, visit.ofLoop.get(), [&] { enterLoop(loop, form); });
            return step = BodyVisited, form.body;
        }
        m_facts[loop.id].neverEntered = true;
        for (int i = 0; i < form.carriedCount; ++i)
            takeFrom(loop.output(i), {loop.inputs[form.firstInput + i]});
        return nullptr;
    }

    const Graph &m_graph;
    Evaluation m_evaluation;
    size_t m_spareBytes = size_t{128} << 20;
    std::vector<NodeFacts> m_facts;
    std::optional<SizeAnalysis> m_sizes;
    std::vector<bool> m_seen;
    std::vector<Visit> m_stack;
    std::map<BranchKey, int> m_openBranches;
    bool m_probing = false;
    size_t m_visitCount = 0;
    std::optional<LocalCaptures> m_captures;
};

} // namespace

std::vector<NodeFacts> analyzeValues(Graph &graph, Evaluation evaluation, const std::optional<SizeOptions> &sizes)
{
    return ValueAnalysis(graph, evaluation, sizes).run();
}

bool readsShapes(const Graph &graph)
{
    for (NodeId id = 0; id < graph.idLimit(); ++id) {
        if (const Node *node = graph.find(id); node && meaningOf(*node) == Meaning::ShapeOf)
            return true;
    }
    return false;
}

void inferTypesAndSizes(Graph &graph)
{
    const bool hasUse = hasGivenDimensionNames(graph) || readsShapes(graph);
    analyzeValues(graph, Evaluation::ForShapes, hasUse ? std::optional(SizeOptions()) : std::nullopt);
}

void inferTypes(Graph &graph)
{
    analyzeValues(graph, Evaluation::ForShapes);
}

} // namespace switchyard
