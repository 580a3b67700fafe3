#pragma once

#include "core/support/context.h"

namespace switchyard::app {

/// The main thread's context, which is current from the first call on. A command's flags set its limits.
inline Context &commandContext()
{
    static ScopedContext context;
    return context;
}

} // namespace switchyard::app
