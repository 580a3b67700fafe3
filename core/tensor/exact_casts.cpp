#include "core/tensor/exact_casts.h"

namespace switchyard {
namespace {

/// The bits of precision, without a sign; 0 for any other kind of dtype.
int digitsOf(DType dtype)
{
    switch (dtype) {
    case DType::Bool:
        return 1;
    case DType::BFloat16:
        return 8;
    case DType::Float16:
        return 11;
    case DType::Float32:
        return 24;
    case DType::Float64:
        return 53;
    default:
        return isInteger(dtype) && !isNarrow(dtype) ? bitWidth(dtype) - (isUnsigned(dtype) ? 0 : 1) : 0;
    }
}

} // namespace

bool castsExactly(DType from, DType to)
{
    if (digitsOf(from) == 0 || digitsOf(to) == 0)
        return false;
    if (isFloat(from))
        return from == to || (isFloat(to) && elementSize(to) > elementSize(from));
    const bool isSigned = from != DType::Bool && !isUnsigned(from);
    return digitsOf(to) >= digitsOf(from) && !(isSigned && isUnsigned(to));
}

} // namespace switchyard
