#pragma once

#include "core/support/error.h"

namespace switchyard {

/// What to tell the user of the exception that is being handled, whatever its type.
inline Diagnostic describeCurrentException()
{
    try {
        throw;
    } catch (const Error &error) {
        return error.diagnostic();
    } catch (const std::bad_alloc &) {
        return {.cause = "There is not enough memory.",
                .remedy = Remedy("Free some, or choose fewer {}.", Setting::Outputs)};
    } catch (const std::exception &error) {
        return {.cause = error.what(), .remedy = "This is a fault in Switchyard; please report it with the model."};
    }
}

} // namespace switchyard
