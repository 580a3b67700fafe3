#include "core/api/bridge.h"
#include "core/api/spellings.h"
#include "core/support/failure.h"

namespace switchyard::api {

Diagnostic toPublic(const core::Diagnostic &diagnostic)
{
    const std::string message = diagnostic.text(core::spellAsField);
    const std::string remedy = diagnostic.remedy.text(core::spellAsField);
    return {message, diagnostic.file, diagnostic.line, diagnostic.column, diagnostic.node, diagnostic.cause, remedy};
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
