#include "core/dialects/onnx/file/attribute_codec.h"

#include "core/dialects/onnx/file/onnx_value_file.h"
#include "core/dialects/onnx/ops/element_type.h"
#include "core/ops/values/tensor_list.h"
#include "core/support/overloaded.h"
#include "core/support/ranges.h"
#include "core/tensor/limits.h"
#include "core/tensor/narrow.h"

#include <fmt/format.h>

#include <charconv>
#include <cstring>

namespace switchyard {
namespace {

using google::protobuf::UnknownField;
using onnx::AttributeProto;

enum WireMessage { Model, Function, Subgraph, NodeMessage, AttributeMessage, TensorMessage };

constexpr WeightStep weightSteps[] = {
    {Model, 7, Subgraph},
    {Model, 25, Function},
    {Function, 7, NodeMessage},
    {Subgraph, 1, NodeMessage},
    {Subgraph, 5, TensorMessage},
    {NodeMessage, 5, AttributeMessage},
    {AttributeMessage, 6, Subgraph},
    {AttributeMessage, 5, TensorMessage},
    {TensorMessage, 9, weightBytes},
};

/// The bytes that a tensor's elements take; nothing if its type is newer than we know, or has no fixed size.
std::optional<uint64_t> packedSize(const onnx::TensorProto &tensor)
{
    const uint64_t bits = bitWidth(dtypeOfOnnxElementType(tensor.data_type()));
    const auto count = static_cast<uint64_t>(elementCount(Dims(tensor.dims().begin(), tensor.dims().end())));
    if (bits == 0 || count > UINT64_MAX / bits - 1)
        return std::nullopt;
    return (count * bits + 7) / 8;
}

bool isPacked(DType dtype)
{
    return isNarrow(dtype) && bitWidth(dtype) < 8;
}

Tensor fromStoredBytes(DType dtype, const Dims &dims, std::string_view bytes, const std::shared_ptr<const void> &owner)
{
    if (isPacked(dtype))
        return Tensor::unpacking(dtype, dims, bytes, owner);
    return owner ? Tensor::borrowing(dtype, dims, bytes, owner) : Tensor::fromBytes(dtype, dims, bytes);
}

/// Each value, or each byte of packed values, is stored in a field that may be wider than it is.
template <class Field>
Tensor fromField(DType dtype, const Dims &dims, const Field &field)
{
    const size_t width = std::min(elementSize(dtype), sizeof(typename Field::value_type));
    std::string bytes(field.size() * width, 0);
    for (int i = 0; i < field.size(); ++i)
        std::memcpy(&bytes[i * width], &field[i], width);
    return fromStoredBytes(dtype, dims, bytes, nullptr);
}

Tensor fromListedValues(const onnx::TensorProto &proto, DType dtype, const Dims &dims)
{
    switch (dtype) {
    case DType::Float32:
    case DType::Complex64:
        return fromField(dtype, dims, proto.float_data());
    case DType::Float64:
    case DType::Complex128:
        return fromField(dtype, dims, proto.double_data());
    case DType::Int64:
        return fromField(dtype, dims, proto.int64_data());
    case DType::UInt32:
    case DType::UInt64:
        return fromField(dtype, dims, proto.uint64_data());
    case DType::String:
        if (proto.string_data_size() != elementCount(dims))
            throw Error(fmt::format("{} strings do not fill the shape {}.", proto.string_data_size(), toString(dims)),
                        "Export the model again.");
        return Tensor::of<std::string>(dims, {proto.string_data().begin(), proto.string_data().end()});
    default:
        return fromField(dtype, dims, proto.int32_data());
    }
}

uint64_t parseCount(const std::string &text)
{
    uint64_t count = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), count).ec != std::errc())
        throw Error(fmt::format("The external data has '{}' where a number belongs.", text), "Export the model again.");
    return count;
}

/// The first files did not say.
AttributeProto::AttributeType typeOf(const AttributeProto &attribute)
{
    if (attribute.type() != AttributeProto::UNDEFINED)
        return attribute.type();
    const std::pair<bool, AttributeProto::AttributeType> signs[] = {
        {attribute.has_f(), AttributeProto::FLOAT},
        {attribute.has_i(), AttributeProto::INT},
        {attribute.has_s(), AttributeProto::STRING},
        {attribute.has_t(), AttributeProto::TENSOR},
        {attribute.floats_size() > 0, AttributeProto::FLOATS},
        {attribute.strings_size() > 0, AttributeProto::STRINGS},
        {true, AttributeProto::INTS}};
    return std::ranges::find_if(signs, [](const auto &sign) { return sign.first; })->second;
}

