#pragma once

#include "core/dialects/onnx/file/attribute_codec.h"

namespace switchyard {

/// Fills an empty ModelProto. Its large initializers are left in `weights`, which point into the graph.
/// Returns warnings, or throws Error.
Diagnostics buildOnnxModel(const Graph &graph, onnx::ModelProto &model, DetachedWeights &weights);

/// The model's graph and all its subgraphs.
std::vector<onnx::GraphProto *> allGraphs(onnx::ModelProto &model);

/// Reads back the model that was built from `graph`, and throws Error if it has a fault. A graph that was lowered must
/// also have only ONNX's ops in ONNX's domain, and shapes that fit. Returns a warning for what it could not check.
Diagnostics checkOnnxModel(const Graph &graph, const onnx::ModelProto &model, DetachedWeights weights);

} // namespace switchyard
