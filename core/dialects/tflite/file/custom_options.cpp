#include "core/dialects/tflite/file/custom_options.h"

#include "core/dialects/tensorflow/file/attribute_codec.h"
#include "core/dialects/tflite/file/model_data.h"

#include <flatbuffers/flexbuffers.h>

#include <cstring>

namespace switchyard::tflite {
namespace {

/// An aligned copy of a FlexBuffer. Its root is null if the bytes are none.
class FlexBuffer {
public:
    explicit FlexBuffer(std::string_view bytes) : m_bytes(bytes.begin(), bytes.end()) {}

    flexbuffers::Reference root() const
    {
        std::vector<uint8_t> visited;
        return m_bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE
                       && flexbuffers::VerifyBuffer(m_bytes.data(), m_bytes.size(), &visited)
                   ? flexbuffers::GetRoot(m_bytes)
                   : flexbuffers::Reference();
    }

private:
    std::vector<uint8_t> m_bytes;
};

/// MediaPipe writes the C struct of TRANSPOSE_CONV's options, in which SAME is 1 and VALID is 2.
Attributes decodeTransposeOptions(std::string_view options)
{
    int32_t fields[3] = {};
    if (options.size() < sizeof fields)
        return {};
    std::memcpy(fields, options.data(), sizeof fields);
    if (fields[0] != 1 && fields[0] != 2)
        return {};
    return {{"padding", std::string(fields[0] == 1 ? "SAME" : "VALID")},
            {"stride_w", int64_t{fields[1]}},
            {"stride_h", int64_t{fields[2]}}};
}

} // namespace

FlexOp decodeFlexOp(std::string_view options)
{
    const FlexBuffer buffer(options);
    const flexbuffers::String message = buffer.root().AsVector()[1].AsString();
    tf::NodeDef definition;
    if (!definition.ParseFromArray(message.c_str(), static_cast<int>(message.size())) || definition.op().empty())
        throw damaged("a Flex op does not say what it is");
    const DetachedWeights none;
    AttributeDecoder decoder(none);
    FlexOp op = {definition.op()};
    for (const auto &[name, value] : definition.attr()) {
        if (!name.starts_with('_'))
            op.attributes.set(name, decoder.decode(value));
    }
    return op;
}

Attributes decodeCustomOptions(std::string_view opName, std::string_view options)
{
    if (opName == "Convolution2DTransposeBias")
        return decodeTransposeOptions(options);
    const FlexBuffer buffer(options);
    const flexbuffers::Map map = buffer.root().AsMap();
    Attributes attributes;
    for (size_t i = 0; i < std::min(map.size(), map.Keys().size()); ++i) {
        const std::string_view name = map.Keys()[i].AsKey();
        const flexbuffers::Reference value = map.Values()[i];
        if (name.starts_with('_'))
            continue;
        if (value.IsBool())
            attributes.set(name, value.AsBool());
        else if (value.IsIntOrUint())
            attributes.set(name, value.AsInt64());
        else if (value.IsFloat())
            attributes.set(name, value.AsFloat());
        else if (value.IsString())
            attributes.set(name, value.AsString().str());
    }
    return attributes;
}

} // namespace switchyard::tflite
