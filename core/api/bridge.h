#pragma once

// How values and exceptions cross between the installed interface and the rest of core.

#include <switchyard/error.h>
#include <switchyard/tensor.h>

#include "core/graph/node.h"
#include "core/support/context.h"
#include "core/support/ranges.h"
#include "core/tensor/tensor.h"

#include <exception>

namespace switchyard::api {

namespace core = ::switchyard;

struct Bridge {
    template <class Handle, class... Parts>
    static Handle make(Parts &&...parts)
    {
        Handle handle;
        handle.m_impl = std::make_shared<const typename Handle::Impl>(std::forward<Parts>(parts)...);
        return handle;
    }

    /// Null for an empty Tensor or Value.
    template <class Handle>
    static const auto *open(const Handle &handle)
    {
        return handle.m_impl.get();
    }
};

inline core::DType toCore(DType dtype)
{
    return static_cast<core::DType>(dtype);
}

inline DType toPublic(core::DType dtype)
{
    return static_cast<DType>(dtype);
}

core::Shape toCore(const Shape &shape);
Shape toPublic(const core::Shape &shape);

/// Throws Error for an empty one.
const core::Tensor &toCore(const Tensor &tensor);
/// What Tensor::fromText() was given; null for any other tensor.
const std::string *literalOf(const Tensor &tensor);
/// A literal takes the type that is wanted, and so do the items of a list. Any other tensor stays as it is.
core::Tensor toCore(const Tensor &tensor, const core::ValueType &wanted);
/// A dataset points into its graph, so the result keeps `graph` alive if it holds a handle.
Tensor toPublic(core::Tensor tensor, std::shared_ptr<const void> graph = {});

Diagnostic toPublic(const core::Diagnostic &diagnostic);
std::vector<Diagnostic> toPublic(const core::Diagnostics &diagnostics);
Error toPublicError(const core::Diagnostic &diagnostic);

/// Throws the exception that is being handled as the interface promises it.
[[noreturn]] void rethrowAsPublic();

/// With the limits of setLimits(). A call from inside a callback takes nothing from the call around it.
core::Context libraryContext(const std::stop_token &stop);

/// Every call into core goes through this.
template <class Work>
decltype(auto) guarded(const std::stop_token &stop, Work work)
{
    const core::ScopedContext context(libraryContext(stop));
    try {
        return work();
    } catch (...) {
        rethrowAsPublic();
    }
}

template <class Work>
decltype(auto) guarded(Work work)
{
    return guarded({}, std::move(work));
}

/// Carries what a function of the caller's threw through core, which must not take it for a fault of its own.
struct CallersException {
    std::exception_ptr thrown;
};

/// Every call back to the caller goes through this.
template <class Function, class... Arguments>
auto callBack(const Function &function, const Arguments &...arguments)
{
    try {
        return function(arguments...);
    } catch (...) {
        throw CallersException{std::current_exception()};
    }
}

template <class... Functions>
void requireFunctions(const Functions &...functions)
{
    if (!(functions && ...))
        throw Error("A function is needed here, but an empty one was given.");
}

} // namespace switchyard::api
