#include "core/diagram/hierarchy.h"

#include "core/diagram/grouping/grouping.h"
#include "core/graph/walk.h"
#include "core/passes/structure/structure.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <array>
#include <ranges>

namespace switchyard::diagram {
namespace {

/// In boxes. With Switch and Merge, the same program takes about twice as many.
constexpr size_t smallGraph = 40;
constexpr size_t smallDataflowGraph = 72;
/// A region of up to this many boxes needs no groups.
constexpr size_t fewChildren = 10;
/// Graphviz takes seconds over more boxes than this, and cannot be stopped.
constexpr size_t maxFlatChildren = 1500;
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

class HierarchyBuilder {
public:
    HierarchyBuilder(const Graph &graph, const Region &root, Grouping grouping)
        : m_graph(graph), m_root(root), m_regions(regionsWithin(root)), m_used(findUsed(graph, root)),
          m_grouping(grouping), m_folding(findFolding(graph, m_regions, m_used, grouping != Grouping::Flat))
    {
        if (hasDataflowControl(root))
            m_scopes = findDataflowScopes(graph);
        m_boxOfScope.fill(std::vector<int>(m_scopes.scopes.size(), noBox));
        const auto isUnused = [&](const Node *node) { return !m_used[node->id] && !m_folding.hosts[node->id]; };
        m_partsScopes = std::ranges::count_if(root.nodes, isUnused) > maxUnusedInScopes;
        m_tree.boxOfNode.assign(graph.idLimit(), noBox);
    }

    Hierarchy build()
    {
        m_boxOfRegion[&m_root] = add({.kind = BoxKind::Root}, noBox);
        for (const Region *region : m_regions)
            addContents(*region);
        // A frame whose unused nodes have a box of their own still counts as one loop.
        for (size_t scope = 0; scope < m_scopes.scopes.size(); ++scope) {
            if (m_boxOfScope[0][scope] != noBox && m_boxOfScope[1][scope] != noBox)
                m_tree.boxes[m_boxOfScope[1][scope]].loops = 0;
        }
        placeRows();
        m_tree.isSmall = isSmall(m_root);
        const size_t fewest = m_grouping == Grouping::Flat ? maxFlatChildren : fewChildren;
        const auto isCrowded = [&](const Box &box) { return box.children.size() > fewest; };
        if ((!m_tree.isSmall || m_grouping == Grouping::Always) && std::ranges::any_of(m_tree.boxes, isCrowded))
            groupBoxes(m_graph, m_root, m_folding, m_used, fewest, m_tree);
        summarize();
        return std::move(m_tree);
    }

private:
    int add(Box box, int parent)
    {
        const int index = static_cast<int>(m_tree.boxes.size());
        box.parent = parent;
        m_tree.boxes.push_back(std::move(box));
        if (parent != noBox)
            m_tree.boxes[parent].children.push_back(index);
        return index;
    }

    void addContents(const Region &region)
    {
        const int container = m_boxOfRegion.at(&region);
        for (const Node *parameter : region.parameters)
            m_tree.boxOfNode[parameter->id] = add({.node = parameter->id}, container);
        for (const Node *node : region.nodes) {
            if (!m_folding.hosts[node->id])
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
        const int index = add(std::move(box), parent);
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
                                               index);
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
            box = boxOfScope[inner] = add(std::move(made), box);
        }
        return box;
    }

    static Box scopeBox(const DataflowScope &scope)
    {
        if (scope.isFrame())
            return {.kind = BoxKind::Frame, .title = scope.name, .color = Color::Loop, .loops = 1};
        return {.kind = BoxKind::Side, .title = scope.label, .color = colorOf(scope.kind)};
    }

    void placeRows()
    {
        for (NodeId id = 0; id < m_folding.hosts.size(); ++id) {
            if (const Node *host = m_folding.hosts[id])
                ++m_tree.boxes[m_tree.boxOfNode[id] = m_tree.boxOfNode[host->id]].nodes;
        }
        for (const auto &[card, values] : m_folding.measured)
            m_tree.measured[card] =
                transformed(values, [](Value value) { return std::pair(value.node->id, value.index); });
    }

