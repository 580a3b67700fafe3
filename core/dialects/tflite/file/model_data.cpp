// The only file that sees the generated schema.

#include "core/dialects/tflite/file/model_data.h"

#include "core/dialects/readers.h"
#include "core/dialects/tflite/file/stored_tensors.h"
#include "core/support/context.h"
#include "core/support/text.h"
#include "core/tensor/cast.h"

#include <flatbuffers/reflection.h>
#include <fmt/format.h>
#include <switchyard/tflite_bfbs_generated.h>
#include <switchyard/tflite_generated.h>

#include <cstring>

namespace switchyard::tflite {
namespace {

using flatbuffers::Table;
using flatbuffers::Vector;

/// Nothing if the type is newer than our schema.
std::optional<DType> dtypeOfType(int type)
{
    using enum DType;
    constexpr DType dtypes[] = {Float32, Float16,    Int32,  UInt8,    Int64,   String, Bool,   Int16, Complex64, Int8,
                                Float64, Complex128, UInt64, Resource, Variant, UInt32, UInt16, Int4,  BFloat16};
    return type >= 0 && type < std::ssize(dtypes) ? std::optional(dtypes[type]) : std::nullopt;
}

template <class T>
size_t countOf(const Vector<T> *items)
{
    return items ? items->size() : 0;
}

template <class T>
std::string_view bytesOf(const Vector<T> *items)
{
    return items ? std::string_view(reinterpret_cast<const char *>(items->Data()), items->size() * sizeof(T)) : "";
}

int checkedIndex(int64_t index, size_t count, std::string_view what)
{
    if (index < 0 || static_cast<size_t>(index) >= count)
        throw damaged(fmt::format("it names {} {} where there are {}", what, index, count));
    return static_cast<int>(index);
}

/// Whether a table sets a field that comes after the first `known`.
bool hasLaterField(const Table &table, size_t known)
{
    const auto end = flatbuffers::ReadScalar<flatbuffers::voffset_t>(table.GetVTable());
    for (size_t field = flatbuffers::FieldIndexToOffset(known); field < end; field += sizeof end) {
        if (table.CheckField(field))
            return true;
    }
    return false;
}

class Decoder {
public:
    explicit Decoder(const FileContent &content)
        : m_content(content), m_spareBytes(maxCopies * static_cast<int64_t>(content.bytes.size())),
          m_verifier(reinterpret_cast<const uint8_t *>(content.bytes.data()),
                     std::min<size_t>(content.bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1), maxDepth, maxTables)
    {
        if (!schema::VerifyModelBuffer(m_verifier))
            throw Error("This TFLite file is cut short or damaged.", "Copy, download or export it again.");
        m_model = schema::GetModel(content.bytes.data());
    }

    ModelData decode()
    {
        constexpr uint32_t knownVersion = 3;
        if (m_model->version() != knownVersion)
            throw Error(fmt::format("This TFLite file has version {} of the format, and only {} is in use.",
                                    m_model->version(), knownVersion),
                        exportAgain);
        ModelData model;
        for (size_t i = 0; i < countOf(m_model->subgraphs()); ++i)
            model.subgraphs.push_back(decode(*m_model->subgraphs()->Get(i)));
        if (model.subgraphs.empty())
            throw damaged("it has no subgraph");
        for (size_t i = 0; i < countOf(m_model->signatures()); ++i)
            model.signatures.push_back(decode(*m_model->signatures()->Get(i), model.subgraphs));
        if (m_model->description())
            model.metadata.emplace_back("description", printable(textOf(m_model->description())));
        for (size_t i = 0; i < countOf(m_model->metadata()); ++i)
            model.metadata.push_back(decode(*m_model->metadata()->Get(i)));
        std::erase_if(model.metadata, [](const Metadata::value_type &entry) { return entry.second.empty(); });
        return model;
    }

private:
    static constexpr int maxDepth = 16;
    static constexpr int maxTables = 20'000'000;
    /// Tables may share what they point at, so a small file could otherwise ask for any amount of memory.
    static constexpr int64_t maxCopies = 64;

    void spend(size_t bytes)
    {
        if ((m_spareBytes -= static_cast<int64_t>(bytes)) < 0)
            throw damaged("its tables point at the same parts over and over");
    }

