#include "core/diagram/arrangement.h"

#include "core/diagram/captions.h"
#include "core/diagram/text_metrics.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <ranges>

namespace switchyard::diagram {
namespace {

constexpr double bundleWidth = 2;

ElementKind kindOf(const Box &box)
{
    if (box.kind == BoxKind::Frame || box.kind == BoxKind::Side)
        return ElementKind::Scope;
    if (box.isGroup())
        return ElementKind::Group;
    return box.kind == BoxKind::Region ? ElementKind::Region : ElementKind::Node;
}

/// A curve that is vertical at each of the points.
std::vector<Point> curveThrough(const std::vector<Point> &points)
{
    std::vector<Point> curve = {points.front()};
    for (size_t i = 1; i < points.size(); ++i) {
        const Point from = points[i - 1];
        const Point to = points[i];
        const double reach = (to.y - from.y) * (from.x == to.x ? 0.3 : 0.72);
        curve.insert(curve.end(), {{from.x, from.y + reach}, {to.x, to.y - reach}, to});
    }
    return curve;
}

/// A coloured outline, and at the corner a sign for those who cannot tell the colours apart.
void addMark(Element &element, Change change, double radius)
{
    constexpr std::pair<Color, const char *> marks[] = {
        {Color::Fault, "−"}, {Color::Added, "+"}, {Color::Changed, "~"}, {Color::Moved, "›"}};
    constexpr Font signFont{10, 700};
    const auto &[color, sign] = marks[static_cast<int>(change) - 1];
    const Point corner{element.bounds.right() - 2, element.bounds.y + 2};
    element.primitives.emplace_back(RoundedBox{.rect = element.bounds, .radius = radius, .border = {color}});
    element.primitives.emplace_back(
        RoundedBox{.rect = Rect{corner.x, corner.y, 0, 0}.grownBy(5.5), .radius = 5.5, .fill = {color}});
    element.primitives.emplace_back(TextRun{sign, corner + Point{0, 3}, signFont, Anchor::Middle, Color::Canvas});
}

class ScenePainter {
public:
    ScenePainter(const Graph &graph, const Hierarchy &tree, const Scene &scene, const Arrangement &arrangement,
                 const ViewState &view)
        : m_graph(graph), m_tree(tree), m_scene(scene), m_arrangement(arrangement), m_view(view),
          m_elementOfItem(scene.items.size(), noElement), m_rects(arrangement.rects), m_changes(changesOfItems())
    {
    }

    DisplayList paintAll()
    {
        m_list.size = {m_rects[0].width, m_rects[0].height};
        m_list.elementOfNode.assign(m_graph.idLimit(), noElement);
        // An item is met twice: to paint it, and after its children to paint the wires between them.
        std::vector<std::pair<int, bool>> pending = {{0, false}};
        while (!pending.empty()) {
            const auto [index, childrenDone] = takeLast(pending);
            if (childrenDone) {
                for (const Wire &wire : m_arrangement.wires[index])
                    addWire(wire, index);
                continue;
            }
            if (index > 0)
                addItem(index);
            pending.emplace_back(index, true);
            for (const int child : m_scene.items[index].children | std::views::reverse)
                pending.emplace_back(child, false);
        }
        for (const auto &[edge, link] : m_linkOfEdge) {
            m_list.elements[edge].source = m_elementOfItem[link->from];
            m_list.elements[edge].target = m_elementOfItem[link->to];
        }
        for (NodeId id = 0; id < m_list.elementOfNode.size(); ++id) {
            if (m_list.elementOfNode[id] == noElement && m_tree.boxOfNode[id] != noBox)
                m_list.elementOfNode[id] = m_elementOfItem[m_scene.itemOfBox[m_tree.boxOfNode[id]]];
        }
        return std::move(m_list);
    }

private:
    int nextElement() const { return static_cast<int>(m_list.elements.size()); }

    /// By item, how conversion changed its node. A closed box has the change that all its nodes share, if any. A card
    /// also counts as changed if a constant in one of its rows is.
    std::vector<Change> changesOfItems() const
    {
        std::vector<std::optional<Change>> found(m_scene.items.size());
        for (size_t index = 1; index < m_tree.boxes.size() && !m_view.changes.empty(); ++index) {
            const Box &box = m_tree.boxes[index];
            if ((box.kind != BoxKind::Node && box.kind != BoxKind::Owner) || box.node >= m_view.changes.size())
                continue;
            std::optional<Change> &shown = found[m_scene.itemOfBox[index]];
            if (!shown
                || (*shown != m_view.changes[box.node]
                    && (*shown != Change::Added || !isOwner(m_scene.itemOfBox[index]))))
                shown = shown ? Change::Changed : m_view.changes[box.node];
        }
        for (NodeId id = 0; id < std::min(m_view.changes.size(), m_tree.boxOfNode.size()); ++id) {
            if (m_view.changes[id] != Change::Changed || m_tree.boxOfNode[id] == noBox)
                continue;
            if (auto &shown = found[m_scene.itemOfBox[m_tree.boxOfNode[id]]]; shown == Change::None)
                shown = Change::Changed;
        }
        return transformed(found, [](std::optional<Change> change) { return change.value_or(Change::None); });
    }

    bool isOwner(int item) const { return m_tree.boxes[m_scene.items[item].box].kind == BoxKind::Owner; }

