#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// What ONNX calls an input of one of its common ops, such as "axes"; "" for any other.
std::string_view onnxInputName(const Node &node, int index);

} // namespace switchyard
