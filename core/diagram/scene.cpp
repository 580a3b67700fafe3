#include "core/diagram/scene.h"

#include "core/diagram/captions.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <map>
#include <ranges>
#include <set>

namespace switchyard::diagram {
namespace {

/// More captures than this that only one closed box uses share a pill.
constexpr size_t maxPrivateCaptures = 3;
/// With more captures than this, their edges stop at the border of a loop or a call.
constexpr size_t maxThreadedCaptures = 6;

/// With more captures or results than this in a region, all those of one box share a pill.
constexpr size_t maxPills = 40;
/// With more outputs than this, all those of one closed box share a pill.
constexpr size_t maxOutputPills = 12;

class SceneBuilder {
public:
    SceneBuilder(const Graph &graph, const Region &root, const Hierarchy &tree, const std::vector<bool> &faded)
        : m_graph(graph), m_root(root), m_tree(tree), m_faded(faded)
    {
    }

    Scene build(const std::vector<bool> &open)
    {
        addBoxes(open);
        const std::vector<Region *> regions = regionsWithin(m_root);
        for (const Region *region : regions) {
            for (const Node *node : region->nodes)
                addInputs(*node);
            addResults(*region);
        }
        for (const Region *region : regions | std::views::reverse) {
            if (m_uses.contains(region))
                connectUses(*region);
        }
        thinLinks(m_scene);
        return std::move(m_scene);
    }

private:
    /// An edge into an item. A control edge has the index -1.
    struct Use {
        Value value;
        int item;
    };

    Item &item(int index) { return m_scene.items[index]; }
    bool isFaded(NodeId node) const { return node < m_faded.size() && m_faded[node]; }
    int itemOf(const Node &node) const
    {
        const int box = m_tree.boxOfNode[node.id];
        return box == noBox ? noItem : m_scene.itemOfBox[box];
    }
    const Box &boxOf(int index) { return m_tree.boxes[item(index).box]; }
    bool shows(int index, const Node &node) const { return m_scene.items[index].box == m_tree.boxOfNode[node.id]; }

    int addPort(Face face, Value value, int parent, const Region &region, Pull pull = Pull::None)
    {
        const bool faded = item(parent).faded || (value && isFaded(value.node->id));
        return m_scene.add({.face = std::move(face), .value = value, .region = &region, .pull = pull, .faded = faded},
                           parent);
    }

    std::vector<bool> fadedBoxes() const
    {
        std::vector<bool> faded(m_tree.boxes.size());
        for (const int index : m_tree.preorder | std::views::drop(1) | std::views::reverse) {
            const Box &box = m_tree.boxes[index];
            faded[index] = box.children.empty() || box.kind == BoxKind::Owner
                               ? isFaded(box.node)
                               : std::ranges::all_of(box.children, [&](int child) { return faded[child]; });
        }
        return faded;
    }

    void addBoxes(const std::vector<bool> &open)
    {
        const std::vector<bool> faded = fadedBoxes();
        m_scene.itemOfBox.assign(m_tree.boxes.size(), noItem);
        for (const int index : m_tree.preorder) {
            const Box &box = m_tree.boxes[index];
            const int parent = index == 0 ? noItem : m_scene.itemOfBox[box.parent];
            if (parent != noItem && !item(parent).open) {
                m_scene.itemOfBox[index] = parent;
                continue;
            }
            const Node *node = index == 0 ? nullptr : m_graph.find(box.node);
            Item added{.face = faceOf(m_graph, m_tree, box, open[index]),
                       .box = index,
                       .region = node ? node->parent : &m_root,
                       .open = open[index],
                       .faded = faded[index]};
            if (box.kind == BoxKind::Node && added.face.style == FaceStyle::Pill)
                added.value = node->output();
            if (box.kind == BoxKind::Region || (box.kind == BoxKind::Node && node->isParameter()))
                added.pull = box.kind == BoxKind::Region ? Pull::Corner : Pull::Top;
            const int shown = m_scene.itemOfBox[index] = m_scene.add(std::move(added), parent);
            if (open[index])
                noteContainer(box, node, shown);
        }
    }

