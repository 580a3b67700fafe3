#pragma once

#include "core/graph/walk.h"
#include "core/io/feed_files.h"

#include <unordered_set>

namespace switchyard {

/// What a run must compute: all that the root's results and control results reach.
///
/// A branch or a call computes only the results that are used, and a loop carries only the variables that are. An
/// input that is pinned or fed does not need its default.
class Needs {
public:
    Needs(const Graph &graph, const Feeds &feeds);

    bool has(const Node &node) const { return m_nodes[node.id]; }
    /// For an output of an If, a Case or a Call, or for one that a loop carries.
    bool hasOutput(Value output) const { return m_outputs.contains(keyOf(output)); }
    /// Whether the region has Switch, Merge or frame ops, needed or not.
    bool isDataflow(const Region &region) const { return m_dataflowRegions.contains(&region); }
    /// Only if some region is dataflow.
    const Captures &captures() const { return *m_captures; }

    /// The inputs that are needed but have no pin, feed or default.
    std::vector<const GraphInput *> unfedInputs() const;

private:
    void need(Value value);
    void need(const Node &node);
    void needInputsOf(const Node &node);
    void needVariable(const Node &loop, int index);

    const Graph &m_graph;
    std::vector<bool> m_nodes;
    std::vector<bool> m_given;
    std::unordered_set<uint64_t> m_outputs;
    std::unordered_set<const Region *> m_dataflowRegions;
    std::optional<Captures> m_captures;
    Values m_pendingValues;
    std::vector<const Node *> m_pendingNodes;
};

} // namespace switchyard