    void summarize()
    {
        for (std::vector<int> pending = {0}; !pending.empty();) {
            const std::vector<int> &children = m_tree.boxes[m_tree.preorder.emplace_back(takeLast(pending))].children;
            pending.insert(pending.end(), children.rbegin(), children.rend());
        }
        for (const int index : m_tree.preorder | std::views::drop(1) | std::views::reverse) {
            Box &box = m_tree.boxes[index];
            Box &parent = m_tree.boxes[box.parent];
            if (box.kind == BoxKind::Repeat)
                box.largestRepeat = index;
            const auto sizeOf = [&](int repeat) { return repeat == noBox ? 0 : m_tree.boxes[repeat].nodes; };
            if (sizeOf(box.largestRepeat) > sizeOf(parent.largestRepeat))
                parent.largestRepeat = box.largestRepeat;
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
    const Grouping m_grouping;
    const Folding m_folding;
    DataflowScopes m_scopes;
    /// Whether the unused nodes of a scope, such as its gradients, get a box apart from the others.
    bool m_partsScopes = false;
    /// By scope, its box, and that of its unused part.
    std::array<std::vector<int>, 2> m_boxOfScope;
    std::unordered_map<const Region *, int> m_boxOfRegion;
    Hierarchy m_tree;
};

} // namespace

bool isDrawnAsRow(const Hierarchy &tree, Value value, const Node &consumer)
{
    if (!value)
        return false;
    if (value.node->parent != consumer.parent || tree.boxOfNode[value.node->id] == noBox)
        return storedBehind(*value.node);
    return !tree.hasOwnBox(*value.node);
}

Values otherDrawnInputs(const Graph &graph, const Hierarchy &tree, const Node &node)
{
    Values values;
    for (Node *control : node.controlInputs)
        values.push_back({control, -1});
    if (const auto found = tree.measured.find(node.id); found != tree.measured.end()) {
        for (const auto &[id, output] : found->second)
            values.push_back(graph.find(id)->output(output));
    } else if (std::ranges::all_of(node.inputs,
                                   [&](Value input) { return !input || isDrawnAsRow(tree, input, node); })) {
        // A constant drawn as a row shows its control edges only if the card has no other edge.
        for (const Value &input : node.inputs) {
            for (size_t i = 0; input && i < input.node->controlInputs.size(); ++i)
                values.push_back({input.node->controlInputs[i], -1});
        }
    }
    return values;
}

std::vector<NodeId> nodesInBox(const Hierarchy &tree, int box)
{
    std::vector<bool> isInside(tree.boxes.size());
    for (const int index : tree.preorder)
        isInside[index] = index == box || (index != 0 && isInside[tree.boxes[index].parent]);
    std::vector<NodeId> nodes;
    for (NodeId id = 0; id < tree.boxOfNode.size(); ++id) {
        if (tree.boxOfNode[id] != noBox && isInside[tree.boxOfNode[id]])
            nodes.push_back(id);
    }
    return nodes;
}

std::string groupName(const Box &box)
{
    return box.copies > 0 ? box.title + " × " + std::to_string(box.copies) : box.title;
}

std::string variationText(const Box &box)
{
    const int64_t constants = std::ranges::count(box.variations, false, &Variation::isWeight);
    if (constants < std::ssize(box.variations))
        return constants > 0 ? "sizes and constants vary" : "sizes vary";
    return constants > 0 ? counted(constants, "constant varies", "constants vary") : "";
}

bool isInline(const Region &region)
{
    return region.kind == RegionKind::Body || region.kind == RegionKind::Call;
}

Hierarchy buildHierarchy(const Graph &graph, const Region &root, Grouping grouping)
{
    return HierarchyBuilder(graph, root, grouping).build();
}

bool isSmall(const Region &root)
{
    size_t boxes = 1;
    bool hasSwitches = false;
    for (const Region *region : regionsWithin(root)) {
        boxes += region->parameters.size() + (region != &root && !isInline(*region));
        for (const Node *node : region->nodes) {
            boxes += !storedBehind(*node);
            hasSwitches |= isDataflowControl(roleOf(*node));
            if (boxes > smallDataflowGraph)
                return false;
        }
    }
    return hasSwitches || boxes <= smallGraph;
}

} // namespace switchyard::diagram
