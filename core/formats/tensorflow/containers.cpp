#include "core/formats/tensorflow/checkpoint.h"
#include "core/formats/tensorflow/graph_importer.h"
#include "core/formats/tensorflow/model_signature.h"
#include "core/formats/tensorflow/tensor_name.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <switchyard/saved_model.pb.h>

#include <set>

namespace switchyard {
namespace {

constexpr const char *defaultSignature = "serving_default";
constexpr const char *initSignature = "__saved_model_init_op";

/// The nodes that a loader runs once, after restoring the variables.
std::vector<std::string> initOpsOf(const tf::MetaGraphDef &metaGraph)
{
    std::vector<std::string> names;
    if (const auto found = metaGraph.signature_def().find(initSignature); found != metaGraph.signature_def().end()) {
        for (const auto &[key, info] : found->second.outputs())
            names.push_back(info.name());
    }
    for (const char *collection : {"saved_model_main_op", "legacy_init_op", "table_initializer"}) {
        if (const auto found = metaGraph.collection_def().find(collection); found != metaGraph.collection_def().end())
            std::ranges::copy(found->second.node_list().value(), std::back_inserter(names));
    }
    return names;
}

/// A model that was loaded and saved again makes its tables in functions.
bool isTable(const tf::NodeDef &node)
{
    const auto results = node.attr().find("Tout");
    return node.op().find("HashTable") != std::string::npos
           || (node.op().ends_with("PartitionedCall") && results != node.attr().end()
               && results->second.list().type_size() == 1 && results->second.list().type(0) == tf::DT_RESOURCE);
}

/// Makes each user of a table wait for what fills it, so the graph needs no loader. TensorFlow lets a table
/// be filled again with the same entries.
void fillTablesBeforeUse(tf::GraphDef &graphDef, std::vector<std::string> pending)
{
    if (std::ranges::none_of(graphDef.node(), isTable))
        return;
    std::unordered_map<std::string_view, const tf::NodeDef *> nodes;
    for (const tf::NodeDef &node : graphDef.node())
        nodes[node.name()] = &node;
    const auto sourceOf = [&nodes](const std::string &input) {
        const auto found = nodes.find(TensorName(input).node);
        return found == nodes.end() ? nullptr : found->second;
    };

    std::set<const tf::NodeDef *> initialising;
    std::map<const tf::NodeDef *, std::set<std::string>> fillers;
    while (!pending.empty()) {
        const tf::NodeDef *node = sourceOf(pending.back());
        pending.pop_back();
        if (!node || !initialising.insert(node).second)
            continue;
        for (const std::string &input : node->input()) {
            pending.push_back(input);
            if (const tf::NodeDef *source = sourceOf(input); source && isTable(*source) && !input.starts_with('^'))
                fillers[source].insert("^" + node->name());
        }
    }
    for (tf::NodeDef &node : *graphDef.mutable_node()) {
        const int ownInputs = initialising.contains(&node) ? 0 : node.input_size();
        for (int i = 0; i < ownInputs; ++i) {
            for (const std::string &filler : fillers[sourceOf(node.input(i))])
                node.add_input(filler);
        }
    }
}

std::vector<std::string> signatureKeys(const tf::MetaGraphDef &metaGraph)
{
    std::vector<std::string> keys;
    for (const auto &[key, signature] : metaGraph.signature_def()) {
        if (!key.starts_with("__saved_model_"))
            keys.push_back(key);
    }
    std::ranges::sort(keys);
    return keys;
}

/// A sparse or composite tensor gives one entry for each of its parts.
TensorsByKey flattened(const google::protobuf::Map<std::string, tf::TensorInfo> &infos)
{
    TensorsByKey tensors;
    std::vector<std::pair<std::string, const tf::TensorInfo *>> pending;
    for (const auto &[key, info] : infos)
        pending.emplace_back(key, &info);
    while (!pending.empty()) {
        const auto [key, info] = std::move(pending.back());
        pending.pop_back();
        if (info->has_coo_sparse()) {
            tensors[key + "/indices"] = info->coo_sparse().indices_tensor_name();
            tensors[key + "/values"] = info->coo_sparse().values_tensor_name();
            tensors[key + "/dense_shape"] = info->coo_sparse().dense_shape_tensor_name();
        } else if (info->has_composite_tensor()) {
            for (int i = 0; i < info->composite_tensor().components_size(); ++i)
                pending.emplace_back(fmt::format("{}/{}", key, i), &info->composite_tensor().components(i));
        } else {
            tensors[key] = info->name();
        }
    }
    return tensors;
}

void useSignature(ModelFile &model, const tf::MetaGraphDef &metaGraph, const std::string &key)
{
    if (std::ranges::count(model.signatures, key) == 0) {
        const std::string choices = model.signatures.empty()
                                        ? "It has none, so leave out --signature."
                                        : fmt::format("Choose {} with --signature.", quotedList(model.signatures, 20));
        throw Error(fmt::format("The model has no signature '{}'.", key), choices);
    }
    const tf::SignatureDef &signature = metaGraph.signature_def().at(key);
    setOutputs(model.graph, flattened(signature.outputs()));
    setInputs(model.graph, flattened(signature.inputs()));
}

/// `prefix` is relative to the model's folder.
void loadWeights(ModelFile &model, const tf::MetaGraphDef &metaGraph, const std::string &prefix,
                 const ReadRequest &request)
{
    const std::vector<Node *> &nodes = model.graph.root().nodes;
    const auto isSaved = [](const Node *node) {
        return roleOf(*node) == Role::Variable || node->op.name().starts_with("Mutable");
    };
    if (std::ranges::none_of(nodesWithin(model.graph.root()), isSaved))
        return;
    if (!request.folder.has(prefix + ".index")) {
        const bool isOldFormat = request.folder.has(prefix);
        model.warnings.push_back(
            {.cause = fmt::format("The variables have no values: {}.",
                                  isOldFormat ? "the checkpoint has the format of before TensorFlow 0.12"
                                              : fmt::format("'{}.index' is missing", prefix)),
             .remedy = isOldFormat ? "Restore it and save it again to run or freeze the model."
                                   : "Copy it and its .data files beside the graph to run or freeze the model."});
        return;
    }
    const auto restoreOp =
        std::ranges::find(nodes, TensorName(metaGraph.saver_def().restore_op_name()).node, &Node::name);
    Checkpoint checkpoint(request.folder, prefix);
    const std::vector<std::string> missing =
        restoreVariables(model.graph, restoreOp == nodes.end() ? nullptr : *restoreOp, checkpoint, request.stop);
    if (!missing.empty())
        model.warnings.push_back(
            {.cause = fmt::format("The checkpoint has no value for {}.", quotedList(missing)),
             .remedy = "Use the checkpoint that was saved with this graph, if the outputs need them."});
}

ModelFile importMetaGraph(tf::MetaGraphDef &metaGraph, const MessageParser &parser, const ReadRequest &request)
{
    fillTablesBeforeUse(*metaGraph.mutable_graph_def(), initOpsOf(metaGraph));
    ModelFile model = importGraphDef(metaGraph.graph_def(), metaGraph.meta_info_def().stripped_op_list(), parser,
                                     request.options, request.stop);
    model.signatures = signatureKeys(metaGraph);
    return model;
}

/// One for serving on a CPU if there is one, and one with the signature above all.
tf::MetaGraphDef &chooseMetaGraph(tf::SavedModel &savedModel, const std::string &signature)
{
    if (savedModel.meta_graphs().empty())
        throw Error("The SavedModel holds no graph.", "Export the model again.");
    return *std::ranges::max_element(*savedModel.mutable_meta_graphs(), {}, [&](const tf::MetaGraphDef &metaGraph) {
        const auto &tags = metaGraph.meta_info_def().tags();
        return std::tuple(metaGraph.signature_def().contains(signature), std::ranges::count(tags, "serve"),
                          -tags.size());
    });
}

} // namespace

ModelFile readGraphDef(const ReadRequest &request)
{
    MessageParser parser;
    return importGraphDef(parser.parse<tf::GraphDef>(request.content), {}, parser, request.options, request.stop);
}

ModelFile readMetaGraph(const ReadRequest &request)
{
    MessageParser parser;
    auto &metaGraph = parser.parse<tf::MetaGraphDef>(request.content);
    ModelFile model = importMetaGraph(metaGraph, parser, request);

    std::string prefix = request.path.stem().string();
    if (!request.folder.has(prefix + ".index")) {
        // A training run may write "model-0.meta" once, and then only weights, as "model-500".
        const std::string latest = latestCheckpointIn(request.path.parent_path());
        const std::string run = latest.substr(0, latest.rfind('-'));
        if ((prefix == run || prefix.starts_with(run + "-")) && request.folder.has(latest + ".index")) {
            model.warnings.push_back(
                {.cause = fmt::format("There is no '{}.index', so the weights are those of '{}'.", prefix, latest)});
            prefix = latest;
        }
    }
    loadWeights(model, metaGraph, prefix, request);
    if (!request.options.signature.empty())
        useSignature(model, metaGraph, request.options.signature);
    return model;
}

ModelFile readSavedModel(const ReadRequest &request)
{
    const std::string &asked = request.options.signature;
    MessageParser parser;
    tf::MetaGraphDef &metaGraph =
        chooseMetaGraph(parser.parse<tf::SavedModel>(request.content), asked.empty() ? defaultSignature : asked);
    ModelFile model = importMetaGraph(metaGraph, parser, request);
    loadWeights(model, metaGraph, "variables/variables", request);
    if (!asked.empty())
        useSignature(model, metaGraph, asked);
    else if (!model.signatures.empty())
        useSignature(model, metaGraph, model.signatures.size() == 1 ? model.signatures[0] : defaultSignature);
    else
        model.warnings.push_back({.cause = "The SavedModel has no signature, so nothing says what its outputs are.",
                                  .remedy = "Name them with --outputs, or export it with a signature."});
    return model;
}

} // namespace switchyard
