#pragma once

#include "core/diagram/display_list.h"

namespace switchyard::diagram {

enum class FaceStyle {
    Card,      ///< A coloured header over rows.
    Pill,      ///< An input, an output or a port.
    Tag,       ///< A small pill that names a hub.
    Stack,     ///< A closed box.
    Condition, ///< The closed condition of a While.
    // Open boxes.
    Bare,     ///< The whole picture.
    Panel,    ///< A solid header over regions side by side.
    Outlined, ///< A tint with a border.
    Tinted,
};

struct FaceRow {
    std::string text;
    /// The constant or the shape arithmetic that it shows, if any.
    const Node *constant = nullptr;
    int output = 0;
    bool isExpression = false;
    /// It is shape arithmetic, and so lies on a chip.
    bool isSize = false;
};

struct Chip {
    std::string text;
    Color color = Color::Control; ///< Card makes it look like a tag.
};

/// What one box looks like, less its place and all that is in it.
struct Face {
    FaceStyle style = FaceStyle::Card;
    Color color = Color::Other;
    std::string title;
    /// In quieter letters after the title.
    std::string subtitle;
    /// At the right of a panel's header.
    std::string expression;
    std::vector<FaceRow> rows;
    /// Small labels under the rows.
    std::vector<Chip> chips;
    /// Whether the header leaves room for Element::noteAnchor.
    bool hasNote = false;
    /// For a repeat, "× 12". It follows the title.
    std::string count;
    /// A group that the author did not make has a dashed border when it is open.
    bool isDashed = false;
};

inline constexpr Font edgeLabelFont{9.5};

/// The size of a box that is not open; of the header, for one that is. Widths are even, so centres are whole.
Extent measure(const Face &face);
/// Where the title of an open box ends, from its left side.
double titleEnd(const Face &face);

double cornerRadius(const Face &face);

/// All but the rows that show a constant, which are elements of their own.
std::vector<Primitive> paint(const Face &face, const Rect &rect);
Rect rowBounds(const Face &face, const Rect &rect, size_t row);
std::vector<Primitive> paintRow(const Face &face, const Rect &rect, size_t row);
Point noteAnchorOf(const Face &face, const Rect &rect);

/// A head whose tip is at `tip`, pointing down or up.
Polygon arrowhead(Point tip, bool down, Color color);
inline constexpr double arrowLength = 6;

} // namespace switchyard::diagram
