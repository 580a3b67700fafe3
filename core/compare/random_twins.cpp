#include "core/compare/random_twins.h"

#include "core/analysis/liveness.h"
#include "core/graph/tensor_path.h"
#include "core/graph/walk.h"
#include "core/ops/advice.h"
#include "core/support/ranges.h"

#include <fmt/core.h>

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

} // namespace

void matchRandomNodes(const Graph &first, const Graph &second, NodeMatches &matches)
{
    std::vector<Node *> free = drawingNodes(first);
    std::vector<Node *> open = drawingNodes(second);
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
