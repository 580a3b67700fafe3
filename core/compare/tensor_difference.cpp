#include "core/compare/tensor_difference.h"

#include "core/ops/values/dataset.h"
#include "core/ops/values/tensor_list.h"
#include "core/tensor/cast.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/tensor_text.h"

#include <fmt/format.h>

#include <cmath>

namespace switchyard {
namespace {

bool areSame(double a, double b)
{
    return a == b || (std::isnan(a) && std::isnan(b));
}

bool areClose(double a, double b, double tolerance)
{
    return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) <= tolerance * (1 + std::abs(a)) : areSame(a, b);
}

/// One step of a 16-bit float, below which no tolerance makes sense. 0 for any other dtype.
double minToleranceOf(DType dtype)
{
    return dtype == DType::Float16 ? 0x1p-10 : dtype == DType::BFloat16 ? 0x1p-7 : 0;
}

/// Complex numbers as pairs of floats, and any other tensor as it is.
Tensor partsOf(const Tensor &tensor)
{
    if (!isComplex(tensor.dtype()))
        return tensor;
    return math::bitcast(tensor, tensor.dtype() == DType::Complex64 ? DType::Float32 : DType::Float64);
}

/// The two have one shape, are of one kind, and hold no floats.
std::optional<int64_t> firstUnequalElement(const Tensor &a, const Tensor &b)
{
    if (a.dtype() != b.dtype())
        return firstUnequalElement(math::cast(a, DType::Int64), math::cast(b, DType::Int64));
    const size_t width = elementSize(a.dtype());
    for (int64_t index = 0; index < a.size(); ++index) {
        if (width == 0 ? a.values<std::string>()[index] != b.values<std::string>()[index]
                       : a.bytes().substr(index * width, width) != b.bytes().substr(index * width, width))
            return index;
    }
    return std::nullopt;
}

/// The two have one shape, and are of one kind.
std::optional<int64_t> differingElement(const Tensor &a, const Tensor &b, const Tolerance &tolerance)
{
    if (a == b)
        return std::nullopt;
    if (isComplex(a.dtype())) {
        const auto index = differingElement(partsOf(a), partsOf(b), tolerance);
        return index ? std::optional(*index / 2) : std::nullopt;
    }
    if (!isFloat(a.dtype()))
        return firstUnequalElement(a, b);
    if (tolerance.isOfWholeTensor) {
        const TensorError error = errorBetween(a, b, true);
        return error.relative > tolerance.value ? std::optional(error.worstIndex) : std::nullopt;
    }
    const double allowed = std::max({tolerance.value, minToleranceOf(a.dtype()), minToleranceOf(b.dtype())});
    for (int64_t index = 0; index < a.size(); ++index) {
        if (!areClose(a.toDouble(index), b.toDouble(index), allowed))
            return index;
    }
    return std::nullopt;
}

Dims coordinatesOf(int64_t index, Dims dims)
{
    for (auto dim = dims.rbegin(); dim != dims.rend(); ++dim) {
        const int64_t size = *dim;
        *dim = index % size;
        index /= size;
    }
    return dims;
}

const TensorSlots *slotsOf(const Tensor &tensor)
{
    if (const auto *drawn = tensor.handleAs<DrawnDataset>())
        return &drawn->elements;
    const auto *list = tensor.handleAs<TensorList>();
    return list ? &list->items : nullptr;
}

/// Models mask with -10,000, -1e9, the lowest float or -inf. In float16 the last three become -65,504 or -inf.
bool areMasked(double a, double b, bool mustAgree)
{
    const auto isNear = [](double x, double y) { return std::abs(x - y) <= 0.01 * std::abs(y); };
    const auto isLowest = [&](double x) { return x <= -1e8 || isNear(x, -65504); };
    if (!(a <= -9000 && b <= -9000))
        return false;
    return (std::isfinite(b) && isNear(a, b)) || (!mustAgree && isLowest(a) && isLowest(b));
}

TensorError unboundedError(TensorError::Kind kind, double relative)
{
    return {.kind = kind, .relative = relative, .maxAbs = INFINITY, .cosine = 0, .snrDb = -INFINITY};
}

/// The sums from which a TensorError follows. They are long, since the square of a double need not fit in one.
class ErrorSums {
public:
    void add(int64_t index, double expected, double actual)
    {
        const long double a = expected;
        const long double b = actual;
        m_expected += a * a;
        m_actual += b * b;
        m_product += a * b;
        m_difference += (a - b) * (a - b);
        m_peak = std::max({m_peak, std::abs(expected), std::abs(actual)});
        if (const double distance = std::abs(expected - actual); distance > m_error.maxAbs)
            m_error = {.maxAbs = distance, .worstIndex = index, .worstExpected = expected, .worstActual = actual};
    }

