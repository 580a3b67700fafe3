#include "core/tensor/strided.h"

#include "core/tensor/fail.h"
#include "core/tensor/limits.h"
#include "core/tensor/parallel.h"
#include "core/tensor/transpose_words.h"

#include <utility>

namespace switchyard::math {
namespace {

template <size_t width>
void copyBytes(void *to, int64_t toStep, const void *from, int64_t fromStep, int64_t count)
{
    constexpr auto size = static_cast<int64_t>(width);
    for (int64_t i = 0; i < count; ++i)
        std::memcpy(static_cast<char *>(to) + i * toStep * size, static_cast<const char *>(from) + i * fromStep * size,
                    width);
}

void copyStrings(void *to, int64_t toStep, const void *from, int64_t fromStep, int64_t count)
{
    for (int64_t i = 0; i < count; ++i) {
        const std::string &text = static_cast<const std::string *>(from)[i * fromStep];
        countTensorText(text.size());
        static_cast<std::string *>(to)[i * toStep] = text;
    }
}

auto rowCopierFor(DType dtype)
{
    switch (elementSize(dtype)) {
    case 1:
        return &copyBytes<1>;
    case 2:
        return &copyBytes<2>;
    case 4:
        return &copyBytes<4>;
    case 8:
        return &copyBytes<8>;
    case 16:
        return &copyBytes<16>;
    default:
        if (dtype != DType::String)
            failUnsupported(dtype);
        return &copyStrings;
    }
}

/// If the last axis has changed places with the one along which `from` runs, copies their matrices in blocks.
bool tryTransposing(Tensor &to, const Tensor &from, const Layout &layout)
{
    constexpr int64_t width = 4;
    constexpr int64_t smallest = 256;
    if (elementSize(to.dtype()) != width || to.size() < smallest || to.dim(-1) < 4 || layout.strides.back() == 1)
        return false;
    Dims others = withoutAxis(to.dims(), -1);
    int axis = 0;
    while (axis < rankOf(others) && (layout.strides[axis] != 1 || others[axis] < 4))
        ++axis;
    if (axis == rankOf(others))
        return false;
    const int64_t columns = std::exchange(others[axis], 1);
    const Dims strides = stridesOf(to.dims());
    const char *in = from.bytes().data() + layout.offset * width;
    char *out = to.mutableBytes().data();
    for (RowWalk walk(others, strides, layout.strides); walk; walk.next()) {
        forEachRun(walk.length, to.dim(-1) * columns, [&](int64_t first, int64_t end) {
            for (int64_t i = first; i < end; ++i)
                transposeWords(out + (walk.offset[0] + i * walk.step[0]) * width, strides[axis],
                               in + (walk.offset[1] + i * walk.step[1]) * width, layout.strides.back(), to.dim(-1),
                               columns);
        });
    }
    return true;
}

} // namespace

Dims stridesOf(const Dims &dims)
{
    Dims strides(dims.size());
    int64_t stride = 1;
    for (int axis = rankOf(dims) - 1; axis >= 0; --axis) {
        strides[axis] = stride;
        stride *= dims[axis];
    }
    return strides;
}

Dims broadcastStrides(const Dims &dims, int rank)
{
    Dims strides(rank, 0);
    int64_t stride = 1;
    for (int back = 1; back <= rankOf(dims); ++back) {
        const int64_t dim = dims[dims.size() - back];
        strides[rank - back] = dim == 1 ? 0 : stride;
        stride *= dim;
    }
    return strides;
}

RowWalk::RowWalk(const Dims &dims, const Dims &first, const Dims &second, const Dims &third)
{
    Axis row = {1, {1, 1, 1}};
    Axis *last = &row;
    for (int axis = rankOf(dims) - 1; axis >= 0; --axis) {
        m_done = m_done || dims[axis] == 0;
        if (dims[axis] <= 1)
            continue;
        const Places stride = {first[axis], second[axis], third.empty() ? 0 : third[axis]};
        const int64_t span = last->length;
        if (span == 1)
            *last = {dims[axis], stride};
        else if (stride == Places{last->stride[0] * span, last->stride[1] * span, last->stride[2] * span})
            last->length *= dims[axis];
        else
            last = &m_axes.emplace_back(Axis{dims[axis], stride});
    }
    length = row.length;
    step = row.stride;
}

ElementCopier::ElementCopier(Tensor &to, const Tensor &from)
    : m_to(static_cast<char *>(const_cast<void *>(to.data()))), m_from(from.bytes().data()),
      m_isString(to.dtype() == DType::String),
      m_width(static_cast<int64_t>(m_isString ? sizeof(std::string) : elementSize(to.dtype()))),
      m_copyRow(rowCopierFor(to.dtype()))
{
    requireSameDType(to, from);
}

void copyStrided(const Dims &dims, Tensor &to, const Layout &toLayout, const Tensor &from, const Layout &fromLayout)
{
    const ElementCopier copier(to, from);
    for (RowWalk row(dims, toLayout.strides, fromLayout.strides); row; row.next()) {
        const int64_t target = toLayout.offset + row.offset[0];
        const int64_t source = fromLayout.offset + row.offset[1];
        if (row.step[0] == 1 && row.step[1] == 1)
            copier.copy(target, source, row.length);
        else
            copier.copyStrided(target, row.step[0], source, row.step[1], row.length);
    }
}

Tensor readStrided(const Tensor &from, const Dims &dims, const Layout &layout)
{
    Tensor result = Tensor::uninitialized(from.dtype(), dims);
    if (!tryTransposing(result, from, layout))
        copyStrided(dims, result, {stridesOf(dims)}, from, layout);
    return result;
}

Tensor mutableCopy(const Tensor &tensor)
{
    Tensor copy = Tensor::uninitialized(tensor.dtype(), tensor.dims());
    ElementCopier(copy, tensor).copy(0, 0, tensor.size());
    return copy;
}

} // namespace switchyard::math
