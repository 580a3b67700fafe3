#include "core/tensor/eigen_kernels.h"

namespace switchyard::math {

std::vector<FloatKernels> supportedFloatKernels()
{
    std::vector<FloatKernels> supported = {compiledFloatKernels()};
#ifdef SWITCHYARD_AVX2
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        FloatKernels kernels = avx2FloatKernels();
        supported.push_back(kernels);
        if (__builtin_cpu_supports("avx512f")) {
            kernels.multiply = avx512TileKernel();
            supported.push_back(kernels);
        }
    }
#endif
    return supported;
}

const FloatKernels &floatKernels()
{
    static const FloatKernels kernels = supportedFloatKernels().back();
    return kernels;
}

void multiplyDoubles(const double *a, const double *b, double *c, const ProductSizes &sizes)
{
    using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    const auto left = Matrix::Map(a, sizes.rows, sizes.depth);
    auto result = Matrix::Map(c, sizes.rows, sizes.columns);
    if (sizes.transposedB)
        result.noalias() = left * Matrix::Map(b, sizes.columns, sizes.depth).transpose();
    else
        result.noalias() = left * Matrix::Map(b, sizes.depth, sizes.columns);
}

} // namespace switchyard::math
