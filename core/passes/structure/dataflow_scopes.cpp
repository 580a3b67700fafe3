#include "core/passes/structure/dataflow_scopes.h"

#include "core/ops/op.h"
#include "core/passes/simplify/prune.h"
#include "core/passes/structure/guards.h"
#include "core/passes/structure/structure.h"

namespace switchyard {
namespace {

DataflowScope describe(const Region &region, int parent)
{
    using Kind = DataflowScope::Kind;
    const Node &owner = *region.owner;
    if (roleOf(owner) == Role::While)
        return {.kind = Kind::Frame, .parent = parent, .name = owner.name, .ownerName = owner.name};
    return {.kind = region.kind == RegionKind::Then   ? Kind::Then
                    : region.kind == RegionKind::Else ? Kind::Else
                                                      : Kind::Case,
            .parent = parent,
            .name = owner.inputs[0].name(),
            .caseIndex = region.kind == RegionKind::Case ? region.index() : 0,
            .ownerName = owner.name};
}

/// Reads off where each node of `original` went in its structured copy.
class ScopeReader {
public:
    ScopeReader(const Graph &original, DataflowScopes &found) : m_original(original), m_found(found) {}

    void read(const Graph &structured)
    {
        for (const Node *node : nodesWithin(structured.root())) {
            const auto around = m_scopeOfRegion.find(node->parent);
            const int scope = around == m_scopeOfRegion.end() ? DataflowScopes::none : around->second;
            if (isNewOwner(*node))
                readOwner(*node, scope);
            else if (node->id < m_original.idLimit())
                m_found.scopeOfNode[node->id] = scope;
            else if (!node->origins.empty() && !structured.find(node->origins[0]))
                placeIfUnplaced(node->origins[0], scope);
        }
    }

private:
    bool isNewOwner(const Node &node) const
    {
        const Node *origin = node.origins.empty() ? nullptr : m_original.find(node.origins[0]);
        return !node.regions.empty() && origin && origin->regions.empty();
    }

    void placeIfUnplaced(NodeId node, int scope)
    {
        if (m_found.scopeOfNode[node] == DataflowScopes::none)
            m_found.scopeOfNode[node] = scope;
    }

    void readOwner(const Node &owner, int scope)
    {
        const bool isFrame = roleOf(owner) == Role::While;
        for (const Region *region : owner.regions) {
            if (region->kind != RegionKind::Body)
                m_found.scopes.push_back(describe(*region, scope));
            m_scopeOfRegion[region] = static_cast<int>(m_found.scopes.size()) - 1;
        }
        DataflowCond cond = {.name = owner.name};
        for (const NodeId id : owner.origins) {
            const Node &origin = *m_original.find(id);
            if (!isDataflowControl(roleOf(origin)))
                continue;
            m_found.scopeOfNode[id] = isFrame ? m_scopeOfRegion[owner.regions[0]] : scope;
            (isSwitch(origin) ? cond.switches : cond.merges).push_back(id);
        }
        if (!isFrame)
            m_found.conds.push_back(std::move(cond));
    }

    const Graph &m_original;
    DataflowScopes &m_found;
    std::unordered_map<const Region *, int> m_scopeOfRegion;
};

} // namespace

DataflowScopes findDataflowScopes(const Graph &graph, bool liveOnly)
{
    DataflowScopes found;
    found.scopeOfNode.assign(graph.idLimit(), DataflowScopes::none);
    const auto isDataflow = [](const Node *node) { return isDataflowControl(roleOf(*node)); };
    if (std::ranges::none_of(nodesWithin(graph.root()), isDataflow))
        return found;
    Graph structured = graph.clone();
    for (Node *node : nodesAndParametersWithin(structured.root()))
        node->origins = {node->id};
    try {
        if (liveOnly)
            prune(structured);
        PassReport ignored;
        framesToWhile(structured, ignored);
        switchMergeToIf(structured, ignored);
    } catch (const Error &) {
        return found;
    }
    ScopeReader(graph, found).read(structured);
    return found;
}

} // namespace switchyard
