#pragma once

#include "core/pipeline/problems.h"

namespace switchyard {

/// What the target or the opset of the options would refuse: first what converting to ONNX leaves, and then what it
/// mends. That conversion is tried, so it costs as much. Empty if the options ask for nothing.
std::vector<Problem> findTargetProblems(const Conversion &conversion);

} // namespace switchyard
