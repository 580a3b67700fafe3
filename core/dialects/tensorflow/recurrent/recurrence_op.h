#pragma once

#include "core/graph/node.h"

namespace switchyard {
class OpRegistry;
} // namespace switchyard

namespace switchyard::recurrent {

/// Stands for ONNX's LSTM, GRU or RNN in a TensorFlow graph, from fusing until lowering. It has that op's attributes,
/// and differs from it as a loop does:
///
/// - No input or output has an axis for directions.
/// - Lengths may lie outside the time axis, or be one scalar. An entry with no steps keeps its first state.
/// - Time and batch may be empty.
inline OpId recurrenceOp()
{
    return {ownDomain, "Recurrence"};
}

/// "LSTM", "GRU" or "RNN".
inline constexpr std::string_view cellAttribute = "cell";
/// For each input, its Place. Those that are left out are zeros, or for the lengths all of the time axis.
inline constexpr std::string_view placesAttribute = "places";
/// Set if the batch of a state may be 1 where that of the input is not, or the other way round.
inline constexpr std::string_view broadcastsAttribute = "broadcasts";

/// Among the inputs of ONNX's op.
enum Place { InputPlace, WeightsPlace, RecurrencePlace, BiasesPlace, LengthsPlace, StatesPlace, PeepholesPlace = 7 };

void addRecurrenceOp(OpRegistry &ops);

} // namespace switchyard::recurrent
