#pragma once

#include "core/exec/machine.h"

namespace switchyard {

/// A value that the user replaced, just as it was made. So all that reads it reads the new one.
struct ValueChange {
    int64_t step = 0;
    Value value;
    Tensor tensor;
    /// As Machine::passOf() gave it then.
    int64_t pass = 0;
};

/// Whether the last step gave the value: it ran its node, or began the iteration or the call whose parameter it is.
bool hasJustMade(const Machine &machine, Value value);

/// Throws Error, naming the node, if it is a constant.
void requireChangeable(Value value);

/// `given` in the dtype and the shape of what the machine holds for the value, on which later nodes may rely. A
/// scalar fills that shape. Throws Error, naming the node, if it does not fit, or if the value is no plain tensor.
Tensor fitReplacement(const Machine &machine, Value value, const Tensor &given);

/// A copy of `tensor` with another element at a flat index. `element` is a scalar of the same dtype.
Tensor withElement(const Tensor &tensor, int64_t index, const Tensor &element);

} // namespace switchyard
