#pragma once

#include "core/dialects/onnx/split/cut_at_loop.h"
#include "core/pipeline/conversion.h"

namespace switchyard {

struct SplitModel {
    /// As ONNX, under the names that they are written with.
    LoopParts parts;
    Diagnostics warnings;
};

/// Cuts a model at a loop that lies in no other, and fits each part to the target of the conversion's options. That
/// loop is neither fused nor unrolled. Its name may be "" if there is only one. Throws Error or Cancelled.
SplitModel splitModel(const Conversion &conversion, const std::string &loopName);

} // namespace switchyard
