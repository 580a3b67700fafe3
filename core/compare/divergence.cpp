#include "core/compare/divergence.h"

#include "core/compare/node_keys.h"
#include "core/compare/node_pairing.h"
#include "core/exec/frame_plan.h"
#include "core/ops/values/random_bits.h"

#include <map>

namespace switchyard {
namespace {

bool isComparable(const Node &a, const Node &b)
{
    const bool areVariables = (a.isParameter() || isLoopMerge(a)) && (b.isParameter() || isLoopMerge(b));
    // ONNX's random ops have other names than TensorFlow's, and must still draw alike.
    const bool areRandom = opOf(a).isRandom && opOf(b).isRandom;
    // Passes drop the outputs of control flow that nothing uses, and so renumber them.
    return areVariables
           || ((areRandom || a.op.name() == b.op.name()) && a.regions.empty() && a.outputCount() == b.outputCount());
}

/// By a hash of the name; null where several share one. `withOwners` puts the names of the enclosing nodes in front,
/// as inlining does, and so tells two calls of one function apart.
std::map<uint64_t, Value> byUniqueName(const Graph &graph, const ValueNaming &nameOf, bool withOwners)
{
    std::map<uint64_t, Value> values;
    std::vector<uint64_t> hashes(graph.idLimit());
    for (const Node *node : nodesAndParametersWithin(graph.root())) {
        const Node *owner = withOwners ? node->parent->owner : nullptr;
        const uint64_t prefix = owner ? mixKey(hashes[owner->id], '/') : 0;
        hashes[node->id] = mixText(prefix, node->name);
        if (node->isParameter() && node->parent->kind == RegionKind::Condition)
            continue;
        for (int index = 0; index < node->outputCount(); ++index) {
            const std::string name = nameOf(node->output(index));
            if (name.empty())
                continue;
            if (const auto [entry, isNew] = values.emplace(mixText(prefix, name), node->output(index)); !isNew)
                entry->second = {};
        }
    }
    return values;
}

} // namespace

NodeMatches matchByOrigin(const Graph &first, const Graph &second)
{
    NodeMatches matches(second.idLimit());
    for (const Node *node : nodesAndParametersWithin(second.root())) {
        const Node *match = first.find(node->id);
        if (!match && !node->origins.empty() && (node->isParameter() || opOf(*node).isRandom))
            match = first.find(node->origins.front());
        if (match && isComparable(*match, *node))
            matches[node->id] = match;
    }
    return matches;
}

NodeMatches matchByName(const Graph &first, const Graph &second)
{
    NodeMatches matches(second.idLimit());
    const auto nameOfNode = [](Value value) { return value.index == 0 ? value.node->name : ""; };
    for (const ValuePair &pair : namesakes(first, second, nameOfNode, nameOfNode)) {
        if (isComparable(*pair.first.node, *pair.second.node))
            matches[pair.second.node->id] = pair.first.node;
    }
    return matches;
}

NodeMatches matchFiles(const Graph &first, const Graph &second)
{
    if (first.dialect != second.dialect)
        return matchByName(first, second);
    NodePairing pairing = pairNodes(first, second);
    const auto isNearlyAllPaired = [](const Graph &graph, const NodeMatches &partners) {
        const std::vector<Node *> nodes = nodesWithin(graph.root());
        const auto isAlone = [&](const Node *node) { return !partners[node->id] && !constantOf(*node); };
        return std::ranges::count_if(nodes, isAlone) <= 1 + std::ssize(nodes) / 50;
    };
    if (!isNearlyAllPaired(first, pairing.ofFirst) || !isNearlyAllPaired(second, pairing.ofSecond))
        return matchByName(first, second);
    for (const Node *node : nodesAndParametersWithin(second.root())) {
        const Node *&match = pairing.ofSecond[node->id];
        const bool repeatsVariable = node->isParameter() && node->parent->kind == RegionKind::Condition;
        if (match && (repeatsVariable || !isComparable(*match, *node)))
            match = nullptr;
    }
    return std::move(pairing.ofSecond);
}

std::vector<ValuePair> namesakes(const Graph &first, const Graph &second, const ValueNaming &nameInFirst,
                                 const ValueNaming &nameInSecond)
{
    std::vector<ValuePair> pairs;
    for (const bool withOwners : {false, true}) {
        const auto inFirst = byUniqueName(first, nameInFirst, withOwners);
        for (const auto &[name, value] : byUniqueName(second, nameInSecond, withOwners)) {
            if (const auto found = inFirst.find(name); value && found != inFirst.end() && found->second)
                pairs.push_back({found->second, value});
        }
    }
    return pairs;
}

std::vector<ValuePair> outputsOfMatches(const Graph &second, const NodeMatches &matches)
{
    std::vector<ValuePair> pairs;
    for (const Node *node : nodesAndParametersWithin(second.root())) {
        const Node *match = matches[node->id];
        for (int i = 0; match && i < std::min(node->outputCount(), match->outputCount()); ++i)
            pairs.push_back({match->output(i), node->output(i)});
    }
    return pairs;
}

std::optional<Meeting> findFirstDivergence(const std::shared_ptr<const Program> &first,
                                           const std::shared_ptr<const Program> &second,
                                           std::span<const ValuePair> pairs, const Tolerance &tolerance,
                                           size_t memoryBudget)
{
    std::optional<Meeting> earliest;
    runSideBySide(first, second, pairs, memoryBudget, [&](const Meeting &meeting) {
        if (!differenceBetween(meeting.first, meeting.second, tolerance, "", ""))
            return true;
        earliest = meeting;
        return false;
    });
    return earliest;
}

} // namespace switchyard
