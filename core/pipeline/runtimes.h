#pragma once

#include "core/passes/flatten/fit_options.h"
#include "core/passes/flatten/runtime.h"

namespace switchyard {

/// The runtime that the options name, with their opset. Throws Error.
Runtime runtimeFor(const FitOptions &options);

} // namespace switchyard
