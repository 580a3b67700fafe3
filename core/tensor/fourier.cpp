#include "core/tensor/fourier.h"

#include "core/tensor/cast.h"
#include "core/tensor/complex.h"
#include "core/tensor/elementwise.h"
#include "core/tensor/fail.h"
#include "core/tensor/limits.h"
#include "core/tensor/rearrange.h"

#include <unsupported/Eigen/FFT>

namespace switchyard::math {
namespace {

/// The axis moved last and given this length, as Complex128.
Tensor rowsOf(const Tensor &x, int64_t axis, int64_t length)
{
    if (length < 0 || length > INT32_MAX)
        fail("A transform cannot have the length {}.", length);
    const Tensor rows = cast(moveAxis(x, axis, -1), DType::Complex128);
    const Dims none(x.rank(), 0);
    return pad(rows, none, withDim(none, -1, length - rows.dim(-1)));
}

/// Eigen makes a pass over the row for each factor, at a cost in proportion to it.
int64_t sumOfPrimeFactors(int64_t number)
{
    int64_t sum = 0;
    for (int64_t factor = 2; factor * factor <= number; ++factor) {
        for (; number % factor == 0; number /= factor)
            sum += factor;
    }
    return sum + (number > 1 ? number : 0);
}

} // namespace

Tensor fourier(const Tensor &x, int64_t axis, int64_t length, bool inverse)
{
    using Complex = std::complex<double>;
    const Tensor rows = rowsOf(x, axis, length);
    if (length <= 1)
        return moveAxis(rows, -1, axis);
    checkWork(4 * static_cast<double>(rows.size()) * static_cast<double>(sumOfPrimeFactors(length)));
    thread_local Eigen::FFT<double> transform; // It keeps the factors of each length that it has seen.
    Tensor result = Tensor::uninitialized(DType::Complex128, rows.dims());
    const Complex *in = rows.values<Complex>().data();
    Complex *out = result.mutableValues<Complex>().data();
    for (int64_t start = 0; start < rows.size(); start += length) {
        if (inverse)
            transform.inv(out + start, in + start, length);
        else
            transform.fwd(out + start, in + start, length);
    }
    return moveAxis(result, -1, axis);
}

Tensor inverseRealFourier(const Tensor &spectrum, int64_t axis, int64_t length)
{
    const Tensor half = rowsOf(spectrum, axis, length < 0 ? length : length / 2 + 1);
    const Tensor mirrored = reverse(sliceAxis(half, -1, 1, std::max<int64_t>(length - 1, 0) / 2), Dims{-1});
    const Tensor whole = concat(Tensors{half, apply(Unary::Conjugate, mirrored)}, -1);
    return moveAxis(apply(Unary::Real, fourier(whole, -1, length, true)), -1, axis);
}

} // namespace switchyard::math