    void addItem(int index)
    {
        const Item &item = m_scene.items[index];
        const Rect rect = m_rects[index] = m_rects[index].movedBy(m_rects[item.parent].topLeft());
        Element element{.kind = ElementKind::Port,
                        .parent = m_elementOfItem[item.parent],
                        .bounds = rect,
                        .primitives = paint(item.face, rect),
                        .noteAnchor = noteAnchorOf(item.face, rect),
                        .open = item.open,
                        .faded = item.faded};
        if (item.value)
            describe(item.value, element);
        if (item.box != noBox) {
            const Box &box = m_tree.boxes[item.box];
            element.kind = kindOf(box);
            if (element.kind == ElementKind::Node || element.kind == ElementKind::Region)
                element.node = box.node;
            element.regionIndex = box.regionIndex;
            element.box = item.box;
            element.key = box.key;
            if (!item.value)
                element.tooltip = tooltipOf(m_graph, box);
        }
        // An output stays, even if the Identity that named it goes.
        if (m_changes[index] != Change::None && !(item.value && roleOf(*item.value.node) == Role::Identity))
            addMark(element, m_changes[index], cornerRadius(item.face));
        m_elementOfItem[index] = nextElement();
        m_list.elements.push_back(std::move(element));
        addRows(index);
    }

    static void describe(Value value, Element &element)
    {
        element.node = value.node->id;
        element.output = value.index;
        element.tooltip = value.index < 0 ? "after " + printable(value.node->name) : tooltipOf(value);
    }

    void addRows(int index)
    {
        const Item &item = m_scene.items[index];
        for (size_t row = 0; row < item.face.rows.size(); ++row) {
            const Node *constant = item.face.rows[row].constant;
            if (!constant)
                continue;
            const Rect bounds = rowBounds(item.face, m_rects[index], row);
            Element element{.kind = ElementKind::Row,
                            .parent = m_elementOfItem[index],
                            .bounds = bounds,
                            .primitives = paintRow(item.face, m_rects[index], row),
                            .noteAnchor = {m_rects[index].right() + 6, bounds.center().y},
                            .faded = item.faded};
            describe(constant->output(item.face.rows[row].output), element);
            if (!m_tree.hasOwnBox(*constant) && m_list.elementOfNode[constant->id] == noElement)
                m_list.elementOfNode[constant->id] = nextElement();
            m_list.elements.push_back(std::move(element));
        }
    }

    /// The wire's points in the picture, carried on to the borders that it reaches.
    std::vector<Point> pointsOf(const Wire &wire, const Rect &container) const
    {
        std::vector<Point> points;
        if (wire.upper == noItem)
            points.push_back({container.x + wire.route.points.front().x, container.y});
        for (const Point &point : wire.route.points)
            points.push_back(point + container.topLeft());
        if (wire.lower == noItem)
            points.push_back({points.back().x, container.bottom()});
        if (wire.reversed)
            std::ranges::reverse(points);
        return points;
    }

    void addWire(const Wire &wire, int container)
    {
        const Link &link = m_scene.links[wire.link];
        const auto elementOf = [&](int item) { return item == noItem ? noElement : m_elementOfItem[item]; };
        Element element{.kind = ElementKind::Edge, .parent = m_elementOfItem[container], .faded = wire.faded};
        element.from = elementOf(wire.reversed ? wire.lower : wire.upper);
        element.to = elementOf(wire.reversed ? wire.upper : wire.lower);
        describe(link.value, element);
        if (link.count > 1) {
            element.output = -1;
            element.tooltip = "Several values, among them " + element.tooltip;
        }

        std::vector<Point> points = pointsOf(wire, m_rects[container]);
        element.bounds = {points[0].x, points[0].y, 0, 0};
        for (const Point &point : points)
            element.bounds = element.bounds.united({point.x - 3, point.y, 6, 0});
        element.noteAnchor = points[0] + Point{6, wire.reversed ? -10.0 : 10.0};
        const Color color =
            link.isControl() || (link.count > 1 && !link.closesLoop()) ? Color::Edge : edgeColor(link.value);
        if (wire.reversed ? wire.startsHere : wire.endsHere) {
            element.primitives.emplace_back(arrowhead(points.back(), !wire.reversed, color));
            points.back().y += wire.reversed ? arrowLength - 1 : 1 - arrowLength;
        }
        element.primitives.emplace(element.primitives.begin(), Curve{curveThrough(points), color, link.isControl(),
                                                                     link.count > 1 ? bundleWidth : lineWidth});
        if (wire.route.labelX) {
            const Point start{m_rects[container].x + *wire.route.labelX, points[0].y + 11.5};
            element.primitives.emplace_back(TextRun{wire.label, start, edgeLabelFont, Anchor::Start,
                                                    color == Color::Edge ? Color::MutedText : color});
            element.bounds = element.bounds.united({start.x, start.y - 9, textWidth(wire.label, edgeLabelFont), 12});
        }
        m_linkOfEdge.emplace_back(nextElement(), &link);
        m_list.elements.push_back(std::move(element));
    }

    const Graph &m_graph;
    const Hierarchy &m_tree;
    const Scene &m_scene;
    const Arrangement &m_arrangement;
    const ViewState &m_view;
    std::vector<int> m_elementOfItem;
    /// By item; in the picture, once it is painted.
    std::vector<Rect> m_rects;
    const std::vector<Change> m_changes;
    /// An edge is painted before some of the items that it leads to.
    std::vector<std::pair<int, const Link *>> m_linkOfEdge;
    DisplayList m_list;
};

} // namespace

DisplayList paintScene(const Graph &graph, const Hierarchy &tree, const Scene &scene, const Arrangement &arrangement,
                       const ViewState &view)
{
    return ScenePainter(graph, tree, scene, arrangement, view).paintAll();
}

} // namespace switchyard::diagram
