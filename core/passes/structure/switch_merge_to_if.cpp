// `y = f(x) if p else g(x)` is a Switch and a Merge (see docs/dataflow.md):
//
//     x --> Switch --true---> f --> Merge --> y        becomes        y = If(p)  then: f(x)
//     p -----^  `----false--> g -----^                                           else: g(x)
//
// 1. Guards labels each node with its guard, the predicates that must hold for it to run: `p` for f, `not p` for g.
// 2. A Merge whose inputs' guards are the sides of one predicate is a join. Nested conds may give it several.
// 3. groupBranches() gathers the joins that can share an If, and the guarded nodes that feed them.
// 4. Each group becomes an If with an output for each join. Its branches use x directly, so the Switch goes.

#include "core/analysis/order.h"
#include "core/graph/graph_edit.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/passes/structure/branch_grouping.h"
#include "core/passes/structure/guards.h"
#include "core/passes/structure/structure.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <ranges>
#include <unordered_set>
#include <utility>

namespace switchyard {
namespace {

using Nodes = std::vector<Node *>;

/// "cond" for "cond/Merge", and for "cond/output/_5" as TensorFlow 2 lowers an If.
std::string scopeOf(std::string name)
{
    for (bool generated = true; generated;) {
        const size_t slash = name.rfind('/');
        if (slash == std::string::npos)
            return {};
        generated = name[slash + 1] == '_';
        name.resize(slash);
    }
    return name;
}

/// What the regions of one graph share while they are converted.
struct CondContext {
    Graph &graph;
    PassReport &report;
    GraphEdit edit{graph};
    LocalCaptures captures{graph.root()};
    std::vector<bool> isAwaited = findAwaitedNodes(graph);
    std::map<std::string, int> nameUses;
    /// Merges, Switches and nodes that can never run. They go once nothing refers to them.
    Nodes obsolete;
};

/// Converts one region. Each node becomes an item for groupBranches(), and each group that it finds a conditional.
///
/// An edge may leave a branch without a Merge, as in a gradient. It gets a join with no value, which puts its source
/// into the branch. exportBranchValues() and placeControlEdges() then route the edge out of the If.
class CondConverter {
public:
    CondConverter(CondContext &context, Region &region)
        : m_context(context), m_region(region), m_guards(region, context.captures), m_tree(m_guards.tree())
    {
    }

    void run()
    {
        std::ranges::copy(m_guards.warnings(), std::back_inserter(m_context.report.warnings));
        const auto noteUse = [this](Value use) {
            if (use && use.index == 1 && roleOf(*use.node) == Role::Merge)
                m_indexIsUsed.insert(use.node);
        };
        for (Node *node : m_region.nodes)
            std::ranges::for_each(usesOf(*node), noteUse);
        std::ranges::for_each(m_region.results, noteUse);
        for (Node *node : m_region.nodes) {
            addNode(*node);
            ++m_position;
        }
        addRegionEnds();
        joinLooseEnds();
        const size_t firstConditional = m_items.size();
        groupBranches(m_items, m_tree);
        m_subjects.resize(m_items.size());
        for (size_t item = firstConditional; item < m_items.size(); ++item)
            buildConditional(item);
        placeOuterNodes();
    }

private:
    /// What an item stands for. A join's node is a Merge with its inputs in the order of the sides, or none.
    struct Subject {
        Node *node = nullptr;
        std::string outputName;
    };

    Values usesOf(const Node &node) const
    {
        Values uses(node.inputs.begin(), node.inputs.end());
        std::ranges::copy(m_context.captures.of(node), std::back_inserter(uses));
        return uses;
    }

    int itemOf(const Node &node) const { return m_itemOf.at(node.id); }

    int addItem(Node *node, Guard guard, int fork = -1)
    {
        m_items.push_back({.guard = guard, .fork = fork, .position = m_position});
        m_subjects.push_back({node});
        const int item = static_cast<int>(m_items.size()) - 1;
        if (node)
            m_itemOf[node->id] = item;
        return item;
    }

