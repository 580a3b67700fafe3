#include "core/analysis/value_names.h"
#include "core/ops/control_flow.h"
#include "core/passes/structure/guards.h"
#include "core/passes/structure/structure.h"

namespace switchyard {
namespace {

bool hasDataflowControl(const Graph &graph)
{
    return std::ranges::any_of(nodesWithin(graph.root()),
                               [](const Node *node) { return isDataflowControl(roleOf(*node)); });
}

DataflowScope describe(const Region &region, int parent)
{
    using Kind = DataflowScope::Kind;
    const Node &owner = *region.owner;
    if (roleOf(owner) == Role::Loop)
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
            else if (m_original.find(node->id))
                m_found.scopeOfNode[node->id] = scope;
            else if (!node->origins.empty() && m_original.find(node->origins[0]) && !structured.find(node->origins[0]))
                placeIfUnplaced(node->origins[0], scope);
        }
    }

private:
    bool isNewOwner(const Node &node) const
    {
        const Node *origin = node.origins.empty() ? nullptr : m_original.find(node.origins[0]);
        return !node.regions.empty() && origin && origin->regions.empty() && !m_original.find(node.id)
               && roleOf(*origin) != Role::Input;
    }

    void placeIfUnplaced(NodeId node, int scope)
    {
        if (m_found.scopeOfNode[node] == DataflowScopes::none)
            m_found.scopeOfNode[node] = scope;
    }

    void readOwner(const Node &owner, int scope)
    {
        const bool isFrame = roleOf(owner) == Role::Loop;
        for (const Region *region : owner.regions) {
            if (region->kind != RegionKind::Body)
                m_found.scopes.push_back(describe(*region, scope));
            m_scopeOfRegion[region] = static_cast<int>(m_found.scopes.size()) - 1;
        }
        DataflowCond cond = {.name = owner.name};
        for (const NodeId id : owner.origins) {
            const Node *origin = m_original.find(id);
            if (!origin || !isDataflowControl(roleOf(*origin)))
                continue;
            m_found.scopeOfNode[id] = isFrame ? m_scopeOfRegion[owner.regions[0]] : scope;
            (isSwitch(*origin) ? cond.switches : cond.merges).push_back(id);
        }
        if (!isFrame)
            return m_found.conds.push_back(std::move(cond));
        for (int index = 0; const std::string &name : loopVariableNames(owner)) {
            if (const auto &origins = loopForm(owner).parameter(index++).node->origins; !origins.empty())
                m_found.variableNames.emplace(origins[0], name);
        }
    }

    const Graph &m_original;
    DataflowScopes &m_found;
    std::unordered_map<const Region *, int> m_scopeOfRegion;
};

} // namespace

std::shared_ptr<const DataflowScopes> readScopes(const Graph &original, const Graph &structured, bool isComplete)
{
    if (!hasDataflowControl(original))
        return nullptr;
    const auto found = std::make_shared<DataflowScopes>(DataflowScopes{.isComplete = isComplete});
    found->scopeOfNode.assign(original.idLimit(), DataflowScopes::none);
    ScopeReader(original, *found).read(structured);
    return found;
}

DataflowScopes findDataflowScopes(const Graph &graph)
{
    if (graph.scopes && graph.scopes->isComplete)
        return *graph.scopes;
    const DataflowScopes none = {.scopeOfNode = std::vector(graph.idLimit(), DataflowScopes::none)};
    if (!hasDataflowControl(graph))
        return none;
    Graph structured = graph.clone();
    for (Node *node : nodesAndParametersWithin(structured.root()))
        node->origins = {node->id};
    try {
        PassContext unreported;
        framesToWhile(structured, unreported);
        switchMergeToIf(structured, unreported);
    } catch (const Error &) {
        return none;
    }
    return *readScopes(graph, structured, true);
}

} // namespace switchyard
