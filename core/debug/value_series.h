#pragma once

#include "core/debug/history.h"
#include "core/debug/tensor_stack.h"

namespace switchyard {

/// The innermost loop that computes a node anew in each iteration, as Level::node gives it; null if there is none.
const Node *loopAround(const Program &program, const Node &node);

/// Whether the last step began an iteration of this loop.
inline bool beginsIteration(const Machine &machine, const Node *loop)
{
    return machine.event().kind == Event::Kind::Iteration && machine.event().node == loop;
}

/// One value in each iteration of one run of its loop, as far as the run has gone.
struct ValueSeries {
    struct Entry {
        int64_t iteration = 0;
        /// The first step of that iteration at which the value is there.
        int64_t step = 0;
    };

    Value value;
    /// An iteration that did not compute the value has none.
    std::vector<Entry> entries;
    /// It has no tensor if there is a problem.
    TensorStack stack;
    std::string problem;
    /// The later iterations were left out, to save memory.
    bool isCut = false;
    /// From `firstStep` up to `endStep`, this is the run of the loop to show.
    int64_t firstStep = 0;
    int64_t endStep = INT64_MAX;
};

/// Replays the run. If the loop ran several times, it takes the last that had begun at the present step, or else the
/// first. Throws Cancelled.
ValueSeries collectSeries(const History &history, Value value);

} // namespace switchyard
