#include "core/diagram/draw_graph.h"

#include "core/diagram/arrangement.h"
#include "core/support/ranges.h"

#include <ranges>

namespace switchyard::diagram {
namespace {

/// The most boxes and space that the picture may have when it is first shown.
struct Budget {
    size_t boxes;
    Extent size;
};

/// The roomier mediumBudget applies up to this many boxes in all, or while fewer than tooFewBoxes are shown.
constexpr size_t mediumGraph = 160;
constexpr size_t tooFewBoxes = 7;
constexpr Budget mediumBudget{110, {1500, 2500}};
/// What a model is made of is worth some panning.
constexpr Budget mainBudget{110, {2200, 2500}};
constexpr Budget largeBudget{90, {1250, 1600}};
/// Groups with no control flow are opened only in a view of fewer boxes than this.
constexpr size_t fewBoxes = 12;
/// How far such a view may exceed the room that it was given.
constexpr double maxOverflowRatio = 1.4;
/// Each try at a first view visits every box, so this bounds their number.
constexpr size_t boxesInAllTries = 300'000;
constexpr double maxHeightIfNarrow = 1200;
/// Of more boxes than this that do not fit together, only the largest is tried alone, as an example.
constexpr size_t maxTriedSingly = 4;
/// Shares of all nodes.
constexpr int loneOwnerPercent = 75;
constexpr int mainRepeatPercent = 20;
constexpr size_t maxShownByLoneOwner = 120;

const Region &rootOf(const Graph &graph, const ViewState &view)
{
    const Node *owner = view.root ? graph.find(view.root->owner) : nullptr;
    const bool exists = owner && view.root->index >= 0 && view.root->index < std::ssize(owner->regions);
    return exists ? *owner->regions[view.root->index] : graph.root();
}

class Drawing {
public:
    Drawing(const Graph &graph, const ViewState &view, DrawingMemory &memory)
        : m_graph(graph), m_view(view), m_memory(memory), m_tree(*memory.tree), m_boxes(m_tree.boxes)
    {
    }

    DisplayList draw()
    {
        if (!m_view.levels && (m_memory.firstView.empty() || m_memory.room != m_view.room)) {
            m_memory.firstView = m_view.flat ? flatView() : firstView();
            m_memory.room = m_view.room;
        }
        std::vector<bool> open = m_view.levels ? openLevels(*m_view.levels) : m_memory.firstView;
        for (size_t box = 0; box < m_boxes.size(); ++box) {
            if (m_boxes[box].key.empty())
                continue;
            if (const auto chosen = m_view.opened.find(m_boxes[box].key); chosen != m_view.opened.end())
                open[box] = chosen->second;
        }
        if (open != m_accepted.open)
            m_accepted = layOut(open);
        DisplayList picture = paintScene(m_graph, m_tree, m_accepted.scene, m_accepted.arrangement, m_view);
        picture.hierarchy = m_memory.tree;
        return picture;
    }

private:
    struct LaidOut {
        std::vector<bool> open;
        Scene scene;
        Arrangement arrangement;

        const Rect &bounds() const { return arrangement.rects[0]; }
    };

    LaidOut layOut(const std::vector<bool> &open) const
    {
        LaidOut laid{open, buildScene(m_graph, *m_memory.root, m_tree, open, m_view.faded), {}};
        laid.arrangement = arrange(laid.scene);
        return laid;
    }

    bool isCondition(const Box &box) const { return box.kind == BoxKind::Region && box.color == Color::Loop; }

    /// A branch opens with its If, and so does a side too small to be worth closing.
    bool opensWithParent(const Box &box) const
    {
        const bool tiny = box.kind == BoxKind::Side && box.children.size() <= 2 && box.nodes <= 4;
        return tiny || (box.kind == BoxKind::Region && !isCondition(box));
    }

    std::vector<bool> openLevels(int levels) const
    {
        std::vector<bool> open(m_boxes.size());
        std::vector<int> level(m_boxes.size());
        open[0] = true;
        for (const int index : m_tree.preorder) {
            const Box &box = m_boxes[index];
            if (box.key.empty())
                continue;
            level[index] = level[box.parent] + !opensWithParent(box);
            open[index] = opensWithParent(box) || level[index] <= levels;
        }
        return open;
    }

