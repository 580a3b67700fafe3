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
        return {.cause = "There is not enough memory.", .remedy = "Free some, or choose fewer --outputs."};
    } catch (const std::exception &error) {
        return {.cause = error.what(), .remedy = "This is a fault in Switchyard; please report it with the model."};
    }
}

} // namespace switchyard
