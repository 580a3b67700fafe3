#pragma once

#include "core/dialects/readers.h"
#include "core/io/wire_format.h"

#include <switchyard/onnx.pb.h>

#include <unordered_map>

namespace switchyard {

/// The way from a ModelProto, which is message 0, to its weights.
std::span<const WeightStep> onnxWeightSteps();

/// Throws Error if it is more than we read.
void checkRank(int rank);

ValueType decodeOnnxType(const onnx::TypeProto &type);
/// A Variant is taken for a sequence. Returns false, and sets nothing, if ONNX has no such dtype or it is unknown.
bool encodeOnnxType(const ValueType &type, onnx::TypeProto &proto);

/// Every call throws Error on a value that cannot be.
class OnnxDecoder {
public:
    OnnxDecoder(const DetachedWeights &weights, ModelFolder &folder) : m_weights(weights), m_folder(folder) {}

    /// A Tensor, or an OpaqueAttribute if we have no such dtype.
    Attribute decode(const onnx::TensorProto &tensor);
    /// Not for a graph.
    Attribute decode(const onnx::AttributeProto &attribute);

private:
    struct Content {
        std::string_view bytes;
        /// Null if the bytes are inside the message.
        std::shared_ptr<const void> owner;
    };

    Content contentOf(const onnx::TensorProto &tensor);
    Content externalContent(const onnx::TensorProto &tensor);
    void embedContent(onnx::TensorProto &tensor);
    OpaqueAttribute opaque(onnx::AttributeProto attribute, std::string summary);

    const DetachedWeights &m_weights;
    ModelFolder &m_folder;
    /// A function that is called many times has one copy of each large constant.
    std::unordered_map<const onnx::TensorProto *, Tensor> m_large;
};

/// With `weights`, large bytes are left out for a marker; the tensor must outlive them. These throw Error.
void encodeOnnxTensor(const Tensor &tensor, onnx::TensorProto &proto, DetachedWeights *weights = nullptr);
void encodeOnnxAttribute(const std::string &name, const Attribute &attribute, onnx::AttributeProto &proto);

/// The marker of a tensor's detached bytes, or 0.
uint64_t weightMarkerOf(const onnx::TensorProto &tensor);

} // namespace switchyard
