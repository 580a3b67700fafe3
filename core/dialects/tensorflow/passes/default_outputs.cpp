#include "core/analysis/variable_uses.h"
#include "core/dialects/tensorflow/passes/predictions.h"
#include "core/dialects/tensorflow/passes/saver_inputs.h"
#include "core/dialects/tensorflow/passes/tensorflow_passes.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/op.h"
#include "core/passes/structure/guards.h"
#include "core/support/ranges.h"

#include <unordered_set>
#include <utility>

namespace switchyard {
namespace {

bool usesCheckpoint(const Node *node)
{
    return node->op.name().starts_with("Save") || node->op.name().starts_with("Restore");
}

bool savesOrReports(const Node &node)
{
    return usesCheckpoint(&node) || node.op.name().find("Summary") != std::string::npos
           || isOneOf(node, {"MergeV2Checkpoints", "ShardedFilename", "IsVariableInitialized", "VarIsInitializedOp"});
}

/// The If with which a variable of a GraphDef that we wrote initialises itself. The outputs wait for it.
bool initializesOnFirstUse(const Node *node)
{
    return isConditional(roleOf(*node)) && node->outputs.empty() && savesOrReports(*node->inputs[0].node)
           && node->name.ends_with("/initialize");
}

/// The LoopCond that an Exit hangs on, which its siblings share.
const Node *loopOf(const Node &node)
{
    const Node *gate = roleOf(node) == Role::Exit ? node.inputs[0].node : nullptr;
    return gate && roleOf(*gate) == Role::Switch ? gate->inputs[1].node : nullptr;
}

class EndFinder {
public:
    explicit EndFinder(const Graph &graph)
        : m_root(graph.root()), m_captures(m_root), m_guards(m_root, m_captures), m_facts(graph.idLimit())
    {
        // A graph that we wrote has no training in it, whatever variables it has.
        const bool isOurs = std::ranges::any_of(m_root.nodes, initializesOnFirstUse);
        m_hasVariables = !isOurs && std::ranges::any_of(m_root.nodes, [](const Node *node) {
            return roleOf(*node) == Role::Variable;
        });
        for (const Node *node : m_root.nodes) {
            Facts &own = m_facts[node->id];
            own.isMachinery = !isOurs && savesOrReports(*node);
            forEachDependency(*node, m_captures,
                              [&](const Node &source) { own.isMachinery |= m_facts[source.id].isMachinery; });
            own.isInput =
                roleOf(*node) == Role::Input || (bringsData(*node) && m_hasVariables)
                || (roleOf(*node) == Role::Identity && m_hasVariables && m_facts[node->inputs[0].node->id].isInput);
            for (const Region *region : node->regions)
                own.isMachinery |= std::ranges::any_of(nodesWithin(*region), usesCheckpoint);
        }
        followInputs(&Facts::needsData, false);
        followInputs(&Facts::needsInput, true);
        for (const Node *node : m_root.nodes) {
            if (!m_facts[node->id].isMachinery && !isTraining(*node))
                forEachDependency(*node, m_captures, [&](const Node &source) { markUsed(source, *node); });
        }
    }

    bool trains() const
    {
        return std::ranges::any_of(m_root.nodes, [this](const Node *node) { return isTraining(*node); });
    }

    bool isGuarded(const Node &node) const { return isSwitch(node) || m_guards.of(node) != GuardTree::always; }

    enum class Choice { Results, Unguarded, All };

    Values ends(Choice choice) const
    {
        Values found;
        for (const Node *node : m_root.nodes) {
            if (m_facts[node->id].isUsed || (choice != Choice::All && isGuarded(*node))
                || (choice == Choice::Results && !looksLikeResult(*node)))
                continue;
            for (int i = 0; i < (roleOf(*node) == Role::Merge ? 1 : node->outputCount()); ++i) {
                if (node->outputs[i].dtype != DType::Resource)
                    found.push_back(node->output(i));
            }
        }
        return found;
    }

private:
    struct Facts {
        bool isMachinery = false;
        /// Whether it depends on an input; and on more of one than its shape.
        bool needsInput = false;
        bool needsData = false;
        bool isInput = false;
        bool isUsed = false;
    };

