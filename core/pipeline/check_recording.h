#pragma once

#include "core/compare/verify.h"
#include "core/pipeline/conversion.h"

namespace switchyard {

/// Holds `before`, and then `stage`, to values that another runtime recorded. The verdict is the first that has a
/// problem, or else the last.
///
/// `recorded` may name any tensor that could be an output. What it holds of the model's inputs is fed, unless the only
/// feed of the options has a value too. Throws Error if it names a tensor that the model lacks, or Cancelled.
Verdict checkAgainstRecording(std::shared_ptr<const Conversion> conversion, Stage stage, const Feeds &recorded,
                              VerifyOptions options);

} // namespace switchyard