    int addJoin(Node *merge, int fork)
    {
        const int join = addItem(merge, m_tree.fork(fork).parent, fork);
        m_needPredicate.push_back(join);
        return join;
    }

    Node &addNew(Node &node, const Node &origin, Guard guard)
    {
        node.parent = &m_region;
        node.origins = origin.origins;
        addItem(&node, guard);
        return node;
    }

    /// Returns `source` if an item under `guard` can use it, and else the join by which it leaves its branches.
    int reachFrom(int source, Guard guard)
    {
        while (!m_tree.encloses(m_items[source].guard, guard)) {
            const auto [join, isNew] = m_emptyJoins.try_emplace(source);
            if (isNew) {
                join->second = addJoin(nullptr, m_tree.forkOf(m_items[source].guard));
                m_items[join->second].dependencies.push_back(source);
            }
            source = join->second;
        }
        return source;
    }

    void depend(int item, const Node &source, Guard guard)
    {
        const auto found = m_itemOf.find(source.id);
        if (found == m_itemOf.end())
            return;
        const int reached = reachFrom(found->second, guard);
        m_items[item].dependencies.push_back(reached);
    }

    void depend(int item, Value value, Guard guard) { depend(item, *m_context.edit.resolve(value).node, guard); }

    /// Makes `item` depend on `value`. The user of a Switch also inherits the control edges of that Switch.
    void use(int item, Node &user, Value value, Guard guard)
    {
        if (!value)
            return;
        if (!isSwitch(*value.node) || !m_itemOf.contains(value.node->id) || m_guards.mustStay(*value.node))
            return depend(item, value, guard);
        depend(item, *value.node, guard);
        std::ranges::copy(m_guards.extraWaitsOf(*value.node), std::back_inserter(user.controlInputs));
    }

    void dependOnControls(int item, Node &node)
    {
        std::erase_if(node.controlInputs, [this](const Node *source) { return isDead(*source); });
        const int fork = m_items[item].fork;
        for (const Node *source : node.controlInputs) {
            const auto found = m_itemOf.find(source->id);
            const Guard guard = found == m_itemOf.end() ? GuardTree::always : m_items[found->second].guard;
            depend(item, *source, fork >= 0 && m_tree.forkOf(guard) == fork ? guard : m_items[item].guard);
        }
    }

    bool isDead(const Node &node) const { return m_guards.of(node) == GuardTree::never && !m_guards.mustStay(node); }

    void addNode(Node &node)
    {
        const bool stays = m_guards.mustStay(node);
        if (isDead(node)) {
            m_context.obsolete.push_back(&node);
            m_neverRun.push_back(node.id);
            return;
        }
        if (roleOf(node) == Role::Merge && !stays)
            return addMerge(node);
        const Guard guard = stays ? GuardTree::always : m_guards.of(node);
        const int item = addItem(&node, guard);
        dependOnControls(item, node);
        for (const Value &value : usesOf(node))
            use(item, node, value, guard);
        if (roleOf(node) == Role::ControlTrigger && !stays)
            m_context.graph.dialect->setOp(m_context.graph, node, Role::NoOp);
        if (isSwitch(node) && !stays) {
            Nodes waits = node.controlInputs;
            for (const Value &input : node.inputs)
                waits.push_back(input.node);
            m_context.edit.replaceControl(node, std::move(waits));
            for (int side = 0; side < node.outputCount(); ++side)
                m_context.edit.replace(node.output(side), node.inputs[0]);
            m_context.obsolete.push_back(&node);
        }
    }

