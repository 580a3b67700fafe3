#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// Sets the dtype and shape of every value, through regions and around loops of both forms.
///
/// Gives:  what holds in every run that succeeds. The graph is otherwise unchanged.
/// Cost:   linear in the nodes, and a loop is visited again each time that one of its shapes widens.
void inferTypes(Graph &graph);

/// The same, with the symbolic sizes that people are shown, if the graph has named dimensions or reads shapes.
void inferTypesAndSizes(Graph &graph);

} // namespace switchyard
