#include "core/analysis/value_analysis.h"
#include "core/ops/control_flow.h"
#include "core/ops/node_factory.h"
#include "core/passes/simplify/simplify.h"
#include "core/passes/simplify/splice.h"
#include "core/support/ranges.h"
#include "core/support/text.h"
#include "core/tensor/mask.h"
#include "core/tensor/tensor_text.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

namespace switchyard {
namespace {

/// Folding may make a constant of up to this size even from smaller ones.
constexpr size_t smallBytes = 1024;

class Folder {
public:
    Folder(Graph &graph, PassReport &report, const std::optional<SizeOptions> &sizes)
        : m_graph(graph), m_report(report), m_facts(analyzeValues(graph, Evaluation::ForFolding, sizes)),
          m_effects(graph), m_edit(graph), m_recorded(graph.idLimit()), m_assumesBounds(sizes && sizes->assumesBounds)
    {
    }

    bool run()
    {
        const std::vector<Node *> nodes = nodesThatCanRun();
        for (Node *node : nodes) {
            if (isFoldable(*node))
                findControlInputs(*node);
        }
        // Only values that something else uses become constants; the nodes behind them are left dead.
        for (Node *node : nodes) {
            if (!isFoldable(*node) || !isWhollyFoldable(*node))
                forEachUse(*node, [this](Value value, const Region &user) { foldIfUsed(value, user); });
        }
        for (const Value &result : m_graph.root().results)
            foldIfUsed(result, m_graph.root());
        for (Node *node : nodes) {
            if (isDecided(*node))
                m_facts[node->id].neverEntered ? dropLoop(*node) : keepLiveBranch(*node);
        }
        return m_edit.commit();
    }

private:
    bool isDecided(const Node &node) const
    {
        const NodeFacts &facts = m_facts[node.id];
        return (facts.neverEntered || (facts.liveBranch >= 0 && roleOf(node) != Role::Call))
               && !m_effects.isUnstructured(node);
    }

    bool canRun(const Region &region) const
    {
        if (!region.owner)
            return true;
        const NodeFacts &facts = m_facts[region.owner->id];
        if (facts.neverEntered)
            return region.kind == RegionKind::Condition;
        return facts.liveBranch < 0 || region.owner->regions[facts.liveBranch] == &region;
    }

    /// In program order.
    std::vector<Node *> nodesThatCanRun() const
    {
        std::vector<Node *> found;
        std::vector<Node *> pending(m_graph.root().nodes.rbegin(), m_graph.root().nodes.rend());
        while (!pending.empty()) {
            const Node *node = found.emplace_back(takeLast(pending));
            if (m_effects.isUnstructured(*node))
                continue;
            for (const Region *region : node->regions | std::views::reverse) {
                if (canRun(*region))
                    pending.insert(pending.end(), region->nodes.rbegin(), region->nodes.rend());
            }
        }
        return found;
    }

    bool isFoldable(const Node &node) const
    {
        const Role role = roleOf(node);
        return !m_facts[node.id].values.empty() && role != Role::Constant && role != Role::Identity
               && role != Role::Parameter && !m_effects.isUnstructured(node) && !isDecided(node);
    }

    const Tensor *foldedValue(Value value) const
    {
        const NodeFacts &facts = m_facts[value.node->id];
        const Tensor *constant = isFoldable(*value.node) ? facts.constant(value.index) : nullptr;
        return constant && constant->byteSize() <= std::max(smallBytes, facts.sourceBytes) ? constant : nullptr;
    }

    bool isWhollyFoldable(const Node &node) const
    {
        for (int i = 0; i < node.outputCount(); ++i) {
            if (!foldedValue(node.output(i)))
                return false;
        }
        return node.regions.empty();
    }

    /// Finds the control inputs that the node's constant will need, so that it still follows the same writes.
    void findControlInputs(Node &node)
    {
        std::vector<Node *> waits = node.controlInputs;
        if (!node.regions.empty() && m_effects.follows(node, Effects::UsesSharedState))
            waits = {&node};
        for (const Value &input : node.inputs) {
            if (!input || input.node->parent != node.parent)
                continue;
            if (const auto folded = m_waits.find(input.node); folded != m_waits.end())
                std::ranges::copy(folded->second, std::back_inserter(waits));
            else if (m_effects.follows(*input.node, Effects::UsesSharedState))
                waits.push_back(input.node);
        }
        std::ranges::sort(waits, {}, &Node::id);
        waits.erase(std::unique(waits.begin(), waits.end()), waits.end());
        m_waits[&node] = std::move(waits);
    }

    /// The node and its ancestors with known values, less those that an earlier rewrite record lists.
    std::vector<NodeId> takeFoldedAncestors(const Node &node)
    {
        std::vector<NodeId> taken;
        for (std::vector<const Node *> pending = {&node}; !pending.empty();) {
            const Node &next = *takeLast(pending);
            if (m_recorded[next.id] || m_facts[next.id].values.empty() || !next.regions.empty())
                continue;
            m_recorded[taken.emplace_back(next.id)] = true;
            for (const Value &input : next.inputs) {
                if (input)
                    pending.push_back(input.node);
            }
        }
        return taken;
    }

