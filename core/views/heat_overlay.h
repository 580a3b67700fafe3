#pragma once

#include "core/views/overlay.h"

#include <functional>
#include <span>

namespace switchyard {

/// By element of a picture: its number, or nothing to leave it as it is.
using ElementValues = std::vector<std::optional<double>>;

/// A number for each box, to be shown as a colour. It serves any picture of one graph, whichever boxes are open.
struct Heat {
    /// What the legend calls the number.
    std::string title;
    std::function<ElementValues(const diagram::DisplayList &)> valuesOf;
    /// Writes a number in a few characters.
    std::function<std::string(double)> spell;
    /// For numbers that span many powers of ten. A linear scale starts at 0.
    bool isLogarithmic = false;
    diagram::Color color = diagram::Color::Else;
};

/// Whether an element is a card or a box, which holds nodes, and not a row, a port or an edge.
bool holdsNodes(const diagram::Element &element);

/// Gives each box the largest number among the nodes that it holds. `byNode` goes by id, and may be short.
ElementValues largestInBoxes(const diagram::DisplayList &picture, std::span<const std::optional<double>> byNode);

/// Writes each positive number on its box, tints the box if it is closed, and sets the legend. The largest finite
/// number on a closed box gets the full colour, and so do NaN and infinity.
void addHeat(const Heat &heat, const diagram::DisplayList &picture, Overlay &overlay);

} // namespace switchyard
