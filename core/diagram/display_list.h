#pragma once

#include "core/diagram/geometry.h"
#include "core/diagram/palette.h"

#include <memory>
#include <optional>
#include <variant>

namespace switchyard::diagram {

struct Paint {
    Color color = Color::None;
    float opacity = 1;
};

inline constexpr double borderWidth = 1;
inline constexpr double lineWidth = 1.1;
/// Lengths in pixels, of a dashed border or line.
inline constexpr double dashLength = 3;
inline constexpr double dashGap = 2.5;
/// Of all that a faded element paints.
inline constexpr double fadedOpacity = 0.38;

struct RoundedBox {
    Rect rect;
    double radius = 0;
    Paint fill;
    Paint border;
    bool dashed = false;
    /// Only the two upper corners are round, as in the header of a card.
    bool squareBottom = false;
};

/// Inter, or DejaVu Sans Mono.
enum class Typeface { Sans, Mono };

struct Font {
    double size = 11; ///< In pixels.
    int weight = 400; ///< 400, 500, 600 or 700.
    Typeface typeface = Typeface::Sans;
};

enum class Anchor { Start, Middle, End };

struct TextRun {
    std::string text; ///< One line of valid UTF-8.
    Point position;   ///< On the baseline.
    Font font;
    Anchor anchor = Anchor::Start;
    Color color = Color::Text;
};

/// A chain of cubic Bezier curves: a start, then two control points and an end for each.
struct Curve {
    std::vector<Point> points;
    Color color = Color::Edge;
    bool dashed = false;
    double width = lineWidth;
};

/// Filled, with no border: an arrowhead.
struct Polygon {
    std::vector<Point> points;
    Color color = Color::Edge;
};

using Primitive = std::variant<RoundedBox, TextRun, Curve, Polygon>;

enum class ElementKind {
    Node,   ///< A card or a pill for `node`; or the whole of an If, a loop or a call, open or closed.
    Row,    ///< A constant `node`, or the last of some shape arithmetic, as a line in the card of its consumer.
    Port,   ///< A pill that names `value` away from its node: a capture, a hub, `next x`, a graph output.
    Region, ///< Region `regionIndex` of `node`. A loop's body and a call's region have none: the Node is their box.
    Scope,  ///< A frame, or a side of a predicate, where control flow is still Switch and Merge.
    Group,  ///< A module, a repeat, a slice or another group of nodes.
    Edge,   ///< Carries `value`, or is a control edge from `node`. One that crosses borders comes in pieces.
};

inline constexpr int noElement = -1;

/// One thing that can be pointed at, with what paints it.
struct Element {
    ElementKind kind = ElementKind::Node;
    /// The element that it lies in, which comes earlier in the list.
    int parent = noElement;
    /// A box's outline; for an edge, all that it paints.
    Rect bounds;
    std::vector<Primitive> primitives;

    /// The node to select. For a port or an edge, the one that makes the value.
    std::optional<NodeId> node;
    /// Which of the node's outputs a pill, a port, a row or an edge stands for; -1 if none.
    int output = -1;
    int regionIndex = -1;
    /// Its place in DisplayList::hierarchy, which says what it is called and holds; -1 for a row, a port or an edge.
    int box = -1;
    /// For an edge, the elements at its ends; noElement at the border of `parent`.
    int from = noElement;
    int to = noElement;
    /// The same past any borders. Where edges of one value run together, the target is the first of theirs.
    int source = noElement;
    int target = noElement;

    /// Where a debugger may write. For a value, the middle of the left side of a badge. For a loop, a region or a
    /// scope, the right end of the baseline of a note such as "iteration 3", for which the header leaves room.
    Point noteAnchor;
    std::string tooltip;

    /// Names it in ViewState::opened. Empty if it cannot be opened or closed.
    std::string key;
    bool open = false;
    bool faded = false;
};

struct Hierarchy;

/// A finished picture, with its corner at (0, 0). It keeps no pointer into the graph.
struct DisplayList {
    Extent size;
    /// In the order of painting. All that lies in an element follows it directly.
    std::vector<Element> elements;
    /// By node id: the element that shows the node, else the closed one that hides it, else noElement.
    std::vector<int> elementOfNode;
    /// All the boxes, open or not.
    std::shared_ptr<const Hierarchy> hierarchy;

    int find(NodeId node) const { return node < elementOfNode.size() ? elementOfNode[node] : noElement; }
};

} // namespace switchyard::diagram
