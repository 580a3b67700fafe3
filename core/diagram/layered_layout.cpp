// Graphviz runs twice: once to put the boxes into ranks, and once to order and place the ranks' contents. Between
// the two, each net gets a waypoint in every rank that it passes, which is what lets its edges share one trunk.
// The heights and the curves are ours: an edge is straight within a rank, and bends only between two. For a crowd,
// crowd_layout.h stands in for Graphviz.

#include "core/diagram/layered_layout.h"

#include "core/diagram/crowd_layout.h"
#include "core/diagram/graphviz.h"
#include "core/support/error.h"
#include "core/support/ranges.h"

#include <fmt/ranges.h>

#include <cmath>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

namespace switchyard::diagram {
namespace {

constexpr double vertexGap = 8;
constexpr double boxMargin = 6;
constexpr double waypointWidth = 2;
constexpr double labelInset = 5;
constexpr double labelHeight = 14;
constexpr double arrowRoom = 6;
constexpr double pointsPerInch = 72;
/// Graphviz keeps lengths in 16 bits.
constexpr double maxWidthForDot = 20000;
constexpr int maxFanWidth = 4;
constexpr double maxPulledRowWidth = 400;
constexpr double maxRowWidth = 500;
constexpr double smallJog = 20;
/// Boxes at least this tall line up with the top of their rank, and the others with its middle.
constexpr double tallBox = 80;

bool isCrowd(size_t boxCount, size_t rankCount)
{
    constexpr size_t minBoxes = 256;
    constexpr size_t minMeanRow = 24;
    return boxCount >= std::max(minBoxes, minMeanRow * rankCount);
}

/// Each box's Pull, or None if all the boxes with that Pull would make too wide a row.
std::vector<Pull> grantedPulls(const LayoutProblem &problem)
{
    std::map<Pull, double> widths;
    for (const LayoutBox &box : problem.boxes)
        widths[box.pull] += box.size.width + 2 * boxMargin + vertexGap;
    return transformed(problem.boxes, [&](const LayoutBox &box) {
        return box.pull == Pull::Corner || widths[box.pull] <= maxPulledRowWidth ? box.pull : Pull::None;
    });
}

/// Moves boxes out of a row that is too wide into the next, where that is narrower and no edge ties them.
void narrowRows(const LayoutProblem &problem, const std::vector<Pull> &pulls, const std::vector<int> &degree,
                std::vector<int> &ranks)
{
    const int count = static_cast<int>(problem.boxes.size());
    const auto roomOf = [&](int box) { return problem.boxes[box].size.width + 2 * boxMargin + vertexGap; };
    std::vector<double> widths(ranks.back() + 1);
    std::vector<bool> holdsTall(widths.size());
    for (int box = 0; box < count; ++box) {
        widths[ranks[box]] += roomOf(box);
        holdsTall[ranks[box]] = holdsTall[ranks[box]] || problem.boxes[box].size.height >= 2 * tallBox;
    }
    // A box whose only neighbour is the one that moves, such as an output's pill, moves with it.
    std::vector<std::vector<int>> pendants(count);
    std::vector<int> lowest(count, ranks.back() - 1);
    for (const LayoutEdge &edge : problem.edges) {
        if (edge.from == border || edge.to == border)
            continue;
        const bool hangs = degree[edge.to] == 1 && pulls[edge.to] == Pull::None;
        if (hangs)
            pendants[edge.from].push_back(edge.to);
        lowest[edge.from] = std::min(lowest[edge.from], hangs ? ranks.back() - 2 : ranks[edge.to] - 1);
    }
    const auto lower = [&](int box) {
        widths[ranks[box]] -= roomOf(box);
        widths[++ranks[box]] += roomOf(box);
    };
    for (int rank = 1; rank < ranks.back(); ++rank) {
        for (int box = count - 1; box >= 0 && widths[rank] > maxRowWidth && !holdsTall[rank]; --box) {
            if (ranks[box] != rank || rank == lowest[box] || pulls[box] != Pull::None || problem.boxes[box].order
                || widths[rank + 1] + roomOf(box) >= widths[rank])
                continue;
            lower(box);
            for (const int pendant : pendants[box]) {
                if (ranks[pendant] == ranks[box])
                    lower(pendant);
            }
        }
    }
}

/// The rank of each box. Rank 0 is the top border and the last number is the rank of the bottom one.
std::vector<int> rankBoxes(const LayoutProblem &problem)
{
    const int top = static_cast<int>(problem.boxes.size());
    const int bottom = top + 1;
    const std::vector<Pull> pulls = grantedPulls(problem);
    std::map<std::pair<int, int>, int> weights;
    for (const LayoutEdge &edge : problem.edges)
        weights[{edge.from == border ? top : edge.from, edge.to == border ? bottom : edge.to}] += edge.weight;
    std::vector<int> degree(bottom + 1);
    for (const auto &[ends, weight] : weights) {
        ++degree[ends.first];
        ++degree[ends.second];
    }

    // Boxes that hang on one neighbour, or on none, are staggered, or their rank would be far too wide.
    std::map<std::pair<int, bool>, int> fans;
    const auto stagger = [&](int hub, bool above) { return 1 + fans[{hub, above}]++ / maxFanWidth % 6; };
    const auto hangs = [&](int box) { return box < top && degree[box] == 1 && pulls[box] == Pull::None; };
    std::vector<RankEdge> edges;
    int loners = 0;
    for (const auto &[ends, weight] : weights) {
        const auto [from, to] = ends;
        const int length = hangs(from) ? stagger(to, true) : hangs(to) ? stagger(from, false) : 1;
        edges.push_back({from, to, from == top ? 1 : 2 * std::min(weight, 3), length});
    }
    for (int box = 0; box < top; ++box) {
        const Pull pull = pulls[box];
        const bool alone = degree[box] == 0 && pull == Pull::None;
        edges.push_back(
            {top, box, pull == Pull::Top || pull == Pull::Corner ? 40 : alone, alone ? 1 + loners++ % 4 : 1});
        edges.push_back({box, bottom, pull == Pull::Bottom ? 40 : 0});
    }
    edges.push_back({top, bottom});

    std::vector<int> ranks = crowdRanks(edges, bottom + 1);
    if (!isCrowd(problem.boxes.size(), ranks[bottom] + 1)) {
        std::string text;
        for (const auto &[from, to, weight, length] : edges)
            text += fmt::format("{}->{}[weight={},minlen={}];", from, to, weight, length);
        const std::vector<double> found = dotRanks(text, bottom + 1);
        ranks = transformed(found, [&](double rank) { return static_cast<int>(rank - found[top]); });
    }
    ranks.erase(ranks.begin() + top);
    narrowRows(problem, pulls, degree, ranks);
    return ranks;
}

/// Moves sorted places as little as it takes to keep them apart and within [low, high].
void spread(std::vector<double> &places, double low, double high, double wantedGap)
{
    const double gap = std::min(wantedGap, (high - low) / std::max<double>(1, std::ssize(places) - 1));
    for (size_t i = 0; i < places.size(); ++i)
        places[i] = std::max(places[i], i == 0 ? low : places[i - 1] + gap);
    for (size_t i = places.size(); i-- > 0;)
        places[i] = std::min(places[i], i + 1 == places.size() ? high : places[i + 1] - gap);
}

class Layering {
public:
    explicit Layering(const LayoutProblem &problem) : m_problem(problem) {}

