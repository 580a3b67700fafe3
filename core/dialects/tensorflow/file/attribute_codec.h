#pragma once

#include "core/dialects/tensorflow/file/messages.h"
#include "core/graph/op_signature.h"

#include <unordered_map>

namespace switchyard {

/// A ref type gives the type that it refers to. All of these throw Error on a value that cannot be.
DType decodeDType(int number);
Shape decodeShape(const tf::TensorShapeProto &shape);
OpSignature decodeSignature(const tf::OpDef &op);

/// Strings as TensorFlow packs them: all the lengths as varints, `gap` other bytes, then all the text. Nothing if there
/// are too few.
std::optional<Tensor> unpackStrings(const Dims &dims, std::string_view bytes, size_t gap = 0);

class AttributeDecoder {
public:
    explicit AttributeDecoder(const DetachedWeights &weights) : m_weights(weights) {}

    Attribute decode(const tf::AttrValue &value);
    /// Puts a detached weight back, in a value that is to be kept as it is.
    void restoreWeight(tf::AttrValue &value) const;

private:
    Tensor decodeTensor(const tf::TensorProto &tensor);
    Attribute decodeList(const tf::AttrValue &value);
    OpaqueAttribute opaque(const tf::AttrValue &value, std::string summary) const;

    const DetachedWeights &m_weights;
    /// A function that is called many times has one copy of each large constant.
    std::unordered_map<const tf::TensorProto *, Tensor> m_large;
};

class AttributeEncoder {
public:
    explicit AttributeEncoder(Encoding encoding) : m_encoding(encoding) {}

    /// The attribute must outlive `weights`.
    void encode(const Attribute &attribute, tf::AttrValue &value);

    DetachedWeights weights;

private:
    void encodeTensor(const Tensor &tensor, tf::TensorProto &proto, bool mayDetach);

    Encoding m_encoding;
};

} // namespace switchyard
