#pragma once

#include "core/dialects/onnx/file/attribute_codec.h"

namespace switchyard {

/// Fills an empty ModelProto. Its large initializers are left in `weights`, which point into the graph.
/// Returns warnings, or throws Error.
Diagnostics buildOnnxModel(const Graph &graph, onnx::ModelProto &model, DetachedWeights &weights);

/// The model's graph and all its subgraphs.
std::vector<onnx::GraphProto *> allGraphs(onnx::ModelProto &model);

/// Runs ONNX's own checker, and throws Error with what it finds. Returns a warning for what it could not check.
///
/// A model that came from an ONNX file may hold ops that the checker lacks, and is not held to its type rules.
Diagnostics checkOnnxModel(onnx::ModelProto model, bool cameFromOnnx);

} // namespace switchyard
