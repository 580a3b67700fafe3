// Compiled with AVX-512, which repays only in products.
#include "core/tensor/tile_kernel.h"

namespace switchyard::math {

TileKernel avx512TileKernel()
{
    return multiplyInTiles;
}

} // namespace switchyard::math
