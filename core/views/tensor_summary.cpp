#include "core/views/tensor_summary.h"

#include "core/support/context.h"

#include <cmath>

namespace switchyard {
namespace {

constexpr int64_t elementsBetweenPolls = 1 << 16;

bool areAlike(const Tensor &tensor, const Tensor &earlier)
{
    return earlier.dtype() == tensor.dtype() && earlier.dims() == tensor.dims();
}

HeatMap emptyMapOf(const Plane &plane, int longestSide)
{
    HeatMap map{static_cast<int>(std::min<int64_t>(plane.rows(), longestSide)),
                static_cast<int>(std::min<int64_t>(plane.columns(), longestSide))};
    map.cells.resize(static_cast<size_t>(map.rows) * map.columns);
    map.indices.resize(map.cells.size(), -1);
    return map;
}

} // namespace

bool isNumeric(const Tensor &tensor)
{
    return isFloat(tensor.dtype()) || isInteger(tensor.dtype()) || tensor.dtype() == DType::Bool;
}

bool elementChanged(const Tensor &tensor, const Tensor &earlier, int64_t index)
{
    if (!areAlike(tensor, earlier))
        return false;
    if (tensor.dtype() == DType::String)
        return tensor.values<std::string>()[index] != earlier.values<std::string>()[index];
    const size_t size = elementSize(tensor.dtype());
    return size > 0 && tensor.bytes().substr(index * size, size) != earlier.bytes().substr(index * size, size);
}

TensorStatistics statisticsOf(const Tensor &tensor, const Tensor &earlier, const Tensor &isFilled)
{
    TensorStatistics result;
    if (areAlike(tensor, earlier))
        result.changed = 0;
    // Sums are taken about the first value, so that a large mean does not swallow a small deviation.
    double first = 0;
    double sum = 0;
    double squares = 0;
    for (int64_t index = 0; index < tensor.size(); ++index) {
        if (index % elementsBetweenPolls == 0)
            throwIfStopped();
        if (!isFilledAt(isFilled, index))
            continue;
        if (result.changed)
            *result.changed += elementChanged(tensor, earlier, index);
        const double value = tensor.toDouble(index);
        if (!std::isfinite(value)) {
            ++(std::isnan(value) ? result.nans : result.infinities);
            continue;
        }
        if (result.finite++ == 0)
            result.minimum = result.maximum = first = value;
        result.minimum = std::min(result.minimum, value);
        result.maximum = std::max(result.maximum, value);
        result.zeros += value == 0;
        sum += value - first;
        squares += (value - first) * (value - first);
    }
    if (const auto count = static_cast<double>(result.finite); count > 0) {
        result.mean = first + sum / count;
        result.deviation = std::sqrt(std::max(0.0, squares / count - sum / count * sum / count));
    }
    return result;
}

std::optional<Spread> spreadOf(const Tensor &tensor)
{
    std::vector<double> values;
    for (int64_t index = 0; index < tensor.size(); ++index) {
        if (const double value = tensor.toDouble(index); std::isfinite(value))
            values.push_back(value);
    }
    if (values.empty())
        return std::nullopt;
    // Between two elements it interpolates, as NumPy does.
    const auto quantile = [&values](double part) {
        const double place = part * static_cast<double>(values.size() - 1);
        const auto below = values.begin() + static_cast<ptrdiff_t>(place);
        std::ranges::nth_element(values, below);
        const double beyond = place - std::floor(place);
        return beyond > 0 ? std::lerp(*below, *std::min_element(below + 1, values.end()), beyond) : *below;
    };
    return Spread{quantile(0), quantile(0.25), quantile(0.5), quantile(0.75), quantile(1)};
}

Plane::Plane(const Dims &dims, int rowAxis, int columnAxis, const Dims &fixed)
{
    constexpr int64_t longestRow = 16;
    constexpr int64_t longestSide = 200'000;
    if (elementCount(dims) == 0)
        return;
    if (dims.size() < 2) {
        rowAxis = -1;
        columnAxis = 0;
    }
    m_rows = 1;
    int64_t stride = 1;
    for (int axis = static_cast<int>(dims.size()) - 1; axis >= 0; stride *= dims[axis--]) {
        if (axis == rowAxis) {
            m_rows = dims[axis];
            m_rowStride = stride;
        } else if (axis == columnAxis) {
            m_width = dims[axis];
            m_columnStride = stride;
        } else {
            m_offset += fixed[axis] * stride;
        }
    }
    m_columns = m_width;
    m_size = m_rows * m_width;
    m_wrapped = std::max(m_rows, m_columns) > (dims.size() < 2 ? longestRow : longestSide);
    if (m_wrapped) {
        for (m_columns = 10; m_size / m_columns > longestSide;)
            m_columns *= 10;
        m_rows = (m_size + m_columns - 1) / m_columns;
    }
}

int64_t Plane::indexOf(int64_t row, int64_t column) const
{
    if (!m_wrapped)
        return m_offset + row * m_rowStride + column * m_columnStride;
    const int64_t place = row * m_columns + column;
    return place < m_size ? m_offset + place / m_width * m_rowStride + place % m_width * m_columnStride : -1;
}

HeatMap heatMapOf(const Tensor &tensor, const Plane &plane, int longestSide, const Tensor &isFilled)
{
    HeatMap map = emptyMapOf(plane, longestSide);
    for (int64_t row = 0; row < plane.rows(); ++row) {
        throwIfStopped();
        const int64_t firstCell = row * map.rows / plane.rows() * map.columns;
        for (int64_t column = 0; column < plane.columns(); ++column) {
            const int64_t index = plane.indexOf(row, column);
            if (!isFilledAt(isFilled, index))
                continue;
            const double value = tensor.toDouble(index);
            const int64_t cell = firstCell + column * map.columns / plane.columns();
            if (map.indices[cell] < 0 || std::isnan(value) || std::abs(value) > std::abs(map.cells[cell])) {
                map.cells[cell] = value;
                map.indices[cell] = index;
            }
        }
    }
    return map;
}

HeatMap sampleOf(const Tensor &tensor, const Plane &plane, int longestSide, const Tensor &isFilled)
{
    HeatMap map = emptyMapOf(plane, longestSide);
    for (int cell = 0; cell < std::ssize(map.cells); ++cell) {
        const int64_t index = plane.indexOf(cell / map.columns * plane.rows() / map.rows,
                                            cell % map.columns * plane.columns() / map.columns);
        if (isFilledAt(isFilled, index)) {
            map.cells[cell] = tensor.toDouble(index);
            map.indices[cell] = index;
        }
    }
    return map;
}

std::optional<ImageAxes> imageAxesOf(const Dims &dims)
{
    constexpr int64_t shortestSide = 5;
    const int last = static_cast<int>(dims.size()) - 1;
    if (last < 2)
        return std::nullopt;
    for (const ImageAxes axes : {ImageAxes{last - 2, last - 1, last}, ImageAxes{last - 1, last, last - 2}}) {
        const int64_t channels = dims[axes.channels];
        if (channels != 2 && channels <= 4 && std::min(dims[axes.rows], dims[axes.columns]) >= shortestSide)
            return axes;
    }
    return std::nullopt;
}

std::vector<uint32_t> pixelsOf(const Tensor &tensor, const HeatMap &map, int channelAxis, double black, double white)
{
    int64_t stride = tensor.dim(channelAxis) >= 3 ? 1 : 0;
    for (int axis = channelAxis + 1; axis < tensor.rank(); ++axis)
        stride *= tensor.dim(axis);
    std::vector<uint32_t> pixels;
    for (const int64_t index : map.indices) {
        uint32_t pixel = 0;
        for (int channel = 0; index >= 0 && channel < 3; ++channel) {
            const double part = (tensor.toDouble(index + channel * stride) - black) / (white - black);
            pixel = pixel << 8 | static_cast<uint32_t>(part > 0 ? std::lround(255 * std::min(part, 1.0)) : 0);
        }
        pixels.push_back(pixel);
    }
    return pixels;
}

} // namespace switchyard
