#include "core/views/outline.h"

#include "core/analysis/spelling.h"
#include "core/dialects/call_scopes.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/support/name_parts.h"
#include "core/support/text.h"

#include <numeric>

namespace switchyard {
namespace {

/// A name is told from its siblings' by at most this many of its last parts.
constexpr size_t maxParts = 4;
constexpr size_t maxNameLength = 60;
/// The side bar has room for this much of a name with scopes.
constexpr size_t maxScopedLength = 16;

/// The name less what says nothing: the scope of the owner around it, calls, and a last part such as "while".
std::string tellingName(const Node &node)
{
    const Node *around = node.parent->owner;
    const bool isScoped = around && node.name.size() > around->name.size() && node.name.starts_with(around->name)
                          && node.name[around->name.size()] == '/';
    std::string name = withoutCallScopes(std::string_view(node.name).substr(isScoped ? around->name.size() + 1 : 0));
    for (const std::string_view usual : {"/while", "/cond", "/If", "/Loop", "/Scan"}) {
        if (name.size() > usual.size() && name.ends_with(usual))
            name.resize(name.size() - usual.size());
    }
    return name;
}

std::string_view lastParts(std::string_view name, size_t count)
{
    size_t start = name.size();
    while (count-- > 0 && start != std::string_view::npos)
        start = start == 0 ? std::string_view::npos : name.rfind('/', start - 1);
    return name.substr(start + 1);
}

/// For each name, the fewest of its last parts that no other ends in.
std::vector<std::string_view> distinctEnds(const std::vector<std::string> &names)
{
    std::vector<std::string_view> ends(names.size());
    std::vector<size_t> unsettled(names.size());
    std::iota(unsettled.begin(), unsettled.end(), 0);
    for (size_t parts = 1; parts <= maxParts && !unsettled.empty(); ++parts) {
        std::unordered_map<std::string_view, int> counts;
        for (const size_t index : unsettled)
            ++counts[ends[index] = lastParts(names[index], parts)];
        std::erase_if(unsettled, [&](size_t index) { return counts[ends[index]] == 1; });
    }
    for (const size_t index : unsettled)
        ends[index] = names[index];
    return ends;
}

/// "If cond" for while/cond inside the loop while, and "If_2" as it is.
std::string labelOf(const Node &node, std::string_view name)
{
    const std::string_view op = roleOf(node) == Role::Plain ? node.op.name() : titleOf(node);
    const std::string shown = nameTail(name, maxNameLength);
    return name.starts_with(op) && name.find('/') == std::string_view::npos ? shown : std::string(op) + " " + shown;
}

OutlineEntry ownerEntry(const Node &node, int parent)
{
    const Role role = roleOf(node);
    OutlineEntry entry{.parent = parent, .color = diagram::Color::Group, .node = node.id};
    if (role == Role::Loop) {
        entry.detail = counted(loopForm(node).carriedCount, "variable");
        entry.color = diagram::Color::Loop;
    } else if (iterates(node)) {
        entry.detail = "a loop over tokens";
        entry.color = diagram::Color::Loop;
    } else if (isConditional(role)) {
        entry.detail = spellPredicate(node, 20);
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
    for (const OutlineEntry &entry : m_entries)
        labelOwners(graph, entry.children);
}

void Outline::labelOwners(const Graph &graph, const std::vector<int> &siblings)
{
    if (siblings.empty() || m_entries[siblings[0]].regionIndex >= 0)
        return;
    std::vector<std::string> names;
    for (const int sibling : siblings)
        names.push_back(tellingName(*graph.find(*m_entries[sibling].node)));
    const std::vector<std::string_view> ends = distinctEnds(names);
    const std::vector<std::string> cut = distinctLabels(names, maxScopedLength);
    for (size_t index = 0; index < siblings.size(); ++index) {
        OutlineEntry &entry = m_entries[siblings[index]];
        const bool isTooLong = ends[index].size() > maxScopedLength && ends[index].find('/') != std::string_view::npos;
        entry.label = labelOf(*graph.find(*entry.node), isTooLong ? cut[index] : ends[index]);
        entry.name = graph.find(*entry.node)->name;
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
