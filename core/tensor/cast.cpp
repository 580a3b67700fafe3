#include "core/tensor/cast.h"

#include "core/tensor/dispatch.h"
#include "core/tensor/strided.h"

#include <limits>

namespace switchyard::math {
namespace {

template <class Visit>
auto visitPlain(DType dtype, Visit visit)
{
    switch (dtype) {
    case DType::Bool:
        return visit(bool{});
    case DType::Int8:
        return visit(int8_t{});
    case DType::Int16:
        return visit(int16_t{});
    case DType::UInt8:
        return visit(uint8_t{});
    case DType::UInt16:
        return visit(uint16_t{});
    case DType::UInt32:
        return visit(uint32_t{});
    default:
        return visitReal(dtype, visit);
    }
}

template <class To, class From>
To convert(From value)
{
    if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
        using Wide = std::conditional_t<sizeof(To) < 4 || std::is_same_v<To, int32_t>, int32_t, int64_t>;
        constexpr Wide lowest = std::numeric_limits<Wide>::min();
        constexpr auto limit = -static_cast<From>(lowest);
        if (std::is_same_v<To, uint64_t> && value >= limit && value < 2 * limit)
            return static_cast<To>(value);
        return static_cast<To>(value >= -limit && value < limit ? static_cast<Wide>(value) : lowest);
    } else {
        return static_cast<To>(value);
    }
}

template <class To, class From>
void convertAll(const void *from, void *to, int64_t count)
{
    for (int64_t i = 0; i < count; ++i)
        static_cast<To *>(to)[i] = convert<To>(static_cast<const From *>(from)[i]);
}

template <class Half>
Tensor halvesToFloats(const Tensor &tensor)
{
    Tensor result = Tensor::uninitialized(DType::Float32, tensor.dims());
    std::ranges::transform(tensor.values<Half>(), result.mutableValues<float>().begin(), &Half::toFloat);
    return result;
}

template <class Half>
Tensor toHalves(const Tensor &tensor)
{
    const Tensor floats = cast(tensor, DType::Float32);
    Tensor result = Tensor::uninitialized(dtypeOf<Half>, tensor.dims());
    std::ranges::transform(floats.values<float>(), result.mutableValues<Half>().begin(), &Half::from);
    return result;
}

Tensor toNarrowIntegers(const Tensor &tensor, DType dtype)
{
    const int mask = (1 << bitWidth(dtype)) - 1;
    const Tensor bytes = cast(tensor, DType::UInt8);
    Tensor result = Tensor::uninitialized(dtype, tensor.dims());
    std::ranges::transform(bytes.bytes(), result.mutableBytes().begin(), [mask](char byte) { return byte & mask; });
    return result;
}

DType partDType(DType complex)
{
    return complex == DType::Complex64 ? DType::Float32 : DType::Float64;
}

Tensor fromComplex(const Tensor &tensor, DType dtype)
{
    const Tensor pairs = bitcast(tensor, partDType(tensor.dtype()));
    if (isComplex(dtype))
        return bitcast(cast(pairs, partDType(dtype)), dtype);
    return cast(readStrided(pairs, {tensor.size()}, {{2}}), dtype).reshaped(tensor.dims());
}

Tensor toComplex(const Tensor &tensor, DType dtype)
{
    Tensor pairs = Tensor::zeros(partDType(dtype), joinDims(tensor.dims(), {2}));
    copyStrided({tensor.size()}, pairs, {{2}}, cast(tensor, pairs.dtype()), {{1}});
    return bitcast(pairs, dtype);
}

Tensor extremeOf(DType dtype, bool highest, bool finite)
{
    const double sign = highest ? 1 : -1;
    if (isNarrow(dtype) && (finite || dtype != DType::Float8E5M2))
        return scalarOf(dtype, highest ? highestNarrow(dtype) : lowestNarrow(dtype));
    if (isFloat(dtype) && !finite)
        return scalarOf(dtype, sign * std::numeric_limits<double>::infinity());
    if (dtype == DType::Float16 || dtype == DType::BFloat16)
        return scalarOf(dtype, sign * (dtype == DType::Float16 ? 0x1.ffcp15 : 0x1.fep127));
    return visitPlain(dtype, [highest]<class T>(T) {
        return Tensor::scalar(highest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest());
    });
}

} // namespace

