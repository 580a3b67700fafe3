#include "core/diagram/draw_graph.h"

#include "core/diagram/scene_painter.h"

#include <queue>

namespace switchyard::diagram {
namespace {

/// A first view has at most about this many boxes,
constexpr size_t mostBoxesAtFirst = 90;
/// and is no larger than this, unless it shows the whole of a small graph.
constexpr Size largestAtFirst{1250, 1500};
constexpr size_t smallGraph = 72;
/// Groups with no control flow are opened only to bring a view up to this many boxes.
constexpr size_t fewBoxes = 20;

const Region &rootOf(const Graph &graph, const ViewState &view)
{
    const Node *owner = view.root ? graph.find(view.root->owner) : nullptr;
    const bool exists = owner && view.root->index >= 0 && view.root->index < std::ssize(owner->regions);
    return exists ? *owner->regions[view.root->index] : graph.root();
}

class Drawing {
public:
    Drawing(const Graph &graph, const ViewState &view, const std::stop_token &stop)
        : m_graph(graph), m_view(view), m_stop(stop), m_root(rootOf(graph, view)),
          m_tree(std::make_shared<const Hierarchy>(buildHierarchy(graph, m_root))), m_boxes(m_tree->boxes)
    {
    }

    DisplayList draw()
    {
        std::vector<bool> open = m_view.levels ? openLevels(*m_view.levels) : firstView();
        for (size_t box = 0; box < m_boxes.size(); ++box) {
            if (m_boxes[box].key.empty())
                continue;
            if (const auto chosen = m_view.opened.find(m_boxes[box].key); chosen != m_view.opened.end())
                open[box] = chosen->second;
        }
        layOut(open);
        DisplayList picture = paintScene(m_graph, *m_tree, m_scene, m_arrangement, m_view);
        picture.hierarchy = m_tree;
        return picture;
    }

private:
    Size layOut(const std::vector<bool> &open)
    {
        if (open != m_open) {
            m_open = open;
            m_scene = buildScene(m_graph, m_root, *m_tree, open, m_view.faded);
            m_arrangement = arrange(m_scene, m_stop);
        }
        return {m_arrangement.rects[0].width, m_arrangement.rects[0].height};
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
        for (const int index : m_tree->preorder) {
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

    /// The boxes worth opening at first, the best first: control flow, then the outer before the inner.
    std::vector<int> worthOpening() const
    {
        using Candidate = std::tuple<bool, int, int>; // Has no control flow, level, box.
        std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
        candidates.emplace(false, 0, 0);
        std::vector<int> chosen;
        for (size_t count = 0; !candidates.empty();) {
            const auto [plain, level, index] = candidates.top();
            candidates.pop();
            const std::vector<int> shown = shownBy(index);
            const bool isSmall = m_boxes.size() <= smallGraph;
            if (index > 0 && !isSmall && (count + shown.size() > mostBoxesAtFirst || (plain && count > fewBoxes)))
                continue;
            count += shown.size();
            chosen.push_back(index);
            for (const int child : shown) {
                const Box &box = m_boxes[child];
                const bool isPlain = box.loops + box.conds == 0 && box.kind != BoxKind::Side;
                if (box.key.empty() || opensWithParent(box) || box.kind == BoxKind::Unused
                    || (isPlain && isCondition(box)))
                    continue;
                candidates.emplace(isPlain, level + 1, child);
            }
        }
        return chosen;
    }

    std::vector<bool> firstView()
    {
        const std::vector<int> wanted = worthOpening();
        const std::vector<bool> closed = openLevels(0);
        const auto opening = [&](size_t count) {
            std::vector<bool> open = closed;
            for (size_t i = 0; i < count; ++i)
                open[wanted[i]] = true;
            return open;
        };
        if (m_boxes.size() <= smallGraph)
            return opening(wanted.size());
        size_t fitting = 1;
        for (size_t tooMany = wanted.size() + 1; fitting + 1 < tooMany;) {
            const size_t count = (fitting + tooMany) / 2;
            const Size size = layOut(opening(count));
            (size.width <= largestAtFirst.width && size.height <= largestAtFirst.height ? fitting : tooMany) = count;
        }
        return opening(fitting);
    }

    const Graph &m_graph;
    const ViewState &m_view;
    const std::stop_token &m_stop;
    const Region &m_root;
    const std::shared_ptr<const Hierarchy> m_tree;
    const std::vector<Box> &m_boxes;
    /// The last layout, and the boxes that were open in it.
    std::vector<bool> m_open;
    Scene m_scene;
    Arrangement m_arrangement;
};

} // namespace

DisplayList drawGraph(const Graph &graph, const ViewState &view, const std::stop_token &stop)
{
    return Drawing(graph, view, stop).draw();
}

bool reveal(const DisplayList &picture, NodeId node, ViewState &view)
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
    for (; box != noBox; box = boxes[box].parent) {
        if (!boxes[box].key.empty())
            view.opened[boxes[box].key] = true;
    }
    return true;
}

} // namespace switchyard::diagram
