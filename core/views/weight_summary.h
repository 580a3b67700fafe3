#pragma once

#include "core/graph/graph.h"
#include "core/views/tensor_summary.h"

namespace switchyard {

/// A stored tensor that a node holds or takes.
struct NodeWeight {
    /// The argument that takes it; "" for the node's own.
    std::string argument;
    const Node *source = nullptr;
    Tensor tensor;
};

/// The node's own value, or else those of its inputs that are stored: any numbers but a few, or the integers of a
/// shape.
std::vector<NodeWeight> weightsAt(const Node &node);

struct WeightSummary {
    TensorStatistics statistics;
    /// How many finite elements lie in each of equal bins from the minimum to the maximum. Empty if all are equal.
    std::vector<int64_t> histogram;
};

/// It reads every element twice, so the window calls it in a job. Throws Error or Cancelled.
WeightSummary summarizeWeight(const Tensor &tensor);

} // namespace switchyard