    std::string textOf(const flatbuffers::String *text)
    {
        spend(countOf(text));
        return text ? text->str() : "";
    }

    /// Converters do not always align them.
    template <class List, class T>
    List numbersOf(const Vector<T> *numbers)
    {
        spend(bytesOf(numbers).size());
        List list(countOf(numbers));
        for (size_t i = 0; i < list.size(); ++i) {
            T number;
            std::memcpy(&number, numbers->Data() + i * sizeof number, sizeof number);
            list[i] = number;
        }
        return list;
    }

    std::string_view bytesAt(uint64_t offset, uint64_t size) const
    {
        if (offset > m_content.bytes.size() || size > m_content.bytes.size() - offset)
            throw Error("This TFLite file is cut short: its weights lie past its end.",
                        "Copy, download or export it again.");
        return m_content.bytes.substr(offset, size);
    }

    std::string_view bufferAt(uint32_t index) const
    {
        if (index == 0)
            return {};
        checkedIndex(index, countOf(m_model->buffers()), "buffer");
        const schema::Buffer &buffer = *m_model->buffers()->Get(index);
        return buffer.offset() > 1 ? bytesAt(buffer.offset(), buffer.size()) : bytesOf(buffer.data());
    }

    std::vector<int64_t> indicesOf(schema::IndexVector kind, const void *table)
    {
        using List = std::vector<int64_t>;
        if (table && kind == schema::IndexVector::Int32Vector)
            return numbersOf<List>(static_cast<const schema::Int32Vector *>(table)->values());
        if (table && kind == schema::IndexVector::Uint16Vector)
            return numbersOf<List>(static_cast<const schema::Uint16Vector *>(table)->values());
        if (table && kind == schema::IndexVector::Uint8Vector)
            return numbersOf<List>(static_cast<const schema::Uint8Vector *>(table)->values());
        return {};
    }

    SparseForm decode(const schema::Sparsity &sparsity)
    {
        SparseForm form = {numbersOf<Ints>(sparsity.traversal_order()), numbersOf<Ints>(sparsity.block_map())};
        for (size_t i = 0; i < countOf(sparsity.levels()); ++i) {
            const schema::SparseLevel &level = *sparsity.levels()->Get(i);
            form.levels.push_back({level.is_compressed(), level.dense_size(),
                                   indicesOf(level.segments_type(), level.segments()),
                                   indicesOf(level.indices_type(), level.indices())});
        }
        return form;
    }

    Tensor valueOf(const schema::Tensor &tensor, DType dtype, const Dims &dims)
    {
        const std::string_view bytes = bufferAt(tensor.buffer());
        if (tensor.sparsity())
            return densify(dtype, dims, decode(*tensor.sparsity()), bytes);
        if (bytes.empty() || isHandle(dtype))
            return {};
        if (dtype == DType::Int4)
            return Tensor::unpacking(dtype, dims, bytes, m_content.owner);
        if (dtype != DType::String && dtype != DType::Bool)
            return Tensor::borrowing(dtype, dims, bytes, m_content.owner);
        spend(bytes.size());
        return dtype == DType::String ? unpackStrings(dims, bytes)
                                      : math::cast(Tensor::fromBytes(DType::UInt8, dims, bytes), dtype);
    }

    Quantization decode(const schema::Quantization &stored, const Dims &dims)
    {
        const auto scales = numbersOf<std::vector<float>>(stored.scale());
        auto zeroPoints = numbersOf<Ints>(stored.zero_point());
        // Some converters leave a scale of 0 on a tensor that is not quantised.
        if (scales.empty() || scales == std::vector{0.0F})
            return {};
        if (zeroPoints.size() <= 1)
            zeroPoints.resize(scales.size(), zeroPoints.empty() ? 0 : zeroPoints[0]);
        // Old converters gave a bias the axis of its filter.
        const int axis = dims.size() == 1 ? 0 : stored.quantized_dimension();
        const Dims count = scales.size() == 1 ? Dims() : Dims{std::ssize(scales)};
        if (zeroPoints.size() != scales.size()
            || (!count.empty() && (axis < 0 || axis >= std::ssize(dims) || dims[axis] != count[0])))
            throw Error("Its scales and zero points do not fit its shape.");
        return {Tensor::of(count, scales), Tensor::of(count, zeroPoints), count.empty() ? 0 : axis};
    }

