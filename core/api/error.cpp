#include "core/api/bridge.h"
#include "core/api/language.h"
#include "core/support/failure.h"

namespace switchyard::api {

Diagnostic toPublic(const core::Diagnostic &diagnostic)
{
    const std::string message = diagnostic.text(spellForCaller);
    const std::string remedy = diagnostic.remedy.text(spellForCaller);
    return {message, diagnostic.file, diagnostic.line, diagnostic.column, diagnostic.node, diagnostic.cause, remedy};
}

std::vector<Diagnostic> toPublic(const core::Diagnostics &diagnostics)
{
    return transformed(diagnostics, [](const core::Diagnostic &one) { return toPublic(one); });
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
