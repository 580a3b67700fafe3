#include "core/support/context.h"

namespace switchyard {
namespace {

thread_local const Context *installed = nullptr;

} // namespace

const Context &currentContext()
{
    static const Context defaults;
    return installed ? *installed : defaults;
}

ScopedContext::ScopedContext(Context initial) : Context(std::move(initial)), m_outer(std::exchange(installed, this)) {}

ScopedContext::~ScopedContext()
{
    installed = m_outer;
}

} // namespace switchyard
