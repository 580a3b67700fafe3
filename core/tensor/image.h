#pragma once

#include "core/tensor/axes.h"
#include "core/tensor/tensor.h"

#include <limits>

namespace switchyard::math {

struct Interpolation {
    bool cubic = false; ///< Else linear.
    double cubicCoefficient = -0.75;
    /// Taps beyond the edge get no weight, rather than the value at the edge.
    bool excludeOutside = false;
    /// Above 1, the filter is widened by this factor to keep out aliasing.
    double stretch = 1;
};

/// What a pixel counts for at a distance from the place sampled.
double weightAt(double distance, const Interpolation &how);

/// Samples an axis of a Float32 or Float64 tensor at the fractional places `sources`.
Tensor interpolate(const Tensor &x, int64_t axis, std::span<const double> sources, const Interpolation &how);

/// Cuts [boxes, height, width, channels] floats out of [batch, y, x, channels] images. A box is y1, x1, y2, x2 as
/// fractions of the image. A sample that falls outside the image is `outside`.
Tensor cropAndResize(const Tensor &images, const Tensor &boxes, const Dims &imageOfBox, int64_t height, int64_t width,
                     bool nearest, float outside);

struct Suppression {
    int64_t maxBoxes = 0;
    /// A box goes if its intersection over union with a better one is above this.
    float overlapThreshold = 0.5;
    /// Only scores above this count.
    float scoreThreshold = -std::numeric_limits<float>::infinity();
    /// If positive, overlap lowers a score by a Gaussian instead.
    float softSigma = 0;
};

struct KeptBox {
    int64_t index;
    float score;
};

/// Greedy non-maximum suppression, best first. `boxes` is [count, 4], each two opposite corners; `scores` is [count].
std::vector<KeptBox> suppressNonMaxima(const Tensor &boxes, const Tensor &scores, const Suppression &how);

} // namespace switchyard::math
