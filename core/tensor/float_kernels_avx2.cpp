// Compiled with AVX2 and FMA. Eigen gets another name here, or the linker would merge its templates with those that
// other files compile for plain x86-64.
#define Eigen EigenAvx2
#include "core/tensor/eigen_kernels.h"

namespace switchyard::math {

FloatKernels avx2FloatKernels()
{
    return compiledFloatKernels();
}

} // namespace switchyard::math
