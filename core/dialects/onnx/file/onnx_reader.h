#pragma once

#include "core/dialects/onnx/file/attribute_codec.h"

namespace switchyard {

/// The graph of a parsed model, with its faults. The warnings are of what only one of ONNX's checker and ONNX Runtime
/// refuses, and writing the model mends. Throws Error if the model is damaged or too large, or Cancelled.
///
/// `maxNodes` is as in ReadOptions.
ModelFile importOnnx(const onnx::ModelProto &proto, const DetachedWeights &weights, ModelFolder &folder,
                     int64_t maxNodes);

} // namespace switchyard
