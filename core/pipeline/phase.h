#pragma once

#include <string_view>

namespace switchyard {

/// The steps of the work on one model. Those up to Writing come in this order, though some may be left out.
enum class Phase { Reading, Pruning, Loops, Conds, Folding, Lowering, Writing, Verifying, Drawing, Running };

/// "structuring loops".
std::string_view describePhase(Phase phase);

/// Tells the context's listener, if it has one, that a phase begins.
void announcePhase(Phase phase);

} // namespace switchyard
