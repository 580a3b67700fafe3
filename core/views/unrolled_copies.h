#pragma once

// What ties a run of the copies that unrolling made to the loop that they came from.

#include "core/debug/session.h"
#include "core/pipeline/provenance.h"

namespace switchyard {

/// The copies in `graph`, a stage of the conversion, of a node that unrolling replaced, in program order.
std::vector<const Node *> copiesOf(const Node &node, const Graph &graph, Stage stage, const Provenance &provenance);

/// The place in `stage` for the moment at which `node`, of any stage, runs `within` those iterations. A loop that only
/// one of the two has unrolled counts its iterations there by copies. Nothing if the stage has no such node.
std::optional<Place> placeInStage(const Node &node, const Iterations &within, const Conversion &conversion, Stage stage,
                                  const Provenance &provenance);

/// The breakpoint itself, or if its node was unrolled in `stage`, one on each copy that it applies to.
std::vector<Breakpoint> breakpointsOnCopies(const Breakpoint &breakpoint, Stage stage,
                                            const std::shared_ptr<const Conversion> &conversion);

} // namespace switchyard
