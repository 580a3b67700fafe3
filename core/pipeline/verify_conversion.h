#pragma once

#include "core/compare/verify.h"
#include "core/pipeline/conversion.h"

namespace switchyard {

// Both throw as verifyGraphs() does.

/// Holds a stage that the conversion kept to `before`.
Verdict verifyStage(const Conversion &conversion, Stage stage, VerifyOptions options);

/// Compares two models as their files have them. One may be the other in a narrower type.
Verdict verifyModels(const Conversion &first, const Conversion &second, VerifyOptions options);

} // namespace switchyard
