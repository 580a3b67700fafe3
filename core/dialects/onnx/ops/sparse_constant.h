#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// Gives a Constant the parts of its sparse tensor. `indices` has a position, or coordinates, for each of `values`.
void setSparseValue(Node &constant, const Tensor &values, const Tensor &indices, const Dims &dims);

bool hasSparseValue(const Node &constant);

ValueType typeOfSparseValue(const Node &constant);

/// It may be far larger than its parts, so it is made only when needed. Throws Error if the parts do not fit.
Tensor denseValueOf(const Node &constant);

} // namespace switchyard
