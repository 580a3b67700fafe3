#include "core/passes/flatten/assumptions.h"

#include "core/ops/node_factory.h"
#include "core/passes/flatten/assumption_guards.h"
#include "core/passes/flatten/guards.h"
#include "core/passes/simplify/assume_bounds.h"
#include "core/passes/simplify/splice.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <ranges>
#include <unordered_set>

namespace switchyard {
namespace {

const ValueType truthType = {DType::Bool, Shape::scalar()};

/// Hands the checks outward, innermost region first.
class CheckExporter {
public:
    explicit CheckExporter(Graph &graph) : m_graph(graph) {}

    std::vector<NodeId> run(std::span<Node *const> checks)
    {
        for (const Node *check : checks)
            require(*check->parent, check->output());
        const std::vector<Region *> regions = regionsWithin(m_graph.root());
        for (Region *region : regions | std::views::reverse) {
            Node *owner = region->owner;
            const auto hasCheck = [this](const Region *one) { return m_holds.contains(one); };
            // The first of an owner's regions is the last to be met.
            if (owner && region == owner->regions.front() && std::ranges::any_of(owner->regions, hasCheck))
                require(*owner->parent, isLoop(*owner) ? leaveLoop(*owner) : leaveBranches(*owner));
        }
        renumberRows();
        std::ranges::copy(addAssumption(m_graph, m_holds.at(&m_graph.root())), std::back_inserter(m_added));
        return std::move(m_added);
    }

private:
    Value append(Region &region, Node &node, const Node &source)
    {
        node.origins = source.origins;
        node.outputs = {truthType};
        region.append(node);
        m_added.push_back(node.id);
        return node.output();
    }

    Node &makeTrue() { return makeConstant(m_graph, "assumptions/unbroken", Tensor::scalar(true)); }

    void require(Region &region, Value holds)
    {
        Value &all = m_holds[&region];
        all = all ? append(region, makeNode(m_graph, Meaning::And, "assumptions/both", {all, holds}), *holds.node)
                  : holds;
    }

    Value leaveBranches(Node &owner)
    {
        for (Region *region : owner.regions)
            region->results.push_back(m_holds.contains(region) ? m_holds[region] : append(*region, makeTrue(), owner));
        owner.outputs.push_back(truthType);
        if (!owner.outputNames.empty())
            owner.outputNames.emplace_back();
        return owner.output(owner.outputCount() - 1);
    }

    /// The loop carries whether all checks have held so far.
    Value leaveLoop(Node &loop)
    {
        const LoopForm form = loopForm(loop);
        const int index = form.carriedCount;
        std::vector<Node *> &siblings = loop.parent->nodes;
        const Value first = append(*loop.parent, makeTrue(), loop);
        std::rotate(std::ranges::find(siblings, &loop), siblings.end() - 1, siblings.end());
        loop.inputs.insert(loop.inputs.begin() + form.firstInput + index, first);
        for (Region *region : loop.regions) {
            m_graph.addParameter(*region, "assumptions/held", truthType).origins = loop.origins;
            std::vector<Node *> &parameters = region->parameters;
            std::rotate(parameters.begin() + form.firstParameter + index, parameters.end() - 1, parameters.end());
        }
        require(*form.body, form.parameter(index));
        form.body->results.insert(form.body->results.begin() + form.firstResult + index, m_holds[form.body]);
        // Until renumberRows(), the new output goes by the index past the old ones.
        m_insertions[&loop] = index;
        loop.outputs.push_back(truthType);
        return loop.output(loop.outputCount() - 1);
    }

    /// A carried value comes before the rows.
    void renumberRows()
    {
        const auto renumber = [this](Value &value, const Region &) {
            if (const auto found = m_insertions.find(value.node);
                found != m_insertions.end() && value.index >= found->second)
                value.index = value.index == value.node->outputCount() - 1 ? found->second : value.index + 1;
        };
        for (Node *node : m_insertions.empty() ? std::vector<Node *>() : nodesWithin(m_graph.root()))
            forEachUse(*node, renumber);
        for (Value &result : m_graph.root().results)
            renumber(result, m_graph.root());
        renumber(m_holds.at(&m_graph.root()), m_graph.root());
        for (const auto &[loop, index] : m_insertions) {
            std::rotate(loop->outputs.begin() + index, loop->outputs.end() - 1, loop->outputs.end());
            if (!loop->outputNames.empty())
                loop->outputNames.insert(loop->outputNames.begin() + index, loop->name + "/assumptions_held");
        }
    }