    Layout run()
    {
        addVertices(rankBoxes(m_problem));
        placeVertices();
        clearTitle();
        straighten();
        chooseStarts();
        chooseEnds();
        stackRanks();
        return finish();
    }

private:
    /// A box, under its own number, or a waypoint.
    struct Vertex {
        int rank = 0;
        double width = waypointWidth;
        double x = 0;
        /// Among the vertices of its rank, once they are placed.
        int place = 0;
    };

    /// An edge's vertex in each rank, and its x there.
    struct Path {
        std::vector<int> vertices;
        std::vector<double> xs;
        std::optional<double> labelX;
    };

    struct Rank {
        std::vector<int> vertices;
        double top = 0;
        double height = 0;
        /// Between it and the next, edges bend from `bendTop` to `bendBottom`.
        double bendTop = 0;
        double bendBottom = 0;
    };

    bool isBox(int vertex) const { return vertex < std::ssize(m_problem.boxes); }
    Extent sizeOf(int box) const { return m_problem.boxes[box].size; }
    double leftOf(int box) const { return m_vertices[box].x - sizeOf(box).width / 2; }

    int addVertex(int rank, double width)
    {
        m_ranks[rank].vertices.push_back(static_cast<int>(m_vertices.size()));
        m_vertices.push_back({rank, width});
        return m_ranks[rank].vertices.back();
    }

