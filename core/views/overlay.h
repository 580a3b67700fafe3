#pragma once

#include "core/diagram/display_list.h"

namespace switchyard {

/// What is laid over a picture without laying it out again.
struct Overlay {
    /// By element; both may be short. Fading adds to the picture's own.
    std::vector<bool> faded;
    /// Elements whose text gives way to a mark.
    std::vector<bool> unlabelled;
    /// Painted over all.
    std::vector<diagram::Element> marks;
    /// With its corner at (0, 0). It stays in a corner of the view, and an export has it under the picture.
    std::optional<diagram::Element> legend;

    bool fades(int element) const { return element < std::ssize(faded) && faded[element]; }
    bool unlabels(int element) const { return element < std::ssize(unlabelled) && unlabelled[element]; }
};

/// One picture that looks as the two do together, for export.
diagram::DisplayList flattened(diagram::DisplayList picture, const Overlay &overlay);

/// The part of a picture around some of its elements: all that lies wholly within their bounds, with a margin,
/// and the overlay's marks beside them.
diagram::DisplayList cropped(const diagram::DisplayList &picture, const Overlay &overlay,
                             const std::vector<int> &elements);

/// Fades what shows none of the nodes that are `kept`, by id.
void fadeAllBut(const std::vector<bool> &kept, const diagram::DisplayList &picture, Overlay &overlay);

} // namespace switchyard
