#include "core/dialects/tensorflow/file/origin_notes.h"

#include "core/dialects/tensorflow/file/messages.h"
#include "core/graph/walk.h"
#include "core/support/ranges.h"

#include <absl/strings/str_join.h>
#include <switchyard/saved_model.pb.h>

namespace switchyard {
namespace {

/// As TensorFlow names a node in its debug info: "node@function", with no function for the root.
std::string keyOf(const std::string &node, const std::string &function)
{
    return node + "@" + function;
}

void noteTracebacks(tf::GraphDebugInfo info, const Graph &graph, TensorFlowDetails &details)
{
    if (info.files().empty())
        return;
    details.debugInfo = std::make_shared<const tf::GraphDebugInfo>(std::move(info));
    for (const Node *node : nodesWithin(graph.root()))
        details.traceKeys[node->id] = keyOf(node->name, node->parent->sourceName);
}

/// Older files list a trace under each key, and newer ones share traces by number. Null if there is none.
const tf::GraphDebugInfo::StackTrace *findTrace(const tf::GraphDebugInfo &info, const std::string &key)
{
    if (const auto listed = info.traces().find(key); listed != info.traces().end())
        return &listed->second;
    const auto number = info.name_to_trace_id().find(key);
    const auto shared =
        number == info.name_to_trace_id().end() ? info.traces_by_id().end() : info.traces_by_id().find(number->second);
    return shared == info.traces_by_id().end() ? nullptr : &shared->second;
}

} // namespace

Metadata TensorFlowDetails::modelMetadata() const
{
    Metadata metadata = origin;
    if (producer > 0)
        metadata.emplace_back("GraphDef version", std::to_string(producer));
    if (minConsumer > 0)
        metadata.emplace_back("oldest reader", std::to_string(minConsumer));
    return metadata;
}

Metadata TensorFlowDetails::nodeMetadata(NodeId node) const
{
    return valueOr(nodeNotes, node, {});
}

std::vector<SourceLine> TensorFlowDetails::tracebackOf(NodeId node) const
{
    const std::string key = valueOr(traceKeys, node, "");
    if (key.empty())
        return {};
    const auto *trace = findTrace(*debugInfo, key);
    if (!trace && key.ends_with('@'))
        trace = findTrace(*debugInfo, key.substr(0, key.size() - 1));
    if (!trace)
        return {};
    std::vector<SourceLine> lines;
    const auto add = [&](const tf::GraphDebugInfo::FileLineCol &frame) {
        if (frame.file_index() < 0 || frame.file_index() >= debugInfo->files_size())
            return;
        // TensorFlow's own frames are many, and say nothing of the model.
        if (const std::string &file = debugInfo->files(frame.file_index());
            file.find("tensorflow/python/") == std::string::npos && file.find("tensorflow/core/") == std::string::npos)
            lines.push_back({file, frame.line(), frame.func(), frame.code()});
    };
    std::ranges::for_each(trace->file_line_cols(), add);
    for (const uint64_t number : trace->frame_id()) {
        if (const auto frame = debugInfo->frames_by_id().find(number); frame != debugInfo->frames_by_id().end())
            add(frame->second);
    }
    return lines;
}

TensorFlowDetails &changeDetails(Graph &graph)
{
    const auto details =
        std::make_shared<TensorFlowDetails>(dynamic_cast<const TensorFlowDetails &>(*graph.fileDetails));
    graph.fileDetails = details;
    return *details;
}

void noteNodeOrigins(const tf::GraphDef &graphDef, const Graph &graph, TensorFlowDetails &details)
{
    noteTracebacks(graphDef.debug_info(), graph, details);
    std::map<std::string, Metadata> notes;
    const auto note = [&notes](const tf::NodeDef &node, const std::string &function) {
        const tf::NodeDebugInfo &info = node.experimental_debug_info();
        for (const auto &[label, names] : {std::pair("original nodes", &info.original_node_names()),
                                           std::pair("original functions", &info.original_func_names())}) {
            if (!names->empty())
                notes[keyOf(node.name(), function)].emplace_back(label, absl::StrJoin(*names, ", "));
        }
    };
    for (const tf::NodeDef &node : graphDef.node())
        note(node, {});
    for (const tf::FunctionDef &function : graphDef.library().function()) {
        for (const tf::NodeDef &node : function.node_def())
            note(node, function.signature().name());
    }
    if (notes.empty())
        return;
    for (const Node *node : nodesWithin(graph.root())) {
        if (const auto found = notes.find(keyOf(node->name, node->parent->sourceName)); found != notes.end())
            details.nodeNotes[node->id] = found->second;
    }
}

void noteMetaGraph(const tf::MetaGraphDef &metaGraph, ModelFile &model)
{
    const tf::MetaGraphDef::MetaInfoDef &info = metaGraph.meta_info_def();
    const std::string &version = info.tensorflow_version();
    Metadata &origin = changeDetails(model.graph).origin;
    origin = {{"producer", version.empty() ? "" : "TensorFlow " + version},
              {"build", info.tensorflow_git_version()},
              {"model version", info.meta_graph_version()},
              {"tags", absl::StrJoin(info.tags(), ", ")},
              {"signatures", absl::StrJoin(model.signatures, ", ")}};
    std::erase_if(origin, [](const auto &entry) { return entry.second.empty(); });
}

void noteDebugFile(ModelFolder &folder, Graph &graph)
{
    constexpr const char *name = "debug/saved_model_debug_info.pb";
    if (!folder.has(name))
        return;
    tf::GraphDebugInfo info;
    try {
        if (!info.ParseFromString(std::string(folder.open(name)->view())))
            return;
    } catch (const Error &) {
        return;
    }
    noteTracebacks(std::move(info), graph, changeDetails(graph));
}

} // namespace switchyard
