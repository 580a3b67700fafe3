#pragma once

#include "core/pipeline/conversion.h"

namespace switchyard {

/// The conversion with a stage that it did not keep. It shares the graphs that it had, so pointers into them hold.
/// Throws as `convert` does.
std::shared_ptr<const Conversion> withStage(std::shared_ptr<const Conversion> conversion, Stage stage,
                                            const std::stop_token &stop = {});

} // namespace switchyard
