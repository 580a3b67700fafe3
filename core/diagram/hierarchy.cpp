#include "core/diagram/hierarchy.h"

#include "core/diagram/grouping.h"
#include "core/graph/walk.h"
#include "core/passes/structure/structure.h"
#include "core/support/ranges.h"

#include <array>
#include <ranges>

namespace switchyard::diagram {
namespace {

/// In boxes. With Switch and Merge, the same program takes about twice as many.
constexpr size_t smallGraph = 40;
constexpr size_t smallDataflowGraph = 80;
/// Inputs and outputs stay out of groups, unless there are more than this.
constexpr size_t maxLooseEnds = 12;
constexpr size_t maxLooseParameters = 40;
constexpr int maxUnusedInScopes = 40;

/// By node id, whether a result of `root` needs the node. Nothing inside a node counts as unused.
std::vector<bool> findUsed(const Graph &graph, const Region &root)
{
    std::vector<bool> used(graph.idLimit());
    std::vector<const Node *> pending;
    const auto reach = [&](const Node *node) {
        if (node && !used[node->id]) {
            used[node->id] = true;
            pending.push_back(node);
        }
    };
    const auto reachResults = [&](const Region &region) {
        for (const Value &result : region.results)
            reach(result.node);
        std::ranges::for_each(region.controlResults, reach);
    };
    reachResults(root);
    while (!pending.empty()) {
        const Node &node = *takeLast(pending);
        for (const Value &input : node.inputs)
            reach(input.node);
        std::ranges::for_each(node.controlInputs, reach);
        for (const Region *region : node.regions) {
            reachResults(*region);
            std::ranges::for_each(region->nodes, reach);
        }
    }
    return used;
}

/// For each constant that can be a row wherever it is used, its first consumer; one that is used, if there is one.
std::vector<const Node *> findRowHosts(const Graph &graph, const std::vector<Region *> &regions,
                                       const std::vector<bool> &used)
{
    std::vector<const Node *> hosts(graph.idLimit());
    std::vector<const Node *> needCards;
    for (const Region *region : regions) {
        for (const Node *node : region->nodes) {
            const Role role = roleOf(*node);
            const bool hasRows = role != Role::Merge && (node->regions.empty() || (role == Role::Loop));
            for (const Value &input : node->inputs) {
                if (!input || !storedBehind(*input.node))
                    continue;
                if (!hasRows && input.node->parent == region)
                    needCards.push_back(input.node);
                else if (const Node *&host = hosts[input.node->id]; !host || (used[node->id] && !used[host->id]))
                    host = node;
            }
            needCards.insert(needCards.end(), node->controlInputs.begin(), node->controlInputs.end());
        }
        for (const Value &result : region->results) {
            if (result && result.node->parent == region)
                needCards.push_back(result.node);
        }
    }
    for (const Node *node : needCards)
        hosts[node->id] = nullptr;
    return hosts;
}

bool isLoopMachinery(const Node &node)
{
    const auto isFedBy = [&](Role source) {
        return std::ranges::any_of(node.inputs, [&](Value input) { return input && roleOf(*input.node) == source; });
    };
    const Role role = roleOf(node);
    return role == Role::Enter || role == Role::Exit || role == Role::NextIteration
           || (role == Role::Merge && isFedBy(Role::NextIteration))
           || (role == Role::Switch && isFedBy(Role::LoopCond));
}

std::string_view commonScope(std::string_view a, std::string_view b)
{
    const size_t same = std::ranges::mismatch(a, b).in1 - a.begin();
    return a.substr(0, a.substr(0, same).rfind('/') + 1);
}

class HierarchyBuilder {
public:
    HierarchyBuilder(const Graph &graph, const Region &root)
        : m_graph(graph), m_root(root), m_regions(regionsWithin(root)), m_used(findUsed(graph, root)),
          m_hosts(findRowHosts(graph, m_regions, m_used))
    {
        if (hasDataflowControl(root))
            m_scopes = findDataflowScopes(graph);
        m_boxOfScope.fill(std::vector<int>(m_scopes.scopes.size(), noBox));
        const auto isUnused = [&](const Node *node) { return !m_used[node->id] && !m_hosts[node->id]; };
        m_partsScopes = std::ranges::count_if(root.nodes, isUnused) > maxUnusedInScopes;
        m_tree.boxOfNode.assign(graph.idLimit(), noBox);
    }

