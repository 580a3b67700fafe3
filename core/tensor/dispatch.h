#pragma once

#include "core/tensor/cast.h"
#include "core/tensor/fail.h"

// Each visitor calls `visit` with a value of the element type of a dtype that computeDType() gives.

namespace switchyard::math {

template <class Visit>
auto visitFloat(DType dtype, Visit visit)
{
    if (dtype == DType::Float32)
        return visit(float{});
    if (dtype != DType::Float64)
        failUnsupported(dtype);
    return visit(double{});
}

template <class Visit>
auto visitReal(DType dtype, Visit visit)
{
    switch (dtype) {
    case DType::Int32:
        return visit(int32_t{});
    case DType::Int64:
        return visit(int64_t{});
    case DType::UInt64:
        return visit(uint64_t{});
    default:
        return visitFloat(dtype, visit);
    }
}

/// Integer arithmetic is done in this type, since signed overflow is undefined and models rely on wrapping.
template <class T>
using Wrapping = typename std::conditional_t<std::is_integral_v<T> && std::is_signed_v<T>, std::make_unsigned<T>,
                                             std::type_identity<T>>::type;

/// The elements of a tensor that is being filled, whatever their type.
inline char *mutableData(Tensor &tensor)
{
    return static_cast<char *>(const_cast<void *>(tensor.data()));
}

inline const char *dataOf(const Tensor &tensor)
{
    return static_cast<const char *>(tensor.data());
}

} // namespace switchyard::math
