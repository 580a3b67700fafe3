#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// Replaces each recurrent layer with a Recurrence node, which lowers to one LSTM, GRU or RNN.
///
/// Needs:  a TensorFlow graph that was simplified, and that is to be lowered.
/// Gives:  a simplified graph. A loop or a BlockLSTM stays unless its mathematics is that of the op, and both forms
///         agree on made-up values. It also stays if the options forbid fusing or bound that loop by name, or if the
///         runtime lacks the op. A CudnnRNN has no other form, and so is always replaced if it can be.
/// Cost:   nothing much if no loop multiplies matrices. Else four steps of each layer, and the graph is analysed and
///         simplified once for each layer of the deepest stack.
bool fuseRecurrences(Graph &graph, PassContext &context);

} // namespace switchyard