    Hierarchy build()
    {
        m_boxOfRegion[&m_root] = add({.kind = BoxKind::Root}, noBox, {});
        for (const Region *region : m_regions)
            addContents(*region);
        // A frame whose unused nodes have a box of their own still counts as one loop.
        for (size_t scope = 0; scope < m_scopes.scopes.size(); ++scope) {
            if (m_boxOfScope[0][scope] != noBox && m_boxOfScope[1][scope] != noBox)
                m_tree.boxes[m_boxOfScope[1][scope]].loops = 0;
        }
        const size_t ungrouped = m_tree.boxes.size();
        m_tree.isSmall = ungrouped <= (m_scopes.scopes.empty() ? smallGraph : smallDataflowGraph);
        if (!m_tree.isSmall) {
            describeScopes();
            pinEnds();
            for (size_t box = 0; box < ungrouped; ++box)
                groupChildren(m_tree.boxes, static_cast<int>(box), m_traits);
        }
        placeRows();
        summarize();
        return std::move(m_tree);
    }

private:
    int add(Box box, int parent, BoxTraits traits)
    {
        const int index = static_cast<int>(m_tree.boxes.size());
        box.parent = parent;
        m_tree.boxes.push_back(std::move(box));
        m_traits.push_back(traits);
        if (parent != noBox)
            m_tree.boxes[parent].children.push_back(index);
        return index;
    }

    void addContents(const Region &region)
    {
        const int container = m_boxOfRegion.at(&region);
        for (const Node *parameter : region.parameters)
            m_tree.boxOfNode[parameter->id] =
                add({.node = parameter->id}, container,
                    {.name = parameter->name, .pinned = region.parameters.size() <= maxLooseParameters});
        for (const Node *node : region.nodes) {
            if (!m_hosts[node->id])
                addNode(*node, boxAround(*node, container));
        }
    }

    void addNode(const Node &node, int parent)
    {
        const Role role = roleOf(node);
        Box box{.node = node.id,
                .nodes = 1,
                .loops = iterates(node),
                .conds = isConditional(role),
                .switches = role == Role::Switch || role == Role::SwitchN};
        if (!node.regions.empty()) {
            box.kind = BoxKind::Owner;
            box.key = "node " + std::to_string(node.id);
        }
        const int index = add(std::move(box), parent,
                              {.name = node.name,
                               .used = m_used[node.id],
                               .controlFlow = !node.regions.empty() || isDataflowControl(role),
                               .bank = isLoopMachinery(node) ? node.op.name() : std::string_view()});
        m_tree.boxOfNode[node.id] = index;
        for (int i = 0; i < std::ssize(node.regions); ++i) {
            const Region &region = *node.regions[i];
            m_boxOfRegion[&region] = isInline(region)
                                         ? index
                                         : add({.kind = BoxKind::Region,
                                                .node = node.id,
                                                .regionIndex = i,
                                                .color = colorOf(region.kind),
                                                .key = "region " + std::to_string(node.id) + " " + std::to_string(i)},
                                               index, {.pinned = true});
        }
    }

    /// The box of the node's dataflow scope. It is made when first needed, so none is empty.
    int boxAround(const Node &node, int regionBox)
    {
        const bool apart = m_partsScopes && !m_used[node.id];
        std::vector<int> &boxOfScope = m_boxOfScope[apart];
        std::vector<int> missing;
        int scope = node.id < m_scopes.scopeOfNode.size() ? m_scopes.scopeOfNode[node.id] : DataflowScopes::none;
        for (; scope != DataflowScopes::none && boxOfScope[scope] == noBox; scope = m_scopes.scopes[scope].parent)
            missing.push_back(scope);
        int box = scope == DataflowScopes::none ? regionBox : boxOfScope[scope];
        for (const int inner : missing | std::views::reverse) {
            const DataflowScope &found = m_scopes.scopes[inner];
            Box made = scopeBox(found);
            made.node = node.id;
            made.key = (apart ? "unused scope " : "scope ") + std::to_string(inner);
            box = boxOfScope[inner] = add(std::move(made), box, {.name = found.name, .controlFlow = true});
        }
        return box;
    }

