#include "core/workspace/outline.h"

#include "core/diagram/expression.h"
#include "core/diagram/text_metrics.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/support/text.h"

namespace switchyard {
namespace {

/// "If cond" for while/cond inside the loop while.
std::string labelOf(const Node &node)
{
    const Node *around = node.parent->owner;
    const bool isScoped = around && node.name.starts_with(around->name + "/");
    const std::string name = diagram::nameTail(node.name.substr(isScoped ? around->name.size() + 1 : 0), 16);
    return node.name.starts_with(node.op.name()) && node.name.find('/') == std::string::npos
               ? node.name
               : node.op.name() + " " + name;
}

OutlineEntry ownerEntry(const Node &node, int parent)
{
    const Role role = roleOf(node);
    OutlineEntry entry{.parent = parent, .label = labelOf(node), .color = diagram::Color::Group, .node = node.id};
    if (isLoop(role)) {
        entry.detail = counted(loopForm(node).carriedCount, "variable");
        entry.color = diagram::Color::Loop;
    } else if (isConditional(role)) {
        entry.detail = diagram::spellPredicate(node, 20);
        entry.color = diagram::Color::Control;
    }
    return entry;
}

} // namespace

Outline::Outline(const Graph &graph, std::string title) : m_entryOfNode(graph.idLimit(), 0)
{
    m_entries.push_back({.label = std::move(title)});
    std::unordered_map<const Region *, int> entryOfRegion{{&graph.root(), 0}};
    for (const Node *node : nodesWithin(graph.root())) {
        const int around = entryOfRegion.at(node->parent);
        const int own = node->regions.empty() ? around : add(ownerEntry(*node, around));
        m_entryOfNode[node->id] = own;
        int index = 0;
        for (const Region *region : node->regions) {
            const int entry = region->kind == RegionKind::Call
                                  ? own
                                  : add({.parent = own,
                                         .label = region->label(),
                                         .detail = counted(std::ssize(region->nodes), "node"),
                                         .color = diagram::colorOf(region->kind),
                                         .node = node->id,
                                         .regionIndex = index++});
            entryOfRegion.emplace(region, entry);
            for (const Node *parameter : region->parameters)
                m_entryOfNode[parameter->id] = entry;
        }
    }
}

int Outline::add(OutlineEntry entry)
{
    const int index = static_cast<int>(m_entries.size());
    std::vector<int> &siblings = m_entries[entry.parent].children;
    entry.row = static_cast<int>(siblings.size());
    siblings.push_back(index);
    m_entries.push_back(std::move(entry));
    return index;
}

int Outline::entryOf(NodeId node, int regionIndex) const
{
    const int entry = node < m_entryOfNode.size() ? m_entryOfNode[node] : 0;
    for (const int child : m_entries[entry].children) {
        if (regionIndex >= 0 && m_entries[child].node == node && m_entries[child].regionIndex == regionIndex)
            return child;
    }
    return entry;
}

} // namespace switchyard
