#pragma once

#include "core/exec/machine.h"

namespace switchyard {

/// A value of one graph, and the value of another that should be the same.
struct ValuePair {
    Value first;
    Value second;
};

/// Two runs have both computed a pair, in the same iterations.
struct Meeting {
    /// The pair's place in its list.
    size_t pair = 0;
    Tensor first;
    Tensor second;
    /// Of the second run, as are the rest.
    int64_t step = 0;
    Iterations within;
    /// The loop that each of those iterations is of. After its last iteration, a loop's variables count as those of one
    /// more.
    std::vector<const Node *> loops;
};

/// Runs two programs, and calls `meet` once for each meeting but those of handles and constants. If that returns false,
/// it is not called for that step or any later one again. A run that fails counts as far as it gets.
///
/// The two may order their work differently, so values of the first wait for their twins, but only up to `memoryBudget`
/// bytes: the pairs that do not fit meet in further runs. So only the meetings of one pair are sure to come in order.
void runSideBySide(const std::shared_ptr<const Program> &first, const std::shared_ptr<const Program> &second,
                   std::span<const ValuePair> pairs, size_t memoryBudget,
                   const std::function<bool(const Meeting &)> &meet);

/// ", in iteration 4 of 'while'", innermost first; "" outside of loops.
std::string placeText(const Graph &graph, std::span<const Node *const> loops, const Iterations &within);

} // namespace switchyard