    /// The boxes that opening one brings into view.
    std::vector<int> shownBy(int index) const
    {
        std::vector<int> shown = m_boxes[index].children;
        for (size_t i = 0; i < shown.size(); ++i) {
            if (const Box &box = m_boxes[shown[i]]; opensWithParent(box))
                shown.insert(shown.end(), box.children.begin(), box.children.end());
        }
        return shown;
    }

    /// Boxes that wait to be tried: those with control flow first, then the outer before the inner.
    using Tiers = std::map<std::pair<bool, int>, std::vector<int>>;

    void offerContents(int opened, int level, Tiers &tiers) const
    {
        for (const int child : shownBy(opened)) {
            const Box &box = m_boxes[child];
            // The first block of a repeat stands for the others.
            if (box.kind == BoxKind::Inputs
                || (m_boxes[opened].kind == BoxKind::Repeat && child != m_boxes[opened].children[0]))
                continue;
            const bool plain = !box.hasControlFlow() && box.kind != BoxKind::Side && box.kind != BoxKind::Owner;
            if (!box.key.empty() && !opensWithParent(box) && box.kind != BoxKind::Unused && box.kind != BoxKind::Bank
                && !(plain && isCondition(box)))
                tiers[{plain, level}].push_back(child);
        }
    }

    /// Whether the picture gets too wide. One that is too wide already may still open boxes that do not widen it.
    bool outgrowsRoom(double width, const std::vector<bool> &open, size_t shownCount)
    {
        if (m_view.room <= 0 || width <= m_view.room * (shownCount < fewBoxes ? maxOverflowRatio : 1))
            return false;
        if (open != m_accepted.open)
            m_accepted = layOut(open);
        return width > m_accepted.bounds().width;
    }

    /// Opens the boxes if the picture then stays within the budget, which is larger for the main repeats.
    bool tryToOpen(std::span<const int> boxes, std::vector<bool> &open, size_t &shownCount, bool isMain = false)
    {
        const Budget &budget = isMain                                                      ? mainBudget
                               : m_boxes.size() <= mediumGraph || shownCount < tooFewBoxes ? mediumBudget
                                                                                           : largeBudget;
        std::vector<bool> wider = open;
        size_t count = shownCount;
        for (const int box : boxes) {
            wider[box] = true;
            count += shownBy(box).size();
        }
        if (!m_tree.isSmall) {
            if (count > budget.boxes || m_triesLeft-- <= 0)
                return false;
            LaidOut tried = layOut(wider);
            const Rect size = tried.bounds();
            const bool isTallAndNarrow = !isMain && size.height > maxHeightIfNarrow && size.height > 4 * size.width;
            if (isTallAndNarrow || size.width > budget.size.width || size.height > budget.size.height
                || (!isMain && outgrowsRoom(size.width, open, shownCount)))
                return false;
            m_accepted = std::move(tried);
        }
        open = std::move(wider);
        shownCount = count;
        return true;
    }

    /// A loop or a cond that is nearly all of the graph would leave nothing to see if it stayed closed.
    void openLoneOwner(std::vector<bool> &open, size_t &shownCount) const
    {
        for (const int child : m_boxes[0].children) {
            const Box &box = m_boxes[child];
            const bool isLone = box.kind == BoxKind::Owner && box.nodes * 100 >= m_boxes[0].nodes * loneOwnerPercent;
            if (const size_t count = isLone ? shownBy(child).size() : 0; isLone && count <= maxShownByLoneOwner) {
                open[child] = true;
                shownCount += count;
            }
        }
    }

    /// Opens the repeats that make up much of the model, each with its first block. Returns whether any opened.
    bool openMainRepeats(std::vector<bool> &open, size_t &shownCount)
    {
        std::vector<int> repeats;
        for (std::vector<int> pending = {0}; !pending.empty();) {
            for (const int child : m_boxes[takeLast(pending)].children) {
                const Box &box = m_boxes[child];
                if (box.nodes * 100 < m_boxes[0].nodes * mainRepeatPercent || box.kind == BoxKind::Unused)
                    continue;
                (holdsLayers(box) ? repeats : pending).push_back(child);
            }
        }
        const auto tryRepeats = [&](std::span<const int> chosen) {
            std::vector<int> boxes;
            for (const int repeat : chosen) {
                const int first = m_boxes[repeat].kind == BoxKind::Repeat ? m_boxes[repeat].children[0] : repeat;
                for (int box = first; box != 0; box = m_boxes[box].parent) {
                    if (!open[box] && !m_boxes[box].key.empty() && std::ranges::count(boxes, box) == 0)
                        boxes.push_back(box);
                }
            }
            return boxes.empty() || tryToOpen(boxes, open, shownCount, true);
        };
        std::ranges::sort(repeats);
        return !repeats.empty() && (tryRepeats(repeats) || (repeats.size() > 1 && tryRepeats({repeats.data(), 1})));
    }

