#pragma once

#include "core/tensor/axes.h"
#include "core/tensor/tensor.h"

// Reading float images of [batch, channels, spatial...] between their pixels.

namespace switchyard::math {

struct GridSampling {
    enum class Kind { Nearest, Linear, Cubic };
    enum class Outside { Zeros, Border, Reflection };

    Kind kind = Kind::Linear;
    Outside outside = Outside::Zeros;
    /// Whether -1 and 1 are the centres of the outermost pixels, rather than their edges.
    bool alignCorners = false;
};

/// `grid` is [batch, places..., coordinates], with the coordinates in [-1, 1] and that of the last axis first.
Dims gridSampleDims(const Dims &images, const Dims &grid);
Tensor gridSample(const Tensor &images, const Tensor &grid, const GridSampling &how);

struct RegionPooling {
    int64_t height = 1;
    int64_t width = 1;
    /// Along each side of a bin; 0 for about one to a pixel.
    int64_t samples = 0;
    double scale = 1;
    bool halfPixel = true;
    bool takesMaximum = false;
};

/// Pools each box of x1, y1, x2, y2 into [boxes, channels, height, width].
Tensor poolRegions(const Tensor &images, const Tensor &boxes, const Dims &imageOfBox, const RegionPooling &how);

/// The same by the maximum of whole pixels, for boxes of image, x1, y1, x2, y2. A bin outside the image gives 0.
Tensor maxPoolRegions(const Tensor &images, const Tensor &boxes, int64_t height, int64_t width, float scale);

} // namespace switchyard::math
