#pragma once

#include "core/dialects/onnx/search/search_settings.h"

namespace switchyard::onnx_search {

/// Float32 [rows, vocabulary]: how good each token would be as the next of each of the Int32 `sequences`.
///
/// These are the last position's `logits`, for a beam search as log-probabilities, after ONNX Runtime's logits
/// processors. A token that those rule out gets the lowest finite float. Throws Error.
Tensor scoreTokens(const SearchSettings &settings, const Tensor &logits, const Tensor &sequences);

} // namespace switchyard::onnx_search
