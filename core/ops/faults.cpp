#include "core/ops/faults.h"

#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

namespace switchyard {
namespace {

constexpr std::string_view faultyDomain = "switchyard.faulty";
constexpr std::string_view standInDomain = "switchyard.absent";

std::string describe(const Region &region)
{
    const Node &owner = *region.owner;
    if (region.kind == RegionKind::Call)
        return fmt::format("the function '{}' that '{}' calls", region.sourceName, owner.name);
    const bool isBranch = region.kind == RegionKind::Then || region.kind == RegionKind::Else;
    return fmt::format("{}{}{} of the {} '{}'", region.kind == RegionKind::Case ? "" : "the ", region.label(),
                       isBranch ? " branch" : "", titleOf(owner), owner.name);
}

/// Names the innermost regions, and the innermost loop however far out that is.
std::string whereabouts(const Node &node)
{
    constexpr int mostNamed = 3;
    std::string text;
    bool namesLoop = false;
    int depth = 0;
    for (const Region *region = node.parent; region->owner; region = region->enclosing()) {
        if (depth++ < mostNamed || (!namesLoop && isLoop(*region->owner)))
            text += (text.empty() ? " It lies in " : ", in ") + describe(*region);
        namesLoop = namesLoop || isLoop(*region->owner);
    }
    return text.empty() ? text : text + ".";
}

/// By node id, an Enter of the innermost frame that the node runs in, as far as the edges that are left tell.
std::vector<const Node *> findFrames(const Graph &graph, const std::vector<Node *> &nodes)
{
    std::vector<const Node *> frames(graph.idLimit());
    std::vector<const Node *> outerFrames(graph.idLimit());
    const auto forEachSource = [](const Node &node, const auto &visit) {
        for (const Value &input : node.inputs) {
            if (input)
                visit(*input.node);
        }
        for (const Node *control : node.controlInputs)
            visit(*control);
    };
    for (const Node *node : nodes) {
        const Node *&frame = frames[node->id];
        forEachSource(*node, [&](const Node &source) { frame = frame ? frame : frames[source.id]; });
        if (roleOf(*node) == Role::Enter)
            outerFrames[node->id] = std::exchange(frame, node);
        else if (roleOf(*node) == Role::Exit && frame)
            frame = outerFrames[frame->id];
    }
    // A node that has lost all its inputs runs where its users do.
    for (const Node *node : nodes | std::views::reverse) {
        const Node *frame = roleOf(*node) == Role::Enter ? outerFrames[node->id] : frames[node->id];
        forEachSource(*node,
                      [&](const Node &source) { frames[source.id] = frames[source.id] ? frames[source.id] : frame; });
    }
    return frames;
}

} // namespace

void addFault(Faults &faults, const Node &node, Diagnostic diagnostic)
{
    diagnostic.node = node.name;
    // A node may use one bad value twice.
    if (faults.empty() || faults.back().node != node.id || faults.back().diagnostic != diagnostic)
        faults.push_back({node.id, std::move(diagnostic)});
}

Value appendStandIn(Graph &graph, Region &region, std::string name, Absence reason)
{
    Node &node = graph.makeNode({standInDomain, reason == Absence::Cycle ? "Cycle" : "Undefined"}, std::move(name));
    node.origins = {node.id};
    node.outputs.resize(1);
    region.append(node);
    return node.output();
}

bool isStandIn(const Node &node)
{
    return node.op.domain() == standInDomain;
}

void forgetDefinition(Node &node)
{
    node.op = OpId(faultyDomain, node.op.name());
    node.signature = nullptr;
    for (Region *region : node.regions) {
        region->attributeName = region->label();
        region->kind = RegionKind::Function;
    }
}

void placeFaults(const Graph &graph, Faults &faults)
{
    if (faults.empty())
        return;
    std::vector<size_t> places(graph.idLimit());
    size_t next = 0;
    const std::vector<Node *> nodes = nodesAndParametersWithin(graph.root());
    const std::vector<const Node *> frames = findFrames(graph, nodes);
    for (const Node *node : nodes)
        places[node->id] = next++;
    std::ranges::stable_sort(faults, {}, [&places](const Fault &fault) { return places[fault.node]; });
    for (Fault &fault : faults) {
        const Attribute *frame = frames[fault.node] ? frames[fault.node]->attributes.find("frame_name") : nullptr;
        if (const auto *name = frame ? std::get_if<std::string>(frame) : nullptr)
            fault.diagnostic.cause += fmt::format(" It runs in the loop '{}'.", *name);
        fault.diagnostic.cause += whereabouts(*graph.find(fault.node));
    }
}

Diagnostic summarizeFaults(const Faults &faults)
{
    Diagnostic first = faults.at(0).diagnostic;
    std::vector<std::string> others;
    std::set<std::string_view> seen;
    for (const Fault &fault : std::span(faults).subspan(1)) {
        if (seen.insert(fault.diagnostic.node).second)
            others.push_back(fault.diagnostic.node);
    }
    if (!others.empty())
        first.remedy +=
            fmt::format(" The model has {}, at {}.", counted(std::ssize(faults) - 1, "more fault"), quotedList(others));
    return first;
}

void requireNoFaults(const Faults &faults)
{
    if (!faults.empty())
        throw Error(summarizeFaults(faults));
}

} // namespace switchyard
