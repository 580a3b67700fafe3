#include "core/diagram/arrangement.h"

#include "core/diagram/captions.h"
#include "core/diagram/text_metrics.h"
#include "core/graph/walk.h"
#include "core/support/context.h"

#include <cmath>
#include <map>
#include <set>

namespace switchyard::diagram {
namespace {

constexpr double padding = 12;
constexpr double panelPadding = 9;
constexpr double pictureMargin = 20;

struct Arc {
    int from;
    int to;
    int weight;
};

/// A place for each of `count` vertices such that few arcs point backwards: the greedy rule of Eades, Lin and Smyth.
std::vector<int> orderForward(int count, const std::vector<Arc> &arcs)
{
    std::vector<int> in(count);
    std::vector<int> out(count);
    std::vector<std::vector<const Arc *>> touching(count);
    for (const Arc &arc : arcs) {
        out[arc.from] += arc.weight;
        in[arc.to] += arc.weight;
        touching[arc.from].push_back(&arc);
        touching[arc.to].push_back(&arc);
    }
    std::vector<int> places(count, -1);
    std::set<int> ends;
    const auto noteIfEnd = [&](int vertex) {
        if (places[vertex] < 0 && (in[vertex] == 0 || out[vertex] == 0))
            ends.insert(vertex);
    };
    for (int vertex = 0; vertex < count; ++vertex)
        noteIfEnd(vertex);
    for (int first = 0, last = count - 1; first <= last;) {
        int best = ends.empty() ? -1 : *ends.begin();
        for (int vertex = 0; ends.empty() && vertex < count; ++vertex) {
            if (places[vertex] < 0 && (best < 0 || out[vertex] - in[vertex] > out[best] - in[best]))
                best = vertex;
        }
        ends.erase(best);
        places[best] = out[best] == 0 ? last-- : first++;
        for (const Arc *arc : touching[best]) {
            (arc->from == best ? in[arc->to] : out[arc->from]) -= arc->weight;
            noteIfEnd(arc->from == best ? arc->to : arc->from);
        }
    }
    return places;
}

/// Puts then to the left of else, as in an If.
std::optional<int> orderOf(const Face &face)
{
    return face.color == Color::Then || face.color == Color::Else ? std::optional(face.color == Color::Else ? 1 : 0)
                                                                  : std::nullopt;
}

Route movedBy(Route route, Point offset)
{
    for (Point &point : route.points)
        point = point + offset;
    if (route.labelX)
        *route.labelX += offset.x;
    return route;
}

class Arranger {
public:
    explicit Arranger(const Scene &scene) : m_scene(scene), m_slots(scene.items.size())
    {
        m_result.rects.resize(scene.items.size());
        m_result.wires.resize(scene.items.size());
        for (const Item &item : scene.items) {
            for (int slot = 0; slot < std::ssize(item.children); ++slot)
                m_slots[item.children[slot]] = slot;
        }
    }

    Arrangement run()
    {
        cutLinks();
        for (int index = static_cast<int>(m_scene.items.size()) - 1; index >= 0; --index) {
            throwIfStopped();
            const Item &item = m_scene.items[index];
            const Extent size = !item.open                            ? measure(item.face)
                                : item.face.style == FaceStyle::Panel ? arrangeSideBySide(index)
                                                                      : arrangeInside(index);
            m_result.rects[index] = {0, 0, size.width, size.height};
        }
        return std::move(m_result);
    }

private:
    int parentOf(int item) const { return m_scene.items[item].parent; }

    void cutLinks()
    {
        std::vector<std::pair<int, int>> siblings;
        std::vector<std::vector<Arc>> arcs(m_scene.items.size());
        for (const Link &link : m_scene.links) {
            const auto [from, to] = siblings.emplace_back(m_scene.siblingsOf(link));
            if (from != to) {
                arcs[parentOf(from)].push_back(link.closesLoop()
                                                   ? Arc{m_slots[to], m_slots[from], 1}
                                                   : Arc{m_slots[from], m_slots[to], 1 + !link.isControl()});
            }
        }
        std::vector<std::vector<int>> places;
        for (size_t item = 0; item < arcs.size(); ++item)
            places.push_back(orderForward(static_cast<int>(m_scene.items[item].children.size()), arcs[item]));

        std::map<std::pair<int, uint64_t>, int> nets;
        for (int index = 0; index < std::ssize(m_scene.links); ++index) {
            const Link &link = m_scene.links[index];
            const auto [from, to] = siblings[index];
            const std::vector<int> &order = places[parentOf(from)];
            Wire wire{.link = index,
                      .net = index,
                      .reversed = order[m_slots[from]] > order[m_slots[to]],
                      .faded = link.faded};
            // Bundles and control edges stay apart from data, but those of one item run together.
            const uint64_t what = link.isControl() ? ~uint64_t{0} : link.count > 1 ? ~uint64_t{1} : keyOf(link.value);
            if (!wire.reversed)
                wire.net = nets.try_emplace({link.from, what}, index).first->second;
            if (wire.reversed)
                cut(wire, {link.to, to}, {link.from, from});
            else
                cut(wire, {link.from, from}, {link.to, to});
        }
    }

    /// An end of a link, and the item around it that is a sibling of the other end's.
    struct End {
        int item;
        int outermost;
    };

