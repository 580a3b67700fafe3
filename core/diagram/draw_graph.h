#pragma once

#include "core/diagram/hierarchy.h"
#include "core/diagram/view_state.h"

namespace switchyard::diagram {

/// What one drawing of a graph leaves for the next, so that opening a box does not group the whole graph again.
struct DrawingMemory {
    const Region *root = nullptr;
    Grouping grouping = Grouping::UnlessSmall;
    std::shared_ptr<const Hierarchy> tree;
    /// By box, whether the first view has it open, and the ViewState::room that this was chosen for.
    std::vector<bool> firstView;
    double room = 0;
};

/// Measures, lays out and paints a graph.
///
/// Gives:  every box inside its parent, and no two boxes of one parent overlapping. The same input gives the same list.
/// Cost:   near linear in the graph, plus one run of Graphviz for each open box of a form not seen lately, so opening
///         a group lays out only it and the boxes around it. It can be cancelled between two runs.
///
/// Any thread may call it, but not the window's: it may wait for another call to finish with Graphviz.
DisplayList drawGraph(const Graph &graph, const ViewState &view = {});
/// The same picture, sooner. `memory` must be new, or come from this graph.
DisplayList drawGraph(const Graph &graph, const ViewState &view, DrawingMemory &memory);

} // namespace switchyard::diagram
