#include "core/dialects/tensorflow/passes/predictions.h"

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/walk.h"
#include "core/support/ranges.h"

#include <ranges>

namespace switchyard {
namespace {

using ConstNodes = std::vector<const Node *>;

bool isLayer(const Node *node)
{
    return meaningOf(*node) == Meaning::MatMul
           || isOneOf(*node, {"Conv2D", "Conv3D", "Conv2DBackpropInput", "DepthwiseConv2dNative", "Einsum"})
           || std::ranges::any_of(node->regions, [](const Region *region) {
                  return std::ranges::count(nodesWithin(*region), Meaning::MatMul,
                                            [](const Node *inner) { return meaningOf(*inner); });
              });
}

bool isScalar(Value end)
{
    const Shape &shape = end.type().shape;
    return shape.hasRank() ? shape.dims().empty() : meaningOf(*end.node) == Meaning::Reduce;
}

/// Marks all that `edges` lead to from `start`, which is marked too.
void flood(const Node *start, const std::vector<ConstNodes> &edges, std::vector<bool> &marks)
{
    for (ConstNodes pending = {start}; !pending.empty();) {
        if (const Node *node = takeLast(pending); !marks[node->id]) {
            marks[node->id] = true;
            std::ranges::copy(edges[node->id], std::back_inserter(pending));
        }
    }
}

/// The edges of the root along which values pass, without the gradients.
struct ForwardPass {
    explicit ForwardPass(const Graph &graph)
        : sources(graph.idLimit()), users(graph.idLimit()), needsInput(graph.idLimit())
    {
        const LocalCaptures captures(graph.root());
        for (const Node *node : graph.root().nodes) {
            if (isGradient(*node) || meaningOf(*node) == Meaning::ShapeOf
                || node->op.name().find("Summary") != std::string::npos)
                continue;
            forEachDependency(*node, captures, [&](const Node &source) {
                sources[node->id].push_back(&source);
                users[source.id].push_back(node);
            });
        }
        for (const Node *node : graph.root().nodes) {
            if (bringsData(*node))
                flood(node, users, needsInput);
        }
    }

    /// A layer's value after its bias, its activation and any change of its layout.
    Value headOf(const Node *layer) const
    {
        const auto finishes = [this](const Node *user) {
            return isOneOf(*user, {"BiasAdd", "Add", "AddV2", "Identity", "Reshape", "Squeeze", "ExpandDims",
                                   "Transpose", "Softmax", "LogSoftmax", "Sigmoid", "Tanh", "Relu"})
                   && std::ranges::count_if(sources[user->id], [this](auto *source) { return needsInput[source->id]; })
                          == 1;
        };
        while (users[layer->id].size() == 1 && finishes(users[layer->id][0]))
            layer = users[layer->id][0];
        return layer->output();
    }

    /// Whether a frame in the layer's own scope takes one of its weights too.
    bool sharesWeightsWithLoop(const Node &layer) const
    {
        const std::string loop = layer.name.substr(0, layer.name.rfind('/') + 1) + "while";
        const auto entersLoop = [&loop](const Node *user) {
            return roleOf(*user) == Role::Enter && user->name.starts_with(loop);
        };
        return std::ranges::any_of(sources[layer.id], [&](const Node *source) {
            return !needsInput[source->id] && std::ranges::any_of(users[source->id], entersLoop);
        });
    }

    /// These three go by node id.
    std::vector<ConstNodes> sources;
    std::vector<ConstNodes> users;
    std::vector<bool> needsInput;
};

} // namespace

bool bringsData(const Node &node)
{
    const std::string &op = node.op.name();
    return (roleOf(node) == Role::Input && node.inputs.empty()) || op.starts_with("IteratorGetNext")
           || op.starts_with("QueueDequeue");
}

bool isGradient(const Node &node)
{
    return node.name.starts_with("gradients") || node.name.find("/gradients") != std::string::npos;
}

Values findPredictions(const Graph &graph, const Values &ends, const std::function<bool(const Node &)> &isGuarded)
{
    const ForwardPass pass(graph);
    std::vector<bool> leadsToLayer(graph.idLimit());
    std::vector<bool> followsLastLayer(graph.idLimit());
    // Keras tries a cell once before its loop, only to learn the shape of the result. No gradient passes through that.
    const auto isTrial = [&](const Node &layer) {
        const auto isItsGradient = [name = "/" + layer.name + "_grad/"](const Node *node) {
            return node->name.find(name) != std::string::npos;
        };
        return pass.sharesWeightsWithLoop(layer) && std::ranges::none_of(graph.root().nodes, isItsGradient);
    };
    Values heads;
    for (const Node *node : graph.root().nodes | std::views::reverse) {
        if (leadsToLayer[node->id] || !pass.needsInput[node->id] || !isLayer(node) || isTrial(*node))
            continue;
        flood(node, pass.sources, leadsToLayer);
        flood(node, pass.users, followsLastLayer);
        if (node->regions.empty() && !isGuarded(*node))
            heads.insert(heads.begin(), pass.headOf(node));
    }
    Values predictions;
    std::ranges::copy_if(ends, std::back_inserter(predictions),
                         [&](Value end) { return followsLastLayer[end.node->id] && !isScalar(end); });
    return predictions.empty() ? heads : predictions;
}

} // namespace switchyard