    Graph &m_graph;
    std::unordered_map<const Region *, Value> m_holds;
    std::unordered_map<Node *, int> m_insertions;
    std::vector<NodeId> m_added;
};

/// Returns the check that the branch is the one to run, which is put at its beginning.
Node &addCheck(Emitter &emit, Node &conditional, Region &branch)
{
    const std::vector<Node *> nodes = std::exchange(branch.nodes, {});
    emit.moveTo(branch, conditional);
    Node &check = *emit.add(makeIdentity(emit.graph(), {}, branchConditions(emit, conditional)[branch.index()])).node;
    std::ranges::copy(nodes, std::back_inserter(branch.nodes));
    return check;
}

void guardTakenBranch(Emitter &emit, Region &branch, const Node &check)
{
    BranchGuards guards(emit, /*usesStandIns=*/false);
    const Value live = check.inputs[0];
    for (Region *region : regionsWithin(branch)) {
        const auto first = region == &branch ? std::ranges::find(branch.nodes, &check) + 1 : region->nodes.begin();
        const std::vector<Node *> nodes(first, region->nodes.end());
        region->nodes.erase(first, region->nodes.end());
        const Region *outer = region;
        while (outer != &branch && outer->kind != RegionKind::Function)
            outer = outer->enclosing();
        for (Node *node : nodes) {
            emit.moveTo(*region, *node);
            try {
                const bool mayGuard = outer == &branch && node->regions.empty() && !emit.idioms.listAccessOf(*node);
                guards.append(*node, mayGuard ? live : Value());
            } catch (const Error &) {
                if (region->nodes.empty() || region->nodes.back() != node)
                    region->append(*node);
            }
        }
    }
}

} // namespace

bool canReportFrom(const Region &region)
{
    for (const Region *step = &region; step->owner; step = step->enclosing()) {
        if (step->kind == RegionKind::Condition || !isControlFlow(roleOf(*step->owner)))
            return false;
    }
    return true;
}

void requireAll(Graph &graph, std::span<Node *const> checks, PassReport &report)
{
    if (checks.empty())
        return;
    report.add({.kind = RewriteKind::AddedCheck,
                .subject = std::string(assumptionsOutput),
                .summary = counted(std::ssize(checks), "check"),
                .reason = "This output tells whether a run keeps what was assumed of loops and conditionals.",
                .added = CheckExporter(graph).run(checks)});
}

Values branchConditions(Emitter &emit, const Node &conditional)
{
    if (roleOf(conditional) == Role::If) {
        const Value truth = emit.idioms.truthOf(emit, conditional.inputs[0]);
        return {truth, emit.negated(truth)};
    }
    // An index out of range takes the last branch.
    const Value index = emit.asIndex(conditional.inputs[0]);
    Values conditions;
    Value isLast;
    for (int64_t branch = 0; branch + 1 < std::ssize(conditional.regions); ++branch) {
        conditions.push_back(emit.apply(Meaning::Equal, {index, emit.number(branch)}));
        isLast = emit.both(isLast, emit.negated(conditions.back()));
    }
    conditions.push_back(isLast ? isLast : emit.truth(true));
    return conditions;
}

bool takeBranches(Graph &graph, PassContext &context, Flattening &flattening)
{
    const Effects effects(graph);
    std::vector<Node *> taken;
    std::unordered_set<const Node *> covered;
    for (Node *node : nodesWithin(graph.root())) {
        const bool isInside = covered.contains(node->parent->owner);
        if (!isInside && isConditional(roleOf(*node)) && flattening.subjectOf(*node).branch
            && !effects.isUnstructured(*node) && canReportFrom(*node->parent))
            covered.insert(taken.emplace_back(node));
        else if (isInside && !node->regions.empty())
            covered.insert(node);
    }
    if (taken.empty())
        return false;
    // A test of sizes can afford stand-ins, since they then make no shape hang on the data. It is taken alone.
    const AssumptionGuards sizeGuards(graph);
    Emitter emit(graph);
    BranchGuards judge(emit);
    const bool testsSizes = !taken[0]->parent->owner && judge.followsFromShapes(taken[0]->inputs[0]);
    if (testsSizes)
        taken.resize(1);
    GraphEdit edit(graph);
    std::vector<Node *> checks;
    for (Node *conditional : taken) {
        Region &branch = *conditional->regions.at(*flattening.subjectOf(*conditional).branch);
        Rewrite rewrite = {.kind = RewriteKind::AssumedBranch,
                           .subject = conditional->name,
                           .summary = branch.label() + " kept",
                           .reason = fmt::format("It is assumed to take its {} branch.", branch.label()),
                           .removed = {conditional->id},
                           .moved = transformed(branch.nodes, &Node::id)};
        for (const Region *other : conditional->regions) {
            for (const Node *node : other == &branch ? std::vector<Node *>() : nodesWithin(*other))
                rewrite.removed.push_back(node->id);
        }
        checks.push_back(&addCheck(emit, *conditional, branch));
        if (!testsSizes)
            guardTakenBranch(emit, branch, *checks.back());
        rewrite.added = emit.takeAdded();
        context.report.add(std::move(rewrite));
        waitForWrites(effects, *conditional);
        splice(graph, edit, effects, *conditional, &branch, branch.results);
    }
    edit.commit();
    if (testsSizes)
        sizeGuards.add(graph, checks[0]->output(), context.report);
    requireAll(graph, checks, context.report);
    return true;
}

} // namespace switchyard
