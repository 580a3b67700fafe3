#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// The output that is false in any run that breaks what a rewrite assumed.
inline constexpr std::string_view assumptionsOutput = "assumptions_hold";

/// Makes `assumptionsOutput` false whenever this boolean scalar of the root is. Returns the node that it added, if any.
std::vector<NodeId> addAssumption(Graph &graph, Value holds);

/// Whether the graph has that output, or bounds by which it may get it.
bool mayRestOnAssumptions(const Graph &graph);

/// Makes that output false whenever a run breaks the graph's `dimensionBounds`. Returns whether it keeps them, or null
/// if no input has a bound.
Value checkDimensionBounds(Graph &graph, PassReport &report);

/// Folds what the graph's `dimensionBounds` decide.
///
/// Needs:  a graph that has been simplified, so that nothing folds here that would fold without the bounds.
/// Gives:  if anything folded, a graph that is simplified again and has the output `assumptionsOutput`.
///         It gets guards for the runs in which that is false.
/// Cost:   that of `simplify`, and nothing without bounds.
bool assumeBounds(Graph &graph, PassContext &context);

} // namespace switchyard
