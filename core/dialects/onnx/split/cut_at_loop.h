#pragma once

#include "core/graph/graph.h"

#include <array>

namespace switchyard {

/// The graphs start, step and finish, in that order.
using LoopParts = std::array<Graph, 3>;

inline constexpr std::array<std::string_view, 3> loopPartNames = {"start", "step", "finish"};

/// Cuts an ONNX graph at a Loop or a Scan into three, which a host drives by the names in graph/carried_names.h:
///
///     start     all that the loop needs. It gives "continue", the first values, each NAME_rows with no rows, and
///               whatever else of its own the other two use.
///     step      one trip. It gives NAME_next for each value that the loop carries, and a NAME_row to be stacked.
///     finish    all the rest. It gives the graph's outputs.
///
/// Needs:  inferred types, and nothing but Ifs around the loop.
/// Gives:  parts that take the graph's inputs, where they need them, as the graph does. Only constants, and what
/// follows
///         from them alone, are in more than one part, so a random number is still drawn once.
/// Throws Error if a value that must be handed over has no type that an input can have.
LoopParts cutAtLoop(Graph graph, NodeId loop);

} // namespace switchyard
