#include "core/views/box_details.h"

#include "core/support/ranges.h"
#include "core/support/text.h"

#include <map>

namespace switchyard {
namespace {

using diagram::Box;
using diagram::BoxKind;

constexpr size_t maxRows = 24;

std::string kindText(const Box &box)
{
    switch (box.kind) {
    case BoxKind::Repeat:
        return box.sizesVary ? "blocks of one structure, in several sizes" : "blocks of one structure";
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
    details.sections = {{group.kind == BoxKind::Group ? "Module" : "Box", std::move(facts)},
                        sectionOf("Members", memberRows(graph, tree, group)),
                        sectionOf("Ops", opRows(graph, diagram::nodesInBox(tree, box)))};
    std::erase_if(details.sections, [](const DetailSection &section) { return section.rows.empty(); });
    return details;
}

} // namespace switchyard
