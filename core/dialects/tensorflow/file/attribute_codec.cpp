#include "core/dialects/tensorflow/file/attribute_codec.h"

#include "core/support/overloaded.h"
#include "core/support/ranges.h"
#include "core/tensor/limits.h"

#include <fmt/format.h>

#include <cstring>

namespace switchyard {
namespace {

constexpr int refOffset = 100;

using Int32s = google::protobuf::RepeatedField<int32_t>;
using Strings = google::protobuf::RepeatedPtrField<std::string>;

/// Calls `visit` with the field that spells out the elements of a dtype one by one.
template <class Visit>
auto visitListField(tf::TensorProto &proto, DType dtype, Visit visit)
{
    switch (dtype) {
    case DType::Float32:
        return visit(*proto.mutable_float_val());
    case DType::Float64:
        return visit(*proto.mutable_double_val());
    case DType::Complex64:
        return visit(*proto.mutable_scomplex_val());
    case DType::Complex128:
        return visit(*proto.mutable_dcomplex_val());
    case DType::Int64:
        return visit(*proto.mutable_int64_val());
    case DType::UInt32:
        return visit(*proto.mutable_uint32_val());
    case DType::UInt64:
        return visit(*proto.mutable_uint64_val());
    case DType::Bool:
        return visit(*proto.mutable_bool_val());
    case DType::String:
        return visit(*proto.mutable_string_val());
    default:
        return visit(*(isFloat(dtype) ? proto.mutable_half_val() : proto.mutable_int_val()));
    }
}

bool isFloat8(DType dtype)
{
    const int number = static_cast<int>(dtype);
    return number >= tf::DT_FLOAT8_E5M2 && number <= tf::DT_FLOAT8_E5M2FNUZ;
}

/// The elements that are spelled out, as a vector. Narrow ones are each stored in an int32.
Tensor listedValues(const tf::TensorProto &proto, DType dtype)
{
    const size_t width = elementSize(dtype);
    const auto fromBytes = [&](const void *data, size_t size) {
        return Tensor::fromBytes(dtype, {static_cast<int64_t>(size / width)}, {static_cast<const char *>(data), size});
    };
    if (isFloat8(dtype))
        return fromBytes(proto.float8_val().data(), proto.float8_val().size());
    const Overloaded readers{
        [](Strings &field) { return Tensor::of<std::string>({field.size()}, {field.begin(), field.end()}); },
        [&](Int32s &field) {
            Tensor tensor = Tensor::uninitialized(dtype, {field.size()});
            char *target = tensor.mutableBytes().data();
            for (int i = 0; i < field.size(); ++i)
                std::memcpy(target + i * width, &field[i], width);
            return tensor;
        },
        [&](auto &field) { return fromBytes(field.data(), field.size() * sizeof field[0]); }};
    // Asking for a repeated field as mutable changes nothing.
    return visitListField(const_cast<tf::TensorProto &>(proto), dtype, readers);
}

bool listsAnyValue(const tf::TensorProto &proto)
{
    return proto.float_val_size() || proto.double_val_size() || proto.int_val_size() || proto.int64_val_size()
           || proto.bool_val_size() || proto.string_val_size() || proto.half_val_size();
}

void listValues(const Tensor &tensor, tf::TensorProto &proto)
{
    const DType dtype = tensor.dtype();
    if (isFloat8(dtype))
        return proto.set_float8_val(std::string(tensor.bytes()));
    const Overloaded writers{
        [&](Strings &field) { field.Add(tensor.values<std::string>().begin(), tensor.values<std::string>().end()); },
        [&](Int32s &field) {
            const size_t width = elementSize(dtype);
            const bool isSigned =
                dtype == DType::Int8 || dtype == DType::Int16 || dtype == DType::QInt8 || dtype == DType::QInt16;
            const size_t spareBits = isSigned ? 32 - 8 * width : 0;
            for (int64_t i = 0; i < tensor.size(); ++i) {
                int32_t value = 0;
                std::memcpy(&value, tensor.bytes().data() + i * width, width);
                field.Add(value << spareBits >> spareBits);
            }
        },
        [&](auto &field) {
            field.Resize(static_cast<int>(tensor.bytes().size() / sizeof field[0]), {});
            std::ranges::copy(tensor.bytes(), reinterpret_cast<char *>(field.mutable_data()));
        }};
    visitListField(proto, dtype, writers);
}

bool holdsHandles(const tf::TensorProto &proto)
{
    return isHandle(decodeDType(proto.dtype()));
}

void encodeShape(const Shape &shape, tf::TensorShapeProto &proto)
{
    proto.set_unknown_rank(!shape.hasRank());
    for (const int64_t dim : shape.dims())
        proto.add_dim()->set_size(dim);
}

ArgumentSignature decodeArgument(const tf::OpDef::ArgDef &argument)
{
    return {.name = argument.name(),
            .dtype = decodeDType(argument.type()),
            .typeAttribute = argument.type_attr(),
            .typeListAttribute = argument.type_list_attr(),
            .countAttribute = argument.number_attr(),
            .isRef = argument.is_ref()};
}

} // namespace

DType decodeDType(int number)
{
    if (number < 0 || number >= 2 * refOffset)
        throw Error(fmt::format("There is no dtype with the number {}.", number), "Export the model again.");
    return static_cast<DType>(number % refOffset);
}

Shape decodeShape(const tf::TensorShapeProto &shape)
{
    if (shape.unknown_rank())
        return {};
    if (shape.dim_size() > highestRank)
        throw Error(fmt::format("A shape has {} dimensions, and TensorFlow allows {}.", shape.dim_size(), highestRank));
    Dims dims;
    for (const auto &dim : shape.dim())
        dims.push_back(dim.size());
    return dims;
}

std::optional<Tensor> unpackStrings(const Dims &dims, std::string_view bytes, size_t gap)
{
    std::vector<uint64_t> lengths;
    for (int64_t left = elementCount(dims); left > 0; --left) {
        const std::optional<uint64_t> length = takeVarint(bytes);
        if (!length)
            return std::nullopt;
        lengths.push_back(*length);
    }
    std::vector<std::string> texts;
    for (size_t at = gap; const uint64_t length : lengths) {
        if (at > bytes.size() || length > bytes.size() - at)
            return std::nullopt;
        at += texts.emplace_back(bytes.substr(at, length)).size();
    }
    return Tensor::of(dims, texts);
}

OpSignature decodeSignature(const tf::OpDef &op)
{
    OpSignature signature{.name = op.name(),
                          .inputs = transformed(op.input_arg(), decodeArgument),
                          .outputs = transformed(op.output_arg(), decodeArgument),
                          .stateful = op.is_stateful()};
    const DetachedWeights noWeights;
    AttributeDecoder decoder(noWeights);
    for (const tf::OpDef::AttrDef &attribute : op.attr()) {
        signature.attributes.push_back(
            {.name = attribute.name(), .type = attribute.type(), .required = !attribute.has_default_value()});
        if (attribute.has_default_value())
            signature.attributes.back().defaultValue = decoder.decode(attribute.default_value());
    }
    return signature;
}

Tensor AttributeDecoder::decodeTensor(const tf::TensorProto &tensor)
{
    if (const auto known = m_large.find(&tensor); known != m_large.end())
        return known->second;
    const DType dtype = decodeDType(tensor.dtype());
    const Shape shape = decodeShape(tensor.tensor_shape());
    if (dtype == DType::Unknown)
        throw Error("The tensor has no dtype.", "Add one, such as 'dtype: DT_FLOAT'.");
    if (!shape.isFullyKnown())
        throw Error(fmt::format("A tensor cannot have the shape {}.", toString(shape)), "Give every dimension.");

    const std::string_view content =
        tensor.weight_marker() ? m_weights.at(tensor.weight_marker()) : tensor.tensor_content();
    Tensor decoded;
    if (content.empty()) {
        const Tensor listed = listedValues(tensor, dtype);
        if (listed.size() == 0 && listsAnyValue(tensor))
            throw Error(fmt::format("The tensor is {}, but its values are of another type.", dtypeName(dtype)),
                        "Put them in the field for that dtype: float_val, int_val, int64_val, bool_val and so on.");
        // TensorFlow writes one value even for a tensor that has no elements.
        decoded = elementCount(shape.dims()) == 0 ? Tensor::zeros(dtype, shape.dims())
                                                  : Tensor::repeatingLast(shape.dims(), listed);
    } else if (dtype == DType::String) {
        decoded = unpackStrings(shape.dims(), content).value_or(Tensor());
        if (!decoded)
            throw Error("The strings of a tensor do not match its shape.", "Export the model again.");
    } else {
        decoded = tensor.weight_marker() ? Tensor::borrowing(dtype, shape.dims(), content, m_weights.owner)
                                         : Tensor::fromBytes(dtype, shape.dims(), content);
    }
    if (decoded.size() > 64 || dtype == DType::String)
        m_large.emplace(&tensor, decoded);
    return decoded;
}

OpaqueAttribute AttributeDecoder::opaque(const tf::AttrValue &value, std::string summary) const
{
    tf::AttrValue whole = value;
    restoreWeight(whole);
    return {.summary = std::move(summary), .bytes = serialised(whole)};
}

void AttributeDecoder::restoreWeight(tf::AttrValue &value) const
{
    if (const uint64_t marker = value.tensor().weight_marker()) {
        value.mutable_tensor()->set_tensor_content(std::string(m_weights.at(marker)));
        value.mutable_tensor()->clear_weight_marker();
    }
}

Attribute AttributeDecoder::decodeList(const tf::AttrValue &value)
{
    const tf::AttrValue::ListValue &list = value.list();
    if (list.func_size() > 0)
        return opaque(value, fmt::format("{} functions", list.func_size()));
    if (std::ranges::any_of(list.tensor(), holdsHandles))
        return opaque(value, fmt::format("{} tensors", list.tensor_size()));
    if (list.tensor_size() > 0)
        return transformed(list.tensor(), [this](const tf::TensorProto &item) { return decodeTensor(item); });
    if (list.shape_size() > 0)
        return transformed(list.shape(), decodeShape);
    if (list.type_size() > 0)
        return transformed(list.type(), decodeDType);
    if (list.s_size() > 0)
        return std::vector<std::string>(list.s().begin(), list.s().end());
    if (list.f_size() > 0)
        return std::vector<float>(list.f().begin(), list.f().end());
    if (list.b_size() > 0)
        return std::vector<bool>(list.b().begin(), list.b().end());
    return Ints(list.i().begin(), list.i().end());
}

Attribute AttributeDecoder::decode(const tf::AttrValue &value)
{
    switch (value.value_case()) {
    case tf::AttrValue::kS:
        return value.s();
    case tf::AttrValue::kI:
        return value.i();
    case tf::AttrValue::kF:
        return value.f();
    case tf::AttrValue::kB:
        return value.b();
    case tf::AttrValue::kType:
        return decodeDType(value.type());
    case tf::AttrValue::kShape:
        return decodeShape(value.shape());
    case tf::AttrValue::kTensor:
        if (holdsHandles(value.tensor()))
            return opaque(value, dtypeName(decodeDType(value.tensor().dtype())) + " tensor");
        return decodeTensor(value.tensor());
    case tf::AttrValue::kFunc:
        return opaque(value, "function " + value.func().name());
    case tf::AttrValue::kPlaceholder:
        return opaque(value, "$" + value.placeholder());
    default:
        return decodeList(value);
    }
}

void AttributeEncoder::encodeTensor(const Tensor &tensor, tf::TensorProto &proto, bool mayDetach)
{
    constexpr int64_t maxSpelledOut = 64;
    if (elementSize(tensor.dtype()) == 0 && tensor.dtype() != DType::String)
        throw Error(fmt::format("A constant of dtype {} cannot be written.", dtypeName(tensor.dtype())));
    proto.set_dtype(static_cast<tf::DataType>(tensor.dtype()));
    encodeShape(tensor.dims(), *proto.mutable_tensor_shape());
    if (const Tensor *head = tensor.repeatedHead())
        listValues(*head, proto);
    else if (tensor.dtype() == DType::String || (m_encoding == Encoding::Text && tensor.size() <= maxSpelledOut))
        listValues(tensor, proto);
    else if (mayDetach && m_encoding == Encoding::Binary && tensor.byteSize() >= smallestDetachedWeight)
        proto.set_weight_marker(weights.add(tensor.bytes()));
    else
        proto.set_tensor_content(std::string(tensor.bytes()));
}

void AttributeEncoder::encode(const Attribute &attribute, tf::AttrValue &value)
{
    if (isEmptyList(attribute)) {
        value.mutable_list();
        return;
    }
    const auto list = [&value]() -> tf::AttrValue::ListValue & { return *value.mutable_list(); };
    const Overloaded encoders{
        [&](bool item) { value.set_b(item); },
        [&](int64_t item) { value.set_i(item); },
        [&](float item) { value.set_f(item); },
        [&](const std::string &item) { value.set_s(item); },
        [&](DType item) { value.set_type(static_cast<tf::DataType>(item)); },
        [&](const Shape &item) { encodeShape(item, *value.mutable_shape()); },
        [&](const Tensor &item) { encodeTensor(item, *value.mutable_tensor(), true); },
        [&](const OpaqueAttribute &item) { value.ParseFromString(item.bytes); },
        [&](const std::vector<bool> &items) { list().mutable_b()->Add(items.begin(), items.end()); },
        [&](const Ints &items) { list().mutable_i()->Add(items.begin(), items.end()); },
        [&](const std::vector<float> &items) { list().mutable_f()->Add(items.begin(), items.end()); },
        [&](const std::vector<std::string> &items) { list().mutable_s()->Add(items.begin(), items.end()); },
        [&](const std::vector<DType> &items) {
            for (const DType item : items)
                list().add_type(static_cast<tf::DataType>(item));
        },
        [&](const std::vector<Shape> &items) {
            for (const Shape &item : items)
                encodeShape(item, *list().add_shape());
        },
        [&](const Tensors &items) {
            for (const Tensor &item : items)
                encodeTensor(item, *list().add_tensor(), false);
        },
    };
    std::visit(encoders, attribute);
}

} // namespace switchyard
