#pragma once

#include "core/support/context.h"

// How deep the subgraphs of an ONNX file may nest. Protobuf recurses on them.

namespace switchyard {

inline constexpr int defaultReadNesting = 100;
/// ONNX's own libraries read 100 nested messages. A subgraph takes three, and the type of one of its values seven.
inline constexpr int defaultWrittenNesting = 30;
/// What a thread's stack has room for.
inline constexpr int highestNestingLimit = 1000;

inline int nestingLimitOr(int byDefault)
{
    const int chosen = currentContext().maxNesting;
    return chosen > 0 ? chosen : byDefault;
}

} // namespace switchyard
