#pragma once

// What the dialects' rules for symbolic sizes share.

#include "core/ops/sizes/probing.h"

namespace switchyard {

/// Input 0 takes the shape in input 1, where -1 stands for the rest. If `zeroCopies`, a 0 keeps a dimension as it is.
void inferReshapeSizes(SizeCall &call, bool zeroCopies);
/// The inputs are a start, a limit and a step.
void inferRangeSizes(SizeCall &call);
/// For a reduction that multiplies.
void inferProductSizes(SizeCall &call);

/// The length of Python's `[begin:end:step]` of an axis, where a missing end is left out. A negative step is
/// understood only with both left out.
Size sliceLength(const Size &dim, const std::optional<Size> &begin, const std::optional<Size> &end, const Size &step);

/// Input 1 names places along an axis of input 0.
void inferGatherSizes(SizeCall &call, std::optional<int64_t> axis);
/// The last axis of input 1 holds coordinates in input 0, from the axis `first` on.
void inferCoordinateSizes(SizeCall &call, int64_t first);

} // namespace switchyard
