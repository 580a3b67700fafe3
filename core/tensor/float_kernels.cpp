#include "core/tensor/eigen_kernels.h"

namespace switchyard::math {

const FloatKernels &floatKernels()
{
    static const FloatKernels kernels = [] {
#ifdef SWITCHYARD_AVX2
        if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
            return avx2FloatKernels();
#endif
        return compiledFloatKernels();
    }();
    return kernels;
}

void multiplyDoubles(const double *a, const double *b, double *c, const ProductSizes &sizes)
{
    multiplyWithEigen(a, b, c, sizes);
}

} // namespace switchyard::math
