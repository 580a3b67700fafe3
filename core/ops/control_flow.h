#pragma once

#include "core/ops/op.h"

namespace switchyard {

/// Where a While, a Loop or a Scan keeps the values that it carries from one iteration to the next.
/// Carried value i is always output i.
struct LoopForm {
    Region *condition = nullptr; ///< Only a While has one; its parameters match the body's.
    Region *body = nullptr;
    int carriedCount = 0;
    int firstInput = 0;
    int firstParameter = 0;
    int firstResult = 0;
};

LoopForm loopForm(const Node &loop);

/// A parameter's place among those of its region.
int parameterIndex(const Node &parameter);

/// TensorFlow's reading of a predicate: a scalar is true unless it is zero or "", any other tensor unless empty.
bool isTrue(const Tensor &predicate);

/// The index of the region that an If or a Case runs, given its input 0. Throws Error if that is unfit.
int chosenBranch(const Node &conditional, const Tensor &selector);

} // namespace switchyard
