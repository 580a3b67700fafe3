#include "core/dialects/onnx/file/note_writer.h"

#include "core/dialects/onnx/file/attribute_codec.h"
#include "core/dialects/onnx/file/optional_inputs.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <set>

namespace switchyard {
namespace {

const OnnxDetails &detailsOfFile(const Graph &graph)
{
    static const OnnxDetails none;
    const auto *details = dynamic_cast<const OnnxDetails *>(graph.fileDetails.get());
    return details ? *details : none;
}

template <class Map>
std::optional<typename Map::mapped_type> lookUp(const Map &map, const typename Map::key_type &key)
{
    const auto found = map.find(key);
    return found == map.end() ? std::nullopt : std::optional(found->second);
}

void completeShape(onnx::TensorShapeProto &declared, const onnx::TensorShapeProto &inferred, bool keepNames)
{
    if (declared.dim_size() != inferred.dim_size()) {
        declared = inferred;
        return;
    }
    for (int axis = 0; axis < declared.dim_size(); ++axis) {
        auto &dim = *declared.mutable_dim(axis);
        if (inferred.dim(axis).has_dim_value() && (!keepNames || dim.dim_param().empty()))
            dim.set_dim_value(inferred.dim(axis).dim_value());
        else if (dim.dim_value() < 0)
            dim.clear_dim_value();
    }
}

/// Inference has the last word on what it knows. It cannot tell a sequence from an optional, a map or a sparse tensor.
void completeType(onnx::TypeProto &declared, const onnx::TypeProto &inferred, bool keepNames)
{
    if (declared.value_case() == onnx::TypeProto::VALUE_NOT_SET) {
        declared.MergeFrom(inferred);
    } else if (declared.has_sequence_type() && inferred.has_sequence_type()) {
        completeType(*declared.mutable_sequence_type()->mutable_elem_type(), inferred.sequence_type().elem_type(),
                     keepNames);
    } else if (declared.has_optional_type() && inferred.has_optional_type()) {
        completeType(*declared.mutable_optional_type()->mutable_elem_type(), inferred.optional_type().elem_type(),
                     keepNames);
    } else if (declared.has_tensor_type() && inferred.has_tensor_type()) {
        onnx::TypeProto::Tensor &tensor = *declared.mutable_tensor_type();
        tensor.set_elem_type(inferred.tensor_type().elem_type());
        if (inferred.tensor_type().has_shape())
            completeShape(*tensor.mutable_shape(), inferred.tensor_type().shape(), keepNames);
    }
}

void appendDocString(onnx::TensorProto &tensor, const std::string &text)
{
    if (!text.empty())
        tensor.set_doc_string(tensor.doc_string().empty() ? text : tensor.doc_string() + "\n" + text);
}

} // namespace

NoteWriter::NoteWriter(const Graph &graph)
    : m_graph(graph), m_details(detailsOfFile(graph)), m_isWritten(m_details.notes.size())
{
    for (const GraphInput &input : graph.inputs) {
        const std::optional<NoteId> declaration = declarationOf(input.node->output());
        if (!declaration)
            continue;
        onnx::ValueInfoProto info;
        info.ParseFromString(m_details.notes[*declaration].bytes);
        const ValueType declared = decodeOnnxType(info.type());
        if ((isOptionalInput(*input.node) ? declared.elementShape : declared.shape) != input.node->outputs[0].shape
            || declaredDimensionNames(info.type()) != input.dimensionNames)
            m_keepsDimensionNames = false;
    }
    m_namer.emplace(graph, m_keepsDimensionNames);
    for (const OnnxAnnotation &annotation : m_details.annotations) {
        m_places.try_emplace(annotation.value);
        for (const OnnxAnnotation::Parameter &parameter : annotation.parameters)
            m_places.try_emplace(parameter.value);
    }
}

const OnnxGraphDetails &NoteWriter::detailsOf(const Region &region) const
{
    static const OnnxGraphDetails none;
    const auto found = m_details.graphs.find(fileKeyOf(region));
    return found == m_details.graphs.end() ? none : found->second;
}

const OnnxResult *NoteWriter::resultInFile(const Region &region, size_t index) const
{
    const OnnxGraphDetails &details = detailsOf(region);
    if (details.results.empty())
        return nullptr;
    const size_t firstOutput = region.owner && isOnnxOp(*region.owner, "Loop") ? 1 : 0;
    // Passes take results from an If or a Loop and add others, so those go by the names of its outputs.
    const bool goesByName = region.owner && (isOnnxOp(*region.owner, "Loop") || isOnnxOp(*region.owner, "If"))
                            && !details.resultOfOutput.empty();
    if (region.owner && (index < firstOutput || (!goesByName && details.results.size() == region.results.size())))
        return &details.results[index];
    const std::string output =
        region.owner ? region.owner->output(static_cast<int>(index - firstOutput)).name() : m_graph.outputNames[index];
    const std::optional<size_t> found = lookUp(details.resultOfOutput, output);
    return found ? &details.results[*found] : nullptr;
}

std::string NoteWriter::wantedName(Value value) const
{
    const std::optional<NoteId> declaration = declarationOf(value);
    return declaration ? m_details.notes[*declaration].subject : value.name();
}

bool NoteWriter::claimsMore(const OnnxResult &result, Value value) const
{
    if (result.value == fileKeyOf(value))
        return false;
    const Shape declared = declaredType(result.declaration).shape;
    const Shape &known = value.type().shape;
    for (int axis = 0; axis < declared.rank() && (!known.hasRank() || known.rank() == declared.rank()); ++axis) {
        if (declared.dim(axis) != unknownDim && known.dim(axis) == unknownDim)
            return true;
    }
    return false;
}

std::optional<NoteId> NoteWriter::declarationOf(Value value) const
{
    const std::optional<NoteId> own = lookUp(m_details.declarations, fileKeyOf(value));
    return own || roleOf(*value.node) != Role::Input ? own : lookUp(m_details.rootDeclarations, value.name());
}

std::optional<NoteId> NoteWriter::noteOf(NodeId fileId, const std::string &attribute) const
{
    return lookUp(m_details.nodeNotes, {fileId, attribute});
}

ValueType NoteWriter::declaredType(NoteId declaration) const
{
    onnx::ValueInfoProto info;
    info.ParseFromString(m_details.notes[declaration].bytes);
    return decodeOnnxType(info.type());
}

void NoteWriter::merge(std::optional<NoteId> note, google::protobuf::Message &message)
{
    if (!note)
        return;
    message.MergeFromString(m_details.notes[*note].bytes);
    m_isWritten[*note] = true;
}

void NoteWriter::describe(onnx::ValueInfoProto &info, std::optional<NoteId> declaration, Value value,
                          const ValueType &type, bool isOptional)
{
    const std::string name = info.name();
    merge(declaration, info);
    info.set_name(name);
    const bool mayBeOtherVariant = m_details.hasOptionalsOrMaps && type.dtype == DType::Variant;
    onnx::TypeProto inferred;
    onnx::TypeProto &content = isOptional ? *inferred.mutable_optional_type()->mutable_elem_type() : inferred;
    if (!mayBeOtherVariant && encodeOnnxType(type, content))
        completeType(*info.mutable_type(), inferred, m_keepsDimensionNames);
    if (info.type().has_tensor_type())
        m_namer->name(*info.mutable_type(), value);
}

void NoteWriter::requireDeclaredDType(std::optional<NoteId> declaration, const ValueType &type) const
{
    if (!declaration)
        return;
    const auto isPlain = [](DType dtype) { return dtype != DType::Unknown && !isHandle(dtype); };
    const DType declared = declaredType(*declaration).dtype;
    if (isPlain(declared) && isPlain(type.dtype) && declared != type.dtype)
        throw Error(fmt::format("'{}' is declared as {}, but its value is {}.", m_details.notes[*declaration].subject,
                                dtypeName(declared), dtypeName(type.dtype)),
                    "Give both the same type in the model, or put a Cast between them.");
}

void NoteWriter::describeInput(onnx::ValueInfoProto &info, Value value, const ValueType &type)
{
    if (value.node->isParameter())
        requireDeclaredDType(declarationOf(value), type);
    describe(info, declarationOf(value), value, type, isOptionalInput(*value.node));
}

void NoteWriter::describeResult(onnx::ValueInfoProto &info, const OnnxResult *result, Value value)
{
    if (!result)
        return describeValue(info, value);
    requireDeclaredDType(result->declaration, value.type());
    describe(info, result->declaration, value, value.type());
}

void NoteWriter::describeValue(onnx::ValueInfoProto &info, Value value)
{
    describe(info, declarationOf(value), value, value.type());
}

void NoteWriter::describeCapture(onnx::ValueInfoProto &info, const Region &user, Value value)
{
    const std::optional<NoteId> inner = lookUp(detailsOf(user).captures, fileKeyOf(value));
    describe(info, inner ? inner : declarationOf(value), value, value.type(), isOptionalInput(*value.node));
}

void NoteWriter::describeGraph(onnx::GraphProto &proto, const Region &region)
{
    merge(detailsOf(region).note, proto);
}

void NoteWriter::describeNode(onnx::NodeProto &proto, const Node &node)
{
    merge(noteOf(node.id, ""), proto);
    for (onnx::AttributeProto &attribute : *proto.mutable_attribute())
        merge(attribute.name().empty() ? std::nullopt : noteOf(node.id, attribute.name()), attribute);
}

void NoteWriter::describeInitializer(onnx::TensorProto &tensor, NodeId fileId)
{
    onnx::AttributeProto attribute;
    merge(noteOf(fileId, "value"), attribute);
    tensor.MergeFrom(attribute.t());
    appendDocString(tensor, attribute.doc_string());
    onnx::NodeProto node;
    merge(noteOf(fileId, ""), node);
    appendDocString(tensor, node.doc_string());
    tensor.mutable_metadata_props()->MergeFrom(node.metadata_props());
}

void NoteWriter::place(const ValueKey &value, onnx::GraphProto &graph, const std::string &name)
{
    if (const auto found = m_places.find(value); found != m_places.end() && !found->second.graph)
        found->second = {&graph, name};
}

void NoteWriter::addAnnotations(const ConstantAdder &addConstant)
{
    const auto canBeNamed = [this](const OnnxAnnotation::Parameter &parameter) {
        return parameter.constant || !m_places.at(parameter.value).name.empty();
    };
    for (const OnnxAnnotation &annotation : m_details.annotations) {
        const Place &subject = m_places.at(annotation.value);
        if (!subject.graph || !std::ranges::all_of(annotation.parameters, canBeNamed)) {
            m_lostAnnotations.push_back(annotation.value.second);
            continue;
        }
        onnx::TensorAnnotation &proto = *subject.graph->add_quantization_annotation();
        proto.set_tensor_name(subject.name);
        for (const OnnxAnnotation::Parameter &parameter : annotation.parameters) {
            std::string &name = m_places.at(parameter.value).name;
            if (name.empty() && parameter.constant)
                name = addConstant(parameter.value, *parameter.constant);
            onnx::StringStringEntryProto &entry = *proto.add_quant_parameter_tensor_names();
            entry.set_key(parameter.role);
            entry.set_value(name);
        }
    }
}

Diagnostics NoteWriter::losses() const
{
    Diagnostics warnings = m_details.losses;
    std::vector<std::string> subjects;
    std::set<std::string_view> seen;
    for (NoteId id = 0; id < m_details.notes.size(); ++id) {
        const OnnxNote &note = m_details.notes[id];
        if (note.isDescriptive && !m_isWritten[id] && seen.insert(note.subject).second)
            subjects.push_back(note.subject);
    }
    const auto warn = [&warnings](const char *what, const std::vector<std::string> &names) {
        if (!names.empty())
            warnings.push_back({.cause = fmt::format("The {} of {} are not kept, since what they describe was folded, "
                                                     "inlined or not needed.",
                                                     what, quotedList(names)),
                                .remedy = "What the model computes is the same. Keep the original if you need them."});
    };
    warn("doc strings and metadata", subjects);
    warn("quantisation annotations", m_lostAnnotations);
    return warnings;
}

} // namespace switchyard
