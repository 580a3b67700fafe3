#include "core/tensor/linear_algebra.h"

#include "core/tensor/cast.h"
#include "core/tensor/fail.h"
#include "core/tensor/matrix.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"

#include <Eigen/Cholesky>
#include <Eigen/LU>

namespace switchyard::math {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Tensor asDoubles(const Tensor &x)
{
    if (!isFloat(x.dtype()))
        failUnsupported(x.dtype());
    return cast(x, DType::Float64);
}

/// None if the matrices are empty.
int64_t matrixCount(const Tensor &x)
{
    return x.size() == 0 ? 0 : x.size() / (x.dim(-2) * x.dim(-1));
}

Matrix matrixAt(const Tensor &x, int64_t index)
{
    return Eigen::Map<const Matrix>(x.values<double>().data() + index * x.dim(-2) * x.dim(-1), x.dim(-2), x.dim(-1));
}

void store(const Matrix &matrix, Tensor &all, int64_t index)
{
    std::copy_n(matrix.data(), matrix.size(), all.mutableValues<double>().data() + index * matrix.size());
}

} // namespace

Dims batchOfSquares(const Dims &dims)
{
    Dims batch = subDims(dims, 0, rankOf(dims) - 2);
    sameDim(dims[batch.size()], dims.back());
    return batch;
}

Dims solvedDims(const Dims &a, const Dims &b)
{
    batchOfSquares(a);
    return matMulDims(a, b);
}

Tensor solve(const Tensor &a, const Tensor &b)
{
    const Dims dims = solvedDims(a.dims(), b.dims());
    const Tensor left = broadcastTo(asDoubles(a), withDim(dims, -1, a.dim(-1)));
    const Tensor right = broadcastTo(asDoubles(b), dims);
    Tensor result = Tensor::uninitialized(DType::Float64, dims);
    for (int64_t index = 0; index < matrixCount(result); ++index) {
        const Eigen::PartialPivLU<Matrix> factors(matrixAt(left, index));
        if (!(factors.matrixLU().diagonal().cwiseAbs().minCoeff() > 0))
            fail("The matrix is not invertible.");
        store(factors.solve(matrixAt(right, index)), result, index);
    }
    return cast(result, a.dtype());
}

Tensor inverse(const Tensor &a)
{
    return solve(a, keepDiagonals(fill({a.dim(-1), a.dim(-1)}, scalarOf(a.dtype(), 1)), 0, 0));
}

Tensor determinantFactors(const Tensor &a)
{
    const Tensor matrices = asDoubles(a);
    Tensor result = Tensor::uninitialized(DType::Float64, joinDims(batchOfSquares(a.dims()), {a.dim(-1)}));
    for (int64_t index = 0; index < matrixCount(a); ++index) {
        const Eigen::PartialPivLU<Matrix> factors(matrixAt(matrices, index));
        Matrix pivots = factors.matrixLU().diagonal();
        pivots(0, 0) *= static_cast<double>(factors.permutationP().determinant());
        store(pivots, result, index);
    }
    return result;
}

Tensor determinant(const Tensor &a)
{
    return cast(reduce(Reduction::Product, determinantFactors(a), Dims{-1}, false), a.dtype());
}

Tensor cholesky(const Tensor &a)
{
    batchOfSquares(a.dims());
    const Tensor matrices = asDoubles(a);
    Tensor result = Tensor::uninitialized(DType::Float64, a.dims());
    for (int64_t index = 0; index < matrixCount(a); ++index) {
        const Eigen::LLT<Matrix> factors(matrixAt(matrices, index));
        Matrix lower = factors.matrixLLT();
        if (factors.info() != Eigen::Success)
            lower.setConstant(NAN);
        store(lower, result, index);
    }
    return cast(keepDiagonals(result, INT64_MIN, 0), a.dtype());
}

} // namespace switchyard::math
