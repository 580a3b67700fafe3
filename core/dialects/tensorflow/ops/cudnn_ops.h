#pragma once

#include "core/graph/node.h"

namespace switchyard {
class OpRegistry;
} // namespace switchyard

namespace switchyard::tensorflow_ops {

/// One direction of one layer of a CudnnRNN. Each tensor has a first axis of gates: i, f, c and o for an LSTM, and r, z
/// and h for a GRU.
struct CudnnLayer {
    /// [gates, units, features] and [gates, units, units].
    Tensor weights;
    Tensor recurrence;
    /// Both [gates, units].
    Tensor inputBias;
    Tensor recurrentBias;
};

/// Whether it is a CudnnRNN of any version.
bool isCudnnRnn(const Node &node);
int cudnnDirections(const Node &node);
bool isTimeMajor(const Node &node);

/// Cuts up the node's `params`, into each direction of the first layer, then of the second, and so on. Throws Error if
/// they do not fit the sizes, and Inability for a form of the op that we lack.
std::vector<CudnnLayer> unpackCudnnLayers(const Node &node, const Tensor &params, int64_t features, int64_t units);

/// TensorFlow runs these on a GPU only, so no call of its own kernels is recorded for them.
void addCudnnOps(OpRegistry &ops);

} // namespace switchyard::tensorflow_ops
