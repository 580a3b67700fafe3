#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// What an op's result is to a person who builds networks. It only serves to name values.
enum class ResultKind {
    Other,
    Squashed, ///< By a hyperbolic tangent.
    CellState,
    HiddenState,
    BestScores,
    BestPlaces, ///< Of the best scores.
    ChosenIds,
    EncodedIds, ///< Each as a vector.
    Probabilities,
    LogProbabilities,
    LookedUp, ///< Rows of input 0, which input 1 names.
};

ResultKind resultKindOf(Value value);

} // namespace switchyard
