#pragma once

// Most ops need no rule for symbolic sizes, since their type rule can be asked. Each symbol among the inputs gets a
// large number of its own, and where that number comes out, so does the symbol:
//
//     Transpose([batch,seq,8])      is asked as  Transpose([30011,30713,8]),     which gives  [30713,30011,8]
//     Concat([past,8], [seq,8])     is asked as  Concat([30011,8], [30713,8]),   which gives  [60724,8]
//
// A second round, with other numbers in the opposite order, rules out chance and a choice of the smaller or larger.

#include "core/ops/sizes/size_call.h"

namespace switchyard {

/// Finds each dimension that is a copy, a sum or a multiple of the inputs' sizes. Sizes on which the rule fails unless
/// they are equal are broadcast, and become a demand. It is the rule of every op that has none.
void probeSizes(SizeCall &call);

/// Rules for an op that broadcasts its inputs, and for a product, as NumPy has them. Probing would find the same, but
/// only by having the type rule fail many times, which is slow.
void inferBroadcastSizes(SizeCall &call);
void inferMatMulSizes(SizeCall &call);

/// Also finds those of the form (n + c)//s and s*n - c, as windows, splits and crops give.
void probeSteppedSizes(SizeCall &call);

} // namespace switchyard
