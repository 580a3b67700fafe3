#pragma once

#include "core/io/file_content.h"

#include <optional>

namespace switchyard {

enum class FileKind { GraphDef, MetaGraph, SavedModel, TensorFlowJs, Onnx, Tflite, PyTorch };

/// Whether it holds a TensorFlow graph. The other kinds can be written only as ONNX.
inline bool holdsGraphDef(FileKind kind)
{
    return kind <= FileKind::TensorFlowJs;
}

/// Which kind of model the content begins as, however damaged its rest may be. Nothing if it is none that we read.
std::optional<FileKind> kindOf(const FileContent &content);

/// Says what a file with no kind is, and what to do with it.
Error describeForeign(const FileContent &content);

} // namespace switchyard
