#include "core/dialects/onnx/file/file_details.h"

#include "core/dialects/onnx/file/dimension_names.h"
#include "core/graph/type_text.h"

#include <re2/re2.h>
#include <switchyard/onnx.pb.h>

namespace switchyard {
namespace {

// PyTorch's exporter writes these on each node.
constexpr std::string_view scopesKey = "pkg.torch.onnx.name_scopes";
constexpr std::string_view classesKey = "pkg.torch.onnx.class_hierarchy";
constexpr std::string_view tracebackKey = "pkg.torch.onnx.stack_trace";
constexpr std::string_view docStringKey = "doc_string";

template <class Message>
void appendDescription(const Message &message, Metadata &metadata)
{
    if (!message.doc_string().empty())
        metadata.emplace_back(docStringKey, message.doc_string());
    for (const onnx::StringStringEntryProto &entry : message.metadata_props())
        metadata.emplace_back(entry.key(), entry.value());
}

/// The items of a list of strings as Python prints it.
std::vector<std::string> quotedItems(const std::string &list)
{
    static const RE2 itemPattern(R"re('([^']*)'|"([^"]*)")re");
    std::vector<std::string> items;
    re2::StringPiece rest(list);
    for (std::string single, doubled; RE2::FindAndConsume(&rest, itemPattern, &single, &doubled);)
        items.push_back(single + doubled);
    return items;
}

} // namespace

Metadata OnnxDetails::modelMetadata() const
{
    Metadata metadata = origin;
    if (onnx::ModelProto model; model.ParseFromString(header)) {
        metadata.emplace_back("IR version", std::to_string(model.ir_version()));
        if (!model.domain().empty())
            metadata.emplace_back("domain", model.domain());
        if (model.model_version() != 0)
            metadata.emplace_back("model version", std::to_string(model.model_version()));
        appendDescription(model, metadata);
    }
    return metadata;
}

std::string OnnxDetails::declaredOutputType(const std::string &name) const
{
    const auto root = graphs.find({0, -1});
    if (root == graphs.end() || !root->second.resultOfOutput.contains(name))
        return {};
    onnx::ValueInfoProto info;
    info.ParseFromString(notes[root->second.results[root->second.resultOfOutput.at(name)].declaration].bytes);
    return declaredTypeText(decodeOnnxType(info.type()), declaredDimensionNames(info.type()));
}

Metadata OnnxDetails::nodeMetadata(NodeId node) const
{
    Metadata metadata;
    const auto note = nodeNotes.find({node, ""});
    if (onnx::NodeProto proto; note != nodeNotes.end() && proto.ParseFromString(notes[note->second].bytes))
        appendDescription(proto, metadata);
    return metadata;
}

std::vector<SourceModule> OnnxDetails::modulesOf(NodeId node) const
{
    const Metadata metadata = nodeMetadata(node);
    if (metadata.empty())
        return {};
    const std::vector<std::string> paths = quotedItems(valueOf(metadata, scopesKey));
    const std::vector<std::string> classes = quotedItems(valueOf(metadata, classesKey));
    std::vector<SourceModule> modules;
    // The last entry is the op's own call, not a module.
    for (size_t i = 0; i + 1 < paths.size(); ++i)
        modules.push_back({paths[i], classes.size() == paths.size() ? classes[i] : ""});
    return modules;
}

std::vector<SourceLine> OnnxDetails::tracebackOf(NodeId node) const
{
    return parseTraceback(valueOf(nodeMetadata(node), tracebackKey));
}

} // namespace switchyard
