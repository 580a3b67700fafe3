#pragma once

#include "core/graph/feeds.h"
#include "core/pipeline/targets.h"

namespace switchyard {

/// The file itself, and any other that saving it may write: a large ONNX model keeps its weights apart.
std::vector<std::filesystem::path> filesWrittenAt(const std::filesystem::path &path, OutputFormat format);

struct SaveOptions {
    /// If unset, the path's ending decides.
    std::optional<OutputFormat> format;
    /// Write the model even if it holds Switch, Merge or frame ops, or ops that ONNX lacks.
    bool partial = false;
    /// Read the bytes back first, and write nothing unless they compute what `before` does.
    bool verify = false;
    /// Each is a set of inputs to verify with. Those that it leaves out are made up.
    std::vector<Feeds> trials;
    /// For floats, both absolute and relative. Lowering and fusing round at other steps, which over the depth of a
    /// ResNet passes the usual tolerance.
    double tolerance = 1e-4;
};

/// Writes the converted model atomically, and returns warnings. Throws Error, leaving any old file as it was.
Diagnostics saveModel(const Conversion &conversion, const std::filesystem::path &path, const SaveOptions &options = {});

} // namespace switchyard
