#pragma once

#include "core/passes/pass.h"

#include <unordered_map>

namespace switchyard {

/// Lets a run finish although it breaks an assumption by which a test of sizes was folded.
///
///     if n > 0: y = x[0]      becomes, for n in 1..      y = (x if n > 0 else a row of zeros)[0]
///
/// Such a run goes through a branch that was not meant for it, so that branch gets the guards of one that was not
/// taken. If its results may have other shapes or indices than the true ones, so do all the nodes after it.
class AssumptionGuards {
public:
    /// Remembers the graph as it is before folding.
    explicit AssumptionGuards(Graph &graph);

    /// After folding. `holds` is the boolean scalar of the root that tells whether a run keeps the assumption.
    void add(Graph &graph, Value holds, PassReport &report) const;

    struct Use {
        uint64_t value = 0;
        bool isTruth = false;
        /// Whether it is a float that has one shape whichever branch gives it.
        bool isSteady = false;
    };

    struct Place {
        /// The node in whose region it lay, or itself at the root.
        NodeId owner = 0;
        std::vector<Use> uses;
    };

    using Places = std::unordered_map<NodeId, Place>;

private:
    Places m_places;
};

} // namespace switchyard