    /// Along users rather than in order, since data may reach a loop's result through a back edge alone.
    void followInputs(bool Facts::*mark, bool throughShapes)
    {
        std::vector<std::vector<const Node *>> users(m_facts.size());
        std::vector<const Node *> pending;
        for (const Node *node : m_hasVariables ? m_root.nodes : std::vector<Node *>{}) {
            if (bringsData(*node))
                pending.push_back(node);
            if (throughShapes || meaningOf(*node) != Meaning::ShapeOf)
                forEachDependency(*node, m_captures, [&](const Node &source) { users[source.id].push_back(node); });
        }
        while (!pending.empty()) {
            const NodeId next = takeLast(pending)->id;
            if (!std::exchange(m_facts[next].*mark, true))
                std::ranges::copy(users[next], std::back_inserter(pending));
        }
    }

    void markUsed(const Node &source, const Node &user)
    {
        // A NoOp that only groups nodes, as a training step does, takes no value from them.
        m_facts[source.id].isUsed |= roleOf(user) != Role::NoOp || m_hasVariables;
        if (const Node *loop = loopOf(source))
            m_usedLoops.insert(loop);
    }

    bool isTraining(const Node &node) const { return m_hasVariables && isGradient(node); }

    bool looksLikeResult(const Node &node) const
    {
        const Facts &facts = m_facts[node.id];
        // map_fn leaves behind a list that it never fills.
        if (facts.isMachinery || isTraining(node) || facts.isInput || m_usedLoops.contains(loopOf(node))
            || isOneOf(node, {"TensorListReserve", "EmptyTensorList"}))
            return false;
        // Training graphs are strewn with unused shape arithmetic, but exporters name a result with an Identity.
        const bool isResult = facts.needsData || (facts.needsInput && roleOf(node) == Role::Identity);
        return !m_hasVariables || (isResult && (node.inputs.empty() || !takesRef(node, 0)));
    }

    const Region &m_root;
    const LocalCaptures m_captures;
    const Guards m_guards;
    std::vector<Facts> m_facts;
    std::unordered_set<const Node *> m_usedLoops;
    bool m_hasVariables = false;
};

} // namespace

void chooseEndsAsOutputs(Graph &graph)
{
    const EndFinder finder(graph);
    Values ends;
    using enum EndFinder::Choice;
    for (const EndFinder::Choice choice : {Results, Unguarded, All})
        ends = ends.empty() ? finder.ends(choice) : ends;
    if (finder.trains()) {
        Values predictions = findPredictions(graph, ends, [&](const Node &node) { return finder.isGuarded(node); });
        ends = predictions.empty() ? ends : std::move(predictions);
    }
    if (ends.empty())
        throw Error("The graph has no end that gives a value.",
                    Remedy("Name the tensors that you want with {}.", Setting::Outputs));
    graph.outputNames = transformed(ends, [](Value end) { return end.node->name + ":" + std::to_string(end.index); });
    graph.root().results = std::move(ends);
}

std::set<NodeId> sourcesOfCheckpointNames(const Graph &graph)
{
    Values pending;
    for (const Node *node : nodesWithin(graph.root())) {
        if (isTensorFlowOp(*node) && usesCheckpoint(node) && !node->inputs.empty())
            pending.push_back(node->inputs[0]);
    }
    std::set<NodeId> sources;
    while (!pending.empty()) {
        const Value value = takeLast(pending);
        if (value && sources.insert(value.node->id).second)
            pending.insert(pending.end(), value.node->inputs.begin(), value.node->inputs.end());
    }
    return sources;
}

} // namespace switchyard
