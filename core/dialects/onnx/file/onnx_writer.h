#pragma once

#include "core/graph/graph.h"

#include <filesystem>
#include <functional>

namespace switchyard {

struct OnnxWriteOptions {
    /// Called with a readable copy of the model before anything is replaced. Nothing is if it throws.
    std::function<void(const std::filesystem::path &)> beforeCommit;
    /// A larger model keeps its weights beside it, in NAME.data.
    size_t largestSingleFile = 0x7fffffff;
};

/// Checks a graph of ONNX's dialect, and writes it at its own opset. Returns a warning for anything that is lost,
/// and for anything that could not be checked.
///
/// Needs:  inferred types. Inputs are {ownDomain, "Input"} nodes, declared as their `outputs` say; the default of
///         one is a constant. A sequence has the dtype Variant and an element type. An op of another domain than
///         ai.onnx is written in that domain. Control edges are ignored, and so is any attribute that begins with
///         "_switchyard". Attributes are ints, floats, strings, tensors and lists of them; a bool becomes an int,
///         a DType ONNX's number for it, and a Shape its dimensions.
/// Gives:  inputs and outputs under the names in `graph.inputs` and `graph.outputNames`. Other values keep
///         Value::name() where that is free. The subgraphs of an unknown op keep the names of their inputs and outputs.
/// Throws Error, and then writes nothing, if the model would be invalid.
Diagnostics writeOnnx(const Graph &graph, const std::filesystem::path &path, const OnnxWriteOptions &options = {});

} // namespace switchyard
