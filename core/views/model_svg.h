#pragma once

#include "core/diagram/view_state.h"
#include "core/pipeline/conversion.h"

namespace switchyard {

struct ModelSvgOptions {
    /// Drawn side by side. The conversion must have kept each.
    std::vector<Stage> stages = {Stage::After};
    /// As findRegion() takes it, in the last of the stages. If empty, the whole graph.
    std::string region;
    /// As ViewState::levels.
    std::optional<int> levels;
    bool marksChanges = false;
    diagram::Theme theme = diagram::Theme::Light;
};

/// What the `svg` command writes. Throws Error, naming the file, or Cancelled.
std::string drawModelSvg(const std::shared_ptr<const Conversion> &conversion, const ModelSvgOptions &options);

} // namespace switchyard
