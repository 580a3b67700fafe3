#include "core/dialects/tensorflow/file/assets.h"
#include "core/dialects/tensorflow/file/graph_importer.h"
#include "core/dialects/tensorflow/file/origin_notes.h"
#include "core/dialects/tensorflow/file/restore_variables.h"
#include "core/dialects/tensorflow/file/tensor_name.h"
#include "core/dialects/tensorflow/file/tracing.h"
#include "core/dialects/tensorflow/ops/saved_state.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>
#include <switchyard/saved_model.pb.h>

namespace switchyard {
namespace {

constexpr const char *defaultSignature = "serving_default";
constexpr const char *initSignature = "__saved_model_init_op";
/// What tf.tables_initializer() names its op, which is all that marks it in a bare graph.
constexpr const char *tablesInitializer = "init_all_tables";

/// Null if the root has no such node.
Node *nodeNamed(const Graph &graph, std::string_view tensor)
{
    const auto found = std::ranges::find(graph.root().nodes, TensorName(tensor).node, &Node::name);
    return found == graph.root().nodes.end() ? nullptr : *found;
}

/// The nodes that a loader runs after restoring: the first kind that the model has.
std::vector<std::string> initOpsOf(const tf::MetaGraphDef &metaGraph)
{
    const auto &outputs = entryOf(metaGraph.signature_def(), initSignature).outputs();
    std::vector<std::string> names = transformed(outputs, [](const auto &entry) { return entry.second.name(); });
    for (const char *collection : {"saved_model_main_op", "legacy_init_op", "table_initializer"}) {
        if (names.empty())
            std::ranges::copy(entryOf(metaGraph.collection_def(), collection).node_list().value(),
                              std::back_inserter(names));
    }
    return names;
}

AssetFiles assetsOf(const tf::MetaGraphDef &metaGraph)
{
    AssetFiles files;
    const auto add = [&files](const tf::AssetFileDef &asset) {
        files.try_emplace(std::string(TensorName(asset.tensor_info().name()).node), asset.filename());
    };
    std::ranges::for_each(metaGraph.asset_file_def(), add);
    for (const auto &packed : entryOf(metaGraph.collection_def(), "saved_model_assets").any_list().value()) {
        if (tf::AssetFileDef asset; asset.ParseFromString(packed.value()))
            add(asset);
    }
    return files;
}

/// A loader makes an anonymous table once, and keeps it. A graph can only do that with one that has a name.
void nameAnonymousTables(const std::vector<Node *> &nodes)
{
    constexpr std::string_view prefix = "Anonymous";
    for (Node *node : nodes) {
        if (!isTable(*node) || !node->op.name().starts_with(prefix))
            continue;
        setTensorFlowOp(*node, node->op.name().substr(prefix.size()) + "V2");
        node->attributes.set("shared_name", fmt::format("anonymous_table_{}", node->id));
    }
}

/// Leaves the phase for startModel(), unless it can change nothing.
void addLoadingPhase(Graph &graph, LoadingPhase phase)
{
    std::vector<Node *> ops = transformed(phase.ops, [&graph](NodeId id) { return graph.find(id); });
    std::erase(ops, nullptr);
    const std::vector<Node *> nodes = nodesRunBy(graph, ops);
    if (std::ranges::none_of(nodes, takesResource))
        return;
    nameAnonymousTables(nodes);
    changeDetails(graph).loading.push_back(std::move(phase));
}

/// A name that the graph lacks is left over from before it was pruned, as a collection's often is.
void planInitOps(ModelFile &model, const std::vector<std::string> &names, const AssetFiles &assets, ModelFolder &folder)
{
    if (!model.faults.empty())
        return;
    std::vector<Node *> ops;
    for (const std::string &name : names) {
        if (Node *op = nodeNamed(model.graph, name))
            ops.push_back(op);
        else
            model.warnings.push_back({.cause = fmt::format("The graph lacks its init op '{}'.", name),
                                      .remedy = "Export the model again, if the outputs need what that sets up."});
    }
    LoadingPhase phase = {.skipped = buildInAssets(model, assets, ops, folder)};
    std::ranges::transform(ops, std::back_inserter(phase.ops), &Node::id);
    addLoadingPhase(model.graph, std::move(phase));
}

/// A sparse or composite tensor gives one entry for each of its parts.
TensorsByKey flattened(const google::protobuf::Map<std::string, tf::TensorInfo> &infos)
{
    TensorsByKey tensors;
    std::vector<std::pair<std::string, const tf::TensorInfo *>> pending;
    for (const auto &[key, info] : infos)
        pending.emplace_back(key, &info);
    while (!pending.empty()) {
        const auto [key, info] = takeLast(pending);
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
        const Remedy choices = model.signatures.empty() ? Remedy("It has none, so leave out {}.", Setting::Signature)
                                                        : "Choose " + quotedList(model.signatures, 20)
                                                              + Remedy(" with {}.", Setting::Signature);
        throw Error(fmt::format("The model has no signature '{}'.", key), choices);
    }
    const tf::SignatureDef &signature = metaGraph.signature_def().at(key);
    setOutputs(model.graph, flattened(signature.outputs()));
    setInputs(model.graph, flattened(signature.inputs()));
}

Diagnostic missingCheckpoint(const ModelFolder &folder, const std::string &prefix)
{
    const bool isOldFormat = folder.has(prefix);
    return {.cause = fmt::format("The variables have no values: {}.",
                                 isOldFormat ? "the checkpoint has the format of before TensorFlow 0.12"
                                             : fmt::format("'{}.index' is missing", prefix)),
            .remedy = isOldFormat ? "Restore it and save it again to run or freeze the model."
                                  : "Copy it and its .data files beside the graph to run or freeze the model."};
}

/// `prefix` is relative to the model's folder.
void loadWeights(ModelFile &model, const tf::MetaGraphDef &metaGraph, const std::string &prefix,
                 const ReadRequest &request)
{
    // An invalid model is only shown.
    if (!model.faults.empty())
        return;
    Graph &graph = model.graph;
    Node *restoreOp = nodeNamed(graph, metaGraph.saver_def().restore_op_name());
    const auto isVariable = [](const Node *node) { return roleOf(*node) == Role::Variable; };
    if (std::ranges::none_of(nodesWithin(graph.root()), isVariable)
        && (!restoreOp || std::ranges::none_of(nodesRunBy(graph, {restoreOp}), takesResource)))
        return;
    std::optional<Checkpoint> checkpoint;
    if (request.folder.has(prefix + ".index"))
        checkpoint.emplace(request.folder, prefix);
    Restoration restored = restoreVariables(graph, restoreOp, checkpoint ? &*checkpoint : nullptr);
    if (metaGraph.has_object_graph_def())
        restoreOriginalsOfCopies(graph);
    if (!checkpoint)
        model.warnings.push_back(missingCheckpoint(request.folder, prefix));
    else if (!restored.missing.empty())
        model.warnings.push_back(
            {.cause = fmt::format("The checkpoint has no value for {}.", quotedList(restored.missing)),
             .remedy = "Use the checkpoint that was saved with this graph, if the outputs need them."});
    addLoadingPhase(graph, std::move(restored.rest));
}

ModelFile importMetaGraph(const tf::MetaGraphDef &metaGraph, const MessageParser &parser, const ReadRequest &request)
{
    ModelFile model =
        importGraphDef(metaGraph.graph_def(), metaGraph.meta_info_def().stripped_op_list(), parser, request.options);
    for (const auto &[key, signature] : metaGraph.signature_def()) {
        if (!key.starts_with("__saved_model_"))
            model.signatures.push_back(key);
    }
    std::ranges::sort(model.signatures);
    noteMetaGraph(metaGraph, model);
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
    const auto &graphDef = parser.parse<tf::GraphDef>(request.content);
    ModelFile model = importGraphDef(graphDef, {}, parser, request.options);
    // Only our own writer lists the outputs.
    std::vector<std::string> outputs;
    for (const tf::NodeDef &node : graphDef.node()) {
        if (const auto found = node.attr().find(outputListAttribute); found != node.attr().end())
            std::ranges::copy(found->second.list().s(), std::back_inserter(outputs));
    }
    if (!setListedOutputs(model.graph, outputs) && nodeNamed(model.graph, tablesInitializer))
        planInitOps(model, {tablesInitializer}, {}, request.folder);
    return model;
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
    planInitOps(model, initOpsOf(metaGraph), assetsOf(metaGraph), request.folder);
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
    noteDebugFile(request.folder, model.graph);
    loadWeights(model, metaGraph, "variables/variables", request);
    planInitOps(model, initOpsOf(metaGraph), assetsOf(metaGraph), request.folder);
    if (!asked.empty())
        useSignature(model, metaGraph, asked);
    else if (!model.signatures.empty())
        useSignature(model, metaGraph, model.signatures.size() == 1 ? model.signatures[0] : defaultSignature);
    else
        model.warnings.push_back(
            {.cause = "The SavedModel has no signature, so nothing says what its outputs are.",
             .remedy = Remedy("Name them with {}, or export it with a signature.", Setting::Outputs)});
    return model;
}

} // namespace switchyard
