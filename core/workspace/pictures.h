#pragma once

#include "core/diagram/view_state.h"
#include "core/workspace/conversion.h"

#include <span>

namespace switchyard {

/// One stage of a conversion, drawn.
struct StagePicture {
    std::string title;    ///< "Before".
    std::string subtitle; ///< "41 nodes, 3 Switch, 12 removed".
    diagram::DisplayList picture;
};

/// Draws a stage that the conversion kept. In `before`, what conversion removed is faded too. Throws Cancelled.
StagePicture drawStage(const std::shared_ptr<const Conversion> &conversion, Stage stage, diagram::ViewState view = {},
                       const std::stop_token &stop = {});

/// An SVG document of the pictures side by side, each under its title.
std::string toSvg(std::span<const StagePicture> pictures, diagram::Theme theme);

/// The region that a user names: by its whole regionPath(), as "cond:then" if only one is called so, or by the name
/// of its loop or call. Throws Error, with a suggestion.
diagram::RegionId findRegion(const Graph &graph, std::string_view path);

} // namespace switchyard
