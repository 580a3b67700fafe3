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

/// Any Error of the work names the file, unless it names one already.
template <class Work>
auto namingFile(const std::string &file, Work work)
{
    try {
        return work();
    } catch (const Error &error) {
        throw error.inFile(file);
    }
}

/// The same for a node.
template <class Work>
auto namingNode(const std::string &node, Work work)
{
    try {
        return work();
    } catch (const Error &error) {
        throw error.atNode(node);
    }
}

} // namespace switchyard
