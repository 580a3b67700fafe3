#pragma once

// Functions of each element that the rules and expansions of several dialects need.

#include "core/dialects/onnx/building/terms.h"

namespace switchyard::lowering {

inline Term sigmoid(Term x)
{
    return op("Sigmoid", {x});
}

inline Term clip(Term x, double lowest, double highest)
{
    return op("Clip", {x, x.like(lowest), x.like(highest)});
}

/// Rounds towards zero.
inline Term truncated(Term x)
{
    return isFloat(x.dtype()) ? where(x < 0, op("Ceil", {x}), op("Floor", {x})) : x;
}

} // namespace switchyard::lowering