    TensorError error() const
    {
        TensorError error = m_error;
        error.snrDb = INFINITY;
        if (error.maxAbs == 0)
            return error;
        const auto euclidean = static_cast<double>(std::sqrt(m_difference / std::max(m_expected, m_actual)));
        error.relative = std::max(euclidean, error.maxAbs / m_peak);
        error.cosine = m_product == 0 ? 0 : static_cast<double>(m_product / std::sqrt(m_expected * m_actual));
        error.snrDb = static_cast<double>(10 * std::log10(m_expected / m_difference));
        return error;
    }

private:
    long double m_expected = 0;
    long double m_actual = 0;
    long double m_product = 0;
    long double m_difference = 0;
    double m_peak = 0;
    TensorError m_error;
};

/// Widens a piece at a time, so that a large tensor is not held twice.
TensorError errorOfNumbers(const Tensor &expected, const Tensor &actual, bool masksMustAgree)
{
    constexpr int64_t pieceSize = 1 << 14;
    const bool mayMask = isFloat(expected.dtype());
    ErrorSums sums;
    for (int64_t start = 0; start < expected.size(); start += pieceSize) {
        const auto pieceOf = [start](const Tensor &tensor) {
            const int64_t count = std::min(int64_t{pieceSize}, tensor.size() - start);
            return math::cast(math::sliceAxis(tensor.reshaped({tensor.size()}), 0, start, count), DType::Float64);
        };
        const Tensor pieces[] = {pieceOf(expected), pieceOf(actual)};
        const std::span<const double> a = pieces[0].values<double>();
        const std::span<const double> b = pieces[1].values<double>();
        for (int64_t i = 0; i < std::ssize(a); ++i) {
            if (mayMask && areMasked(a[i], b[i], masksMustAgree))
                continue;
            if (std::isfinite(a[i]) && std::isfinite(b[i])) {
                sums.add(start + i, a[i], b[i]);
            } else if (!areSame(a[i], b[i])) {
                TensorError error = unboundedError(TensorError::Kind::NonFinite, INFINITY);
                error.worstIndex = start + i;
                error.worstExpected = a[i];
                error.worstActual = b[i];
                return error;
            }
        }
    }
    return sums.error();
}

} // namespace

std::optional<std::string> differenceBetween(const Tensor &a, const Tensor &b, const Tolerance &tolerance,
                                             std::string_view nameOfA, std::string_view nameOfB)
{
    const auto contrast = [&](const std::string &subject, const std::string &inA, const std::string &inB) {
        return fmt::format("{} is {} in {} but {} in {}", subject, inA, nameOfA, inB, nameOfB);
    };
    const TensorSlots *slotsOfA = slotsOf(a);
    const TensorSlots *slotsOfB = slotsOf(b);
    if (slotsOfA && slotsOfB) {
        if (slotsOfA->size() != slotsOfB->size())
            return contrast("its length", std::to_string(slotsOfA->size()), std::to_string(slotsOfB->size()));
        for (int64_t i = 0; i < slotsOfA->size(); ++i) {
            if (const auto found = differenceBetween((*slotsOfA)[i], (*slotsOfB)[i], tolerance, nameOfA, nameOfB))
                return fmt::format("in item {}, {}", i, *found);
        }
    }
    if (a.handle() && b.handle())
        return std::nullopt;
    if (a.dims() != b.dims() || !(tolerance.ignoresWidth ? areOfOneKind(a.dtype(), b.dtype()) : a.dtype() == b.dtype()))
        return contrast("its type", typeText(a.dtype(), a.dims()), typeText(b.dtype(), b.dims()));
    const std::optional<int64_t> index = differingElement(a, b, tolerance);
    if (!index)
        return std::nullopt;
    return contrast(a.rank() == 0 ? "it" : "element " + toString(coordinatesOf(*index, a.dims())),
                    elementText(a, *index), elementText(b, *index));
}

bool areOfOneKind(DType a, DType b)
{
    return a == b || (isFloat(a) && isFloat(b)) || (isInteger(a) && isInteger(b)) || (isComplex(a) && isComplex(b));
}

bool holdsValues(const Tensor &tensor)
{
    if (tensor.handle())
        return slotsOf(tensor) && slotsOf(tensor)->size() > 0;
    for (int64_t index = 0; index < tensor.size(); ++index) {
        if (!isFloat(tensor.dtype()) || std::isfinite(tensor.toDouble(index)))
            return true;
    }
    return false;
}

TensorError errorBetween(const Tensor &expected, const Tensor &actual, bool masksMustAgree)
{
    using enum TensorError::Kind;
    if (expected.dims() != actual.dims())
        return unboundedError(OtherShape, 1);
    const DType dtype = expected.dtype();
    const bool isReal = isFloat(dtype) || isComplex(dtype);
    if (expected == actual || (!isReal && !firstUnequalElement(expected, actual)))
        return {.kind = isReal ? Real : Discrete, .snrDb = INFINITY};
    if (!isReal && !isInteger(dtype) && dtype != DType::Bool)
        return unboundedError(Discrete, 1);
    TensorError error = errorOfNumbers(partsOf(expected), partsOf(actual), masksMustAgree);
    if (!isReal) {
        error.kind = Discrete;
        error.relative = 1;
    }
    return error;
}

std::string percentText(double fraction)
{
    return fraction >= 0.1 ? fmt::format("{:.0f}%", 100 * fraction) : fmt::format("{:.2g}%", 100 * fraction);
}

} // namespace switchyard
