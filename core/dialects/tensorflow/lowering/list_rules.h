#pragma once

#include "core/dialects/tensorflow/lowering/rules.h"

namespace switchyard::lowering {

/// The buffer that a list, new from `maker`, becomes once its first elements are `rows`. `count` is their number, or
/// any negative one for none.
Term bufferStartingWith(const Call &maker, Term rows, Term count);

} // namespace switchyard::lowering
