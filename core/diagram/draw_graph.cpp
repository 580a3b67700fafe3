#include "core/diagram/draw_graph.h"

#include "core/diagram/arrangement.h"

#include <ranges>

namespace switchyard::diagram {
namespace {

/// The most boxes and space that the picture may have when it is first shown.
struct Budget {
    size_t boxes;
    Size size;
};

/// The roomier mediumBudget applies up to this many boxes in all, or while fewer than tooFewBoxes are shown.
constexpr size_t mediumGraph = 160;
constexpr size_t tooFewBoxes = 7;
constexpr Budget mediumBudget{110, {1500, 2500}};
constexpr Budget largeBudget{90, {1250, 1600}};
/// Groups with no control flow are opened only in a view of fewer boxes than this.
constexpr size_t fewBoxes = 12;
/// How far such a view may exceed the room that it was given.
constexpr double maxOverflowRatio = 1.4;
/// Each try at a first view visits every box, so this bounds their number.
constexpr size_t boxesInAllTries = 300'000;
constexpr double maxHeightIfNarrow = 1200;
/// Of more boxes than this that do not fit together, only the first is tried alone, as an example.
constexpr size_t maxTriedSingly = 4;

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
            m_memory.firstView = firstView();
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

    /// Opens the boxes if the picture then stays within the budget.
    bool tryToOpen(std::span<const int> boxes, std::vector<bool> &open, size_t &shownCount)
    {
        const Budget &budget = m_boxes.size() <= mediumGraph || shownCount < tooFewBoxes ? mediumBudget : largeBudget;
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
            const bool isTallAndNarrow = size.height > maxHeightIfNarrow && size.height > 4 * size.width;
            if (isTallAndNarrow || size.width > budget.size.width || size.height > budget.size.height
                || outgrowsRoom(size.width, open, shownCount))
                return false;
            m_accepted = std::move(tried);
        }
        open = std::move(wider);
        shownCount = count;
        return true;
    }

    /// Chooses the boxes that start open. Those of one depth open together if they fit, so like boxes look alike.
    std::vector<bool> firstView()
    {
        std::vector<bool> open = openLevels(0);
        size_t shownCount = shownBy(0).size();
        Tiers tiers;
        offerContents(0, 0, tiers);
        while (!tiers.empty()) {
            const auto tier = tiers.extract(tiers.begin());
            const auto [plain, level] = tier.key();
            const std::vector<int> &boxes = tier.mapped();
            if (plain && shownCount >= fewBoxes)
                break;
            if (!tryToOpen(boxes, open, shownCount) && !plain && boxes.size() > 1) {
                for (const int &box : boxes | std::views::take(boxes.size() > maxTriedSingly ? 1 : maxTriedSingly))
                    tryToOpen({&box, 1}, open, shownCount);
            }
            for (const int box : boxes) {
                if (open[box])
                    offerContents(box, level + 1, tiers);
            }
        }
        return open;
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
    if (const Region &root = rootOf(graph, view); memory.root != &root)
        memory = {.root = &root, .tree = std::make_shared<const Hierarchy>(buildHierarchy(graph, root))};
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
