#pragma once

#include "core/graph/node.h"

#include <filesystem>

namespace switchyard {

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
    /// The word for each token.
    std::vector<std::string> vocabulary;
};

/// The same search with parents of rank 3, tokens that have both a batch and a beam axis, and lengths of rank 1 or 2.
/// Throws Error, naming the tensor, if the shapes or dtypes do not fit together.
BeamSearch normalized(BeamSearch search);

/// The tokens in the order of the final beams, in the shape that they were given: by gatherTree() if there is an end
/// token and no length for each beam, otherwise by gatherTreeFromArray(). Throws Error, also for a bad parent.
Tensor reorderedTokens(const BeamSearch &search);

bool isGatherTree(const Node &node);
/// From the four inputs of a GatherTree node. Throws Error.
BeamSearch beamSearchOfGatherTree(std::span<const Tensor> inputs);

/// JSON or .npz, with `array`, `parent_ids` and `sequence_length`, or with `step_ids`, `parent_ids`,
/// `max_sequence_lengths` and `end_token`; and if wanted `scores` and `vocabulary`. Throws Error, naming the file.
BeamSearch readBeamSearch(const std::filesystem::path &path);

/// A word on each line. Throws Error, naming the file.
std::vector<std::string> readVocabulary(const std::filesystem::path &path);

} // namespace switchyard
