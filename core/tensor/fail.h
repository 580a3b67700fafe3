#pragma once

#include "core/support/inability.h"
#include "core/tensor/tensor.h"

#include <fmt/format.h>

namespace switchyard::math {
namespace detail {

inline std::string shown(const Dims &dims)
{
    return toString(dims);
}

inline std::string shown(DType dtype)
{
    return dtypeName(dtype);
}

template <class T>
const T &shown(const T &value)
{
    return value;
}

template <class... Args>
[[noreturn]] void failShowing(std::string_view format, const Args &...args)
{
    throw Error(fmt::vformat(format, fmt::make_format_args(args...)));
}

} // namespace detail

/// Throws Error with a formatted cause, in which dimensions and dtypes are spelled out. It stays out of line, so
/// that a check costs a kernel next to nothing.
template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view format, const Args &...args)
{
    detail::failShowing(format, detail::shown(args)...);
}

/// The same, for a form of an op that the real runtime has and we lack. Throws Inability.
template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void failUnable(std::string_view format, const Args &...args)
{
    throw Inability(fmt::format(fmt::runtime(format), detail::shown(args)...));
}

[[noreturn]] inline void failUnsupported(DType dtype)
{
    failUnable("This op does not work on {} values.", dtype);
}

inline void requireSameDType(const Tensor &a, const Tensor &b)
{
    if (a.dtype() != b.dtype())
        fail("The inputs must have one dtype, but are {} and {}.", a.dtype(), b.dtype());
}

} // namespace switchyard::math
