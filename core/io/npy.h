#pragma once

#include "core/tensor/tensor.h"

namespace switchyard {

/// The arrays of an .npz file, in its order.
using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

/// The dtype in which an array is written: the same, or one that holds each value exactly if NumPy lacks it.
DType numpyDType(DType dtype);

bool isNpy(std::string_view bytes);
bool isNpz(std::string_view bytes);

/// NumPy's formats, in either byte order and either axis order. Byte and Unicode strings both become strings;
/// pickled objects are refused. All of these throw Error.
Tensor parseNpy(std::string_view bytes);
NamedTensors parseNpz(std::string_view bytes);

std::string npyBytes(const Tensor &tensor);
std::string npzBytes(const NamedTensors &tensors);

} // namespace switchyard
