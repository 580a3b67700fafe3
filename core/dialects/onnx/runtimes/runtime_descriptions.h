#pragma once

#include "core/passes/flatten/runtime.h"

#include <filesystem>

namespace switchyard {

/// As NVIDIA documents TensorRT 10 and its ONNX parser.
Runtime tensorRtRuntime();

/// Reads a target file; docs/targets.md has the format. Throws Error, naming the file.
Runtime readRuntimeFile(const std::filesystem::path &path);

/// Throws Error unless models can be written in this opset.
void requireWritableOpset(int64_t opset);

} // namespace switchyard