    void cut(const Wire &wire, End upper, End lower)
    {
        const auto add = [&](int container, int above, int below, bool isLast) {
            const auto [found, isNew] =
                m_wireIndex.try_emplace({container, wire.net, below}, m_result.wires[container].size());
            if (!isNew) {
                m_result.wires[container][found->second].faded &= wire.faded;
                return;
            }
            Wire &added = m_result.wires[container].emplace_back(wire);
            added.upper = above;
            added.lower = below;
            added.startsHere = above == upper.item;
            added.endsHere = isLast;
        };
        const bool endsAtBorder = upper.outermost == lower.outermost;
        for (int item = upper.item; item != upper.outermost; item = parentOf(item))
            add(parentOf(item), item, noItem, endsAtBorder && parentOf(item) == lower.item);
        if (endsAtBorder)
            return;
        add(parentOf(upper.outermost), upper.outermost, lower.outermost, lower.outermost == lower.item);
        for (int item = lower.item; item != lower.outermost; item = parentOf(item))
            add(parentOf(item), noItem, item, item == lower.item);
    }

    std::string labelOf(const Wire &wire) const
    {
        const Link &link = m_scene.links[wire.link];
        const Item &source = m_scene.items[link.from];
        // A pill that a labelled edge leads to, or that only repeats a name, needs no label of its own.
        const bool repeats = source.box == noBox && source.pull != Pull::Bottom;
        if (!wire.startsHere || wire.reversed || link.isControl() || link.count > 1 || repeats)
            return {};
        return edgeLabel(link.value);
    }

    int weightOf(const Wire &wire) const
    {
        const Link &link = m_scene.links[wire.link];
        if (link.closesLoop())
            return 0;
        return link.isControl() || wire.faded || m_scene.items[link.from].face.style == FaceStyle::Tag ? 1 : 2;
    }

    LayoutProblem problemOf(int container)
    {
        const Item &item = m_scene.items[container];
        LayoutProblem problem{.firstEntry = titleEnd(item.face) - padding + 10};
        for (const int child : item.children)
            problem.boxes.push_back({{m_result.rects[child].width, m_result.rects[child].height},
                                     m_scene.items[child].pull,
                                     orderOf(m_scene.items[child].face)});
        for (Wire &wire : m_result.wires[container]) {
            wire.label = labelOf(wire);
            LayoutEdge edge{
                .net = wire.net, .weight = weightOf(wire), .labelWidth = textWidth(wire.label, edgeLabelFont)};
            if (wire.upper != noItem) {
                edge.from = m_slots[wire.upper];
                if (!wire.startsHere)
                    edge.fromX = m_crossings.at({wire.upper, wire.net});
            }
            if (wire.lower != noItem) {
                edge.to = m_slots[wire.lower];
                if (!wire.endsHere)
                    edge.toX = m_crossings.at({wire.lower, wire.net});
            }
            problem.edges.push_back(edge);
        }
        return problem;
    }

    Extent arrangeInside(int container)
    {
        const Item &item = m_scene.items[container];
        const Layout layout = layOut(problemOf(container));
        const Extent header = measure(item.face);
        const double margin = container == 0 ? pictureMargin : padding;
        const double top = container == 0 ? margin : header.height + 2;
        const Extent size{std::max(header.width, std::ceil(layout.size.width / 2) * 2 + 2 * margin),
                          top + layout.size.height + margin};
        const Point offset{std::floor((size.width - layout.size.width) / 2), top};
        for (size_t slot = 0; slot < item.children.size(); ++slot) {
            Rect &rect = m_result.rects[item.children[slot]];
            rect = rect.movedBy(layout.corners[slot] + offset);
        }
        for (size_t i = 0; i < layout.routes.size(); ++i) {
            Wire &wire = m_result.wires[container][i];
            wire.route = movedBy(layout.routes[i], offset);
            if (wire.upper == noItem)
                m_crossings[{container, wire.net}] = wire.route.points.front().x;
            if (wire.lower == noItem)
                m_crossings[{container, wire.net}] = wire.route.points.back().x;
        }
        return size;
    }

    /// Regions in a row, made equally tall.
    Extent arrangeSideBySide(int container)
    {
        const Item &item = m_scene.items[container];
        const Extent header = measure(item.face);
        double width = panelPadding;
        double height = 0;
        for (const int child : item.children) {
            width += m_result.rects[child].width + panelPadding;
            height = std::max(height, m_result.rects[child].height);
        }
        const Extent size{std::max(header.width, std::ceil(width / 2) * 2), header.height + height + 2 * panelPadding};
        const double extra = std::floor((size.width - width) / static_cast<double>(item.children.size()) / 2);
        double x = panelPadding;
        for (const int child : item.children) {
            Rect &rect = m_result.rects[child];
            const bool open = m_scene.items[child].open;
            rect = {x, header.height + panelPadding, rect.width + 2 * extra, open ? height : rect.height};
            moveContents(child, extra);
            x = rect.right() + panelPadding;
        }
        return size;
    }

    void moveContents(int container, double distance)
    {
        for (const int child : m_scene.items[container].children)
            m_result.rects[child].x += distance;
        for (Wire &wire : m_result.wires[container])
            wire.route = movedBy(std::move(wire.route), {distance, 0});
    }

    const Scene &m_scene;
    /// By item, its place among its parent's children.
    std::vector<int> m_slots;
    /// By container, net and lower end.
    std::map<std::tuple<int, int, int>, size_t> m_wireIndex;
    /// By container and net, the x at which it crosses the border.
    std::map<std::pair<int, int>, double> m_crossings;
    Arrangement m_result;
};

} // namespace

Arrangement arrange(const Scene &scene)
{
    return Arranger(scene).run();
}

} // namespace switchyard::diagram