    /// Whether a mask goes into the node's value, or may do so from inside a region.
    bool comesFromMask(const Node &node) const
    {
        std::set<const Node *> seen;
        for (std::vector<const Node *> pending = {&node}; !pending.empty();) {
            const Node &next = *takeLast(pending);
            const Tensor *constant = constantOf(next);
            if (!next.regions.empty() || next.isParameter()
                || (constant && isMask(*constant) && !next.attributes.find(falseMaskAttribute)))
                return true;
            for (const Value &input : next.inputs) {
                if (input && isFloat(input.type().dtype) && seen.insert(input.node).second)
                    pending.push_back(input.node);
            }
            // Such an op fills it in, from an attribute.
            if (!constant && roleOf(next) == Role::Plain && m_facts[next.id].constant(0)
                && isMask(*m_facts[next.id].constant(0))
                && std::ranges::none_of(next.inputs, [](Value input) { return input && isFloat(input.type().dtype); }))
                return true;
        }
        return false;
    }

    void foldIfUsed(Value value, const Region &user)
    {
        const Tensor *known = canRun(user) ? foldedValue(value) : nullptr;
        // A size that is folded under a bound would fail a run that breaks the bound, and that run should finish.
        if (!known || m_edit.resolve(value) != value || (m_assumesBounds && known->dtype() != DType::Bool))
            return;
        const Node &node = *value.node;
        const std::string name = value.index == 0 ? node.name : fmt::format("{}_{}", node.name, value.index);
        Node &constant = m_edit.insertAfter(node, makeConstant(m_graph, name, *known));
        constant.controlInputs = m_waits.at(&node);
        if (isMask(*known) && !comesFromMask(node))
            constant.attributes.set(falseMaskAttribute, true);
        if (m_graph.dialect->rules.namesValues)
            constant.nameOutput(0, value.name());
        m_edit.replace(value, constant.output());
        m_report.add({.kind = RewriteKind::FoldedConstant,
                      .subject = node.name,
                      .summary = summarize(*known),
                      .reason = "Its value follows from constants and from what is known of shapes.",
                      .added = {constant.id}});
        m_report.supersede(takeFoldedAncestors(node));
    }

    Rewrite &recordRemoval(RewriteKind kind, const Node &owner, const Region *kept)
    {
        Rewrite &rewrite = m_report.add({.kind = kind, .subject = owner.name});
        // A conditional or a loop also takes with it the Switches and Merges that it was made of.
        const auto record = [&](const Node &node) {
            rewrite.removed.push_back(node.id);
            for (const NodeId origin : node.regions.empty() ? std::span<const NodeId>() : node.origins) {
                if (!m_graph.find(origin))
                    rewrite.removed.push_back(origin);
            }
        };
        record(owner);
        size_t count = 0;
        for (const Region *region : owner.regions) {
            for (const Node *node : region == kept ? std::vector<Node *>{} : nodesWithin(*region)) {
                record(*node);
                ++count;
            }
        }
        rewrite.summary = counted(static_cast<int64_t>(count), "node") + " dropped";
        return rewrite;
    }

    void keepLiveBranch(Node &conditional)
    {
        const NodeFacts &facts = m_facts[conditional.id];
        Region &live = *conditional.regions[facts.liveBranch];
        const Value selector = conditional.inputs[0];
        const Tensor *value = m_facts[selector.node->id].constant(selector.index);
        Rewrite &rewrite = recordRemoval(RewriteKind::FoldedBranch, conditional, &live);
        rewrite.summary = live.label() + " kept, " + rewrite.summary;
        rewrite.reason = value && !facts.decidedByEnclosingBranch
                             ? fmt::format("'{}' is always {}, so only the {} branch runs.", selector.name(),
                                           summarize(*value), live.label())
                             : fmt::format("A branch around it has already tested '{}', so only the {} branch runs.",
                                           selector.name(), live.label());
        waitForWrites(m_effects, conditional);
        rewrite.moved = splice(m_graph, m_edit, m_effects, conditional, &live, live.results);
    }

    void dropLoop(Node &loop)
    {
        const LoopForm form = loopForm(loop);
        const Values first(loop.inputs.begin() + form.firstInput, loop.inputs.end());
        Rewrite &rewrite = recordRemoval(RewriteKind::FoldedLoop, loop, form.condition);
        rewrite.reason = "Its condition is false for the first values, so the body never runs.";
        for (int i = 0; form.condition && i < form.carriedCount; ++i)
            m_edit.replace(form.condition->parameters[i]->output(), first[i]);
        waitForWrites(m_effects, loop);
        m_report.supersede(splice(m_graph, m_edit, m_effects, loop, form.condition, first));
    }

    Graph &m_graph;
    PassReport &m_report;
    const std::vector<NodeFacts> m_facts;
    const Effects m_effects;
    GraphEdit m_edit;
    std::vector<bool> m_recorded;
    bool m_assumesBounds;
    std::unordered_map<const Node *, std::vector<Node *>> m_waits;
};

} // namespace

bool foldConstants(Graph &graph, PassContext &context)
{
    const SizeOptions sizes = {Certainty::ForRewriting, context.assumesBounds};
    return context.fold
           && Folder(graph, context.report, readsShapes(graph) ? std::optional(sizes) : std::nullopt).run();
}

} // namespace switchyard
