#pragma once

#include "core/tensor/tensor.h"

namespace switchyard {

/// The arrays of an .npz file, in its order.
using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

bool isNpy(std::string_view bytes);
bool isNpz(std::string_view bytes);

/// NumPy's formats, in either byte order and either axis order. Byte and Unicode strings both become strings;
/// pickled objects are refused. All of these throw Error.
Tensor parseNpy(std::string_view bytes);
NamedTensors parseNpz(std::string_view bytes);

/// NumPy has no bfloat16, so that is written as float32.
std::string npyBytes(const Tensor &tensor);
std::string npzBytes(const NamedTensors &tensors);

} // namespace switchyard
