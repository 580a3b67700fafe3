#pragma once

// GatherNd and the ScatterNd family can be told by "bad_indices_policy" to pass over coordinates outside the tensor.

#include "core/graph/node.h"
#include "core/tensor/indexing.h"

namespace switchyard::tensorflow_ops {

bool ignoresBadIndices(const Node &node);

/// As math::gatherNd(). Coordinates that are ignored read as zeros.
Tensor gatherNdByPolicy(const Node &node, const Tensor &x, const Tensor &indices);

/// As math::scatterNd(). The updates of coordinates that are ignored are dropped.
Tensor scatterNdByPolicy(const Node &node, const Tensor &x, const Tensor &indices, const Tensor &updates,
                         math::Combiner combiner);

} // namespace switchyard::tensorflow_ops
