#include "core/dialects/onnx/file/note_reader.h"

#include "core/dialects/onnx/file/attribute_codec.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/graph/walk.h"
#include "core/support/text.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

template <class Message>
bool isDescribed(const Message &message)
{
    bool isSet = !message.doc_string().empty() || !message.unknown_fields().empty();
    if constexpr (requires { message.metadata_props(); })
        isSet = isSet || !message.metadata_props().empty();
    if constexpr (requires { message.device_configurations(); })
        isSet = isSet || !message.device_configurations().empty();
    return isSet;
}

bool hasDenotation(const onnx::TypeProto &type)
{
    return !type.denotation().empty() || std::ranges::any_of(type.tensor_type().shape().dim(), [](const auto &dim) {
        return !dim.denotation().empty();
    });
}

template <class Message>
Message descriptionOf(const Message &message)
{
    Message part;
    if (!message.doc_string().empty())
        part.set_doc_string(message.doc_string());
    if constexpr (requires { message.metadata_props(); })
        *part.mutable_metadata_props() = message.metadata_props();
    part.mutable_unknown_fields()->MergeFrom(message.unknown_fields());
    part.mutable_unknown_fields()->DeleteByNumber(weightMarkerField);
    return part;
}

void addDescription(const onnx::TensorProto &tensor, onnx::AttributeProto &attribute)
{
    if (onnx::TensorProto part = descriptionOf(tensor); isDescribed(part))
        *attribute.mutable_t() = std::move(part);
}

bool isDescribedFunction(const onnx::FunctionProto &function)
{
    return !function.doc_string().empty() || !function.value_info().empty() || !function.metadata_props().empty();
}

std::string headerOf(const onnx::ModelProto &model)
{
    onnx::ModelProto header = descriptionOf(model);
    header.set_ir_version(model.ir_version());
    *header.mutable_configuration() = model.configuration();
    if (model.has_domain())
        header.set_domain(model.domain());
    if (model.has_model_version())
        header.set_model_version(model.model_version());
    return header.SerializeAsString();
}

} // namespace

NoteId NoteReader::add(const void *source, const std::string &subject, const google::protobuf::Message &part,
                       bool isDescriptive)
{
    const auto [entry, isNew] = m_noteOfSource.try_emplace(source, m_details.notes.size());
    if (isNew)
        m_details.notes.push_back({subject, part.SerializeAsString(), isDescriptive});
    return entry->second;
}

void NoteReader::readModel(const onnx::ModelProto &model)
{
    m_details.header = headerOf(model);
    if (!model.producer_name().empty())
        m_details.origin.emplace_back("producer", model.producer_name() + (model.producer_version().empty() ? "" : " ")
                                                      + model.producer_version());
    for (const onnx::OperatorSetIdProto &opset : model.opset_import())
        m_details.origin.emplace_back(opset.domain().empty() ? "opset" : "opset of " + opset.domain(),
                                      std::to_string(opset.version()));
    m_details.graphName = model.graph().name();
    std::vector<std::string> functions;
    for (const onnx::FunctionProto &function : model.functions()) {
        if (isDescribedFunction(function))
            functions.push_back(function.name());
    }
    if (!functions.empty())
        m_details.losses.push_back(
            {.cause = fmt::format("Functions are written inline, so the doc strings, metadata and value_info of {} "
                                  "are not kept.",
                                  quotedList(functions)),
             .remedy = "What the model computes is the same. Keep the original if you need them."});
    if (!model.training_info().empty())
        m_details.losses.push_back(
            {.cause = "The model's training_info is not kept.", .remedy = "Keep the original for training."});
}

void NoteReader::readNode(const onnx::NodeProto &proto, const Node &node)
{
    // A call's overload has chosen its function, and is of no more use.
    const bool keepsOverload = proto.has_overload() && roleOf(node) != Role::Call;
    if (!isDescribed(proto) && !keepsOverload)
        return;
    onnx::NodeProto part = descriptionOf(proto);
    *part.mutable_device_configurations() = proto.device_configurations();
    if (keepsOverload)
        part.set_overload(proto.overload());
    m_details.nodeNotes[{node.id, ""}] = add(&proto, node.name, part, isDescribed(part));
}

void NoteReader::readAttribute(const onnx::AttributeProto &attribute, std::string_view name, const Node &node)
{
    if (!isDescribed(attribute) && !isDescribed(attribute.t()))
        return;
    onnx::AttributeProto part = descriptionOf(attribute);
    addDescription(attribute.t(), part);
    if (!name.empty() && (isDescribed(part) || part.has_t()))
        m_details.nodeNotes[{node.id, std::string(name)}] = add(&attribute, node.name, part, true);
}

