#pragma once

#include "core/ops/control_flow.h"

namespace switchyard {

/// Whether the value is an integer scalar constant that equals `number`.
bool isConstantInt(Value value, int64_t number);

/// Whether a loop's carried value `index` is an integer scalar to which each iteration adds 1.
bool isCounter(const Node &loop, int index);
/// Whether it also starts at 0, and so is the number of the iteration.
bool isIterationNumber(const Node &loop, int index);

/// Whether a loop's condition region may be copied: once before the loop, and once at the end of its body. One that
/// draws random numbers or holds a loop may not.
bool mayCopyCondition(const Node &loop);

/// A condition region as a conjunction.
struct LoopTests {
    /// A counter stays below a limit that no iteration changes.
    struct Bound {
        int counter;
        Value limit;
        bool inclusive;
    };

    std::vector<Bound> bounds;
    Values others;
};

/// For a loop that has such a region.
LoopTests findLoopTests(const Node &loop);

/// Whether the conditions that a loop is given and that its body gives are always true, or absent.
bool isNeverBrokenOff(const LoopForm &form);

/// How often the body of any kind of loop runs, if constants and static shapes say so.
std::optional<int64_t> knownTripCount(const Node &loop);

} // namespace switchyard
