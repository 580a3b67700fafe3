#include "core/passes/boundary/given_names.h"

#include "core/exec/frame_plan.h"
#include "core/ops/control_flow.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

using Names = std::vector<std::string>;

const Names *namesFor(const Node &node, const NameLists &lists)
{
    const auto found = lists.find(node.name);
    return found == lists.end() || node.regions.empty() ? nullptr : &found->second;
}

/// Which of a loop's `count` variables takes the first name; nothing if there are too many names.
std::optional<size_t> firstNamedVariable(const Node &loop, size_t count, const Names &names, Diagnostics &warnings)
{
    // TensorFlow 2 puts a counter and its limit before the user's variables, and captures after them.
    if (names.size() <= count)
        return count >= names.size() + 2 && loopForm(loop).first(0).name().ends_with("loop_counter") ? 2 : 0;
    warnings.push_back({.node = loop.name,
                        .cause = fmt::format("The workspace's structure names {}, but the loop carries {}.",
                                             counted(std::ssize(names), "value"), count),
                        .remedy = "Give it one leaf for each loop variable."});
    return std::nullopt;
}

void nameVariable(const Node &loop, int index, const std::string &name)
{
    for (const Region *region : name.empty() ? std::span<Region *const>() : loop.regions)
        region->parameters[loopForm(loop).firstParameter + index]->nameOutput(0, name);
}

/// The first of a node's origins that is a Merge of the file.
const Node *mergeBehind(const Node &node, const Graph &before)
{
    for (const NodeId origin : node.origins) {
        if (const Node *found = before.find(origin); found && roleOf(*found) == Role::Merge)
            return found;
    }
    return nullptr;
}

/// What the Merges of one loop, or of one cond, have in common: the frame that they lie in, or their name scope.
std::string groupOf(const Node &merge)
{
    for (const Value &input : merge.inputs) {
        if (isLoopMerge(merge) && roleOf(*input.node) == Role::Enter)
            return "frame " + input.node->attributeOr<std::string>("frame_name", {});
    }
    return merge.name.substr(0, merge.name.rfind('/') + 1);
}

/// The Merges of the same loop or cond in the file's order, including any that a later stage prunes.
std::vector<Node *> mergesBeside(const Node &merge)
{
    std::vector<Node *> found = filtered(merge.parent->nodes, [&merge](const Node *other) {
        return roleOf(*other) == Role::Merge && groupOf(*other) == groupOf(merge);
    });
    std::ranges::sort(found, {}, &Node::id);
    return found;
}

/// Calls `name(node, names, merges)` for each loop or conditional that has names and was made of Merges.
template <class Name>
bool forEachFormerDataflow(Graph &graph, const PassContext &context, bool wantsLoops, Name name)
{
    if (!context.givenNames || context.givenNames->empty())
        return false;
    for (Node *node : nodesWithin(graph.root())) {
        const Names *names = isLoop(*node) == wantsLoops ? namesFor(*node, *context.givenNames) : nullptr;
        if (const Node *merge = names ? mergeBehind(*node, *context.before) : nullptr)
            name(*node, *names, mergesBeside(*merge));
    }
    return true;
}

} // namespace

void nameGivenValues(Graph &before, const NameLists &lists, Diagnostics &warnings)
{
    for (Node *node : lists.empty() ? std::vector<Node *>() : nodesWithin(before.root())) {
        const Names *names = namesFor(*node, lists);
        const int count = names ? static_cast<int>(names->size()) : 0;
        for (int i = 0; isConditional(roleOf(*node)) && i < std::min(count, node->outputCount()); ++i)
            node->nameOutput(i, (*names)[i]);
        const auto first = count > 0 && isLoop(*node)
                               ? firstNamedVariable(*node, loopForm(*node).carriedCount, *names, warnings)
                               : std::nullopt;
        for (int i = 0; first && i < count; ++i)
            nameVariable(*node, static_cast<int>(*first) + i, (*names)[i]);
    }
}

bool nameFormerLoopMerges(Graph &graph, PassContext &context)
{
    return forEachFormerDataflow(graph, context, true, [&](Node &loop, const Names &names, const auto &merges) {
        const auto first = firstNamedVariable(loop, merges.size(), names, context.report.warnings);
        for (int i = 0; first && i < loopForm(loop).carriedCount; ++i) {
            const Node *merge = mergeBehind(*loopForm(loop).parameter(i).node, *context.before);
            const size_t place = std::ranges::find(merges, merge) - merges.begin();
            if (place >= *first && place < *first + names.size())
                nameVariable(loop, i, names[place - *first]);
        }
    });
}

bool nameFormerCondMerges(Graph &graph, PassContext &context)
{
    return forEachFormerDataflow(graph, context, false, [](Node &conditional, const Names &names, const auto &merges) {
        for (int i = 0; i < conditional.outputCount(); ++i) {
            const size_t place = std::ranges::find(merges, conditional.output(i).name(), &Node::name) - merges.begin();
            if (place < std::min(names.size(), merges.size()))
                conditional.nameOutput(i, names[place]);
        }
    });
}

} // namespace switchyard
