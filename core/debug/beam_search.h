#pragma once

#include "core/debug/vocabulary.h"
#include "core/graph/node.h"
#include "core/ops/beam_record.h"

#include <filesystem>

namespace switchyard {

/// The same search with parents of rank 3, tokens that have both a batch and a beam axis, and lengths of rank 1 or 2.
/// Throws Error, naming the tensor, if the shapes or dtypes do not fit together.
BeamSearch normalized(BeamSearch search);

/// The tokens in the order of the final beams, in the shape that they were given: the hypotheses if there are any, each
/// filled up with the end token; else by gatherTree() if there is an end token and no length for each beam; otherwise
/// by gatherTreeFromArray(). Throws Error, also for a bad parent.
Tensor reorderedTokens(const BeamSearch &search);

bool isGatherTree(const Node &node);
/// Whether it is a GatherTree, or a search that records its own beams.
bool showsBeams(const Node &node);
/// From the four inputs of a GatherTree node. Throws Error.
BeamSearch beamSearchOfGatherTree(std::span<const Tensor> inputs);

/// JSON or .npz, with `array`, `parent_ids` and `sequence_length`, or with `step_ids`, `parent_ids`,
/// `max_sequence_lengths` and `end_token`; and if wanted `scores` and `vocabulary`. Throws Error, naming the file.
BeamSearch readBeamSearch(const std::filesystem::path &path);

} // namespace switchyard
