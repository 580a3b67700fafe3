#pragma once

#include "core/tensor/tensor.h"

namespace switchyard {

/// Whether Tensor::toDouble() can read it.
bool isNumeric(const Tensor &tensor);

struct TensorStatistics {
    /// Over the finite elements, of which there are `finite`.
    double minimum = 0;
    double maximum = 0;
    double mean = 0;
    double deviation = 0;
    int64_t finite = 0;
    int64_t zeros = 0;
    int64_t nans = 0;
    int64_t infinities = 0;
    /// How many elements differ from the earlier tensor; unset if there is none of the same dtype and shape.
    std::optional<int64_t> changed;
};

/// For a numeric tensor. Where `isFilled` is false, as TensorStack has it, an element does not count. Throws Cancelled.
TensorStatistics statisticsOf(const Tensor &tensor, const Tensor &earlier = {}, const Tensor &isFilled = {});

/// False for an element that is only padding.
inline bool isFilledAt(const Tensor &isFilled, int64_t index)
{
    return index >= 0 && (!isFilled || isFilled.values<bool>()[index]);
}

/// Where the finite elements lie. Half of them are between the quartiles.
struct Spread {
    double minimum = 0;
    double lowerQuartile = 0;
    double median = 0;
    double upperQuartile = 0;
    double maximum = 0;
};

/// For a numeric tensor. Nothing if no element is finite.
std::optional<Spread> spreadOf(const Tensor &tensor);

/// False too if the tensors differ in dtype or shape. NaN equals NaN.
bool elementChanged(const Tensor &tensor, const Tensor &earlier, int64_t index);

/// A slice of a tensor as a table.
class Plane {
public:
    Plane() = default;
    /// `fixed` has an index for every axis; those of the two axes shown are ignored. Below rank 2, so are the axes.
    /// A long vector, or a side too long for a table, is wrapped into rows of a power of ten.
    Plane(const Dims &dims, int rowAxis, int columnAxis, const Dims &fixed);

    int64_t rows() const { return m_rows; }
    int64_t columns() const { return m_columns; }
    bool isWrapped() const { return m_wrapped; }
    /// The flat index of a cell's element; -1 for a cell past the end of a wrapped plane.
    int64_t indexOf(int64_t row, int64_t column) const;

private:
    int64_t m_rows = 0;
    int64_t m_columns = 0;
    bool m_wrapped = false;
    // Of the slice before wrapping.
    int64_t m_width = 1;
    int64_t m_size = 0;
    int64_t m_offset = 0;
    int64_t m_rowStride = 0;
    int64_t m_columnStride = 0;
};

struct HeatMap {
    int rows = 0;
    int columns = 0;
    /// Row-major. Each is the most striking element of its block: a NaN, or else the largest in magnitude.
    std::vector<double> cells;
    /// The flat index of that element; -1 for a block that has none.
    std::vector<int64_t> indices;
};

/// For a numeric tensor, with at most `longestSide` cells on each side. Throws Cancelled.
HeatMap heatMapOf(const Tensor &tensor, const Plane &plane, int longestSide, const Tensor &isFilled = {});

/// As heatMapOf(), but each cell is the first element of its block. The largest would tint an image.
HeatMap sampleOf(const Tensor &tensor, const Plane &plane, int longestSide, const Tensor &isFilled = {});

/// The axes of a tensor whose shape is that of images, with the channels first or last.
struct ImageAxes {
    int rows = 0;
    int columns = 0;
    int channels = 0;
};

std::optional<ImageAxes> imageAxesOf(const Dims &dims);

/// 0xRRGGBB for each cell of a heat map of channel 0. `black` and `white` are the values that stand for those.
std::vector<uint32_t> pixelsOf(const Tensor &tensor, const HeatMap &map, int channelAxis, double black, double white);

} // namespace switchyard
