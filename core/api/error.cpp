#include "core/api/bridge.h"
#include "core/support/cancel.h"
#include "core/support/failure.h"

namespace switchyard::api {

Diagnostic toPublic(const core::Diagnostic &diagnostic)
{
    return {diagnostic.text(), diagnostic.file,  diagnostic.line,  diagnostic.column,
            diagnostic.node,   diagnostic.cause, diagnostic.remedy};
}

Error toPublicError(const core::Diagnostic &diagnostic)
{
    return Error(toPublic(diagnostic));
}

void rethrowAsPublic()
{
    try {
        throw;
    } catch (const CallersException &carried) {
        std::rethrow_exception(carried.thrown);
    } catch (const Error &) {
        throw;
    } catch (const core::Cancelled &) {
        throw Cancelled();
    } catch (...) {
        throw toPublicError(core::describeCurrentException());
    }
}

} // namespace switchyard::api
