#pragma once

#include "core/graph/feeds.h"
#include "core/graph/walk.h"

#include <unordered_set>

namespace switchyard {

/// Set to true on an input that is to stay declared even if nothing needs it.
inline constexpr std::string_view keptInputAttribute = "_switchyard_kept";

/// Whether each of a node's outputs is computed only if it is used, as those of a branch, a call and most loops are.
bool hasSeparateOutputs(const Node &node);

/// All that the root's results and control results need: nodes, results of branches, and variables of loops.
class Liveness {
public:
    /// For any run. Kept inputs are live too.
    explicit Liveness(const Graph &graph) : Liveness(graph, nullptr) {}
    /// For one run, in which an input that is pinned or fed does not need its default.
    Liveness(const Graph &graph, const Feeds &feeds) : Liveness(graph, &feeds) {}

    bool isLive(const Node &node) const { return m_nodes[node.id]; }
    /// For an output of a live node.
    bool isLive(Value output) const { return !hasSeparateOutputs(*output.node) || m_outputs.contains(keyOf(output)); }
    /// Whether the region has Switch, Merge or frame ops, live or not.
    bool isDataflow(const Region &region) const;
    const Captures &captures() const;

    /// The live inputs that have no pin, feed or default.
    std::vector<const GraphInput *> unfedInputs() const;

private:
    Liveness(const Graph &graph, const Feeds *feeds);

    void need(Value value);
    void need(const Node &node);
    void needInputsOf(const Node &node);
    void needOutput(Value output);

    const Graph &m_graph;
    std::vector<bool> m_nodes;
    std::vector<bool> m_given;
    std::unordered_set<uint64_t> m_outputs;
    Values m_pendingOutputs;
    std::vector<const Node *> m_pendingNodes;
    // Most graphs need neither of these.
    mutable std::unordered_map<const Region *, bool> m_isDataflow;
    mutable std::optional<Captures> m_captures;
};

} // namespace switchyard
