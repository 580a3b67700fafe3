#pragma once

#include "core/tensor/tensor.h"

#include <filesystem>

namespace switchyard {

/// A file of one value does not say which message it holds.
enum class OnnxValueKind { Tensor, Sequence, Optional };

/// Reads a TensorProto, SequenceProto or OptionalProto, as in ONNX's test data. A sequence becomes a TensorList, and
/// an optional one of at most one item. Throws Error, naming the file.
Tensor readOnnxValue(const std::filesystem::path &path, OnnxValueKind kind = OnnxValueKind::Tensor);

} // namespace switchyard