int32_t writableElementType(DType dtype)
{
    if (onnxElementType(dtype) == 0)
        throw Error(fmt::format("ONNX has no {} tensors.", dtypeName(dtype)), "Write the model as a GraphDef.");
    return static_cast<int32_t>(onnxElementType(dtype));
}

Tensor tensorOf(const onnx::TensorProto &proto, OnnxDecoder &decoder)
{
    const Attribute decoded = decoder.decode(proto);
    if (const auto *tensor = std::get_if<Tensor>(&decoded))
        return *tensor;
    throw Error(fmt::format("Tensors of ONNX's element type {} are not supported.", proto.data_type()));
}

/// An optional is a list with room for one item.
Tensor listHolding(const Tensors &items, int64_t capacity = -1)
{
    TensorList list;
    list.capacity = capacity;
    list.elementDType = items.empty() ? DType::Unknown : items[0].dtype();
    list.items = TensorSlots(items);
    return listTensor(std::move(list));
}

Tensor sequenceOf(const onnx::SequenceProto &proto, OnnxDecoder &decoder)
{
    if (proto.sparse_tensor_values_size() + proto.sequence_values_size() + proto.map_values_size() > 0)
        throw Error("Only a sequence of tensors is supported.");
    return listHolding(transformed(proto.tensor_values(), [&](const auto &item) { return tensorOf(item, decoder); }));
}

template <class Message>
Message parsed(const FileBytes &file)
{
    Message message;
    if (file.view().size() > largestMessage
        || !message.ParseFromArray(file.view().data(), static_cast<int>(file.view().size())))
        throw Error("This is no onnx." + std::string(Message::descriptor()->name()) + ".", "Check the path.");
    return message;
}

} // namespace

std::span<const WeightStep> onnxWeightSteps()
{
    return weightSteps;
}

uint64_t weightMarkerOf(const onnx::TensorProto &tensor)
{
    for (int i = 0; i < tensor.unknown_fields().field_count(); ++i) {
        const UnknownField &field = tensor.unknown_fields().field(i);
        if (field.number() == weightMarkerField && field.type() == UnknownField::TYPE_VARINT)
            return field.varint();
    }
    return 0;
}

void checkRank(int rank)
{
    if (rank > highestRank)
        throw Error(fmt::format("A shape has {} dimensions, and the most that we read is {}.", rank, highestRank));
}

ValueType decodeOnnxType(const onnx::TypeProto &type)
{
    if (type.has_sequence_type() || type.has_optional_type()) {
        const ValueType element = decodeOnnxType(type.has_sequence_type() ? type.sequence_type().elem_type()
                                                                          : type.optional_type().elem_type());
        return {.dtype = DType::Variant,
                .shape = Shape::scalar(),
                .elementDType = element.dtype,
                .elementShape = element.shape};
    }
    if (!type.has_tensor_type())
        return {.dtype = type.has_map_type() ? DType::Variant : DType::Unknown};
    ValueType decoded{.dtype = dtypeOfOnnxElementType(type.tensor_type().elem_type())};
    if (type.tensor_type().has_shape()) {
        checkRank(type.tensor_type().shape().dim_size());
        Dims dims;
        for (const auto &dim : type.tensor_type().shape().dim())
            dims.push_back(dim.has_dim_value() ? dim.dim_value() : unknownDim);
        decoded.shape = dims;
    }
    return decoded;
}

bool encodeOnnxType(const ValueType &type, onnx::TypeProto &proto)
{
    const bool isSequence = type.dtype == DType::Variant;
    const auto elementType = static_cast<int32_t>(onnxElementType(isSequence ? type.elementDType : type.dtype));
    if (elementType == 0)
        return false;
    auto &tensor = *(isSequence ? proto.mutable_sequence_type()->mutable_elem_type() : &proto)->mutable_tensor_type();
    tensor.set_elem_type(elementType);
    if (const Shape &shape = isSequence ? type.elementShape : type.shape; shape.hasRank()) {
        onnx::TensorShapeProto &dims = *tensor.mutable_shape();
        for (const int64_t size : shape.dims()) {
            if (auto *dim = dims.add_dim(); size != unknownDim)
                dim->set_dim_value(size);
        }
    }
    return true;
}

