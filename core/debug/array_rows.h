#pragma once

// A loop does not carry a TensorArray, but its flow: a scalar that is always 0, and only orders the writes. People
// want to see the rows.

#include "core/exec/machine.h"

namespace switchyard {

/// The handle of the array whose flow this is; null for any other value, and if a conditional chooses the array.
Value arrayBehind(Value flow);

/// The value as people should see it: for an array's flow or a resource's handle, what that holds now.
Tensor shownValue(const Machine &machine, Value value);

/// A list's written rows as one tensor, or no tensor if it has none. Any other tensor stays as it is.
Tensor stackedRows(const Tensor &tensor);

/// "3 of 6 rows, 1×4" for a list; "" for any other tensor.
std::string rowsText(const Tensor &tensor);

} // namespace switchyard
