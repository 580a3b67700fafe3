#include "core/compare/random_twins.h"

#include "core/analysis/liveness.h"
#include "core/graph/tensor_path.h"
#include "core/graph/trip_names.h"
#include "core/graph/walk.h"
#include "core/ops/advice.h"
#include "core/support/ranges.h"

#include <fmt/format.h>

#include <set>

namespace switchyard {
namespace {

/// The needed nodes that draw from the run's seed, in program order.
std::vector<Node *> drawingNodes(const Graph &graph)
{
    const Liveness needs(graph, Feeds());
    return filtered(nodesWithin(graph.root()), [&needs](const Node *node) {
        return opOf(*node).isRandom && isStateful(*node) && needs.isLive(*node);
    });
}

std::string_view scopeOf(std::string_view name)
{
    return name.substr(0, name.rfind('/'));
}

/// Whether `name` is `own`, with any scopes in front and any number behind that makes it unique.
bool isSpellingOf(std::string_view name, const std::string &own)
{
    const auto isOwn = [&own](std::string_view text) { return text == own || text.ends_with("/" + own); };
    const size_t last = name.find_last_not_of("0123456789");
    return isOwn(name) || (last != std::string_view::npos && name[last] == '_' && isOwn(name.substr(0, last)));
}

/// How well the name of a copy that unrolling made, and lowering may have restated, suits a node; 0 if not at all.
int likenessOfCopy(std::string_view name, const Node &original)
{
    const std::string whole = withoutTrips(name);
    if (whole == original.name || scopeOf(whole) == original.name)
        return 3;
    const std::string_view end = nameAfterTrips(name);
    const auto isEnd = [&original](std::string_view text) {
        return isSpellingOf(text, original.name) || isSpellingOf(original.name, std::string(text));
    };
    if (!isEnd(end) && !isEnd(scopeOf(end)))
        return 0;
    const Node *loop = original.parent->owner;
    while (loop && !isLoop(*loop))
        loop = loop->parent->owner;
    return loop && isSpellingOf(scopeOf(name.substr(0, name.size() - end.size() - 1)), loop->name) ? 2 : 1;
}

/// Many copies have one twin.
void matchCopies(std::vector<Node *> &originals, std::vector<Node *> &copies, NodeMatches &matches)
{
    std::set<const Node *> matched;
    std::erase_if(copies, [&](const Node *copy) {
        if (copy->trips.empty() || matches[copy->id] || originals.empty())
            return false;
        const auto likeness = [copy](const Node *original) {
            return original->trips.size() < copy->trips.size() ? likenessOfCopy(copy->name, *original) : 0;
        };
        if (const Node *best = *std::ranges::max_element(originals, {}, likeness); likeness(best) > 0)
            matched.insert(matches[copy->id] = best);
        return matches[copy->id] != nullptr;
    });
    std::erase_if(originals, [&matched](const Node *node) { return matched.contains(node); });
}

} // namespace

std::optional<Graph> withTripsRecalled(const Graph &graph)
{
    const auto isCopy = [](const Node *node) { return opOf(*node).isRandom && !tripsInName(node->name).empty(); };
    if (std::ranges::none_of(nodesWithin(graph.root()), isCopy))
        return std::nullopt;
    Graph copy = graph.clone();
    copy.scopes = graph.scopes;
    for (Node *node : nodesWithin(copy.root()))
        node->trips = tripsInName(node->name);
    return copy;
}

void matchRandomNodes(const Graph &first, const Graph &second, NodeMatches &matches)
{
    std::vector<Node *> free = drawingNodes(first);
    std::vector<Node *> open = drawingNodes(second);
    matchCopies(free, open, matches);
    const auto pairIf = [&](auto areTwins) {
        for (const Node *node : open) {
            const auto twin = std::ranges::find_if(free, [&](const Node *other) { return areTwins(*other, *node); });
            if (twin != free.end()) {
                matches[node->id] = *twin;
                free.erase(twin);
            }
        }
        std::erase_if(open, [&matches](const Node *node) { return matches[node->id] != nullptr; });
    };
    pairIf([&matches](const Node &a, const Node &b) { return matches[b.id] == &a; });
    pairIf([](const Node &a, const Node &b) { return scopeOf(b.name) == a.name || scopeOf(a.name) == b.name; });
    pairIf([](const Node &a, const Node &b) {
        return isSpellingOf(scopeOf(b.name), a.name) || isSpellingOf(scopeOf(a.name), b.name);
    });
    if (free.size() == open.size())
        pairIf([](const Node &, const Node &) { return true; });
}

std::map<NodeId, NodeId> standInsForRandomNodes(const Graph &first, const Graph &second, const NodeMatches &matches)
{
    std::map<NodeId, NodeId> standIns;
    if (first.dialect == second.dialect)
        return standIns;
    for (const Node *drawing : drawingNodes(second)) {
        const Node *twin = matches[drawing->id];
        if (!twin || !isSpellingOf(scopeOf(drawing->name), twin->name))
            continue;
        const auto standsIn = [twin](const Node *node) {
            return node->outputCount() == 1 && isSpellingOf(node->name, twin->name);
        };
        const std::vector<Node *> &siblings = drawing->parent->nodes;
        const auto later = std::find_if(std::ranges::find(siblings, drawing), siblings.end(), standsIn);
        const Node *owner = drawing->parent->owner;
        if (const Node *last = later != siblings.end() ? *later : owner; last && standsIn(last))
            standIns[last->id] = twin->id;
    }
    return standIns;
}

Remedy adviceOnUnmatchedRandomNode(const Graph &second, const NodeMatches &matches, const std::string &firstName)
{
    const std::vector<Node *> drawing = drawingNodes(second);
    const auto lone = std::ranges::find_if(drawing, [&matches](const Node *node) { return !matches[node->id]; });
    if (lone == drawing.end())
        return {};
    const std::string cause =
        fmt::format("The random op '{}' has no twin in {}, so it draws other numbers.", (*lone)->name, firstName);
    std::set<const Node *> after = {*lone};
    for (const Node *node : nodesWithin(second.root())) {
        if (std::ranges::none_of(node->inputs, [&after](Value input) { return after.contains(input.node); }))
            continue;
        after.insert(node);
        const Node *match = matches[node->id];
        if (match && node->outputCount() == 1 && canBeFed(node->outputs[0])
            && std::ranges::count(second.root().results, node->output()) == 0
            && tensorPath(match->output()) == tensorPath(node->output()))
            return cause
                   + Remedy(" Cut both graphs after it with {}.", {Setting::Inputs, {tensorPath(node->output())}});
    }
    return cause + Remedy(" Choose tensors that do not need it with {}.", Setting::Outputs);
}

} // namespace switchyard