    static Box scopeBox(const DataflowScope &scope)
    {
        if (scope.isFrame())
            return {.kind = BoxKind::Frame, .title = scope.name, .color = Color::Loop, .loops = 1};
        return {.kind = BoxKind::Side, .title = scope.label, .color = colorOf(scope.kind)};
    }

    /// A side is grouped under the name scope that its nodes share, so that it stays with its Switches and Merges.
    void describeScopes()
    {
        for (size_t index = m_tree.boxes.size(); index-- > 0;) {
            const Box &box = m_tree.boxes[index];
            if (box.kind != BoxKind::Frame && box.kind != BoxKind::Side)
                continue;
            BoxTraits &traits = m_traits[index];
            traits.used = std::ranges::any_of(box.children, [&](int child) { return m_traits[child].used; });
            if (box.kind == BoxKind::Frame)
                continue;
            traits.name = m_traits[box.children[0]].name;
            for (const int child : box.children)
                traits.name = commonScope(traits.name, m_traits[child].name);
        }
    }

    void pinEnds()
    {
        const auto pin = [&](const std::vector<const Node *> &nodes) {
            for (const Node *node : nodes) {
                if (nodes.size() <= maxLooseEnds && m_tree.boxOfNode[node->id] != noBox)
                    m_traits[m_tree.boxOfNode[node->id]].pinned = true;
            }
        };
        std::vector<const Node *> inputs;
        for (const GraphInput &input : m_graph.inputs) {
            if (input.node && m_used[input.node->id])
                inputs.push_back(input.node);
        }
        pin(inputs);
        std::vector<const Node *> outputs;
        for (const Value &result : m_root.results) {
            if (result && roleOf(*result.node) == Role::Identity)
                outputs.push_back(result.node);
        }
        pin(outputs);
    }

    void placeRows()
    {
        for (NodeId id = 0; id < m_hosts.size(); ++id) {
            if (!m_hosts[id])
                continue;
            const Node *host = m_hosts[m_hosts[id]->id] ? m_hosts[m_hosts[id]->id] : m_hosts[id];
            m_tree.boxOfNode[id] = m_tree.boxOfNode[host->id];
            ++m_tree.boxes[m_tree.boxOfNode[id]].nodes;
        }
    }

    void summarize()
    {
        for (std::vector<int> pending = {0}; !pending.empty();) {
            const std::vector<int> &children = m_tree.boxes[m_tree.preorder.emplace_back(takeLast(pending))].children;
            pending.insert(pending.end(), children.rbegin(), children.rend());
        }
        for (const int index : m_tree.preorder | std::views::drop(1) | std::views::reverse) {
            const Box &box = m_tree.boxes[index];
            Box &parent = m_tree.boxes[box.parent];
            parent.nodes += box.nodes;
            parent.loops += box.loops;
            parent.conds += box.conds;
            parent.switches += box.switches;
        }
    }

    const Graph &m_graph;
    const Region &m_root;
    const std::vector<Region *> m_regions;
    const std::vector<bool> m_used;
    const std::vector<const Node *> m_hosts;
    DataflowScopes m_scopes;
    /// Whether the unused nodes of a scope, such as its gradients, get a box apart from the others.
    bool m_partsScopes = false;
    /// By scope, its box, and that of its unused part.
    std::array<std::vector<int>, 2> m_boxOfScope;
    std::unordered_map<const Region *, int> m_boxOfRegion;
    std::vector<BoxTraits> m_traits;
    Hierarchy m_tree;
};

} // namespace

const Node *storedBehind(const Node &node)
{
    const bool reads = roleOf(node) == Role::Identity && node.inputs.size() == 1 && node.inputs[0]
                       && node.controlInputs.empty() && node.name.ends_with("/read");
    const Node &source = reads ? *node.inputs[0].node : node;
    const Role role = roleOf(source);
    return role == Role::Constant || (role == Role::Variable && source.inputs.empty()) ? &source : nullptr;
}

bool isInline(const Region &region)
{
    return region.kind == RegionKind::Body || region.kind == RegionKind::Call;
}

Hierarchy buildHierarchy(const Graph &graph, const Region &root)
{
    return HierarchyBuilder(graph, root).build();
}

} // namespace switchyard::diagram
