#pragma once

#include "core/compare/tensor_difference.h"
#include "core/exec/machine.h"

#include <unordered_map>

// A detector's output joins boxes of hundreds of pixels with scores below 1. Measured against the whole, every score
// could be wrong unnoticed, so each tensor that was joined into an output is measured by itself.

namespace switchyard {

/// Which elements of an output were copied from which tensor.
struct OutputParts {
    /// Int32, in the output's shape: 1 for the first of `sources`, and 0 for none. No tensor if it is all one part.
    Tensor labels;
    Values sources;
};

/// Watches a run. Wherever it copies elements towards an output, the same kernel is given their labels.
///
/// It follows copying ops, conversions, calls and conditionals, but does not look into loops.
class PartTracker {
public:
    /// Only the outputs at these places are followed.
    PartTracker(const Graph &graph, const std::vector<size_t> &places);

    void observe(const Machine &machine);
    /// By output, once the run has finished.
    std::vector<OutputParts> parts() const;

private:
    /// Null if no copying op of this run gave the value.
    const Tensor *labelsOf(Value value) const;
    void label(const Node &node, const Machine &machine);

    const Graph &m_graph;
    const std::vector<size_t> m_places;
    std::vector<bool> m_isFollowed;
    std::unordered_map<NodeId, int64_t> m_branchesTaken;
    std::unordered_map<uint64_t, Tensor> m_labels;
    Values m_sources;
};

struct PartError {
    /// 0 if no part has an error.
    int32_t label = 0;
    /// As TensorError::relative.
    double relative = 0;
};

/// Of two float tensors, the part that is furthest off for its own size.
PartError worstPart(const Tensor &a, const Tensor &b, const OutputParts &parts);

/// The tensor with zeros outside one part.
Tensor onlyPart(const Tensor &tensor, const OutputParts &parts, int32_t label);

} // namespace switchyard