    /// Chooses the boxes that start open. Those of one depth open together if they fit, so like boxes look alike.
    std::vector<bool> firstView()
    {
        std::vector<bool> open = openLevels(0);
        size_t shownCount = shownBy(0).size();
        openLoneOwner(open, shownCount);
        const bool showsRepeat = !m_tree.isSmall && openMainRepeats(open, shownCount);
        Tiers tiers;
        offerContents(0, 0, tiers);
        while (!tiers.empty()) {
            const auto tier = tiers.extract(tiers.begin());
            const auto [plain, level] = tier.key();
            std::vector<int> boxes = filtered(tier.mapped(), [&](int box) { return !open[box]; });
            std::ranges::stable_sort(boxes, std::greater(), [&](int box) { return m_boxes[box].nodes; });
            if (plain && !m_tree.isSmall && (shownCount >= fewBoxes || showsRepeat))
                break;
            if (!boxes.empty() && !tryToOpen(boxes, open, shownCount) && !plain && boxes.size() > 1) {
                for (const int &box : boxes | std::views::take(boxes.size() > maxTriedSingly ? 1 : maxTriedSingly))
                    tryToOpen({&box, 1}, open, shownCount);
            }
            for (const int box : tier.mapped()) {
                if (open[box])
                    offerContents(box, level + 1, tiers);
            }
        }
        return open;
    }

    /// All is open but the groups of a region too large to be flat.
    std::vector<bool> flatView() const
    {
        return transformed(m_boxes, [&](const Box &box) { return box.kind != BoxKind::Node && !box.isGroup(); });
    }

    const Graph &m_graph;
    const ViewState &m_view;
    DrawingMemory &m_memory;
    const Hierarchy &m_tree;
    const std::vector<Box> &m_boxes;
    int m_triesLeft = static_cast<int>(std::clamp<size_t>(boxesInAllTries / m_boxes.size(), 3, 24));
    /// The last layout that was within the budget.
    LaidOut m_accepted;
};

} // namespace

DisplayList drawGraph(const Graph &graph, const ViewState &view)
{
    DrawingMemory memory;
    return drawGraph(graph, view, memory);
}

DisplayList drawGraph(const Graph &graph, const ViewState &view, DrawingMemory &memory)
{
    const Region &root = rootOf(graph, view);
    const Grouping grouping = view.flat                          ? Grouping::Flat
                              : view.groupsAlways && !root.owner ? Grouping::Always
                                                                 : Grouping::UnlessSmall;
    if (memory.root != &root || memory.grouping != grouping)
        memory = {&root, grouping, std::make_shared<const Hierarchy>(buildHierarchy(graph, root, grouping))};
    return Drawing(graph, view, memory).draw();
}

bool reveal(const DisplayList &picture, NodeId node, ViewState &view, bool sparesBanks)
{
    const int shown = picture.find(node);
    if (shown == noElement || !picture.hierarchy)
        return false;
    const Element &element = picture.elements[shown];
    if (element.open || element.key.empty() || (element.kind == ElementKind::Node && element.node == node))
        return false;
    const std::vector<Box> &boxes = picture.hierarchy->boxes;
    int box = picture.hierarchy->boxOfNode[node];
    if (boxes[box].node == node)
        box = boxes[box].parent;
    for (int around = box; sparesBanks && around != noBox; around = boxes[around].parent) {
        if (boxes[around].kind != BoxKind::Bank)
            continue;
        // What hides the node may be the bank, or a run inside one that is open.
        for (; box != boxes[around].parent; box = boxes[box].parent) {
            if (boxes[box].key == element.key)
                return false;
        }
        break;
    }
    for (; box != noBox; box = boxes[box].parent) {
        if (!boxes[box].key.empty())
            view.opened[boxes[box].key] = true;
    }
    return true;
}

} // namespace switchyard::diagram