    /// Adds the joins that pick among `inputValue(input, guard)`, and returns the node that has the result.
    template <class InputValue>
    Node &addJoins(const Node &merge, const std::string &outputName, InputValue inputValue)
    {
        const MergePlan &plan = m_guards.planOf(merge);
        Nodes steps;
        for (const MergePlan::Step &step : plan.steps) {
            Node &node = *steps.emplace_back(&m_context.graph.makeNode(merge.op, merge.name));
            node.parent = &m_region;
            node.origins = merge.origins;
            m_context.obsolete.push_back(&node);
            const int join = addJoin(&node, step.fork);
            for (const MergePlan::Source source : step.sources) {
                const Guard side = m_tree.fork(step.fork).firstSide + static_cast<int>(node.inputs.size());
                node.inputs.push_back(source.isStep ? steps[source.index]->output() : inputValue(source.index, side));
                use(join, node, node.inputs.back(), side);
            }
            node.outputs = {node.inputs[0].type()};
        }
        if (!steps.empty()) {
            m_subjects[itemOf(*steps.back())].outputName = outputName;
            return *steps.back();
        }
        const Value only = inputValue(plan.result.index, plan.guard);
        Node &identity = addNew(makeIdentity(m_context.graph, merge.name, only), merge, plan.guard);
        use(itemOf(identity), identity, only, plan.guard);
        return identity;
    }

    void addMerge(Node &merge)
    {
        const auto finish = [&](int output, Node &result) {
            Nodes fromSwitches = std::exchange(result.controlInputs, merge.controlInputs);
            dependOnControls(itemOf(result), result);
            std::ranges::copy(fromSwitches, std::back_inserter(result.controlInputs));
            m_context.edit.replace(merge.output(output), result.output());
        };
        Node &value = addJoins(merge, merge.name, [&](int input, Guard) { return merge.inputs[input]; });
        if (merge.outputs[0].dtype != DType::Unknown)
            value.outputs[0] = merge.outputs[0];
        finish(0, value);
        Node *awaited = &value;
        if (m_context.isAwaited[merge.id]) {
            // A control edge from a Merge keeps its value from being pruned. One from the If would not, so the edge
            // starts at an Identity of that value.
            awaited = &addNew(makeIdentity(m_context.graph, merge.name, value.output()), merge, m_guards.of(merge));
            depend(itemOf(*awaited), value, m_guards.of(merge));
            m_context.edit.replaceControl(merge, {awaited});
        }
        m_itemOf[merge.id] = itemOf(*awaited);
        m_context.obsolete.push_back(&merge);
        if (!m_indexIsUsed.contains(&merge))
            return;
        finish(1, addJoins(merge, merge.name + ":1", [&](int input, Guard guard) {
                   Node &index = makeConstant(m_context.graph, merge.name + "/index", Tensor::scalar<int32_t>(input));
                   return addNew(index, merge, guard).output();
               }));
    }

    Node &addFailure(const Node &origin, Guard guard)
    {
        Graph &graph = m_context.graph;
        const std::string message = fmt::format("'{}' lies in a branch that was not taken.", origin.name);
        Values inputs;
        for (const Tensor &value : {Tensor::scalar(false), Tensor::scalar(message)})
            inputs.push_back(
                addNew(makeConstant(graph, origin.name + "/not_taken/input", value), origin, guard).output());
        Node &failure = addNew(makeNode(graph, Meaning::Assert, origin.name + "/not_taken", inputs), origin, guard);
        for (const Value &input : inputs)
            depend(itemOf(failure), input, guard);
        return failure;
    }

    /// TensorFlow fails a run whose output is dead, so the other sides get an Assert that fails.
    void addGuardedResult(Value result)
    {
        m_context.report.warnings.push_back(
            {.node = result.node->name,
             .cause =
                 "It is an output, but has a value on one side of a Switch only. The other side now fails an Assert.",
             .remedy = "Choose the Merge that follows it, or pin the predicate."});
        Node &identity = makeIdentity(m_context.graph, result.node->name + "/taken", result);
        int item = itemOf(addNew(identity, *result.node, m_guards.of(result)));
        use(item, identity, result, m_items[item].guard);
        std::ranges::replace(m_region.results, result, identity.output());
        while (m_items[item].guard != GuardTree::always) {
            const Guard taken = m_items[item].guard;
            const GuardTree::Fork fork = m_tree.fork(m_tree.forkOf(taken));
            item = reachFrom(item, fork.parent);
            for (Guard side = fork.firstSide; side < fork.firstSide + m_tree.test(fork.test).sides; ++side) {
                if (side != taken)
                    depend(item, *m_region.controlResults.emplace_back(&addFailure(*result.node, side)), side);
            }
        }
    }

