#include "core/tensor/complex.h"
#include "core/tensor/dispatch.h"
#include "core/tensor/elementwise.h"
#include "core/tensor/float_kernels.h"
#include "core/tensor/parallel.h"

#include <cmath>

namespace switchyard::math {
namespace {

/// TensorFlow gives 0 for a result that is too small to be normal, and a logarithm shows the difference.
template <class T>
T normalErfc(T x)
{
    const T result = std::erfc(x);
    return result < std::numeric_limits<T>::min() ? 0 : result;
}

using Complex = std::complex<double>;
using UnaryRow = FloatKernels::Map;

template <class T, class Function>
UnaryRow row(Function)
{
    return [](const void *in, void *out, int64_t count) {
        for (int64_t i = 0; i < count; ++i)
            static_cast<std::invoke_result_t<Function, T> *>(out)[i] = Function()(static_cast<const T *>(in)[i]);
    };
}

/// For the ops in which networks spend time.
template <class T, class Function>
UnaryRow fastRow(Function)
{
    return [](const void *in, void *out, int64_t count) {
#pragma omp simd if (std::is_same_v<T, float>)
        for (int64_t i = 0; i < count; ++i)
            static_cast<T *>(out)[i] = Function()(static_cast<const T *>(in)[i]);
    };
}

double logGamma(double x)
{
    int sign = 0; // std::lgamma would write it to a global.
    return lgamma_r(x, &sign);
}

/// For real and complex floats alike.
template <class T>
UnaryRow analyticRow(Unary op)
{
    switch (op) {
        // clang-format off
    case Unary::Negate: return row<T>([](T x) { return -x; });
    case Unary::Square: return row<T>([](T x) { return x * x; });
    case Unary::Reciprocal: return row<T>([](T x) { return T(1) / x; });
    case Unary::Sqrt: return row<T>([](T x) { return std::sqrt(x); });
    case Unary::Rsqrt: return row<T>([](T x) { return T(1) / std::sqrt(x); });
    case Unary::Exp: return row<T>([](T x) { return std::exp(x); });
    case Unary::Log: return row<T>([](T x) { return std::log(x); });
    case Unary::Sin: return row<T>([](T x) { return std::sin(x); });
    case Unary::Cos: return row<T>([](T x) { return std::cos(x); });
    case Unary::Tan: return row<T>([](T x) { return std::tan(x); });
    case Unary::Asin: return row<T>([](T x) { return std::asin(x); });
    case Unary::Acos: return row<T>([](T x) { return std::acos(x); });
    case Unary::Atan: return row<T>([](T x) { return std::atan(x); });
    case Unary::Sinh: return row<T>([](T x) { return std::sinh(x); });
    case Unary::Cosh: return row<T>([](T x) { return std::cosh(x); });
    case Unary::Tanh: return row<T>([](T x) { return std::tanh(x); });
    case Unary::Asinh: return row<T>([](T x) { return std::asinh(x); });
    case Unary::Acosh: return row<T>([](T x) { return std::acosh(x); });
    case Unary::Atanh: return row<T>([](T x) { return std::atanh(x); });
    case Unary::Sigmoid: return row<T>([](T x) { return T(1) / (T(1) + std::exp(-x)); });
    case Unary::Abs: return row<T>([](T x) { return std::abs(x); });
    default: return nullptr;
        // clang-format on
    }
}

template <class T>
UnaryRow floatRow(Unary op)
{
    constexpr auto seluScale = T(1.0507009873554804934);
    constexpr auto seluAlpha = T(1.6732632423543772848);
    switch (op) {
        // clang-format off
    case Unary::Sign: return row<T>([](T x) { return std::isnan(x) ? x : T((x > 0) - (x < 0)); });
    case Unary::Expm1: return row<T>([](T x) { return std::expm1(x); });
    case Unary::Log1p: return row<T>([](T x) { return std::log1p(x); });
    case Unary::Erf: return row<T>([](T x) { return std::erf(x); });
    case Unary::Erfc: return row<T>([](T x) { return normalErfc(x); });
    case Unary::Lgamma: return row<T>([](T x) { return T(logGamma(x)); });
    case Unary::Floor: return row<T>([](T x) { return std::floor(x); });
    case Unary::Ceil: return row<T>([](T x) { return std::ceil(x); });
    case Unary::Round: return row<T>([](T x) { return std::nearbyint(x); });
    case Unary::Relu: return fastRow<T>([](T x) { return x < 0 ? T(0) : x; });
    case Unary::Relu6: return fastRow<T>([](T x) { return std::min(std::max(x, T(0)), T(6)); });
    case Unary::Elu: return row<T>([](T x) { return x < 0 ? std::expm1(x) : x; });
    case Unary::Selu: return row<T>([](T x) { return seluScale * (x < 0 ? seluAlpha * std::expm1(x) : x); });
    case Unary::Softplus: return row<T>([](T x) { return std::max(x, T(0)) + std::log1p(std::exp(-std::abs(x))); });
    case Unary::Softsign: return row<T>([](T x) { return x / (1 + std::abs(x)); });
    case Unary::IsNan: return row<T>([](T x) { return std::isnan(x); });
    case Unary::IsInf: return row<T>([](T x) { return std::isinf(x); });
    case Unary::IsFinite: return row<T>([](T x) { return std::isfinite(x); });
    default: return analyticRow<T>(op);
        // clang-format on
    }
}

UnaryRow complexRow(Unary op)
{
    switch (op) {
        // clang-format off
    case Unary::Sign: return row<Complex>([](Complex x) { return x == 0.0 ? x : x / std::abs(x); });
    case Unary::Expm1: return row<Complex>([](Complex x) { return std::exp(x) - 1.0; });
    case Unary::Log1p: return row<Complex>([](Complex x) { return std::log(x + 1.0); });
    case Unary::Conjugate: return row<Complex>([](Complex x) { return std::conj(x); });
    case Unary::Real: return row<Complex>([](Complex x) { return x.real(); });
    case Unary::Imaginary: return row<Complex>([](Complex x) { return x.imag(); });
    case Unary::Angle: return row<Complex>([](Complex x) { return std::arg(x); });
    default: return analyticRow<Complex>(op);
        // clang-format on
    }
}

template <class T>
UnaryRow integerRow(Unary op)
{
    using W = Wrapping<T>;
    switch (op) {
        // clang-format off
    case Unary::Abs: return row<T>([](T x) { return x > 0 ? x : T(0 - W(x)); });
    case Unary::Negate: return row<T>([](W x) { return T(0 - x); });
    case Unary::Sign: return row<T>([](T x) { return x > 0 ? T(1) : x == 0 ? T(0) : T(-1); });
    case Unary::Square: return row<T>([](W x) { return T(x * x); });
    case Unary::Relu: return row<T>([](T x) { return std::max<T>(x, 0); });
    case Unary::Relu6: return row<T>([](T x) { return std::clamp<T>(x, 0, 6); });
    case Unary::Not: return row<T>([](T x) { return T(~x); });
    case Unary::Floor: case Unary::Ceil: case Unary::Round: return row<T>([](T x) { return x; });
    default: return nullptr;
        // clang-format on
    }
}

UnaryRow findRow(Unary op, DType dtype)
{
    switch (dtype) {
    case DType::Float32:
        if (op == Unary::Exp)
            return floatKernels().exp;
        if (op == Unary::Tanh)
            return floatKernels().tanh;
        if (op == Unary::Erf)
            return floatKernels().erf;
        return op == Unary::Sigmoid ? floatKernels().sigmoid : floatRow<float>(op);
    case DType::Float64:
        return floatRow<double>(op);
    case DType::Int32:
        return integerRow<int32_t>(op);
    case DType::Int64:
        return integerRow<int64_t>(op);
    case DType::UInt64:
        return integerRow<uint64_t>(op);
    case DType::Complex128:
        return complexRow(op);
    case DType::Bool:
        return op == Unary::Not ? row<bool>([](bool x) { return !x; }) : nullptr;
    default:
        return nullptr;
    }
}

Tensor applyRow(UnaryRow mapElements, DType dtype, const Tensor &x)
{
    Tensor result = Tensor::uninitialized(dtype, x.dims());
    char *out = mutableData(result);
    if (x.size() < minElementsForThreads) {
        mapElements(x.data(), out, x.size());
        return result;
    }
    forEachRun(x.size(), 1, [&](int64_t first, int64_t end) {
        mapElements(dataOf(x) + first * elementSize(x.dtype()), out + first * elementSize(dtype), end - first);
    });
    return result;
}

} // namespace

DType resultDType(Unary op, DType dtype)
{
    if (op >= Unary::IsNan)
        return DType::Bool;
    if (isComplex(dtype) && (op >= Unary::Real || op == Unary::Abs))
        return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
    return dtype;
}

Tensor apply(Unary op, const Tensor &x)
{
    if ((op == Unary::Conjugate && !isComplex(x.dtype())) || (op == Unary::Abs && isUnsigned(x.dtype())))
        return x;
    const DType dtype = resultDType(op, x.dtype());
    if (const UnaryRow mapElements = findRow(op, x.dtype()))
        return applyRow(mapElements, dtype, x);
    if (!findRow(op, computeDType(x.dtype())))
        failUnsupported(x.dtype());
    return cast(apply(op, widened(x)), dtype);
}

} // namespace switchyard::math