Tensor cast(const Tensor &tensor, DType dtype)
{
    if (tensor.dtype() == dtype)
        return tensor;
    if (isComplex(tensor.dtype()))
        return fromComplex(tensor, dtype);
    if (isComplex(dtype))
        return toComplex(tensor, dtype);
    if (tensor.dtype() == DType::Float16)
        return cast(halvesToFloats<Float16>(tensor), dtype);
    if (tensor.dtype() == DType::BFloat16)
        return cast(halvesToFloats<BFloat16>(tensor), dtype);
    if (isNarrow(tensor.dtype()))
        return cast(narrowToFloats(tensor), dtype);
    if (isNarrow(dtype))
        return isFloat(dtype) ? castToNarrowFloat(tensor, dtype, Overflow::InfinityOrNan)
                              : toNarrowIntegers(tensor, dtype);
    if (dtype == DType::Float16)
        return toHalves<Float16>(tensor);
    if (dtype == DType::BFloat16)
        return toHalves<BFloat16>(tensor);
    const auto convertElements = visitPlain(tensor.dtype(), [dtype]<class From>(From) {
        return visitPlain(dtype, []<class To>(To) { return &convertAll<To, From>; });
    });
    Tensor result = Tensor::uninitialized(dtype, tensor.dims());
    convertElements(tensor.data(), mutableData(result), tensor.size());
    return result;
}

Tensor castToNarrowFloat(const Tensor &tensor, DType dtype, Overflow overflow, PowerRounding rounding)
{
    const Tensor exact = cast(tensor, DType::Float64);
    Tensor result = Tensor::uninitialized(dtype, tensor.dims());
    std::ranges::transform(exact.values<double>(), result.mutableBytes().begin(),
                           [=](double value) { return narrowFloatCode(dtype, value, overflow, rounding); });
    return result;
}

DType computeDType(DType dtype)
{
    if (isNarrow(dtype))
        return isFloat(dtype) ? DType::Float32 : DType::Int32;
    switch (dtype) {
    case DType::Float16:
    case DType::BFloat16:
        return DType::Float32;
    case DType::Int8:
    case DType::Int16:
    case DType::UInt8:
    case DType::UInt16:
        return DType::Int32;
    case DType::UInt32:
        return DType::Int64;
    case DType::Complex64:
        return DType::Complex128;
    default:
        return dtype;
    }
}

Tensor widened(const Tensor &tensor)
{
    return cast(tensor, computeDType(tensor.dtype()));
}

Tensor scalarOf(DType dtype, double value)
{
    return cast(Tensor::scalar(value), dtype);
}

Tensor lowestOf(DType dtype, bool finite)
{
    return extremeOf(dtype, false, finite);
}

Tensor highestOf(DType dtype, bool finite)
{
    return extremeOf(dtype, true, finite);
}

Dims bitcastDims(Dims dims, DType from, DType to)
{
    const auto fromWidth = static_cast<int64_t>(elementSize(from));
    const auto toWidth = static_cast<int64_t>(elementSize(to));
    if (fromWidth == 0 || toWidth == 0)
        failUnsupported(fromWidth == 0 ? from : to);
    if (fromWidth > toWidth)
        dims.push_back(fromWidth / toWidth);
    if (fromWidth < toWidth) {
        requireRankAtLeast(dims, 1, "The input");
        sameDim(dims.back(), toWidth / fromWidth);
        dims.pop_back();
    }
    return dims;
}

Tensor bitcast(const Tensor &tensor, DType dtype)
{
    return Tensor::fromBytes(dtype, bitcastDims(tensor.dims(), tensor.dtype(), dtype), tensor.bytes());
}

} // namespace switchyard::math
