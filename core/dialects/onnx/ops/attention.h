#pragma once

// The steps of attention, for the expansions of ONNX's ops and of ONNX Runtime's. No dimension need be known.

#include "core/dialects/onnx/ops/expansions.h"

namespace switchyard::lowering {

/// From [batch, sequence, heads * size] to [batch, heads, sequence, size], and back.
Term splitHeads(Term x, int64_t heads);
Term mergeHeads(Term x);

/// Each head of [batch, heads, sequence, size] so many times in a row, for queries that share keys and values.
Term repeatHeads(Term x, Piece times);

/// Turns pairs of channels along the last axis, each by its angle. `cos` and `sin` have an entry for each pair, and
/// broadcast against the other axes. A pair is two neighbours if `interleaved`, and else lies in the two halves of the
/// channels that turn. Any further channels stay as they are.
Term rotated(Term x, Term cos, Term sin, bool interleaved);

} // namespace switchyard::lowering
