#pragma once

#include "core/passes/flatten/runtime.h"
#include "core/passes/pass.h"

#include <set>

namespace switchyard {

/// Why something stays.
struct Obstacle {
    /// It follows "because".
    std::string cause;
    Remedy remedy;

    Obstacle(std::string ownCause, Remedy ownRemedy = {}) : cause(std::move(ownCause)), remedy(std::move(ownRemedy)) {}
    explicit Obstacle(const Error &error);
};

/// A loop or a conditional of the graph that flattening began with. Its copies share it.
struct Subject {
    NodeId id = 0;
    std::string name;
    /// What the user assumes of it by name.
    std::optional<int64_t> maxTrips;
    std::optional<int> branch;
    /// It is a loop that keeps a list from going.
    bool holdsList = false;
    /// It is a conditional with no branch that is sure to end in failure.
    bool isKnownToRun = false;
    std::optional<Obstacle> obstacle;
};

/// What the steps of flattening share. A step that meets an obstacle records it here, and its work is done again
/// without what the obstacle is in the way of.
class Flattening {
public:
    /// Marks each loop and conditional of the graph with its subject.
    Flattening(Graph &graph, const Runtime &ownRuntime, const PassContext &context);
    static void removeMarks(Graph &graph);

    /// The conditional around a trip that may not happen has the subject of its loop.
    Subject &subjectOf(const Node &node);
    static void markAsTrip(Node &conditional, const Subject &loop);
    static bool isTrip(const Node &conditional);

    bool isRefused(const Node &node) const { return !objectionTo(node, runtime).empty(); }
    /// Gives up a loop, which takes all of the work since the start with it.
    void abandon(Subject &loop, Obstacle obstacle);

    const Runtime &runtime;
    /// For each loop whose count is not known.
    std::optional<int64_t> maxTrips;
    const int64_t maxNodes;
    /// By the first origin of one of the list's ops.
    std::map<NodeId, Obstacle> listObstacles;

    /// What holds of one attempt only.
    struct Attempt {
        bool isAbandoned = false;
        int64_t copiedNodes = 0;
        bool reliesOnDimensionBounds = false;
        /// The makers of the lists that stand for a loop's rows.
        std::set<NodeId> rowLists;
    } attempt;

private:
    std::map<NodeId, Subject> m_subjects;
};

inline NodeId firstOriginOf(const Node &node)
{
    return node.origins.empty() ? node.id : node.origins.front();
}

} // namespace switchyard
