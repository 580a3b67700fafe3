#include "core/dialects/tflite/file/resources.h"

#include "core/analysis/effects.h"
#include "core/dialects/tensorflow/ops/saved_state.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/dialects/tflite/ops/twin_ops.h"
#include "core/exec/run.h"
#include "core/ops/op.h"

#include <fmt/format.h>

#include <array>
#include <map>
#include <set>

namespace switchyard::tflite {
namespace {

/// Handles meet by their op, their container and their shared name.
using ResourceKey = std::array<std::string, 3>;

/// Nothing unless the node opens a variable or a table.
std::optional<ResourceKey> keyOfHandle(const Node &node)
{
    const std::string_view twin = twinOf(node.op);
    if (twin != "VarHandleOp" && twin != "HashTableV2")
        return std::nullopt;
    return {{std::string(twin), node.attributeOr<std::string>("container", ""),
             node.attributeOr<std::string>("shared_name", "")}};
}

/// Nothing unless the node is a twin that uses a handle which is made in plain sight.
std::optional<ResourceKey> keyOfUser(const Node &node)
{
    return node.inputs.empty() || twinOf(node.op).empty() ? std::nullopt : keyOfHandle(*node.inputs[0].node);
}

void keepOrderIn(Region &region, const Effects &effects)
{
    // A node whose resources we cannot tell comes after all before it, and before all after it.
    Node *barrier = nullptr;
    std::map<ResourceKey, Node *> lastUsers;
    for (Node *node : region.nodes) {
        if (!isKnown(*node) || keyOfHandle(*node) || !effects.has(*node, Effects::UsesSharedState)
            || (roleOf(*node) == Role::Plain && !node->regions.empty()))
            continue;
        if (const std::optional<ResourceKey> key = keyOfUser(*node)) {
            Node *last = std::exchange(lastUsers[*key], node);
            if (last || barrier)
                node->controlInputs.push_back(last ? last : barrier);
        } else {
            for (const auto &[other, last] : std::exchange(lastUsers, {}))
                node->controlInputs.push_back(last);
            if (Node *last = std::exchange(barrier, node))
                node->controlInputs.push_back(last);
        }
        if (effects.has(*node, Effects::Acts))
            region.controlResults.push_back(node);
    }
}

} // namespace

std::map<std::string, bool> usedVariables(const Graph &graph)
{
    std::map<std::string, bool> mayBeWritten;
    for (const Node *node : nodesWithin(graph.root())) {
        for (const Value &input : node->inputs) {
            if (input && twinOf(input.node->op) == "VarHandleOp" && node->parent->kind != RegionKind::Function)
                mayBeWritten[keyOfHandle(*input.node)->back()] |= twinOf(node->op) != "ReadVariableOp";
        }
    }
    return mayBeWritten;
}

void keepOrderOfEffects(Graph &graph)
{
    const Effects effects(graph);
    for (Region *region : regionsWithin(graph.root()))
        keepOrderIn(*region, effects);
}

void typeVariables(Graph &graph)
{
    std::map<ResourceKey, ValueType> types;
    std::set<ResourceKey> passedOn;
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    for (const Node *node : nodes) {
        const std::optional<ResourceKey> key = keyOfUser(*node);
        const bool reads = twinOf(node->op) == "ReadVariableOp";
        if (key && (reads || twinOf(node->op) == "AssignVariableOp")) {
            const ValueType &type = reads ? node->outputs[0] : node->inputs[1].type();
            Shape &shape = types.try_emplace(*key, type).first->second.shape;
            shape = joinShapes(shape, type.shape);
            continue;
        }
        for (const Value &input : node->inputs) {
            if (const std::optional<ResourceKey> passed = input ? keyOfHandle(*input.node) : std::nullopt)
                passedOn.insert(*passed);
        }
    }
    for (Node *node : nodes) {
        const std::optional<ResourceKey> key = keyOfHandle(*node);
        if (const auto found = key ? types.find(*key) : types.end(); found != types.end()) {
            const Shape &shape = found->second.shape;
            node->attributes.set("dtype", found->second.dtype);
            // A loop that is handed the variable may give it other sizes.
            node->attributes.set("shape",
                                 passedOn.contains(*key) && shape.hasRank() ? Shape::ofRank(shape.rank()) : shape);
        }
    }
}

void initializeResources(Graph &graph, Graph init)
{
    constexpr int64_t maxSteps = 1'000'000;
    std::map<ResourceKey, Values> written;
    for (const Node *node : nodesWithin(init.root())) {
        if (effectOf(*node) != Effect::Writes || keyOfHandle(*node) || twinOf(node->op) == "LookupTableFindV2")
            continue;
        const std::optional<ResourceKey> key = keyOfUser(*node);
        if (!key || node->parent->owner)
            throw Error(fmt::format("It holds a {} whose effect Switchyard cannot keep.", node->op.name()));
        written[*key] = {node->inputs.begin() + 1, node->inputs.end()};
    }
    init.root().results.clear();
    for (const auto &[key, values] : written)
        init.root().results.insert(init.root().results.end(), values.begin(), values.end());
    init.outputNames.resize(init.root().results.size());
    const Tensors results = runGraph(init, {}, {.maxSteps = maxSteps});
    std::map<ResourceKey, Tensors> saved;
    for (auto next = results.begin(); const auto &[key, values] : written) {
        saved[key] = {next, next + std::ssize(values)};
        next += std::ssize(values);
    }
    for (Node *node : nodesWithin(graph.root())) {
        const std::optional<ResourceKey> key = keyOfHandle(*node);
        const auto found = key ? saved.find(*key) : saved.end();
        if (found != saved.end() && found->second.size() == 1)
            node->attributes.set(savedValueAttribute, found->second[0]);
        else if (found != saved.end() && found->second.size() == 2)
            node->attributes.set(savedEntriesAttribute, found->second);
    }
}

} // namespace switchyard::tflite
