#pragma once

#include "core/pipeline/conversion.h"

namespace switchyard {

/// Whether the options ask for anything that could make `fitted` differ from `after`.
inline bool asksForFitting(const FitOptions &options)
{
    return options != FitOptions{.fuse = options.fuse};
}

/// `fitted` if the conversion has that stage and it differs from `after`, and else `after`.
Stage resultStage(const Conversion &conversion);

/// A graph with every input that a run of this stage may be fed: those of `before`, and the state that fitting exposed.
std::shared_ptr<const Graph> graphToFeed(const Conversion &conversion, Stage stage);

} // namespace switchyard
