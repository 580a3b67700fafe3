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

TensorStatistics statisticsOf(const Tensor &tensor, const Tensor &earlier)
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

HeatMap heatMapOf(const Tensor &tensor, const Plane &plane, int longestSide)
{
    HeatMap map{static_cast<int>(std::min<int64_t>(plane.rows(), longestSide)),
                static_cast<int>(std::min<int64_t>(plane.columns(), longestSide))};
    map.cells.resize(static_cast<size_t>(map.rows) * map.columns);
    for (int64_t row = 0; row < plane.rows(); ++row) {
        throwIfStopped();
        double *cells = &map.cells[row * map.rows / plane.rows() * map.columns];
        for (int64_t column = 0; column < plane.columns(); ++column) {
            const int64_t index = plane.indexOf(row, column);
            const double value = index < 0 ? 0 : tensor.toDouble(index);
            double &cell = cells[column * map.columns / plane.columns()];
            if (std::isnan(value) || std::abs(value) > std::abs(cell))
                cell = value;
        }
    }
    return map;
}

} // namespace switchyard
