#pragma once

#include "core/graph/node.h"

namespace switchyard::lowering {

/// Whether the value is an integer scalar constant that equals `number`.
bool isConstantInt(Value value, int64_t number);

/// Whether loop variable `index` of a While is an integer scalar to which each iteration adds 1.
bool isCounter(const Node &loop, int index);
/// Whether it also starts at 0, and so is the number of the iteration.
bool isIterationNumber(const Node &loop, int index);

/// Whether a While's condition may be copied: once before the loop, and once at the end of its body. One that draws
/// random numbers or holds a loop is not.
bool mayCopyCondition(const Node &loop);

/// A While's condition as a conjunction.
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

LoopTests findLoopTests(const Node &loop);

} // namespace switchyard::lowering
