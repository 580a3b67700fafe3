#pragma once

#include "core/tensor/tensor.h"

#include <optional>
#include <string>
#include <vector>

namespace switchyard {

/// A sequence that a search has set aside as one of its results.
struct Hypothesis {
    /// In steps, without the end token. The search chose that in the next step, if there was one.
    int length = 0;
    /// Where it lay in its last step.
    int lastBeam = 0;
    /// What the search ranks it by, so after any penalty on length.
    double score = 0;

    bool operator==(const Hypothesis &) const = default;
};

/// What a beam search recorded. Any tensors will do if their shapes fit, such as a stack() of a loop's values.
struct BeamSearch {
    /// Of any dtype: [time, batch, beam, ...] or [time, batch * beam, ...].
    Tensor tokens;
    /// Integers: [time, batch, beam], or [time, beam] for a batch of one. Each is a beam of the step before.
    Tensor parents;
    /// Optional integers: [batch] as GatherTree takes them, [batch, beam] as gatherTreeFromArray() does, or
    /// [time, batch, beam], of which the last step counts.
    Tensor lengths;
    /// Optional numbers, one for each parent.
    Tensor scores;
    std::optional<int64_t> endToken;
    /// Empty if a sequence that ends stays in the beam, as in TensorFlow, so that the last step holds the final beams.
    /// In ONNX Runtime it leaves, and these are the final beams: for each batch entry one for each beam, best first.
    std::vector<std::vector<Hypothesis>> hypotheses;
    /// The word for each token.
    std::vector<std::string> vocabulary;

    bool operator==(const BeamSearch &) const = default;
};

} // namespace switchyard
