#include "core/views/box_details.h"

#include "core/diagram/captions.h"
#include "core/ops/signatures.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/support/ranges.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <map>
#include <ranges>

namespace switchyard {
namespace {

using diagram::Box;
using diagram::BoxKind;

constexpr size_t maxRows = 24;

std::string kindText(const Box &box)
{
    switch (box.kind) {
    case BoxKind::Repeat:
        return "blocks of one structure";
    case BoxKind::Block:
        return "a block found from its structure";
    case BoxKind::Slice:
        return "a slice of the graph";
    case BoxKind::Inputs:
        return "inputs with like names";
    case BoxKind::Unused:
        return "what no output needs";
    default:
        return "a group of nodes";
    }
}

/// With the modules around it.
std::string pathOf(const diagram::Hierarchy &tree, int box)
{
    std::string path = tree.boxes[box].title;
    for (box = tree.boxes[box].parent; tree.boxes[box].isGroup(); box = tree.boxes[box].parent) {
        if (tree.boxes[box].kind == BoxKind::Group)
            path.insert(0, tree.boxes[box].title + "/");
    }
    return path;
}

DetailSection sectionOf(std::string title, std::vector<DetailRow> rows)
{
    if (rows.size() > maxRows) {
        const size_t more = rows.size() - maxRows + 1;
        rows.resize(maxRows);
        rows.back() = {.text = "and " + std::to_string(more) + " more"};
    }
    return {std::move(title), std::move(rows)};
}

std::vector<DetailRow> memberRows(const Graph &graph, const diagram::Hierarchy &tree, const Box &box)
{
    std::vector<DetailRow> rows;
    for (std::vector<int> pending(box.children.rbegin(), box.children.rend()); !pending.empty();) {
        const Box &member = tree.boxes[takeLast(pending)];
        if (box.kind == BoxKind::Repeat && member.kind == BoxKind::Repeat)
            pending.insert(pending.end(), member.children.rbegin(), member.children.rend());
        else if (member.kind != BoxKind::Node && member.kind != BoxKind::Owner)
            rows.push_back({.label = printable(diagram::groupName(member)),
                            .text = printable(member.className),
                            .note = counted(member.nodes, "node")});
        else if (const Node *node = graph.find(member.node))
            rows.push_back({.label = printable(node->op.name()),
                            .text = printable(member.title.empty() ? node->name : member.title),
                            .link = node->id});
    }
    return rows;
}

/// A row for each run of blocks that agree, which links to the first of them.
DetailSection variationSection(const Graph &graph, const diagram::Hierarchy &tree, int repeat,
                               const diagram::Variation &variation)
{
    const auto blockOf = [&](size_t index) {
        const Box *block = nullptr;
        for (int box = tree.boxOfNode[variation.users[index]]; box != repeat; box = tree.boxes[box].parent)
            block = tree.boxes[box].kind == BoxKind::Repeat ? block : &tree.boxes[box];
        return printable(block->title.empty() ? graph.find(block->node)->name : block->title);
    };
    const auto textIn = [&](NodeId user) {
        const Node &node = *graph.find(user);
        const Value value = variation.input < 0 ? node.output() : node.inputs[variation.input];
        const Node *stored = diagram::storedBehind(*value.node);
        if (stored && variation.isWeight)
            return typeTextOf(value);
        return stored && constantOf(*stored) ? summarize(*constantOf(*stored)) : diagram::rowText(value);
    };
    const std::vector<std::string> texts = transformed(variation.users, textIn);
    std::vector<DetailRow> rows;
    for (size_t first = 0, last = 0; first < texts.size(); first = ++last) {
        while (last + 1 < texts.size() && texts[last + 1] == texts[first])
            ++last;
        rows.push_back({.text = first == last ? blockOf(first) : blockOf(first) + " to " + blockOf(last),
                        .note = printable(texts[first]),
                        .link = variation.users[first]});
    }
    const Node &user = *graph.find(variation.users[0]);
    const std::string input = variation.input < 0 ? "value" : inputLabel(user, variation.input);
    return sectionOf(printable(input + " of " + user.op.name()), std::move(rows));
}

std::vector<DetailRow> opRows(const Graph &graph, const std::vector<NodeId> &nodes)
{
    std::map<std::string, int> counts;
    for (const NodeId id : nodes) {
        if (const Node *node = graph.find(id); node && !node->isParameter())
            ++counts[node->op.name()];
    }
    std::vector<std::pair<std::string, int>> sorted(counts.begin(), counts.end());
    std::ranges::stable_sort(sorted, std::greater(), [](const auto &count) { return count.second; });
    return transformed(sorted, [](const auto &count) {
        return DetailRow{.text = printable(count.first), .note = std::to_string(count.second)};
    });
}

} // namespace

Details describeBox(const Graph &graph, const diagram::Hierarchy &tree, int box)
{
    const Box &group = tree.boxes[box];
    Details details{.title = printable(diagram::groupName(group)),
                    .subtitle = group.kind == BoxKind::Group ? printable(pathOf(tree, box)) : kindText(group)};
    std::vector<DetailRow> facts;
    if (!group.className.empty())
        facts.push_back({.label = "class", .text = printable(group.className)});
    facts.push_back({.label = "holds", .text = counted(group.nodes, "node")});
    if (!group.variations.empty())
        facts.push_back({.label = "but", .text = diagram::variationText(group)});
    details.sections = {{group.kind == BoxKind::Group ? "Module" : "Box", std::move(facts)}};
    for (const diagram::Variation &variation : group.variations | std::views::take(maxRows))
        details.sections.push_back(variationSection(graph, tree, box, variation));
    details.sections.push_back(sectionOf("Members", memberRows(graph, tree, group)));
    details.sections.push_back(sectionOf("Ops", opRows(graph, diagram::nodesInBox(tree, box))));
    std::erase_if(details.sections, [](const DetailSection &section) { return section.rows.empty(); });
    return details;
}

} // namespace switchyard
