#pragma once

#include "core/pipeline/conversion.h"

namespace switchyard {

/// What making a stage had to leave, by who gave up.
struct StageRefusals {
    /// Nodes that have no ONNX form.
    std::vector<Refusal> unlowered;
    /// Nodes of the stage's graph that the target or the opset does not take.
    std::vector<Refusal> misfits;

    /// One message for both kinds.
    Diagnostic message() const;
};

/// The conversion must have the stage.
StageRefusals refusalsOf(const Conversion &conversion, Stage stage);

} // namespace switchyard