    void addVertices(const std::vector<int> &ranks)
    {
        m_ranks.resize(ranks.back() + 1);
        for (size_t box = 0; box < m_problem.boxes.size(); ++box)
            addVertex(ranks[box], m_problem.boxes[box].size.width + 2 * boxMargin);
        std::map<std::pair<int, int>, int> waypoints;
        for (const LayoutEdge &edge : m_problem.edges) {
            const int first = edge.from == border ? 0 : ranks[edge.from];
            const int last = edge.to == border ? ranks.back() : ranks[edge.to];
            SWITCHYARD_ASSERT(first < last);
            Path &path = m_paths.emplace_back();
            for (int rank = first; rank <= last; ++rank) {
                int vertex = rank == first ? edge.from : rank == last ? edge.to : border;
                if (vertex == border) {
                    const auto [found, isNew] = waypoints.try_emplace({edge.net, rank});
                    vertex = isNew ? found->second = addVertex(rank, waypointWidth) : found->second;
                }
                path.vertices.push_back(vertex);
            }
            if (edge.from != border)
                m_vertices[edge.from].width = std::max(m_vertices[edge.from].width, 2 * (edge.labelWidth + labelInset));
        }
    }

    /// A table of empty cells is the one way to tell dot where on a box an edge belongs.
    std::string describeBox(int box, const std::set<int> &ports, double scale) const
    {
        const double width = std::ceil(m_vertices[box].width * scale);
        if (ports.empty())
            return fmt::format("{}[width={:.3f}];", box, width / pointsPerInch);
        std::string cells;
        int used = 0;
        const auto addCell = [&](int cellWidth, const std::string &port) {
            if (cellWidth > 0)
                cells += fmt::format(R"(<td width="{}" height="{}"{}></td>)", cellWidth, std::ceil(width / 4), port);
            used += std::max(cellWidth, 0);
        };
        for (const int port : ports) {
            addCell(port - 1 - used, "");
            addCell(2, fmt::format(" port=\"p{}\"", port));
        }
        addCell(static_cast<int>(width) - used, "");
        return fmt::format("{}[shape=none,margin=0,fixedsize=false,label=<<table border=\"0\" cellspacing=\"0\" "
                           "cellpadding=\"0\"><tr>{}</tr></table>>];",
                           box, cells);
    }

    std::string describeOrder(const Rank &rank) const
    {
        std::map<int, int> ordered;
        for (const int vertex : rank.vertices) {
            if (isBox(vertex) && m_problem.boxes[vertex].order
                && !ordered.emplace(*m_problem.boxes[vertex].order, vertex).second)
                return {};
        }
        return ordered.size() > 1 ? fmt::format("{}[weight=1];", fmt::join(std::views::values(ordered), "->")) : "";
    }

