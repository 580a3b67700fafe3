#include "core/listing/line_index.h"

#include "core/ops/op.h"
#include "core/support/ranges.h"

#include <unordered_set>

namespace switchyard::listing {
namespace {

/// Whose line serves a node that has none: what an Identity passes on, or else the owner.
const Node *standsFor(const Node &node)
{
    const Node *source = roleOf(node) == Role::Identity && !node.inputs.empty() ? node.inputs[0].node : nullptr;
    return source && source->parent == node.parent ? source : node.parent->owner;
}

} // namespace

LineIndex::LineIndex(std::span<const Line> lines, const Graph &graph)
    : m_lines(lines), m_graph(graph), m_lineOfNode(graph.idLimit(), none),
      m_ends(lines.size(), static_cast<int>(lines.size()))
{
    std::vector<int> open;
    for (int at = 0; at < std::ssize(lines); ++at) {
        while (!open.empty() && lines[open.back()].depth >= lines[at].depth)
            m_ends[takeLast(open)] = at;
        m_parents.push_back(open.empty() ? none : open.back());
        open.push_back(at);
        for (const NodeId node : lines[at].nodes) {
            if (m_lineOfNode[node] == none || (lines[at].step && lines[at].step->id == node))
                m_lineOfNode[node] = at;
        }
    }
}

std::optional<int> LineIndex::lineOf(NodeId id, int regionIndex) const
{
    const Node *node = m_graph.find(id);
    while (node && !lists(node->id))
        node = standsFor(*node);
    if (!node)
        return std::nullopt;
    const int own = m_lineOfNode[node->id];
    if (node->id != id || regionIndex < 0 || regionIndex >= std::ssize(node->regions))
        return own;
    // A branch opens after its owner's line, and a function before it.
    const Region *region = node->regions[regionIndex];
    const int step = region->kind == RegionKind::Function ? -1 : 1;
    for (int at = own; at >= 0 && at < std::ssize(m_lines) && m_lines[at].depth >= m_lines[own].depth; at += step) {
        if (m_lines[at].region == region && m_lines[at].depth == m_lines[own].depth)
            return at;
    }
    return own;
}

std::optional<int> LineIndex::parentOf(int line) const
{
    return m_parents[line] == none ? std::nullopt : std::optional(m_parents[line]);
}

std::vector<Variable> LineIndex::variablesAt(int line) const
{
    std::unordered_set<const Region *> regions;
    std::unordered_set<const Node *> owners;
    for (const Region *region = m_lines[line].region; region; region = region->enclosing()) {
        regions.insert(region);
        owners.insert(region->owner);
    }
    std::vector<Variable> variables;
    for (int at = line; at >= 0; --at) {
        const Line &earlier = m_lines[at];
        if (regions.contains(earlier.region))
            std::ranges::copy(earlier.assigned, std::back_inserter(variables));
        else if (earlier.step && regions.contains(earlier.step->parent) && !owners.contains(earlier.step))
            std::ranges::copy(earlier.results, std::back_inserter(variables));
    }
    std::erase_if(variables, [](const Variable &variable) { return variable.name.empty(); });
    return variables;
}

} // namespace switchyard::listing
