#pragma once

#include "core/graph/graph.h"

#include <map>

namespace switchyard {

/// A frame, or one side of a predicate, in a graph whose control flow is still Switch, Merge and Enter.
struct DataflowScope {
    /// These three are those of the region that it becomes. A frame counts as a Body.
    RegionKind kind = RegionKind::Body;
    int index = 0;
    std::string label;
    /// The scope around it, which comes earlier in the list, or `none`.
    int parent = -1;
    /// A frame's name as its While will have it, or the name of a branch's predicate.
    std::string name;
    /// The name of the While, If or Case that it becomes a part of.
    std::string ownerName;
    /// For a side, its place among the conds; the sides of one follow each other in the list of scopes.
    int cond = -1;

    bool isFrame() const { return kind == RegionKind::Body; }
};

/// The Switches and Merges that become one If or Case.
struct DataflowCond {
    std::string name;
    int firstScope = 0;
    std::vector<NodeId> switches;
    std::vector<NodeId> merges;
};

/// Where each node runs, as structuring sees it. Scopes never cross the edge of a region.
struct DataflowScopes {
    static constexpr int none = -1;

    std::vector<DataflowScope> scopes;
    /// By node id, the innermost scope. A frame holds its Enters and Exits; a branch holds neither its Switches
    /// nor its Merges. Conds on one predicate share scopes if they share an If.
    std::vector<int> scopeOfNode;
    std::vector<DataflowCond> conds;
    /// By the id of a frame's Merge, what its loop variable is called.
    std::map<NodeId, std::string> variableNames;
    /// Whether it places every node, or leaves out those that no output needs.
    bool isComplete = true;
};

} // namespace switchyard