    std::string describe(double scale) const
    {
        std::vector<std::set<int>> ports(m_problem.boxes.size());
        const auto end = [&](int vertex, std::optional<double> x) {
            if (!x || !isBox(vertex))
                return std::to_string(vertex);
            const int port = static_cast<int>((*x + (m_vertices[vertex].width - sizeOf(vertex).width) / 2) * scale);
            ports[vertex].insert(port);
            // Only along the south side does dot order ports from left to right.
            return fmt::format("{}:p{}:s", vertex, port);
        };
        std::string edges;
        std::set<std::string> seen;
        for (size_t i = 0; i < m_paths.size(); ++i) {
            const LayoutEdge &edge = m_problem.edges[i];
            const std::vector<int> &vertices = m_paths[i].vertices;
            for (size_t step = 1; step < vertices.size(); ++step) {
                const int from = vertices[step - 1];
                const int to = vertices[step];
                const int straightness = isBox(from) || isBox(to) ? 4 : 16;
                std::string text = fmt::format("{}->{}[weight={}];", end(from, edge.fromX), end(to, edge.toX),
                                               edge.weight > 1 ? straightness : straightness / 4);
                if (seen.insert(text).second)
                    edges += text;
            }
        }

        // The effort is capped, since dot's grows faster than the graph.
        const auto count = static_cast<double>(m_vertices.size());
        const double passes = std::clamp(300'000 / (count * count), 0.1, 20.0);
        std::string text =
            fmt::format("nodesep={:.3f};nslimit={:.1f};mclimit={};node[width={:.3f}];", vertexGap / pointsPerInch,
                        passes, count > 400 ? 0.3 : 1, waypointWidth / pointsPerInch);
        for (int box = 0; isBox(box); ++box)
            text += describeBox(box, ports[box], scale);
        for (const Rank &rank : m_ranks) {
            text += "{rank=same;";
            for (const int vertex : rank.vertices)
                text += std::to_string(vertex) + ";";
            text += "}" + describeOrder(rank);
        }
        return text + edges;
    }

    std::vector<double> positionsInCrowd() const
    {
        const auto fromCentre = [this](int vertex, std::optional<double> x) {
            return x && isBox(vertex) ? *x - sizeOf(vertex).width / 2 : 0;
        };
        std::vector<RowEdge> steps;
        for (size_t i = 0; i < m_paths.size(); ++i) {
            const LayoutEdge &edge = m_problem.edges[i];
            const std::vector<int> &path = m_paths[i].vertices;
            for (size_t step = 1; step < path.size(); ++step)
                steps.push_back({path[step - 1], path[step],
                                 fromCentre(path[step - 1], edge.fromX) - fromCentre(path[step], edge.toX)});
        }
        return crowdPositions(transformed(m_ranks, &Rank::vertices),
                              transformed(m_vertices, [](const Vertex &vertex) { return vertex.width + vertexGap; }),
                              steps);
    }

    void placeVertices()
    {
        const double widest = std::ranges::max(m_vertices, {}, &Vertex::width).width;
        const double scale = maxWidthForDot / std::max(maxWidthForDot, widest);
        if (isCrowd(m_problem.boxes.size(), m_ranks.size())) {
            for (size_t i = 0; const double x : positionsInCrowd())
                m_vertices[i++].x = std::round(x);
        } else if (std::ranges::any_of(m_ranks, [](const Rank &rank) { return rank.vertices.size() > 1; })
                   || std::ranges::any_of(m_problem.edges,
                                          [](const LayoutEdge &edge) { return edge.fromX || edge.toX; })) {
            const std::vector<double> xs = dotPositions(describe(scale), static_cast<int>(m_vertices.size()));
            for (size_t i = 0; i < xs.size(); ++i)
                m_vertices[i].x = std::round(xs[i] / scale);
        }
        double left = HUGE_VAL;
        for (Rank &rank : m_ranks) {
            std::ranges::stable_sort(rank.vertices, {}, [&](int vertex) { return m_vertices[vertex].x; });
            keepApart(rank, -HUGE_VAL);
            for (int place = 0; const int vertex : rank.vertices) {
                m_vertices[vertex].place = place++;
                left = std::min(left, isBox(vertex) ? leftOf(vertex) : m_vertices[vertex].x);
            }
        }
        shift(-left);
    }

    /// Rounding and scaling must not make boxes touch.
    void keepApart(const Rank &rank, double free)
    {
        for (const int index : rank.vertices) {
            Vertex &vertex = m_vertices[index];
            vertex.x = std::max(vertex.x, std::floor(free + vertex.width / 2));
            free = vertex.x + vertex.width / 2 + vertexGap - 2;
        }
    }

    void shift(double distance)
    {
        for (Vertex &vertex : m_vertices)
            vertex.x += distance;
    }

    /// Keeps edges off the container's title. If a short shift of all its contents does that, no edge has to bend.
    void clearTitle()
    {
        if (m_ranks[0].vertices.empty())
            return;
        const double lacking = m_problem.firstEntry - m_vertices[m_ranks[0].vertices[0]].x;
        if (lacking > 0 && lacking < 50)
            shift(lacking);
        keepApart(m_ranks[0], m_problem.firstEntry - waypointWidth / 2);
    }

    bool hasRoomAt(int waypoint, double x) const
    {
        const std::vector<int> &rank = m_ranks[m_vertices[waypoint].rank].vertices;
        const auto here = rank.begin() + m_vertices[waypoint].place;
        const auto reach = [&](int vertex) { return m_vertices[vertex].width / 2 + (isBox(vertex) ? 1 : vertexGap); };
        return x >= 0 && (here == rank.begin() || x >= m_vertices[here[-1]].x + reach(here[-1]))
               && (here + 1 == rank.end() || x <= m_vertices[here[1]].x - reach(here[1]));
    }

    /// Takes the small jogs out of long edges, where there is room.
    void straighten()
    {
        std::vector<int> longestFirst(m_paths.size());
        std::iota(longestFirst.begin(), longestFirst.end(), 0);
        std::ranges::stable_sort(longestFirst, std::greater(), [&](int edge) { return m_paths[edge].vertices.size(); });
        std::set<int> netsDone;
        for (const int index : longestFirst) {
            const LayoutEdge &edge = m_problem.edges[index];
            const std::vector<int> &vertices = m_paths[index].vertices;
            if (!netsDone.insert(edge.net).second)
                continue;
            double x = edge.fromX ? leftOf(edge.from) + *edge.fromX : m_vertices[vertices[0]].x;
            for (auto run = vertices.begin() + 1; run != vertices.end() && !isBox(*run);) {
                const double own = m_vertices[*run].x;
                const auto end =
                    std::find_if(run, vertices.end(), [&](int v) { return isBox(v) || m_vertices[v].x != own; });
                if (std::abs(own - x) > smallJog || !std::all_of(run, end, [&](int v) { return hasRoomAt(v, x); }))
                    x = own;
                for (; run != end; ++run)
                    m_vertices[*run].x = x;
            }
        }
    }

    /// Places on a side of a box for edges that come from, or go to, the sorted `wishes`.
    std::vector<double> placesOn(int box, std::vector<double> wishes, double gap) const
    {
        const double width = sizeOf(box).width;
        const double inset = std::min(width / 2, wishes.size() > 3 ? 10 : std::clamp(width / 5, 12.0, 24.0));
        spread(wishes, leftOf(box) + inset, leftOf(box) + width - inset, gap);
        return wishes;
    }

    void chooseStarts()
    {
        std::vector<std::map<int, std::vector<int>>> netsOfBox(m_problem.boxes.size());
        for (int i = 0; i < std::ssize(m_paths); ++i) {
            const LayoutEdge &edge = m_problem.edges[i];
            Path &path = m_paths[i];
            path.xs = transformed(path.vertices, [&](int vertex) { return m_vertices[vertex].x; });
            if (edge.toX)
                path.xs.back() = leftOf(edge.to) + *edge.toX;
            if (edge.fromX)
                path.xs.front() = leftOf(edge.from) + *edge.fromX;
            else if (edge.from != border)
                netsOfBox[edge.from][edge.net].push_back(i);
        }
        for (int box = 0; isBox(box); ++box)
            startNets(box, transformed(netsOfBox[box], [](const auto &net) { return net.second; }));
    }

    void startNets(int box, std::vector<std::vector<int>> nets)
    {
        const auto wishOf = [&](const std::vector<int> &edges) {
            const auto add = [&](double sum, int edge) { return sum + m_paths[edge].xs[1]; };
            return std::round(std::accumulate(edges.begin(), edges.end(), 0.0, add)
                              / static_cast<double>(edges.size()));
        };
        std::ranges::stable_sort(nets, {}, wishOf);
        std::vector<double> places = transformed(nets, wishOf);
        const double centre = m_vertices[box].x;
        if (nets.size() == 1 && std::abs(places[0] - centre) > (nets[0].size() == 1 ? sizeOf(box).width / 4 : 4))
            places[0] = centre;
        places = placesOn(box, places, 16);

        double free = std::max(centre - m_vertices[box].width / 2 - vertexGap, -vertexGap);
        for (size_t i = 0; i < nets.size(); ++i) {
            for (const int edge : nets[i])
                m_paths[edge].xs[0] = places[i];
            const double width = m_problem.edges[nets[i][0]].labelWidth;
            const double limit =
                i + 1 < nets.size() ? places[i + 1] - 3 : centre + m_vertices[box].width / 2 + vertexGap;
            std::optional<double> &labelX = m_paths[nets[i][0]].labelX;
            if (width > 0 && places[i] + labelInset + width <= limit)
                labelX = places[i] + labelInset;
            else if (width > 0 && places[i] - labelInset - width >= free)
                labelX = places[i] - labelInset - width;
            free = std::max(places[i], labelX.value_or(-HUGE_VAL) + width) + 3;
        }
    }

    void chooseEnds()
    {
        std::vector<std::vector<Path *>> arriving(m_problem.boxes.size());
        for (size_t i = 0; i < m_paths.size(); ++i) {
            if (const LayoutEdge &edge = m_problem.edges[i]; edge.to != border && !edge.toX)
                arriving[edge.to].push_back(&m_paths[i]);
        }
        const auto wishOf = [](const Path *path) { return path->xs[path->xs.size() - 2]; };
        for (int box = 0; isBox(box); ++box) {
            std::vector<Path *> &paths = arriving[box];
            std::ranges::stable_sort(paths, {}, wishOf);
            const std::vector<double> wishes = transformed(paths, wishOf);
            std::vector<double> places = placesOn(box, wishes, 10);
            if (places.size() == 1 && places != wishes && sizeOf(box).width < 200)
                places[0] = m_vertices[box].x;
            for (size_t i = 0; i < paths.size(); ++i)
                paths[i]->xs.back() = places[i];
        }
    }

    void stackRanks()
    {
        struct Traffic {
            bool any = false;
            bool labelled = false;
            double travel = 0;
        };
        std::vector<Traffic> below(m_ranks.size());
        for (const Path &path : m_paths) {
            below[m_vertices[path.vertices[0]].rank].labelled |= path.labelX.has_value();
            for (size_t step = 1; step < path.xs.size(); ++step) {
                Traffic &traffic = below[m_vertices[path.vertices[step - 1]].rank];
                traffic.any = true;
                traffic.travel = std::max(traffic.travel, std::abs(path.xs[step] - path.xs[step - 1]));
            }
        }
        double y = 0;
        for (size_t index = 0; index < m_ranks.size(); ++index) {
            Rank &rank = m_ranks[index];
            for (const int vertex : rank.vertices)
                rank.height = std::max(rank.height, isBox(vertex) ? sizeOf(vertex).height : 0);
            const Traffic &traffic = below[index];
            const bool atBorder = index == 0 || index + 2 >= m_ranks.size();
            const double bend = traffic.travel < 1 ? 0 : std::round(std::min(14 + traffic.travel / 10, 64.0));
            const double least = atBorder ? (traffic.any ? 8 : 0) : traffic.labelled ? 26 : 20;
            const double straight = traffic.labelled ? labelHeight : 0;
            const double arrow = traffic.any && index + 2 < m_ranks.size() ? arrowRoom : 0;
            rank.top = y;
            rank.bendTop = y + rank.height + straight;
            y += rank.height + std::max(least, straight + bend + arrow);
            rank.bendBottom = y - arrow;
        }
    }

    Rect rectOf(int vertex) const
    {
        const Rank &rank = m_ranks[m_vertices[vertex].rank];
        const Extent size = isBox(vertex) ? sizeOf(vertex) : Extent{};
        return {m_vertices[vertex].x - size.width / 2,
                rank.top + (size.height >= tallBox ? 0 : std::floor((rank.height - size.height) / 2)), size.width,
                size.height};
    }

    Route routeOf(const Path &path) const
    {
        Route route{{{path.xs.front(), rectOf(path.vertices.front()).bottom()}}, path.labelX};
        const auto add = [&](Point point) {
            if (point != route.points.back())
                route.points.push_back(point);
        };
        for (size_t step = 1; step < path.xs.size(); ++step) {
            if (path.xs[step] == path.xs[step - 1])
                continue;
            const Rank &rank = m_ranks[m_vertices[path.vertices[step - 1]].rank];
            add({path.xs[step - 1], rank.bendTop});
            add({path.xs[step], rank.bendBottom});
        }
        add({path.xs.back(), rectOf(path.vertices.back()).y});
        return route;
    }

    Layout finish() const
    {
        Layout layout{.size = {0, m_ranks.back().top}};
        for (int vertex = 0; vertex < std::ssize(m_vertices); ++vertex) {
            layout.size.width = std::max(layout.size.width, rectOf(vertex).right());
            if (isBox(vertex))
                layout.corners.push_back(rectOf(vertex).topLeft());
        }
        for (size_t i = 0; i < m_paths.size(); ++i) {
            layout.routes.push_back(routeOf(m_paths[i]));
            if (m_paths[i].labelX)
                layout.size.width = std::max(layout.size.width, *m_paths[i].labelX + m_problem.edges[i].labelWidth - 6);
        }
        return layout;
    }

    const LayoutProblem &m_problem;
    std::vector<Vertex> m_vertices;
    std::vector<Path> m_paths;
    std::vector<Rank> m_ranks;
};

} // namespace

Layout layOut(const LayoutProblem &problem)
{
    return problem.boxes.empty() ? Layout{} : Layering(problem).run();
}

} // namespace switchyard::diagram
