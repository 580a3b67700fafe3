#include "core/dialects/tensorflow/file/assets.h"

#include "core/dialects/tensorflow/file/tracing.h"
#include "core/dialects/tensorflow/ops/saved_state.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/ops/signatures.h"

#include <fmt/format.h>

#include <unordered_set>

// TensorFlow 1 keeps an asset's path in a constant. TensorFlow 2 copies it into a variable, which functions read:
//
//     asset_path_initializer --> AssignVariableOp(variable)      ReadVariableOp(variable) --> InitializeTable...

namespace switchyard {
namespace {

namespace fs = std::filesystem;

class AssetBuilder {
public:
    AssetBuilder(ModelFile &model, ModelFolder &folder)
        : m_model(model), m_graph(model.graph), m_folder(folder), m_nodes(nodesWithin(m_graph.root())), m_edit(m_graph)
    {
    }

    std::vector<NodeId> run(const AssetFiles &assets, const std::vector<Node *> &initOps)
    {
        const std::vector<Node *> runAtInit = nodesRunBy(m_graph, initOps);
        const std::unordered_set<const Node *> initialising(runAtInit.begin(), runAtInit.end());
        for (Node *node : m_graph.root().nodes) {
            const auto asset = assets.find(node->name);
            if (asset != assets.end() && node->outputCount() == 1 && node->outputs[0].dtype == DType::String)
                addPath(*node, fs::path("assets") / asset->second);
        }
        std::vector<NodeId> assignments;
        for (Node *node : m_nodes) {
            if (putsPathInVariable(*node))
                assignments.push_back(node->id);
        }
        for (Node *node : m_nodes) {
            try {
                visit(*node, initialising.contains(node));
            } catch (const Error &error) {
                markLoadFailure(*node, error.diagnostic());
            }
        }
        m_edit.commit();
        std::erase_if(m_graph.inputs, [](const GraphInput &input) { return !input.node->parent; });
        return assignments;
    }

private:
    static Diagnostic pathIsNeeded(const fs::path &path)
    {
        return {
            .cause = fmt::format("The asset '{}' goes to an op that Switchyard cannot build it into.", path.string()),
            .remedy =
                Remedy("Choose outputs that do not need it, or cut the graph after that op with {}.", Setting::Inputs)};
    }

    /// Null unless the value is the path of an asset, or a variable that holds one.
    const fs::path *pathOf(Value value) const
    {
        const auto found = m_paths.find(throughIdentities(value).node);
        return found == m_paths.end() ? nullptr : &found->second;
    }

    Node &addConstant(const Node &before, const std::string &name, Tensor value)
    {
        Node &constant = makeConstant(m_graph, name, std::move(value));
        constant.origins = {constant.id};
        return m_edit.insertBefore(before, constant);
    }

    /// Nothing waits for the constant, so it is needed only if its value is.
    Node &replaceWithConstant(Node &node, Tensor value)
    {
        Node &constant = addConstant(node, node.name, std::move(value));
        constant.controlInputs = node.controlInputs;
        m_edit.replace(node.output(), constant.output());
        m_edit.replaceControl(node, node.controlInputs);
        m_edit.remove(node);
        return constant;
    }

    void addPath(Node &node, const fs::path &path)
    {
        markLoadFailure(replaceWithConstant(node, Tensor::scalar(path.string())), pathIsNeeded(path));
        m_paths[&node] = path;
    }

    bool putsPathInVariable(const Node &node)
    {
        const fs::path *path = isTensorFlowOp(node, "AssignVariableOp") ? pathOf(node.inputs[1]) : nullptr;
        Node *variable = path ? throughIdentities(node.inputs[0]).node : nullptr;
        if (!variable || roleOf(*variable) != Role::Variable)
            return false;
        markLoadFailure(*variable, pathIsNeeded(*path));
        m_paths[variable] = *path;
        return true;
    }

    void visit(Node &node, bool runsAtInit)
    {
        const fs::path *path = node.inputs.empty() ? nullptr : pathOf(node.inputs.back());
        if (path && isTensorFlowOp(node, "ReadVariableOp"))
            addPath(node, *path);
        else if (path && isTensorFlowOp(node, "ReadFile"))
            replaceWithConstant(node, Tensor::scalar(std::string(m_folder.open(*path)->view())));
        else if (isOneOf(node, {"InitializeTableFromTextFile", "InitializeTableFromTextFileV2"})
                 && (path || runsAtInit))
            importVocabulary(node, path ? *path : findByLastName(node));
    }

    /// The folders in the node's own path are those of the machine that exported the model.
    fs::path findByLastName(const Node &initializer)
    {
        const std::optional<std::string> exported = constantString(initializer.inputs[1]);
        if (!exported)
            throw Error("The path of the vocabulary is computed, and is not that of an asset.",
                        "Export the model with the vocabulary as an asset.");
        const std::string name = exported->substr(exported->find_last_of("/\\") + 1);
        for (const fs::path &path : {fs::path("assets") / name, fs::path(name)}) {
            if (!m_folder.has(path))
                continue;
            m_model.warnings.push_back(
                {.node = initializer.name,
                 .cause = fmt::format("The vocabulary '{}' is no asset, so the model's own '{}' is read in its place.",
                                      *exported, path.string())});
            return path;
        }
        throw Error(fmt::format("The vocabulary '{}' is no asset, and only the model's own folder is read.", *exported),
                    fmt::format("Copy it there, as '{}'.", name));
    }

    void importVocabulary(Node &node, const fs::path &path)
    {
        const Node &table = *throughIdentities(node.inputs[0]).node;
        if (!isTable(table))
            throw Error(pathIsNeeded(path));
        const std::shared_ptr<const FileBytes> file = m_folder.open(path);
        std::pair<Tensor, Tensor> entries;
        try {
            entries = parseVocabulary(file->view(), node, table);
        } catch (const Error &error) {
            throw Error(fmt::format("The vocabulary '{}' is unfit. {}", path.string(), error.diagnostic().cause),
                        "Use the file that the model was exported with.");
        }
        node.inputs = {node.inputs[0], addConstant(node, node.name + "/keys", entries.first).output(),
                       addConstant(node, node.name + "/values", entries.second).output()};
        node.attributes = {};
        setTensorFlowOp(node, node.op.name().ends_with("V2") ? "InitializeTableV2" : "InitializeTable");
        applySignature(node);
    }

    ModelFile &m_model;
    Graph &m_graph;
    ModelFolder &m_folder;
    const std::vector<Node *> m_nodes;
    GraphEdit m_edit;
    std::unordered_map<const Node *, fs::path> m_paths;
};

} // namespace

std::vector<NodeId> buildInAssets(ModelFile &model, const AssetFiles &assets, const std::vector<Node *> &initOps,
                                  ModelFolder &folder)
{
    return assets.empty() && initOps.empty() ? std::vector<NodeId>() : AssetBuilder(model, folder).run(assets, initOps);
}

} // namespace switchyard
