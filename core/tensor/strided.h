#pragma once

#include "core/tensor/axes.h"
#include "core/tensor/tensor.h"

#include <array>
#include <cstring>

namespace switchyard::math {

/// The distance, in elements, between neighbours along each axis of a row-major array.
Dims stridesOf(const Dims &dims);
/// The strides with which an array is read as if it had been broadcast to `rank` dimensions.
Dims broadcastStrides(const Dims &dims, int rank);

/// Walks up to three strided arrays together in row-major order, a row at a time. Axes that all of them pass through
/// evenly are merged, so the rows are as long as they can be.
///
///     for (RowWalk row(dims, a, b); row; row.next())
class RowWalk {
public:
    using Places = std::array<int64_t, 3>;

    RowWalk(const Dims &dims, const Dims &first, const Dims &second, const Dims &third = {});

    explicit operator bool() const { return !m_done; }

    void next()
    {
        for (Axis &axis : m_axes) {
            const bool wraps = ++axis.position == axis.length;
            for (size_t i = 0; i < offset.size(); ++i)
                offset[i] += wraps ? (1 - axis.length) * axis.stride[i] : axis.stride[i];
            if (!wraps)
                return;
            axis.position = 0;
        }
        m_done = true;
    }

    int64_t length = 1;
    /// For each array: where the row starts, and the distance between its elements.
    Places offset = {};
    Places step = {};

private:
    struct Axis {
        int64_t length;
        Places stride;
        int64_t position = 0;
    };

    SmallVector<Axis, 6> m_axes; ///< Innermost first.
    bool m_done = false;
};

/// Moves elements of any dtype between two tensors, by flat index. It checks no bounds.
class ElementCopier {
public:
    ElementCopier(Tensor &to, const Tensor &from);

    void copy(int64_t to, int64_t from, int64_t count) const
    {
        if (m_isString || count == 1)
            copyStrided(to, 1, from, 1, count);
        else
            std::memcpy(m_to + to * m_width, m_from + from * m_width, count * m_width);
    }

    void copyStrided(int64_t to, int64_t toStep, int64_t from, int64_t fromStep, int64_t count) const
    {
        m_copyRow(m_to + to * m_width, toStep, m_from + from * m_width, fromStep, count);
    }

private:
    char *m_to;
    const char *m_from;
    bool m_isString;
    int64_t m_width;
    void (*m_copyRow)(void *to, int64_t toStep, const void *from, int64_t fromStep, int64_t count);
};

/// Where an array lies among the elements of a tensor.
struct Layout {
    Dims strides;
    int64_t offset = 0;
};

void copyStrided(const Dims &dims, Tensor &to, const Layout &toLayout, const Tensor &from, const Layout &fromLayout);
/// The array as a tensor of its own.
Tensor readStrided(const Tensor &from, const Dims &dims, const Layout &layout);
/// A tensor that shares nothing with `tensor`, so that it may be written to.
Tensor mutableCopy(const Tensor &tensor);

} // namespace switchyard::math
