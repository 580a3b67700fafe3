// `i = 0; while i < n: i += 1` is one frame, with a cycle for each loop variable (see docs/dataflow.md):
//
//     0 --> Enter --> Merge --> Switch --false--> Exit            becomes    While(0)
//                     ^  |       ^  `----true---> Add --.                      condition(i): Less(i, n)
//                     |  `> Less > LoopCond             |                      body(i):      Add(i, 1)
//                     `--------- NextIteration <--------'
//
// findFrames() tells which nodes lie in the frame. findLoopParts() sorts them into the header, which runs before the
// Switch (Less), and the body, which runs after it (Add). buildWhile() makes those two regions, with a parameter for
// each Merge, a result for each NextIteration and an output for each Exit. Inner frames go first, so that an outer
// frame sees an inner loop as one node.

#include "core/passes/structure/frames_to_while.h"

#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/ops/signatures.h"
#include "core/passes/structure/structure.h"
#include "core/support/context.h"

#include <ranges>
#include <unordered_map>
#include <unordered_set>

namespace switchyard {
namespace {

/// A frame with no back edge runs once, so its Enters and Exits only pass values on.
void dissolveFrame(FrameContext &context, const Nodes &nodes, Nodes &outerNodes)
{
    for (Node *node : nodes) {
        const Role role = roleOf(*node);
        if (role == Role::Enter || role == Role::Exit || role == Role::LoopCond) {
            context.graph.dialect->setOp(context.graph, *node, Role::Identity);
            node->attributes = {};
            applySignature(*node);
        }
        context.edit.resolve(node->controlInputs);
        outerNodes.push_back(node);
    }
}

void requireNothingEscapes(const Nodes &nodes, const std::unordered_set<const Node *> &regionEnds)
{
    for (const Node *node : nodes) {
        if (roleOf(*node) != Role::Exit && regionEnds.contains(node))
            throw Error({.node = node->name,
                         .cause = "It is an output, but lies inside a loop and has a value for each iteration.",
                         .remedy = Remedy("Choose one of the loop's Exits, or follow it with {}.", Setting::Watch)});
    }
}

void convertFrame(FrameContext &context, Nodes &nodes, Nodes &outerNodes, std::unordered_set<const Node *> &regionEnds)
{
    for (Node *node : nodes) {
        context.edit.resolve(node->controlInputs);
        for (Value &input : node->inputs)
            input = context.edit.resolve(input);
    }
    if (std::ranges::none_of(nodes, [](const Node *node) { return roleOf(*node) == Role::NextIteration; }))
        return dissolveFrame(context, nodes, outerNodes);
    requireNothingEscapes(nodes, regionEnds);
    sortByDependencies(nodes, [&context](const Node &node, Nodes &found) {
        found = node.controlInputs;
        for (const Value &use : context.usesOf(node))
            found.push_back(use.node);
    });
    LoopParts parts = findLoopParts(context, nodes);
    if (parts.variables.empty())
        throw Error({.node = nodes.front()->name,
                     .cause = "No Merge in its frame takes a value from a NextIteration.",
                     .remedy = "Close the loop, or remove the NextIteration."});
    buildWhile(context, nodes, std::move(parts), outerNodes);
    for (const Node *node : nodes) {
        if (regionEnds.contains(node))
            regionEnds.insert(context.edit.resolve(node->output()).node);
    }
}

/// For each frame, whether a Merge outside it uses one of its NextIterations. Such a frame cannot become a While.
std::vector<bool> findLeakingFrames(const Frames &found, const LocalCaptures &captures, Diagnostics &warnings)
{
    std::unordered_map<const Node *, int> frameOf;
    for (int index = 0; index < std::ssize(found.frames); ++index) {
        for (const Node *node : found.frames[index].nodes) {
            if (roleOf(*node) == Role::NextIteration)
                frameOf[node] = index;
        }
    }
    std::vector<bool> leaks(found.frames.size());
    const auto checkEdge = [&](const Node &merge, int around, const Node &source) {
        const auto home = frameOf.find(&source);
        if (home == frameOf.end())
            return;
        while (around != Frame::none && around != home->second)
            around = found.frames[around].parent;
        if (around != Frame::none)
            return;
        leaks[home->second] = true;
        warnings.push_back({.node = merge.name,
                            .cause = "It uses '" + source.name + "', but no Enter leads it into that loop.",
                            .remedy = "Give each loop variable an Enter, a Merge and a NextIteration of its own."});
    };
    for (int index = Frame::none; index < std::ssize(found.frames); ++index) {
        for (const Node *node : index == Frame::none ? found.outside : found.frames[index].nodes) {
            if (roleOf(*node) == Role::Merge)
                forEachDependency(*node, captures, [&](const Node &source) { checkEdge(*node, index, source); });
        }
    }
    return leaks;
}

void convertRegion(FrameContext &context, Region &region)
{
    Frames found = findFrames(region, context.captures);
    std::unordered_set<const Node *> regionEnds(region.controlResults.begin(), region.controlResults.end());
    for (const Value &result : region.results)
        regionEnds.insert(result.node);

    std::vector<bool> staysRaw = findLeakingFrames(found, context.captures, context.report.warnings);
    for (size_t index = found.frames.size(); index-- > 0;) {
        throwIfStopped();
        Frame &frame = found.frames[index];
        Nodes &outerNodes = frame.parent == Frame::none ? found.outside : found.frames[frame.parent].nodes;
        try {
            if (!staysRaw[index])
                convertFrame(context, frame.nodes, outerNodes, regionEnds);
        } catch (const Error &error) {
            context.report.warnings.push_back(error.diagnostic());
            staysRaw[index] = true;
        }
        if (!staysRaw[index])
            continue;
        std::ranges::copy(frame.nodes, std::back_inserter(outerNodes));
        if (frame.parent != Frame::none)
            staysRaw[frame.parent] = true;
    }
    region.nodes = std::move(found.outside);
}

/// Sorts nodes as the file has them, with each While where the first of its frame's nodes was.
void restoreFileOrder(Graph &graph)
{
    for (Region *region : regionsWithin(graph.root())) {
        std::ranges::stable_sort(region->nodes, {},
                                 [](const Node *node) { return node->origins.empty() ? node->id : node->origins[0]; });
    }
    sortRegions(graph);
}

} // namespace

bool framesToWhile(Graph &graph, PassContext &pass)
{
    const std::vector<Region *> regions = filtered(regionsWithin(graph.root()), [](const Region *region) {
        return std::ranges::any_of(region->nodes, [](const Node *node) { return roleOf(*node) == Role::Enter; });
    });
    if (regions.empty())
        return false;
    const size_t warningCount = pass.report.warnings.size();
    FrameContext context{graph, pass.report};
    for (Region *region : regions | std::views::reverse)
        convertRegion(context, *region);
    context.edit.commit();
    restoreFileOrder(graph);
    pass.hasExplainedLeftovers |= pass.report.warnings.size() > warningCount;
    return true;
}

} // namespace switchyard