    TensorData decode(const schema::Tensor &tensor)
    {
        TensorData data = {.name = textOf(tensor.name()),
                           .firstDims = numbersOf<Dims>(tensor.shape()),
                           .isSparse = tensor.sparsity() != nullptr,
                           .isVariable = tensor.is_variable()};
        const std::optional<DType> dtype = dtypeOfType(static_cast<int>(tensor.type()));
        if (!dtype)
            throw Error({.node = data.name,
                         .cause = fmt::format("This tensor has TFLite's type {}, which Switchyard does not know.",
                                              static_cast<int>(tensor.type())),
                         .remedy = "Export the model with a usual type for it, such as int8."});
        const auto open = numbersOf<Dims>(tensor.shape_signature());
        const bool hasRank = !data.firstDims.empty() || tensor.has_rank() || !m_marksRanks;
        data.type = {*dtype, !hasRank ? Shape() : Shape(open.size() == data.firstDims.size() ? open : data.firstDims)};
        try {
            data.value = valueOf(tensor, *dtype, data.firstDims);
            if (tensor.quantization() && isInteger(*dtype)) {
                data.quantization = decode(*tensor.quantization(), data.firstDims);
                data.hasOtherQuantization = tensor.quantization()->details_type() != 0;
            }
        } catch (const Error &error) {
            const Remedy &remedy = error.diagnostic().remedy;
            throw Error({.node = data.name,
                         .cause = error.diagnostic().cause,
                         .remedy = remedy.empty() ? exportAgain : remedy});
        }
        return data;
    }

    void decodeField(const Table &table, const reflection::Field &field, OperatorData &data)
    {
        const reflection::Type &type = *field.type();
        const std::string name = field.name()->str();
        if (type.base_type() == reflection::Bool) {
            data.options.set(name, flatbuffers::GetFieldI<uint8_t>(table, field) != 0);
        } else if (type.base_type() == reflection::Int) {
            data.options.set(name, int64_t{flatbuffers::GetFieldI<int32_t>(table, field)});
        } else if (type.base_type() == reflection::Long) {
            data.options.set(name, flatbuffers::GetFieldI<int64_t>(table, field));
        } else if (type.base_type() == reflection::Float) {
            data.options.set(name, flatbuffers::GetFieldF<float>(table, field));
        } else if (type.base_type() == reflection::String) {
            data.options.set(name, textOf(flatbuffers::GetFieldS(table, field)));
        } else if (type.element() == reflection::Int) {
            data.options.set(name, numbersOf<Ints>(flatbuffers::GetFieldV<int32_t>(table, field)));
        } else if (type.element() == reflection::Float) {
            data.options.set(name, numbersOf<std::vector<float>>(flatbuffers::GetFieldV<float>(table, field)));
        } else {
            const reflection::Enum &choices = *m_schema.enums()->Get(type.index());
            const auto number = flatbuffers::GetFieldI<int8_t>(table, field);
            const reflection::EnumVal *choice = choices.values()->LookupByKey(int64_t{number});
            if (!choice)
                data.hasUnknownOption = true;
            else if (choices.name()->string_view().ends_with(".TensorType"))
                data.options.set(name, dtypeOfType(number).value_or(DType::Unknown));
            else if (choice->name()->string_view() != "NONE")
                data.options.set(name, choice->name()->str());
        }
    }

    void decodeOptions(const char *unionName, int64_t kind, const void *options, OperatorData &data)
    {
        if (kind == 0 || !options)
            return;
        const auto &table = *static_cast<const Table *>(options);
        const reflection::EnumVal *known = m_schema.enums()->LookupByKey(unionName)->values()->LookupByKey(kind);
        if (!known) {
            // The verifier has passed over a kind that the schema lacks.
            if (!table.VerifyTableStart(m_verifier) || !m_verifier.EndTable())
                throw damaged("the options of an operator lie outside it");
            data.hasUnknownOption |= hasLaterField(table, 0);
            return;
        }
        const auto &fields = *m_schema.objects()->Get(known->union_type()->index())->fields();
        for (const reflection::Field *field : fields) {
            if (!field->deprecated())
                decodeField(table, *field, data);
        }
        data.hasUnknownOption |= hasLaterField(table, fields.size());
    }

