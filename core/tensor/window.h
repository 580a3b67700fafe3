#pragma once

#include "core/tensor/axes.h"
#include "core/tensor/tap.h"

#include <vector>

// A window that slides over the spatial axes of a tensor laid out as [batch, spatial..., channels].

namespace switchyard::math {

enum class Padding {
    Explicit,
    /// As much as gives ceil(input / stride) places. An odd unit goes after for Upper, and before for Lower.
    SameUpper,
    SameLower,
};

struct WindowAxis {
    int64_t input = 1;
    int64_t size = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t before = 0;
    int64_t after = 0;
    int64_t output = unknownDim;

    /// From the first tap to the last.
    int64_t extent() const;
    /// Checks the rest, and sets `output` and any padding that is not explicit. The input and the size may be unknown.
    /// With `roundUp`, a last window that hangs over the end is kept.
    void place(Padding padding, bool roundUp = false);
};

struct Window {
    SmallVector<WindowAxis, 3> axes;

    /// One field of each axis.
    Dims each(int64_t WindowAxis::*field) const;
    /// [batch, output..., channels], and the same with the input's sizes.
    Dims outputDims(int64_t batch, int64_t channels) const;
    Dims inputDims(int64_t batch, int64_t channels) const;
    int64_t tapCount() const;
    /// Whether each output pixel sees only the input pixel at the same place.
    bool isPointwise() const;
    /// As checkWork() counts it: that of visiting the taps of so many output pixels.
    double work(int64_t pixels, int64_t channels) const;
};

/// Finds which taps of a window fall on the input rather than on padding.
class TapFinder {
public:
    explicit TapFinder(const Window &window) : m_window(window) {}

    /// For a pixel of the output, counting through the batch. Valid until the next call.
    std::span<const Tap> at(int64_t outputPixel);

private:
    void search(int64_t outputPixel);
    /// How many pixels after this one have the same taps, each moved along the innermost axis.
    int64_t alikeAfter(int64_t outputPixel) const;

    const Window &m_window;
    std::vector<Tap> m_taps;
    int64_t m_pixel = -1;
    int64_t m_lastAlike = -1;
};

} // namespace switchyard::math
