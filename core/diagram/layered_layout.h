#pragma once

#include "core/diagram/geometry.h"

#include <optional>
#include <vector>

namespace switchyard::diagram {

/// Where in its container a box would like to be.
enum class Pull {
    None,
    Top,
    Bottom,
    Corner, ///< At the top, however crowded that is.
};

struct LayoutBox {
    Extent size;
    Pull pull = Pull::None;
    /// Of the boxes in a rank that have one, those with a lower order lie further left, if no two share theirs.
    std::optional<int> order;
};

/// In place of a box: the container's top, for the start of an edge, or its bottom, for the end.
inline constexpr int border = -1;

/// It leaves the bottom of `from` and arrives at the top of `to`.
struct LayoutEdge {
    int from = border;
    int to = border;
    /// Edges of one net have one start, and run together until they must part.
    int net = 0;
    /// From the box's left side, if the place is not free to choose.
    std::optional<double> fromX;
    std::optional<double> toX;
    /// How much it matters that the edge is short.
    int weight = 1;
    double labelWidth = 0;
};

/// The inside of one container. The edges make no cycle.
struct LayoutProblem {
    std::vector<LayoutBox> boxes;
    std::vector<LayoutEdge> edges;
    /// No edge comes in further left than this: the container's title is there.
    double firstEntry = 0;
};

struct Route {
    /// Each is below the one before. The edge is vertical at each of them.
    std::vector<Point> points;
    /// The left end of the label, which lies beside the start. Only one edge of a net has one, and only if it fits.
    std::optional<double> labelX;
};

struct Layout {
    Extent size;
    std::vector<Point> corners;
    std::vector<Route> routes;
};

/// Gives boxes that do not overlap, and routes that pass through none.
Layout layOut(const LayoutProblem &problem);

} // namespace switchyard::diagram