    std::vector<int> tensorsOf(const Vector<int32_t> *indices, size_t tensorCount, bool mayBeAbsent = false)
    {
        auto tensors = numbersOf<std::vector<int>>(indices);
        for (const int index : tensors) {
            if (index != -1 || !mayBeAbsent)
                checkedIndex(index, tensorCount, "tensor");
        }
        return tensors;
    }

    OperatorData decode(const schema::Operator &op, size_t tensorCount)
    {
        checkedIndex(op.opcode_index(), countOf(m_model->operator_codes()), "op code");
        const schema::OperatorCode &code = *m_model->operator_codes()->Get(op.opcode_index());
        OperatorData data = {.name = builtinName(std::max<int>(code.small_code(), code.code())),
                             .inputs = tensorsOf(op.inputs(), tensorCount, true),
                             .outputs = tensorsOf(op.outputs(), tensorCount)};
        if (data.name == "CUSTOM") {
            data.isCustom = true;
            data.name = code.custom_code() ? textOf(code.custom_code()) : data.name;
            data.customOptions = op.custom_options_offset() > 1
                                     ? bytesAt(op.custom_options_offset(), op.custom_options_size())
                                     : bytesOf(op.custom_options());
            return data;
        }
        decodeOptions("switchyard.tflite.schema.Options", static_cast<int>(op.options_type()), op.options(), data);
        decodeOptions("switchyard.tflite.schema.MoreOptions", static_cast<int>(op.more_options_type()),
                      op.more_options(), data);
        return data;
    }

    SubgraphData decode(const schema::Subgraph &subgraph)
    {
        const size_t count = countOf(subgraph.tensors());
        SubgraphData data = {.name = textOf(subgraph.name()),
                             .inputs = tensorsOf(subgraph.inputs(), count),
                             .outputs = tensorsOf(subgraph.outputs(), count)};
        // Older files never set `has_rank`, and an empty shape is a scalar in them.
        m_marksRanks = m_marksRanks
                       || (count > 0
                           && std::any_of(subgraph.tensors()->begin(), subgraph.tensors()->end(),
                                          [](const schema::Tensor *tensor) { return tensor->has_rank(); }));
        for (size_t i = 0; i < count; ++i) {
            spend(sizeof(TensorData));
            data.tensors.push_back(decode(*subgraph.tensors()->Get(i)));
        }
        for (size_t i = 0; i < countOf(subgraph.operators()); ++i) {
            throwIfStopped();
            spend(sizeof(OperatorData));
            data.operators.push_back(decode(*subgraph.operators()->Get(i), count));
        }
        return data;
    }

    SignatureData decode(const schema::Signature &signature, const std::vector<SubgraphData> &subgraphs)
    {
        const int subgraph = checkedIndex(signature.subgraph(), subgraphs.size(), "subgraph");
        const auto keysOf = [&](const Vector<flatbuffers::Offset<schema::NamedTensor>> *named) {
            SignatureData::Keys keys;
            for (size_t i = 0; i < countOf(named); ++i)
                keys.emplace_back(textOf(named->Get(i)->name()),
                                  checkedIndex(named->Get(i)->tensor(), subgraphs[subgraph].tensors.size(), "tensor"));
            return keys;
        };
        return {textOf(signature.key()), subgraph, keysOf(signature.inputs()), keysOf(signature.outputs())};
    }

    Metadata::value_type decode(const schema::Metadata &entry)
    {
        constexpr size_t maxTextBytes = 200;
        const std::string_view bytes = bufferAt(entry.buffer());
        const std::string_view text = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
        const bool isText = text.size() <= maxTextBytes && std::ranges::all_of(text, isTextByte);
        return {printable(textOf(entry.name())), isText ? printable(text) : counted(std::ssize(bytes), "byte")};
    }

    const FileContent &m_content;
    int64_t m_spareBytes;
    flatbuffers::Verifier m_verifier;
    const reflection::Schema &m_schema = *reflection::GetSchema(schema::ModelBinarySchema::data());
    const schema::Model *m_model = nullptr;
    bool m_marksRanks = false;
};

} // namespace

Error damaged(const std::string &what)
{
    return Error("This TFLite file is damaged: " + what + ".", exportAgain);
}

ModelData decodeModel(const FileContent &content)
{
    return Decoder(content).decode();
}

} // namespace switchyard::tflite