OnnxDecoder::Content OnnxDecoder::externalContent(const onnx::TensorProto &tensor)
{
    std::map<std::string, std::string> entries = {{"offset", "0"}, {"length", "0"}};
    for (const auto &entry : tensor.external_data())
        entries[entry.key()] = entry.value();
    const std::string &location = entries["location"];
    const std::shared_ptr<const FileBytes> file = m_folder.open(location);
    const uint64_t size = file->view().size();
    const uint64_t offset = parseCount(entries["offset"]);
    const uint64_t given = parseCount(entries["length"]);
    const uint64_t length = given > 0 ? given : packedSize(tensor).value_or(size - offset);
    if (offset > size || length > size - offset)
        throw Error(fmt::format("'{}' is shorter than the model says.", location), "Copy or download it again.");
    return {file->view().substr(offset, length), file};
}

OnnxDecoder::Content OnnxDecoder::contentOf(const onnx::TensorProto &tensor)
{
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL)
        return externalContent(tensor);
    if (const uint64_t marker = weightMarkerOf(tensor))
        return {m_weights.at(marker), m_weights.owner};
    return {tensor.raw_data(), nullptr};
}

void OnnxDecoder::embedContent(onnx::TensorProto &tensor)
{
    if (const Content content = contentOf(tensor); content.owner)
        tensor.set_raw_data(std::string(content.bytes));
    tensor.clear_data_location();
    tensor.clear_external_data();
    tensor.mutable_unknown_fields()->DeleteByNumber(weightMarkerField);
}

OpaqueAttribute OnnxDecoder::opaque(AttributeProto attribute, std::string summary)
{
    // These come back with the notes, and must not be there twice.
    attribute.mutable_unknown_fields()->Clear();
    if (attribute.has_t()) {
        embedContent(*attribute.mutable_t());
        attribute.mutable_t()->mutable_unknown_fields()->Clear();
        attribute.mutable_t()->clear_metadata_props();
    }
    for (onnx::TensorProto &tensor : *attribute.mutable_tensors())
        embedContent(tensor);
    const auto embedParts = [this](onnx::SparseTensorProto &sparse) {
        embedContent(*sparse.mutable_values());
        embedContent(*sparse.mutable_indices());
    };
    if (attribute.has_sparse_tensor())
        embedParts(*attribute.mutable_sparse_tensor());
    std::ranges::for_each(*attribute.mutable_sparse_tensors(), embedParts);
    return {.summary = std::move(summary), .bytes = attribute.SerializeAsString()};
}

Attribute OnnxDecoder::decode(const onnx::TensorProto &tensor)
{
    if (const auto known = m_large.find(&tensor); known != m_large.end())
        return known->second;
    checkRank(tensor.dims_size());
    const Dims dims(tensor.dims().begin(), tensor.dims().end());
    const DType dtype = dtypeOfOnnxElementType(tensor.data_type());
    if (tensor.data_type() <= 0)
        throw Error("The tensor has no element type.", "Export the model again.");
    if (dtype == DType::Unknown) {
        AttributeProto whole;
        whole.set_type(AttributeProto::TENSOR);
        *whole.mutable_t() = tensor;
        return opaque(std::move(whole), fmt::format("tensor{} of element type {}", toString(dims), tensor.data_type()));
    }
    const Content content = contentOf(tensor);
    Tensor decoded = content.bytes.empty() ? fromListedValues(tensor, dtype, dims)
                                           : fromStoredBytes(dtype, dims, content.bytes, content.owner);
    if (decoded.size() > 64 || dtype == DType::String)
        m_large.emplace(&tensor, decoded);
    return decoded;
}

Attribute OnnxDecoder::decode(const AttributeProto &attribute)
{
    switch (typeOf(attribute)) {
    case AttributeProto::FLOAT:
        return attribute.f();
    case AttributeProto::INT:
        return attribute.i();
    case AttributeProto::STRING:
        return attribute.s();
    case AttributeProto::TENSOR:
        return decode(attribute.t());
    case AttributeProto::FLOATS:
        return std::vector<float>(attribute.floats().begin(), attribute.floats().end());
    case AttributeProto::INTS:
        return Ints(attribute.ints().begin(), attribute.ints().end());
    case AttributeProto::STRINGS:
        return std::vector<std::string>(attribute.strings().begin(), attribute.strings().end());
    case AttributeProto::TENSORS:
        return transformed(attribute.tensors(), [&](const auto &tensor) { return tensorOf(tensor, *this); });
    default:
        return opaque(attribute, attribute.has_sparse_tensor() ? "sparse tensor"
                                 : attribute.has_tp()          ? "type"
                                                               : "list");
    }
}

