#pragma once

#include "core/diagram/display_list.h"

#include <span>

namespace switchyard::diagram {

struct Pane {
    /// "Before", and "the file as it is". A pane with neither has no heading.
    std::string title;
    std::string subtitle;
    const DisplayList *picture = nullptr;
};

/// A self-contained SVG document with real text, of the panes side by side.
std::string toSvg(std::span<const Pane> panes, Theme theme);
std::string toSvg(const DisplayList &picture, Theme theme);

} // namespace switchyard::diagram