    void addRegionEnds()
    {
        std::erase_if(m_region.controlResults, [this](const Node *node) { return isDead(*node); });
        for (size_t i = 0; i < m_region.results.size(); ++i) {
            const Value result = m_region.results[i];
            if (m_guards.of(result) != GuardTree::always && !m_guards.mustStay(*result.node))
                addGuardedResult(result);
        }
    }

    /// Gives a join to each guarded item that nothing uses, and its predicate to each join.
    void joinLooseEnds()
    {
        m_position = SIZE_MAX - 1;
        std::vector<bool> isUsed(m_items.size());
        for (const BranchItem &item : m_items) {
            for (const int dependency : item.dependencies)
                isUsed[dependency] = true;
        }
        for (int item = 0; item < std::ssize(isUsed); ++item) {
            if (!isUsed[item])
                reachFrom(item, GuardTree::always);
        }
        while (!m_needPredicate.empty()) {
            const int join = takeLast(m_needPredicate);
            const GuardTree::Fork fork = m_tree.fork(m_items[join].fork);
            const Value predicate = m_tree.test(fork.test).predicate;
            m_position = m_items[join].position;
            depend(join, *predicate.node, fork.parent);
            depend(join, predicate, fork.parent);
        }
    }

    Nodes switchesOf(const BranchItem &item) const
    {
        Nodes switches;
        for (const int dependency : item.dependencies) {
            Node *node = m_subjects[dependency].node;
            if (node && isSwitch(*node) && m_guards.forkOf(*node) == item.fork)
                switches.push_back(node);
        }
        std::ranges::sort(switches, {}, &Node::id);
        return switches;
    }

    std::string nameFor(const BranchItem &item, const Nodes &switches)
    {
        const Node *named = switches.empty() ? nullptr : switches.front();
        for (const int join : item.joins | std::views::reverse)
            named = m_subjects[join].node ? m_subjects[join].node : named;
        std::string name = named ? scopeOf(named->name) : "";
        if (name.empty())
            name = "cond";
        const int uses = m_context.nameUses[name]++;
        return uses == 0 ? name : fmt::format("{}_{}", name, uses);
    }

    void addResult(Node &conditional, const Subject &join, const std::vector<Region *> &sides)
    {
        const Node &merge = *join.node;
        for (size_t side = 0; side < sides.size(); ++side)
            sides[side]->results.push_back(merge.inputs[side]);
        conditional.outputs.push_back(merge.outputs[0]);
        conditional.nameOutput(conditional.outputCount() - 1, join.outputName);
        std::ranges::copy(merge.controlInputs, std::back_inserter(conditional.controlInputs));
        m_context.edit.replace(merge.output(), conditional.output(conditional.outputCount() - 1));
    }

