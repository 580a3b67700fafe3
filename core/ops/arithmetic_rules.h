#pragma once

// What the dialects write their rules for Op::arithmetic with.
//
// A product costs two operations for each pair of factors, a multiplication and an addition. A rule gives NaN if it
// cannot tell. It gives figures in symbols too, provided that it only adds and multiplies distinct dimensions.

#include "core/graph/node.h"

#include <limits>

namespace switchyard::arithmetic {

using Shapes = std::span<const Dims>;

inline constexpr double cannotTell = std::numeric_limits<double>::quiet_NaN();

// These give NaN if there is no such tensor or axis. A negative axis counts from the end.
double dimOf(Shapes shapes, size_t index, int axis);
/// The product of the dimensions from `firstAxis` on, less the last `skipped`.
double elementsOf(Shapes shapes, size_t index, size_t firstAxis = 0, size_t skipped = 0);
/// The product of an attribute's integers.
double windowOf(const Node &node, std::string_view attribute);
/// The first two axes of one input, which are time and batch, times the products of one step with these weights.
double ofRecurrence(Shapes inputs, size_t sequence, std::initializer_list<size_t> weights);

/// For an op that only moves, picks or makes up elements.
double none(const Node &, Shapes, Shapes);
/// For an op whose work depends on the algorithm that a runtime chooses.
double unknown(const Node &, Shapes, Shapes);
double onePerInputElement(const Node &, Shapes inputs, Shapes);
/// By the attribute "equation".
double ofEinsum(const Node &node, Shapes inputs, Shapes outputs);

} // namespace switchyard::arithmetic
