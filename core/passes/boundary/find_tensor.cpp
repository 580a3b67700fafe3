#include "core/passes/boundary/find_tensor.h"

#include "core/analysis/liveness.h"
#include "core/graph/tensor_names.h"
#include "core/graph/tensor_path.h"
#include "core/ops/op.h"
#include "core/passes/structure/structure.h"
#include "core/support/name_parts.h"
#include "core/support/parse_number.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <set>

namespace switchyard {
namespace {

/// "split:1" as "split" and 1.
std::pair<std::string, int> splitTensorName(const std::string &name)
{
    const size_t colon = name.rfind(':');
    const auto index = colon == std::string::npos ? std::nullopt : parseNumber<int>(name.substr(colon + 1));
    return index && *index >= 0 ? std::pair(name.substr(0, colon), *index) : std::pair(name, 0);
}

Remedy suggestion(const std::string &name, const std::vector<std::string> &names, const Remedy &otherwise)
{
    const std::string nearest = nearestName(splitTensorName(name).first, names);
    return nearest.empty() ? otherwise : "Did you mean '" + nearest + "'?";
}

/// Whether `path` is `own`, after the names of any of the nodes around `node`, each with or without a label.
bool isPathTo(std::string_view path, std::string_view own, const Node &node)
{
    if (own.empty() || !path.ends_with(own))
        return false;
    path.remove_suffix(own.size());
    for (const Region *region = node.parent; region->owner && !path.empty(); region = region->enclosing()) {
        const std::string owner = region->owner->name + "/";
        if (const std::string labelled = owner + pathPartOf(*region); path.ends_with(labelled))
            path.remove_suffix(labelled.size());
        else if (path.ends_with(owner))
            path.remove_suffix(owner.size());
    }
    return path.empty();
}

Value outputOf(const Node &node, int index, const std::string &name)
{
    if (index >= node.outputCount())
        throw Error(
            {.node = node.name,
             .cause = fmt::format("It has {}, so there is no '{}'.", counted(node.outputCount(), "output"), name),
             .remedy = node.outputs.empty() ? "Choose a node that gives a value." : "Count them from 0."});
    return node.output(index);
}

/// A value's own name comes before a node's, since ONNX lets the two coincide.
Values valuesNamed(std::span<Node *const> nodes, const std::string &name)
{
    const auto [bare, index] = splitTensorName(name);
    Values found;
    for (const Node *node : nodes) {
        for (int i = 0; i < std::ssize(node->outputNames); ++i) {
            if (isPathTo(name, node->outputNames[i], *node))
                found.push_back(node->output(i));
        }
    }
    if (!found.empty())
        return found;
    for (const Node *node : nodes) {
        const bool isFirstOutput =
            index == 0 && !node->outputNames.empty() && isPathTo(bare, node->outputNames[0], *node);
        if (isFirstOutput || isPathTo(name, node->name, *node))
            found.push_back(outputOf(*node, 0, name));
        else if (isPathTo(bare, node->name, *node))
            found.push_back(outputOf(*node, index, name));
    }
    return found;
}

/// The Merges of the cond, or the Exits of the frame, that conversion will give this name.
Values resultsOfDataflowNamed(const Graph &graph, const std::string &name)
{
    const DataflowScopes found = findDataflowScopes(graph);
    const Liveness liveness(graph);
    Values results;
    for (const DataflowCond &cond : found.conds) {
        for (const NodeId merge : cond.name == name ? cond.merges : std::vector<NodeId>())
            results.push_back(graph.find(merge)->output());
    }
    for (const Node *node : graph.root().nodes) {
        const int scope = found.scopeOfNode[node->id];
        if (roleOf(*node) == Role::Exit && scope != DataflowScopes::none && found.scopes[scope].ownerName == name)
            results.push_back(node->output());
    }
    std::ranges::stable_partition(results, [&liveness](Value result) { return liveness.isLive(*result.node); });
    return results;
}

/// A SavedModel repeats its functions for each signature, so namesakes that no output needs do not count.
Value soleOf(const Graph &graph, Values namesakes, const std::string &name)
{
    const Liveness needs(graph, Feeds());
    const auto isUnneeded = [&needs](Value value) { return !needs.isLive(*value.node); };
    if (!std::ranges::all_of(namesakes, isUnneeded))
        std::erase_if(namesakes, isUnneeded);
    std::vector<std::string> paths;
    for (const Value &value : namesakes) {
        if (spellSameTensor(paths.emplace_back(tensorPath(value)), name))
            return value;
    }
    if (namesakes.size() == 1)
        return namesakes.front();
    throw Error(fmt::format("The model has {} tensors named '{}'.", namesakes.size(), name),
                fmt::format("Name one by its path: {}.", quotedList(paths)));
}

/// Null if there is none.
Value tensorNamed(const Graph &graph, const std::string &name)
{
    for (size_t i = 0; i < graph.outputNames.size(); ++i) {
        if (spellSameTensor(graph.outputNames[i], name))
            return graph.root().results[i];
    }
    if (const Values found = valuesNamed(graph.root().nodes, name); !found.empty())
        return found.front();
    if (const GraphInput *input = inputNamed(graph, name))
        return input->node->output();
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    if (Values found = valuesNamed(nodes, name); !found.empty())
        return soleOf(graph, std::move(found), name);
    const auto [bare, index] = splitTensorName(name);
    if (const Values found = resultsOfDataflowNamed(graph, bare); index < std::ssize(found))
        return found[index];
    return {};
}

std::vector<std::string> rejoinedAtCommas(const Graph &graph, const std::vector<std::string> &parts)
{
    const std::vector<Node *> nodes = parts.size() > 1 ? nodesWithin(graph.root()) : std::vector<Node *>();
    size_t maxCommas = 0;
    const auto note = [&maxCommas](const std::string &name) {
        maxCommas = std::max<size_t>(maxCommas, std::ranges::count(name, ','));
    };
    for (const Node *node : nodes) {
        note(node->name);
        std::ranges::for_each(node->outputNames, note);
    }
    std::vector<std::string> names;
    for (size_t next = 0; next < parts.size();) {
        const size_t first = next++;
        std::string joined = names.emplace_back(parts[first]);
        for (size_t last = first + 1; last < parts.size() && last - first <= maxCommas; ++last) {
            if (!valuesNamed(nodes, joined += "," + parts[last]).empty()) {
                names.back() = joined;
                next = last + 1;
            }
        }
    }
    return names;
}

} // namespace

bool spellSameTensor(const std::string &a, const std::string &b)
{
    return splitTensorName(a) == splitTensorName(b);
}

Value findTensor(const Graph &graph, const std::string &name)
{
    if (const Value found = tensorNamed(graph, name))
        return found;
    std::vector<std::string> names = graph.outputNames;
    for (const Node *node : nodesWithin(graph.root())) {
        for (int i = 0; i < node->outputCount(); ++i)
            names.push_back(node->output(i).name());
    }
    throw Error(fmt::format("The model has no tensor named '{}'.", name),
                suggestion(name, names, Remedy("{} lists its outputs.", Setting::Summary)));
}

std::vector<std::string> fullTensorNames(const Graph &graph, const std::vector<std::string> &parts)
{
    return transformed(rejoinedAtCommas(graph, parts), [&graph](const std::string &name) {
        Values found = tensorNamed(graph, name) ? Values() : valuesEndingIn(nodesWithin(graph.root()), name);
        if (found.empty())
            return name;
        const std::string full = found.size() == 1 ? tensorPath(found.front()) : found.front().name();
        return name.ends_with(":0") ? withOutputIndex(full) : full;
    });
}

Values valuesEndingIn(std::span<Node *const> nodes, const std::string &ending)
{
    const auto [bare, index] = splitTensorName(ending);
    Values found;
    std::vector<std::string> names;
    std::set<std::string> seen;
    for (const Node *node : nodes) {
        for (int i = 0; i < node->outputCount(); ++i) {
            const std::string_view own = i < std::ssize(node->outputNames) ? node->outputNames[i] : std::string_view();
            if (!isEndingOf(ending, own) && !(index == 0 && isEndingOf(bare, own))
                && !(i == index && isEndingOf(bare, node->name)))
                continue;
            if (const std::string name = found.emplace_back(node->output(i)).name(); seen.insert(name).second)
                names.push_back(name);
        }
    }
    if (names.size() > 1)
        failAmbiguous(ending, names, "tensor");
    return found;
}

const GraphInput *inputMeant(const Graph &graph, const std::string &typed)
{
    if (const GraphInput *input = inputNamed(graph, typed))
        return input;
    const auto bare = [](const std::string &name) {
        return name.substr(0, name.size() - (name.ends_with(":0") ? 2 : 0));
    };
    const auto names = transformed(graph.inputs, [&](const GraphInput &input) { return bare(input.name); });
    return inputNamed(graph, fullNameAmong(bare(typed), names, "input"));
}

GraphInput &findInput(Graph &graph, const std::string &name)
{
    if (const GraphInput *input = inputNamed(graph, name))
        return graph.inputs[input - graph.inputs.data()];
    if (const Values found = valuesNamed(nodesWithin(graph.root()), name); !found.empty())
        throw Error({.node = found.front().node->name,
                     .cause = fmt::format("It is a {}, not an input.", found.front().node->op.name()),
                     .remedy = Remedy("Add {} to make it one.", {Setting::Inputs, {name}})});
    if (const GraphInput *input = inputMeant(graph, name))
        return graph.inputs[input - graph.inputs.data()];
    const std::vector<std::string> names = transformed(graph.inputs, &GraphInput::name);
    throw Error(fmt::format("The model has no input named '{}'.", name),
                suggestion(name, names, names.empty() ? "It has no inputs." : "It has " + quotedList(names) + "."));
}

} // namespace switchyard