    void buildConditional(size_t index)
    {
        const BranchItem &item = m_items[index];
        const GuardTree::Fork fork = m_tree.fork(item.fork);
        const GuardTree::Test &test = m_tree.test(fork.test);
        const Nodes switches = switchesOf(item);
        Node &conditional = makeNode(m_context.graph, test.isCase ? Role::Case : Role::If, nameFor(item, switches));
        conditional.inputs = {test.predicate};
        m_subjects[index].node = &conditional;
        for (int side = 0; side < test.sides; ++side)
            m_context.graph.addRegion(conditional, test.isCase ? RegionKind::Case
                                                   : side == 0 ? RegionKind::Then
                                                               : RegionKind::Else);
        // A Switch's output 0 is its false side.
        std::vector<Region *> sides = conditional.regions;
        if (!test.isCase)
            std::ranges::reverse(sides);

        Rewrite rewrite = {.kind = test.isCase ? RewriteKind::SwitchToCase : RewriteKind::SwitchToIf,
                           .subject = conditional.name,
                           .reason = fmt::format("Its Switches and Merges all hang on '{}'.", test.predicate.name()),
                           .added = {conditional.id}};
        for (const int join : item.joins) {
            if (!m_subjects[join].node)
                continue;
            addResult(conditional, m_subjects[join], sides);
            std::ranges::copy(m_subjects[join].node->origins, std::back_inserter(rewrite.removed));
        }
        for (const Node *gate : switches)
            std::ranges::copy(gate->origins, std::back_inserter(rewrite.removed));
        for (const int member : item.members) {
            if (Node *node = placeable(member)) {
                sides[m_items[member].guard - fork.firstSide]->append(*node);
                rewrite.moved.push_back(node->id);
            }
        }
        conditional.origins.assign(rewrite.removed.begin(), rewrite.removed.end());
        if (conditional.origins.empty())
            conditional.origins = test.predicate.node->origins;
        rewrite.summary =
            counted(test.sides, "branch", "branches") + ", " + counted(conditional.outputCount(), "result");
        m_context.report.add(std::move(rewrite));
    }

    Node *placeable(int item) const
    {
        Node *node = m_subjects[item].node;
        return isSwitch(*node) && !m_guards.mustStay(*node) ? nullptr : node;
    }

    void placeOuterNodes()
    {
        std::vector<int> outer;
        for (int item = 0; item < std::ssize(m_items); ++item) {
            if (m_items[item].container < 0 && placeable(item))
                outer.push_back(item);
        }
        std::ranges::stable_sort(outer, {}, [this](int item) { return m_items[item].position; });
        m_region.nodes.clear();
        for (const int item : outer) {
            SWITCHYARD_ASSERT(m_items[item].guard == GuardTree::always);
            m_region.append(*m_subjects[item].node);
        }
        m_context.report.addSweep(RewriteKind::DroppedDead, "They need both sides of one predicate, so they never run.",
                                  m_neverRun);
    }

    CondContext &m_context;
    Region &m_region;
    Guards m_guards;
    GuardTree &m_tree;
    std::vector<BranchItem> m_items;
    std::vector<Subject> m_subjects;
    std::unordered_map<NodeId, int> m_itemOf;
    std::unordered_map<int, int> m_emptyJoins;
    std::unordered_set<const Node *> m_indexIsUsed;
    std::vector<int> m_needPredicate;
    std::vector<NodeId> m_neverRun;
    size_t m_position = 0;
};

} // namespace

bool switchMergeToIf(Graph &graph, PassContext &pass)
{
    const std::vector<Region *> regions = filtered(regionsWithin(graph.root()), [](const Region *region) {
        return std::ranges::any_of(region->nodes, [](const Node *node) {
            return isSwitch(*node) || roleOf(*node) == Role::Merge || roleOf(*node) == Role::ControlTrigger;
        });
    });
    if (regions.empty())
        return false;
    const size_t warningCount = pass.report.warnings.size();
    CondContext context{graph, pass.report};
    for (Region *region : regions | std::views::reverse)
        CondConverter(context, *region).run();
    context.edit.commit();
    for (Node *node : context.obsolete)
        markRemoved(*node);
    exportBranchValues(graph);
    placeControlEdges(graph);
    sortRegions(graph);
    pass.hasExplainedLeftovers |= pass.report.warnings.size() > warningCount;
    return true;
}

bool warnOfStrays(Graph &graph, PassContext &context)
{
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    const auto stray = std::ranges::find_if(nodes, [](const Node *node) { return isDataflowControl(roleOf(*node)); });
    if (stray != nodes.end() && !context.hasExplainedLeftovers)
        context.report.warnings.push_back(
            {.node = (*stray)->name,
             .cause = "This " + (*stray)->op.name() + " belongs to no whole loop or cond.",
             .remedy = Remedy("If {} cuts through a loop, cut before or after it.", Setting::Inputs)});
    return false;
}

} // namespace switchyard