    void noteContainer(const Box &box, const Node *node, int shown)
    {
        if (box.kind == BoxKind::Root)
            m_containers[&m_root] = shown;
        if (box.kind == BoxKind::Region)
            m_containers[node->regions[box.regionIndex]] = shown;
        if (box.kind != BoxKind::Owner)
            return;
        for (const Region *region : node->regions) {
            if (isInline(*region))
                m_containers[region] = shown;
        }
    }

    void use(Value value, int user)
    {
        if (!value || (m_tree.hasOwnBox(*value.node) && itemOf(*value.node) == user))
            return;
        // Edges stop at the header of an If, even those for a closed branch.
        const int parent = item(user).parent;
        if (parent != noItem && item(parent).face.style == FaceStyle::Panel)
            user = parent;
        m_uses[item(user).region].push_back({value, user});
    }

    void addInputs(const Node &node)
    {
        if (!m_tree.hasOwnBox(node))
            return;
        const int user = itemOf(node);
        const Region *body = item(user).open && isLoop(node) ? loopForm(node).body : nullptr;
        for (size_t i = 0; i < node.inputs.size(); ++i) {
            if (isDrawnAsRow(m_tree, node.inputs[i], node) || !node.inputs[i])
                continue;
            if (body && i < body->parameters.size())
                m_uses[node.parent].push_back({node.inputs[i], itemOf(*body->parameters[i])});
            else
                use(node.inputs[i], user);
        }
        for (const Value &other : otherDrawnInputs(m_graph, m_tree, node))
            use(other, user);
    }

    /// The item that hides a region that is not on show.
    int itemHiding(const Region &region)
    {
        const int owner = itemOf(*region.owner);
        if (!item(owner).open)
            return owner;
        const auto isIt = [&](int child) {
            return item(child).box != noBox && boxOf(child).regionIndex == region.index();
        };
        return *std::ranges::find_if(item(owner).children, isIt);
    }

    void addResults(const Region &region)
    {
        const auto container = m_containers.find(&region);
        for (size_t i = 0; i < region.results.size(); ++i) {
            const Value result = region.results[i];
            if (!result)
                continue;
            if (container != m_containers.end())
                addResult(region, i, container->second);
            else if (!storedBehind(*result.node))
                use(result, itemHiding(region));
        }
    }

    void addResult(const Region &region, size_t index, int container)
    {
        const Value result = region.results[index];
        const bool isRoot = &region == &m_root;
        if (!isRoot && region.results.size() == 1 && !isInline(region)) {
            m_uses[&region].push_back({result, container});
            return;
        }
        Face face = pillFace(resultTitle(m_graph, region, index));
        const Node &node = *result.node;
        // An Identity that only names an output is its pill.
        if (!region.owner && roleOf(node) == Role::Identity && node.outputCount() == 1 && shows(itemOf(node), node)
            && item(itemOf(node)).face.style == FaceStyle::Card && !isDrawnAsRow(m_tree, node.inputs[0], node)) {
            item(itemOf(node)).face = std::move(face);
            item(itemOf(node)).value = result;
            return;
        }
        const bool isLoopBody = region.kind == RegionKind::Body && isLoop(*region.owner);
        const LoopForm form = isLoopBody ? loopForm(*region.owner) : LoopForm{};
        const int output = static_cast<int>(index) - form.firstResult;
        face.color = isLoopBody ? Color::Loop : face.color;
        // A variable that never changes needs no `next`.
        const bool unchanged = output >= 0 && output < form.carriedCount && &node == form.parameter(output).node;
        const int pill = unchanged ? itemOf(node) : resultPill(std::move(face), result, container, region);
        m_uses[&region].push_back({result, pill});
        if (!isRoot && isInline(region) && output >= 0)
            m_resultPills[keyOf(region.owner->output(output))] = pill;
    }

    int resultPill(Face face, Value result, int container, const Region &region)
    {
        const Pull pull = face.color == Color::Loop ? Pull::Bottom : Pull::None;
        const bool isCrowd =
            region.results.size() > maxOutputPills && !region.owner && item(itemOf(*result.node)).isClosed();
        if (region.results.size() <= maxPills && !isCrowd)
            return addPort(std::move(face), result, container, region, pull);
        auto &[pill, count] = m_sharedResults[{container, itemOf(*result.node)}];
        if (++count == 1)
            pill = addPort(std::move(face), result, container, region, pull);
        else
            item(pill).face.rows = {{"and " + std::to_string(count - 1) + " more"}};
        return pill;
    }

