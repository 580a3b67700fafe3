#include "core/tensor/complex.h"
#include "core/tensor/dispatch.h"
#include "core/tensor/elementwise.h"
#include "core/tensor/limits.h"
#include "core/tensor/parallel.h"
#include "core/tensor/strided.h"

#include <cmath>
#include <utility>

namespace switchyard::math {
namespace {

using Complex = std::complex<double>;

template <class T, class Function>
void plainRow(const void *a, int64_t stepA, const void *b, int64_t stepB, void *out, int64_t count)
{
    auto *results = static_cast<std::invoke_result_t<Function, T, T> *>(out);
    for (int64_t i = 0; i < count; ++i)
        results[i] = Function()(static_cast<const T *>(a)[i * stepA], static_cast<const T *>(b)[i * stepB]);
}

template <class Function>
void vectorRow(const void *a, int64_t stepA, const void *b, int64_t stepB, void *out, int64_t count)
{
    const auto *x = static_cast<const float *>(a);
    const auto *y = static_cast<const float *>(b);
    auto *results = static_cast<float *>(out);
    if (count < 4) {
        plainRow<float, Function>(a, stepA, b, stepB, out, count);
    } else if (stepA == 0) {
        const float first = *x;
#pragma omp simd
        for (int64_t i = 0; i < count; ++i)
            results[i] = Function()(first, y[i]);
    } else if (stepB == 0) {
        const float second = *y;
#pragma omp simd
        for (int64_t i = 0; i < count; ++i)
            results[i] = Function()(x[i], second);
    } else {
#pragma omp simd
        for (int64_t i = 0; i < count; ++i)
            results[i] = Function()(x[i], y[i]);
    }
}

template <class T, class Function>
BinaryRow row(Function)
{
    return &plainRow<T, Function>;
}

/// For the ops in which networks spend time.
template <class T, class Function>
BinaryRow fastRow(Function)
{
    if constexpr (std::is_same_v<T, float>)
        return &vectorRow<Function>;
    else
        return &plainRow<T, Function>;
}

template <class T>
BinaryRow equalityRow(Binary op)
{
    if (op == Binary::Equal)
        return row<T>([](const T &a, const T &b) { return a == b; });
    return op == Binary::NotEqual ? row<T>([](const T &a, const T &b) { return a != b; }) : nullptr;
}

template <class T>
BinaryRow orderRow(Binary op)
{
    switch (op) {
    case Binary::Less:
        return row<T>([](T a, T b) { return a < b; });
    case Binary::LessEqual:
        return row<T>([](T a, T b) { return a <= b; });
    case Binary::Greater:
        return row<T>([](T a, T b) { return a > b; });
    case Binary::GreaterEqual:
        return row<T>([](T a, T b) { return a >= b; });
    case Binary::Maximum:
        return fastRow<T>([](T a, T b) { return std::isunordered(a, b) ? T(a + b) : std::max(a, b); });
    case Binary::Minimum:
        return fastRow<T>([](T a, T b) { return std::isunordered(a, b) ? T(a + b) : std::min(a, b); });
    default:
        return equalityRow<T>(op);
    }
}

template <class T>
BinaryRow ringRow(Binary op)
{
    using W = Wrapping<T>;
    switch (op) {
    case Binary::Add:
        return fastRow<T>([](W a, W b) { return T(a + b); });
    case Binary::Subtract:
        return fastRow<T>([](W a, W b) { return T(a - b); });
    case Binary::Multiply:
        return fastRow<T>([](W a, W b) { return T(a * b); });
    case Binary::SquaredDifference:
        if constexpr (std::is_same_v<T, Complex>)
            return row<T>([](T a, T b) { return T(std::norm(a - b)); });
        else
            return fastRow<T>([](W a, W b) { return T((a - b) * (a - b)); });
    default:
        if constexpr (std::is_same_v<T, Complex>)
            return equalityRow<T>(op);
        else
            return orderRow<T>(op);
    }
}

/// For real and complex floats alike.
template <class T>
BinaryRow fieldRow(Binary op)
{
    switch (op) {
    case Binary::Divide:
        return fastRow<T>([](T a, T b) { return a / b; });
    case Binary::Power:
        return row<T>([](T a, T b) { return b == T(2) ? a * a : b == T(0) ? T(1) : std::pow(a, b); });
    case Binary::DivideNoNan:
        return row<T>([](T a, T b) { return b == T(0) ? T(0) : a / b; });
    case Binary::MultiplyNoNan:
        return row<T>([](T a, T b) { return b == T(0) ? T(0) : a * b; });
    case Binary::Xdivy:
        return row<T>([](T a, T b) { return a == T(0) ? T(0) : a / b; });
    case Binary::Xlogy:
        return row<T>([](T a, T b) { return a == T(0) ? T(0) : a * std::log(b); });
    default:
        return ringRow<T>(op);
    }
}

template <class T>
T withSignOf(T divisor, T remainder)
{
    return remainder != 0 && (remainder < T(0)) != (divisor < T(0)) ? remainder + divisor : remainder;
}

template <class T>
BinaryRow floatRow(Binary op)
{
    switch (op) {
    case Binary::FloorDivide:
        return row<T>([](T a, T b) { return std::floor(a / b); });
    case Binary::TruncateDivide:
        return row<T>([](T a, T b) { return std::trunc(a / b); });
    case Binary::FloorMod:
        return row<T>([](T a, T b) { return withSignOf(b, std::fmod(a, b)); });
    case Binary::TruncateMod:
        return row<T>([](T a, T b) { return std::fmod(a, b); });
    case Binary::Atan2:
        return row<T>([](T a, T b) { return std::atan2(a, b); });
    case Binary::NextAfter:
        return row<T>([](T a, T b) { return std::nextafter(a, b); });
    case Binary::Xlog1py:
        return row<T>([](T a, T b) { return a == 0 ? T(0) : a * std::log1p(b); });
    case Binary::LeakyRelu:
        return fastRow<T>([](T a, T b) { return a * (a > 0 ? T(1) : b); });
    default:
        return fieldRow<T>(op);
    }
}

template <class T>
struct Division {
    Division(T a, T b)
    {
        if (b == 0)
            fail("Integer division by zero.");
        // The lowest value divided by -1 would trap.
        const bool negates = std::is_signed_v<T> && b == T(-1);
        quotient = negates ? T(0 - Wrapping<T>(a)) : a / b;
        remainder = negates ? 0 : a % b;
    }

