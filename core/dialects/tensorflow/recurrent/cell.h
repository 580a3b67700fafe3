#pragma once

#include "core/dialects/tensorflow/recurrent/step_forms.h"
#include "core/graph/node.h"

namespace switchyard::recurrent {

/// The weights and settings of one direction of ONNX's LSTM, GRU or RNN, laid out as that op takes them.
struct Cell {
    std::string op;
    Tensor weights;
    Tensor recurrence;
    Tensor biases;
    /// No tensor if it has none.
    Tensor peepholes;
    std::vector<Activation> activations;
    /// Whether a GRU's reset gate applies after the product with the recurrence.
    bool resetsAfter = false;

    int64_t units() const { return recurrence.dim(2); }
    int stateCount() const { return op == "LSTM" ? 2 : 1; }
    Attributes attributes(bool backwards) const;
};

/// Runs ONNX's op on [time, batch, features]. Gives the hidden state of every step, then the last states, the hidden
/// one first. `lengths` may be no tensor.
Tensors runCell(const Cell &cell, const Tensor &x, const Tensors &first, const Tensor &lengths, bool backwards = false);

// A trial runs a layer as it was and as a Cell, on made-up values.

inline constexpr int64_t trialSteps = 4;
inline constexpr int64_t trialBatch = 3;

/// Float32 values from -1 to 1, which the seed decides.
Tensor madeUp(const Dims &dims, uint32_t seed);
Tensor madeUpLengths(DType dtype);
/// Runs a node's kernel. A tensor that is none stands for an input that is left out. Throws Error.
Tensors runKernel(const Node &node, const Tensors &inputs);
/// Whether they differ by no more than another order of the sums explains.
bool agree(const Tensor &a, const Tensor &b);

} // namespace switchyard::recurrent