    void link(int from, int to, Value value)
    {
        const bool unused = item(to).isClosed() && boxOf(to).kind == BoxKind::Unused;
        if (from != to && from != noItem && !unused)
            m_scene.links.push_back({from, to, value, 1, item(from).faded || item(to).faded});
    }

    void connectUses(const Region &region)
    {
        std::vector<Use> captured;
        std::set<std::pair<uint64_t, int>> seen;
        for (const Use &found : m_uses[&region]) {
            if (!seen.emplace(keyOf(found.value), found.item).second)
                continue;
            if (found.value.node->parent == &region) {
                link(valueOr(m_resultPills, keyOf(found.value), itemOf(*found.value.node)), found.item, found.value);
            } else if (found.value.index >= 0) {
                captured.push_back(found);
            }
        }
        addCaptures(region, captured);
    }

    /// A pill for each captured value. Many that only one closed box uses share theirs.
    void addCaptures(const Region &region, const std::vector<Use> &uses)
    {
        std::map<uint64_t, int> userCounts;
        for (const Use &found : uses)
            ++userCounts[keyOf(found.value)];
        const auto isPrivate = [&](const Use &found) {
            return userCounts[keyOf(found.value)] == 1 && (item(found.item).isClosed() || uses.size() > maxPills);
        };
        std::map<int, size_t> privateCounts;
        for (const Use &found : uses)
            privateCounts[found.item] += isPrivate(found);

        const int container = m_containers.at(&region);
        std::map<std::pair<uint64_t, int>, int> pills;
        std::vector<Use> entering;
        for (const Use &found : uses) {
            const size_t sharing = isPrivate(found) ? privateCounts[found.item] : 1;
            const bool shared = sharing > maxPrivateCaptures;
            const auto [pill, isNew] =
                pills.try_emplace(shared ? std::pair(uint64_t{0}, found.item) : std::pair(keyOf(found.value), noItem));
            if (isNew) {
                pill->second =
                    shared ? addPort(pillFace(counted(static_cast<int64_t>(sharing), "value")), {}, container, region)
                           : addPort(captureFace(found.value), found.value, container, region);
                item(pill->second).isCapture = true;
            }
            link(pill->second, found.item, found.value);
            if ((isNew || shared) && !storedBehind(*found.value.node))
                entering.push_back({found.value, pill->second});
        }
        if (&region == &m_root)
            return;
        for (const Use &found : entering) {
            if (isInline(region) && entering.size() <= maxThreadedCaptures)
                m_uses[region.enclosing()].push_back(found);
            else
                use(found.value, container);
        }
    }

    const Graph &m_graph;
    const Region &m_root;
    const Hierarchy &m_tree;
    const std::vector<bool> &m_faded;
    Scene m_scene;
    /// The open item of each region that is on show.
    std::unordered_map<const Region *, int> m_containers;
    std::unordered_map<const Region *, std::vector<Use>> m_uses;
    /// Where an output of an open loop or call comes from.
    std::unordered_map<uint64_t, int> m_resultPills;
    /// By container and source, a pill and how many results it stands for.
    std::map<std::pair<int, int>, std::pair<int, int>> m_sharedResults;
};

} // namespace

int Scene::add(Item item, int parent)
{
    const int index = static_cast<int>(items.size());
    item.parent = parent;
    if (parent != noItem) {
        item.depth = items[parent].depth + 1;
        items[parent].children.push_back(index);
    }
    items.push_back(std::move(item));
    return index;
}

std::pair<int, int> Scene::siblingsOf(const Link &link) const
{
    int from = link.from;
    int to = link.to;
    while (items[from].parent != items[to].parent) {
        int &deeper = items[from].depth > items[to].depth ? from : to;
        deeper = items[deeper].parent;
    }
    return {from, to};
}

Scene buildScene(const Graph &graph, const Region &root, const Hierarchy &tree, const std::vector<bool> &open,
                 const std::vector<bool> &faded)
{
    return SceneBuilder(graph, root, tree, faded).build(open);
}

} // namespace switchyard::diagram
