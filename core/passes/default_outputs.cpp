#include "core/ops/op.h"
#include "core/passes/deciding_inputs.h"
#include "core/passes/effects.h"
#include "core/passes/guards.h"
#include "core/passes/interface.h"
#include "core/passes/variable_uses.h"

#include <unordered_set>

namespace switchyard {
namespace {

bool savesOrReports(const Node &node)
{
    const std::string &op = node.op.name();
    return op.starts_with("Save") || op.starts_with("Restore") || op.find("Summary") != std::string::npos
           || op == "MergeV2Checkpoints" || op == "ShardedFilename" || op == "IsVariableInitialized"
           || op == "VarIsInitializedOp";
}

bool bringsData(const Node &node)
{
    const std::string &op = node.op.name();
    return (roleOf(node) == Role::Input && node.inputs.empty()) || op.starts_with("IteratorGetNext")
           || op.starts_with("QueueDequeue");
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
        m_hasVariables =
            std::ranges::any_of(m_root.nodes, [](const Node *node) { return roleOf(*node) == Role::Variable; });
        for (const Node *node : m_root.nodes) {
            Facts &own = m_facts[node->id];
            own.isMachinery = savesOrReports(*node);
            own.needsInput = bringsData(*node);
            forEachDependency(*node, m_captures, [&](const Node &source) {
                own.isMachinery |= m_facts[source.id].isMachinery;
                own.needsInput |= m_facts[source.id].needsInput && !looksAtShapeOnly(*node);
            });
            own.isInput =
                roleOf(*node) == Role::Input || (bringsData(*node) && m_hasVariables)
                || (roleOf(*node) == Role::Identity && m_hasVariables && m_facts[node->inputs[0].node->id].isInput);
            for (const Region *region : node->regions)
                own.isMachinery |= std::ranges::any_of(nodesWithin(*region), [](const Node *inner) {
                    return inner->op.name().starts_with("Save") || inner->op.name().starts_with("Restore");
                });
        }
        for (const Node *node : m_root.nodes) {
            if (!m_facts[node->id].isMachinery && !isTraining(*node))
                forEachDependency(*node, m_captures, [&](const Node &source) { markUsed(source, *node); });
        }
    }

    /// With `strict`, only those that look like a model's results.
    Values ends(bool strict) const
    {
        Values found;
        for (const Node *node : m_root.nodes) {
            if (m_facts[node->id].isUsed || (strict && !looksLikeResult(*node)))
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
        /// Whether it depends on the data that is fed, and not just on its shape.
        bool needsInput = false;
        bool isInput = false;
        bool isUsed = false;
    };

    void markUsed(const Node &source, const Node &user)
    {
        // A NoOp that only groups nodes, as a training step does, takes no value from them.
        m_facts[source.id].isUsed |= roleOf(user) != Role::NoOp || m_hasVariables;
        if (const Node *loop = loopOf(source))
            m_usedLoops.insert(loop);
    }

    bool isTraining(const Node &node) const
    {
        return m_hasVariables
               && (node.name.starts_with("gradients") || node.name.find("/gradients") != std::string::npos);
    }

    bool looksLikeResult(const Node &node) const
    {
        const Facts &facts = m_facts[node.id];
        if (facts.isMachinery || isTraining(node) || facts.isInput || isSwitch(node)
            || m_guards.of(node) != GuardTree::always || m_usedLoops.contains(loopOf(node)))
            return false;
        return !m_hasVariables || (facts.needsInput && (node.inputs.empty() || !takesRef(node, 0)));
    }

    const Region &m_root;
    const LocalCaptures m_captures;
    const Guards m_guards;
    std::vector<Facts> m_facts;
    std::unordered_set<const Node *> m_usedLoops;
    bool m_hasVariables = false;
};

} // namespace

void chooseDefaultOutputs(Graph &graph)
{
    const EndFinder finder(graph);
    Values ends = finder.ends(true);
    if (ends.empty())
        ends = finder.ends(false);
    if (ends.empty())
        throw Error("The graph has no end that gives a value.", "Name the tensors that you want with --outputs.");
    graph.outputNames.clear();
    for (const Value &end : ends)
        graph.outputNames.push_back(end.node->name + ":" + std::to_string(end.index));
    graph.root().results = std::move(ends);
}

} // namespace switchyard