    T quotient;
    T remainder;
};

template <class T>
T integerPower(T base, T exponent)
{
    if (std::cmp_less(exponent, 0))
        fail("An integer cannot be raised to the negative power {}.", exponent);
    Wrapping<T> result = 1;
    for (Wrapping<T> square = base; exponent > 0; exponent /= 2, square *= square)
        result *= exponent % 2 == 1 ? square : 1;
    return T(result);
}

template <class T>
T shiftCount(T count)
{
    return std::clamp<T>(count, 0, sizeof(T) * 8 - 1);
}

template <class T>
BinaryRow bitRow(Binary op)
{
    if (op == Binary::And)
        return row<T>([](T a, T b) { return T(a & b); });
    if (op == Binary::Or)
        return row<T>([](T a, T b) { return T(a | b); });
    return op == Binary::Xor ? row<T>([](T a, T b) { return T(a ^ b); }) : nullptr;
}

template <class T>
BinaryRow integerRow(Binary op)
{
    switch (op) {
    case Binary::Divide:
    case Binary::TruncateDivide:
        return row<T>([](T a, T b) { return Division(a, b).quotient; });
    case Binary::FloorDivide:
        return row<T>([](T a, T b) {
            const Division division(a, b);
            return T(division.quotient - T(withSignOf(b, division.remainder) != division.remainder));
        });
    case Binary::FloorMod:
        return row<T>([](T a, T b) { return withSignOf(b, Division(a, b).remainder); });
    case Binary::TruncateMod:
        return row<T>([](T a, T b) { return Division(a, b).remainder; });
    case Binary::Power:
        return row<T>([](T a, T b) { return integerPower(a, b); });
    case Binary::LeakyRelu:
        return row<T>([](T a, T b) { return a > 0 ? a : T(Wrapping<T>(a) * b); });
    case Binary::ShiftLeft:
        return row<T>([](T a, T b) { return T(Wrapping<T>(a) << shiftCount(b)); });
    case Binary::ShiftRight:
        return row<T>([](T a, T b) { return T(a >> shiftCount(b)); });
    case Binary::And:
    case Binary::Or:
    case Binary::Xor:
        return bitRow<T>(op);
    default:
        return ringRow<T>(op);
    }
}

BinaryRow findRow(Binary op, DType dtype)
{
    switch (dtype) {
    case DType::Float32:
        return floatRow<float>(op);
    case DType::Float64:
        return floatRow<double>(op);
    case DType::Int32:
        return integerRow<int32_t>(op);
    case DType::Int64:
        return integerRow<int64_t>(op);
    case DType::UInt64:
        return integerRow<uint64_t>(op);
    case DType::Complex128:
        return fieldRow<Complex>(op);
    case DType::Bool:
        if (op == Binary::Maximum || op == Binary::Minimum)
            return bitRow<bool>(op == Binary::Maximum ? Binary::Or : Binary::And);
        return op >= Binary::Equal ? equalityRow<bool>(op) : bitRow<bool>(op);
    case DType::String:
        if (op == Binary::Add)
            return row<std::string>([](const std::string &a, const std::string &b) {
                countTensorText(a.size() + b.size());
                return a + b;
            });
        return equalityRow<std::string>(op);
    default:
        return nullptr;
    }
}

int64_t storedSize(DType dtype)
{
    return static_cast<int64_t>(dtype == DType::String ? sizeof(std::string) : elementSize(dtype));
}

/// As when a bias is added to a large image.
bool isLargeAndEndsLike(const Tensor &a, const Tensor &b)
{
    return a.size() >= minElementsForThreads && a.dtype() == DType::Float32 && b.rank() == 1 && b.dim(0) > 1
           && b.dim(0) == a.dim(-1);
}

Tensor applyToEachRow(BinaryRow applyRow, DType dtype, const Tensor &a, const Tensor &b)
{
    Tensor result = Tensor::uninitialized(dtype, a.dims());
    const int64_t length = b.size();
    const int64_t rowBytes = length * storedSize(a.dtype());
    const int64_t resultRowBytes = length * storedSize(dtype);
    const char *in = dataOf(a);
    const char *repeated = dataOf(b);
    char *out = mutableData(result);
    forEachRun(a.size() / length, length, [&](int64_t first, int64_t end) {
        for (int64_t row = first; row < end; ++row)
            applyRow(in + row * rowBytes, 1, repeated, 1, out + row * resultRowBytes, length);
    });
    return result;
}

Tensor applyBroadcasting(BinaryRow applyRow, DType dtype, const Tensor &a, const Tensor &b)
{
    Tensor result = Tensor::uninitialized(dtype, broadcastDims(a.dims(), b.dims()));
    const int64_t width = storedSize(a.dtype());
    const int64_t resultWidth = storedSize(dtype);
    const char *first = dataOf(a);
    const char *second = dataOf(b);
    char *out = mutableData(result);
    const int rank = result.rank();
    for (RowWalk walk(result.dims(), broadcastStrides(a.dims(), rank), broadcastStrides(b.dims(), rank)); walk;
         walk.next(), out += walk.length * resultWidth)
        applyRow(first + walk.offset[0] * width, walk.step[0], second + walk.offset[1] * width, walk.step[1], out,
                 walk.length);
    return result;
}

/// It is kept out of line, so that small tensors do not pay for its stack frame.
[[gnu::noinline]] void applyToFloatsOnThreads(BinaryRow applyRow, const Tensor &a, const Tensor &b, Tensor &result)
{
    const int64_t stepA = a.rank() > 0;
    const int64_t stepB = b.rank() > 0;
    const float *x = a.values<float>().data();
    const float *y = b.values<float>().data();
    char *out = mutableData(result);
    const size_t width = storedSize(result.dtype());
    forEachRun(result.size(), 1, [&](int64_t first, int64_t end) {
        applyRow(x + first * stepA, stepA, y + first * stepB, stepB, out + first * width, end - first);
    });
}

Tensor applyInOneRow(BinaryRow applyRow, DType dtype, const Dims &dims, const Tensor &a, const Tensor &b)
{
    Tensor result = Tensor::uninitialized(dtype, dims);
    if (result.size() >= minElementsForThreads && a.dtype() == DType::Float32)
        applyToFloatsOnThreads(applyRow, a, b, result);
    else
        applyRow(a.data(), a.rank() > 0, b.data(), b.rank() > 0, mutableData(result), result.size());
    return result;
}

} // namespace

BinaryRow binaryRow(Binary op, DType dtype)
{
    const BinaryRow found = findRow(op, dtype);
    if (!found)
        failUnsupported(dtype);
    return found;
}

DType resultDType(Binary op, DType dtype)
{
    return op >= Binary::Equal ? DType::Bool : dtype;
}

Tensor apply(Binary op, const Tensor &a, const Tensor &b)
{
    requireSameDType(a, b);
    const DType dtype = resultDType(op, a.dtype());
    const BinaryRow applyRow = findRow(op, a.dtype());
    if (!applyRow) {
        if (!findRow(op, computeDType(a.dtype())))
            failUnsupported(a.dtype());
        return cast(apply(op, widened(a), widened(b)), dtype);
    }
    if (b.rank() == 0 || a.dims() == b.dims())
        return applyInOneRow(applyRow, dtype, a.dims(), a, b);
    if (a.rank() == 0)
        return applyInOneRow(applyRow, dtype, b.dims(), a, b);
    if (isLargeAndEndsLike(a, b))
        return applyToEachRow(applyRow, dtype, a, b);
    return applyBroadcasting(applyRow, dtype, a, b);
}

Tensor apply(Binary op, const Tensor &a, double b)
{
    return apply(op, a, scalarOf(a.dtype(), b));
}

Tensor choose(const Tensor &condition, const Tensor &a, const Tensor &b)
{
    requireSameDType(a, b);
    const std::span<const bool> flags = condition.values<bool>();
    if (condition.rank() == 0 && a.dims() == b.dims())
        return flags[0] ? a : b;
    Tensor result =
        Tensor::uninitialized(a.dtype(), broadcastDims(condition.dims(), broadcastDims(a.dims(), b.dims())));
    const std::array copiers = {ElementCopier(result, a), ElementCopier(result, b)};
    const int rank = result.rank();
    RowWalk walk(result.dims(), broadcastStrides(a.dims(), rank), broadcastStrides(b.dims(), rank),
                 broadcastStrides(condition.dims(), rank));
    for (int64_t out = 0; walk; walk.next(), out += walk.length) {
        const bool *flag = &flags[walk.offset[2]];
        for (int64_t start = 0, end = 0; start < walk.length; start = end) {
            end = walk.step[2] == 0 ? walk.length : std::find(flag + start, flag + walk.length, !flag[start]) - flag;
            const int side = flag[start] ? 0 : 1;
            copiers[side].copyStrided(out + start, 1, walk.offset[side] + start * walk.step[side], walk.step[side],
                                      end - start);
        }
    }
    return result;
}

Tensor clamp(const Tensor &x, const Tensor &lowest, const Tensor &highest)
{
    return apply(Binary::Minimum, apply(Binary::Maximum, x, lowest), highest);
}

Tensor makeComplex(const Tensor &real, const Tensor &imaginary)
{
    requireSameDType(real, imaginary);
    const Tensor result =
        applyBroadcasting(row<double>([](double a, double b) { return Complex(a, b); }), DType::Complex128,
                          cast(real, DType::Float64), cast(imaginary, DType::Float64));
    return cast(result, real.dtype() == DType::Float64 ? DType::Complex128 : DType::Complex64);
}

Tensor operator+(const Tensor &a, const Tensor &b)
{
    return apply(Binary::Add, a, b);
}

Tensor operator-(const Tensor &a, const Tensor &b)
{
    return apply(Binary::Subtract, a, b);
}

Tensor operator*(const Tensor &a, const Tensor &b)
{
    return apply(Binary::Multiply, a, b);
}

Tensor operator/(const Tensor &a, const Tensor &b)
{
    return apply(Binary::Divide, a, b);
}

Tensor operator+(const Tensor &a, double b)
{
    return apply(Binary::Add, a, b);
}

Tensor operator-(double a, const Tensor &b)
{
    return scalarOf(b.dtype(), a) - b;
}

Tensor operator*(const Tensor &a, double b)
{
    return apply(Binary::Multiply, a, b);
}

} // namespace switchyard::math
