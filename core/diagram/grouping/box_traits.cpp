#include "core/diagram/grouping/box_traits.h"

#include "core/diagram/grouping/block_structures.h"
#include "core/graph/walk.h"

namespace switchyard::diagram {
namespace {

/// Inputs and outputs stay out of groups, unless there are more than this.
constexpr size_t maxLooseEnds = 12;
constexpr size_t maxLooseParameters = 40;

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

class TraitFinder {
public:
    TraitFinder(const Graph &graph, const Hierarchy &tree, const Modules &modules)
        : m_graph(graph), m_tree(tree), m_modules(modules), m_traits(tree.boxes.size()), m_depths(tree.boxes.size())
    {
        for (size_t box = 1; box < tree.boxes.size(); ++box)
            m_depths[box] = m_depths[tree.boxes[box].parent] + 1;
    }

    std::vector<BoxTraits> run(const Region &root, const std::vector<bool> &used)
    {
        for (int index = static_cast<int>(m_traits.size()) - 1; index > 0; --index) {
            const Box &box = m_tree.boxes[index];
            if (box.kind == BoxKind::Node || box.kind == BoxKind::Owner)
                describeNode(*m_graph.find(box.node), used[box.node], index);
            else
                describeScope(box, m_traits[index]);
            m_traits[box.parent].absorb(m_traits[index]);
        }
        for (const Region *region : regionsWithin(root))
            describeEnds(*region, region == &root);
        std::vector<const Node *> inputs;
        for (const GraphInput &input : m_graph.inputs) {
            if (input.node && used[input.node->id])
                inputs.push_back(input.node);
        }
        pin(inputs, maxLooseEnds);
        return std::move(m_traits);
    }

private:
    void describeNode(const Node &node, bool used, int box)
    {
        BoxTraits &traits = m_traits[box];
        traits.module = std::max(m_modules.ofNode[node.id], 0);
        traits.used = used;
        traits.controlFlow = !node.regions.empty() || isDataflowControl(roleOf(node));
        traits.bank = isLoopMachinery(node) ? node.op.name() : std::string_view();
        traits.holdsWeights |= std::ranges::any_of(node.inputs, isWeight);
        traits.ops += hashOfText(node.op.name());
        ++traits.size;
        traits.onlyMeasures = true;
        for (const Value &input : node.inputs) {
            if (input && !isDrawnAsRow(m_tree, input, node)) {
                connect(input, box);
                traits.onlyMeasures = false;
            }
        }
        for (const Value &other : otherDrawnInputs(m_graph, m_tree, node))
            connect(other, box);
    }

    /// A frame or a side lies in the module of its nodes, so that it stays with its Switches and Merges.
    void describeScope(const Box &box, BoxTraits &traits)
    {
        traits.pinned = box.kind == BoxKind::Region;
        if (traits.pinned)
            return;
        const auto isUsed = [&](int child) { return m_traits[child].used; };
        traits.controlFlow = true;
        traits.used = std::ranges::any_of(box.children, isUsed);
        std::optional<int> module;
        for (const int child : box.children) {
            const Box &inner = m_tree.boxes[child];
            if (inner.kind == BoxKind::Node && roleOf(*m_graph.find(inner.node)) == Role::LoopCond) {
                module = m_traits[child].module;
                break;
            }
            if (isUsed(child) == traits.used)
                module = m_modules.common(module.value_or(m_traits[child].module), m_traits[child].module);
        }
        traits.module = *module;
    }

    void describeEnds(const Region &region, bool isRoot)
    {
        for (const Node *parameter : region.parameters)
            m_traits[m_tree.boxOfNode[parameter->id]].fedFromOutside = true;
        pin({region.parameters.begin(), region.parameters.end()}, maxLooseParameters);
        std::vector<const Node *> outputs;
        for (const Value &result : region.results) {
            if (!result)
                continue;
            if (result.node->parent == &region)
                connect(result, noBox);
            else if (!isRoot && !storedBehind(*result.node))
                connect(result, m_tree.boxOfNode[region.owner->id]);
            if (isRoot && roleOf(*result.node) == Role::Identity)
                outputs.push_back(result.node);
        }
        pin(outputs, maxLooseEnds);
    }

    void pin(const std::vector<const Node *> &nodes, size_t most)
    {
        for (const Node *node : nodes) {
            if (nodes.size() <= most && m_tree.hasOwnBox(*node))
                m_traits[m_tree.boxOfNode[node->id]].pinned = true;
        }
    }

    /// Lifts both ends until they are siblings. With no box at one end, the edge crosses the border of the other's
    /// region.
    void connect(Value value, int to)
    {
        int from = m_tree.boxOfNode[value.node->id];
        const bool closesLoop = roleOf(*value.node) == Role::NextIteration;
        if (from == noBox || to == noBox || closesLoop) {
            markCrossing(from, &BoxTraits::feedsOutside, closesLoop);
            markCrossing(to, &BoxTraits::fedFromOutside, closesLoop);
            return;
        }
        while (m_tree.boxes[from].parent != m_tree.boxes[to].parent) {
            const bool leaves = m_depths[from] > m_depths[to];
            int &deeper = leaves ? from : to;
            (leaves ? m_traits[deeper].feedsOutside : m_traits[deeper].fedFromOutside) = true;
            deeper = m_tree.boxes[deeper].parent;
        }
        if (auto &sources = m_traits[to].sources; from != to && (sources.empty() || sources.back() != from)) {
            sources.push_back(from);
            m_traits[from].users.push_back(to);
        }
    }

    void markCrossing(int box, bool BoxTraits::*flag, bool staysInFrame)
    {
        for (; box > 0; box = m_tree.boxes[box].parent) {
            m_traits[box].*flag = true;
            const BoxKind around = m_tree.boxes[m_tree.boxes[box].parent].kind;
            if (around != BoxKind::Side && (around != BoxKind::Frame || staysInFrame))
                break;
        }
    }

    const Graph &m_graph;
    const Hierarchy &m_tree;
    const Modules &m_modules;
    std::vector<BoxTraits> m_traits;
    std::vector<int> m_depths;
};

} // namespace

void BoxTraits::absorb(const BoxTraits &inner)
{
    controlFlow |= inner.controlFlow;
    holdsWeights |= inner.holdsWeights;
    size += inner.size;
    ops += inner.ops;
}

std::vector<BoxTraits> findBoxTraits(const Graph &graph, const Region &root, const Hierarchy &tree,
                                     const Modules &modules, const std::vector<bool> &used)
{
    return TraitFinder(graph, tree, modules).run(root, used);
}

} // namespace switchyard::diagram
