#pragma once

#include "core/dialects/model_file.h"

namespace switchyard {

/// Does what TensorFlow's loader does once it has read a model: runs the rest of its restore op, then its init op.
///
/// Needs:  a model as its reader gives it. One of any other format, or with nothing to run, stays as it is.
/// Gives:  each variable and table that those ops write holds what they left in it, as savedValueAttribute or
///         savedEntriesAttribute. One that they could not set up is marked with markLoadFailure(), with a warning.
/// Cost:   one run of the ops; if that fails, one more for each of their writes.
void startModel(ModelFile &model);

} // namespace switchyard