void NoteReader::readInitializer(const onnx::TensorProto &tensor, const Node &constant)
{
    onnx::AttributeProto part;
    addDescription(tensor, part);
    if (part.has_t())
        m_details.nodeNotes[{constant.id, "value"}] = add(&tensor, constant.name, part, true);
}

NoteId NoteReader::declaration(const onnx::ValueInfoProto &info)
{
    const onnx::TypeProto &type = info.type();
    if (type.has_optional_type() || type.has_map_type() || type.sequence_type().elem_type().has_map_type())
        m_details.hasOptionalsOrMaps = true;
    return add(&info, info.name(), info, isDescribed(info) || hasDenotation(type));
}

/// The first declaration of a value stands.
void NoteReader::declare(const onnx::ValueInfoProto &info, const Region &region, Value value)
{
    if (!value || value.node->parent != &region)
        return;
    m_details.declarations.try_emplace(fileKeyOf(value), declaration(info));
    if (!region.owner)
        m_details.rootDeclarations.try_emplace(info.name(), declaration(info));
}

void NoteReader::readResults(const onnx::GraphProto &graph, const Region &region)
{
    OnnxGraphDetails &details = m_details.graphs[fileKeyOf(region)];
    // A Loop's body gives its condition first.
    const int firstOutput = region.owner && isOnnxOp(*region.owner, "Loop") ? 1 : 0;
    for (int i = 0; i < graph.output_size(); ++i) {
        details.results.push_back({declaration(graph.output(i)), fileKeyOf(region.results[i])});
        declare(graph.output(i), region, region.results[i]);
        if (!region.owner)
            details.resultOfOutput.try_emplace(graph.output(i).name(), i);
        else if (i >= firstOutput && i - firstOutput < std::ssize(region.owner->outputNames))
            details.resultOfOutput.try_emplace(region.owner->outputNames[i - firstOutput], i);
    }
    details.resultOfOutput.erase("");
}

void NoteReader::readAnnotation(const onnx::TensorAnnotation &proto, const Finder &find)
{
    // A name that nothing has gets a key that no value has, so the writer reports it.
    const auto keyOfName = [&find](const std::string &name) {
        const Value value = find(name);
        return value ? fileKeyOf(value) : ValueKey(std::numeric_limits<NodeId>::max(), name);
    };
    OnnxAnnotation &annotation = m_details.annotations.emplace_back(OnnxAnnotation{keyOfName(proto.tensor_name())});
    for (const onnx::StringStringEntryProto &entry : proto.quant_parameter_tensor_names()) {
        annotation.parameters.push_back({entry.key(), keyOfName(entry.value())});
        const Value value = find(entry.value());
        if (value && roleOf(*value.node) == Role::Constant && value.node->attributes.find("value"))
            annotation.parameters.back().constant = *value.node->attributes.find("value");
    }
}

void NoteReader::readGraph(const onnx::GraphProto &graph, const Region &region, const Finder &find)
{
    OnnxGraphDetails &details = m_details.graphs[fileKeyOf(region)];
    if (isDescribed(graph))
        details.note = add(&graph, graph.name(), descriptionOf(graph), true);
    for (const onnx::ValueInfoProto &info : graph.input()) {
        // Old files list every initializer as an input, which says nothing that the tensor does not.
        if (const Value value = find(info.name()); isDescribed(info) || (value && !constantOf(*value.node)))
            declare(info, region, value);
    }
    readResults(graph, region);
    for (const onnx::ValueInfoProto &info : graph.value_info()) {
        const NoteId note = declaration(info);
        const Value value = find(info.name());
        if (value && value.node->parent != &region)
            details.captures.try_emplace(fileKeyOf(value), note);
        else
            declare(info, region, value);
    }
    for (const onnx::TensorAnnotation &annotation : graph.quantization_annotation())
        readAnnotation(annotation, find);
}

void NoteReader::followCalls(const Graph &graph)
{
    std::map<ValueKey, ValueKey> inlined;
    for (const Node *call : nodesWithin(graph.root())) {
        for (int i = 0; roleOf(*call) == Role::Call && i < call->outputCount(); ++i) {
            const Value inner = throughCalls(call->output(i));
            const ValueKey outerKey = fileKeyOf(call->output(i));
            inlined.emplace(outerKey, fileKeyOf(inner));
            // The function's nodes were made after the call, and its arguments before.
            const auto declared = m_details.declarations.find(outerKey);
            if (declared != m_details.declarations.end() && inner.node->id > call->id)
                m_details.declarations.try_emplace(fileKeyOf(inner), declared->second);
        }
    }
    const auto follow = [&inlined](ValueKey &key) {
        if (const auto found = inlined.find(key); found != inlined.end())
            key = found->second;
    };
    for (OnnxAnnotation &annotation : m_details.annotations) {
        follow(annotation.value);
        for (OnnxAnnotation::Parameter &parameter : annotation.parameters)
            follow(parameter.value);
    }
}

} // namespace switchyard