void encodeOnnxTensor(const Tensor &tensor, onnx::TensorProto &proto, DetachedWeights *weights)
{
    proto.set_data_type(writableElementType(tensor.dtype()));
    proto.mutable_dims()->Add(tensor.dims().begin(), tensor.dims().end());
    if (tensor.dtype() == DType::String) {
        for (const std::string &text : tensor.values<std::string>())
            proto.add_string_data(text);
        return;
    }
    const std::string_view bytes = isPacked(tensor.dtype()) ? tensor.borrowedPackedBytes() : tensor.bytes();
    if (isPacked(tensor.dtype()) && bytes.empty())
        proto.set_raw_data(packBits(tensor));
    else if (weights && bytes.size() >= smallestDetachedWeight)
        proto.mutable_unknown_fields()->AddVarint(weightMarkerField, weights->add(bytes));
    else
        proto.set_raw_data(std::string(bytes));
}

void encodeOnnxAttribute(const std::string &name, const Attribute &attribute, AttributeProto &proto)
{
    const auto as = [&proto](AttributeProto::AttributeType type) -> AttributeProto & {
        proto.set_type(type);
        return proto;
    };
    const auto setInts = [&](const auto &items) {
        as(AttributeProto::INTS).mutable_ints()->Add(items.begin(), items.end());
    };
    const auto refuse = [&] { throw Error(fmt::format("ONNX has no attribute like '{}'.", name)); };
    const Overloaded encoders{
        [&](bool item) { as(AttributeProto::INT).set_i(item); },
        [&](int64_t item) { as(AttributeProto::INT).set_i(item); },
        [&](DType item) { as(AttributeProto::INT).set_i(writableElementType(item)); },
        [&](float item) { as(AttributeProto::FLOAT).set_f(item); },
        [&](const std::string &item) { as(AttributeProto::STRING).set_s(item); },
        [&](const Tensor &item) { encodeOnnxTensor(item, *as(AttributeProto::TENSOR).mutable_t()); },
        [&](const Shape &item) { setInts(item.dims()); },
        [&](const Ints &items) { setInts(items); },
        [&](const std::vector<bool> &items) { setInts(items); },
        [&](const std::vector<DType> &items) { setInts(transformed(items, onnxElementType)); },
        [&](const std::vector<float> &items) {
            as(AttributeProto::FLOATS).mutable_floats()->Add(items.begin(), items.end());
        },
        [&](const std::vector<std::string> &items) {
            as(AttributeProto::STRINGS).mutable_strings()->Add(items.begin(), items.end());
        },
        [&](const Tensors &items) {
            as(AttributeProto::TENSORS);
            for (const Tensor &item : items)
                encodeOnnxTensor(item, *proto.add_tensors());
        },
        [&](const std::vector<Shape> &items) {
            as(AttributeProto::STRINGS);
            for (const Shape &item : items)
                proto.add_strings(toString(item));
        },
        [&](const OpaqueAttribute &item) {
            if (!proto.ParseFromString(item.bytes) || !proto.has_type())
                refuse();
        },
    };
    std::visit(encoders, attribute);
    proto.set_name(name);
}

Tensor readOnnxValue(const std::filesystem::path &path, OnnxValueKind kind)
{
    try {
        const auto file = FileBytes::open(path);
        ModelFolder folder(path);
        const DetachedWeights noWeights;
        OnnxDecoder decoder(noWeights, folder);
        if (kind == OnnxValueKind::Tensor)
            return tensorOf(parsed<onnx::TensorProto>(*file), decoder);
        if (kind == OnnxValueKind::Sequence)
            return sequenceOf(parsed<onnx::SequenceProto>(*file), decoder);
        const auto optional = parsed<onnx::OptionalProto>(*file);
        if (optional.has_sequence_value())
            return listHolding({sequenceOf(optional.sequence_value(), decoder)}, 1);
        return optional.has_tensor_value() ? listHolding({tensorOf(optional.tensor_value(), decoder)}, 1)
                                           : listHolding({}, 1);
    } catch (const Error &error) {
        throw error.inFile(path.string());
    }
}

} // namespace switchyard
