#pragma once

#include "core/tensor/tensor.h"

namespace switchyard {

/// The whole beams that a beam search's steps spell, traced back from the last step through their parents.
///
/// `stepIds` and `parentIds` are integers of shape [time, batch, beam], and `maxSequenceLengths` has one for each
/// entry of the batch. Lengths are clamped to the time axis, and all after a beam's length or its first `endToken`
/// is `endToken`. A parent outside the beams is an Error, but only if a trace follows it.
Tensor gatherTree(const Tensor &stepIds, const Tensor &parentIds, const Tensor &maxSequenceLengths, int64_t endToken);

/// Reorders values that were recorded at each step, such as states or alignments, to follow the final beams.
///
/// `array` has any dtype, and the shape [time, batch, beam, ...] or [time, batch * beam, ...]; so has the result.
/// `parentIds` is [time, batch, beam] and `sequenceLength` is [batch, beam]. Past its length, a beam keeps its own
/// values.
Tensor gatherTreeFromArray(const Tensor &array, const Tensor &parentIds, const Tensor &sequenceLength);

} // namespace switchyard
