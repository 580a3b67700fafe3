#pragma once

#include "core/dialects/tensorflow/lowering/rules.h"

namespace switchyard::lowering {

/// The rule for what fusing made of a recurrent layer; see recurrent/recurrence_op.h.
Terms lowerRecurrence(C c);

} // namespace switchyard::lowering
