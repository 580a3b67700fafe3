#pragma once

#include "core/graph/walk.h"

namespace switchyard {

/// What a node does with a variable. One with regions does the most that any node in them does.
struct Access {
    enum Kind {
        Names, ///< It takes the variable, but nothing hangs on when it runs.
        Reads,
        Writes,
    };

    Node *node = nullptr;
    Kind kind = Names;
};

/// For each region that has any, the accesses of its own nodes to one variable, in order.
using AccessesByRegion = std::unordered_map<const Region *, std::vector<Access>>;

/// The accesses must be in program order.
AccessesByRegion groupByRegion(const std::vector<Access> &accesses);

/// Two nodes of one region that may run in either order, though the second writes what the first reads or writes.
struct Race {
    Access first;
    Access second;
};

/// Tells whether a graph's edges decide what each read of a variable gives. If they do, program order gives the same.
class RaceFinder {
public:
    explicit RaceFinder(const Graph &graph);

    std::optional<Race> find(const AccessesByRegion &accesses) const;

private:
    std::optional<Race> findAmong(const std::vector<Access> &accesses) const;
    /// The first of `earlier`, which are in order, that `node` does not wait for; null if there is none.
    const Access *firstNotAwaited(const Node &node, std::span<const Access> earlier) const;

    const std::vector<Region *> m_regions;
    const LocalCaptures m_captures;
    /// By id, each node's place in program order.
    std::vector<size_t> m_places;
};

} // namespace switchyard
