#include "core/tensor/window.h"

#include "core/tensor/fail.h"

namespace switchyard::math {

int64_t WindowAxis::extent() const
{
    return size == unknownDim ? unknownDim : addDims(multiplyDims(size - 1, dilation), 1);
}

void WindowAxis::place(Padding padding, bool roundUp)
{
    if (stride < 1 || dilation < 1 || (size < 1 && size != unknownDim))
        fail("The size, stride and dilation of a window must be positive, but are {}, {} and {}.", size, stride,
             dilation);
    if (padding != Padding::Explicit) {
        output = input == unknownDim ? unknownDim : divideRoundingUp(input, stride);
        const int64_t reach = output > 0 ? addDims((output - 1) * stride, extent()) : 0;
        const int64_t total = output > 0 ? std::max<int64_t>(reach - input, 0) : 0;
        before = padding == Padding::SameUpper ? total / 2 : total - total / 2;
        after = total - before;
        return;
    }
    if (before < 0 || after < 0)
        fail("Padding cannot be negative, but is {} and {}.", before, after);
    const int64_t padded = addDims(input, addDims(before, after));
    if (padded == unknownDim || size == unknownDim)
        return;
    const int64_t room = addDims(padded, stride) - extent();
    output = room / stride;
    if (output < 0)
        fail("A window of {} does not fit an input of {}.", extent(), padded);
    if (roundUp && room > 0 && room % stride != 0 && output * stride < input + before)
        ++output;
}

Dims Window::each(int64_t WindowAxis::*field) const
{
    Dims values;
    for (const WindowAxis &axis : axes)
        values.push_back(axis.*field);
    return values;
}

Dims Window::outputDims(int64_t batch, int64_t channels) const
{
    return joinDims(joinDims({batch}, each(&WindowAxis::output)), {channels});
}

Dims Window::inputDims(int64_t batch, int64_t channels) const
{
    return joinDims(joinDims({batch}, each(&WindowAxis::input)), {channels});
}

int64_t Window::tapCount() const
{
    return productOfDims(each(&WindowAxis::size));
}

bool Window::isPointwise() const
{
    return std::ranges::all_of(axes, [](const WindowAxis &axis) {
        return axis.size == 1 && axis.stride == 1 && axis.before == 0 && axis.output == axis.input;
    });
}

double Window::work(int64_t pixels, int64_t channels) const
{
    double units = static_cast<double>(pixels) * (10 + static_cast<double>(channels) / 4);
    for (const WindowAxis &axis : axes)
        units *= static_cast<double>(std::min(axis.size, axis.input));
    return units;
}

std::span<const Tap> TapFinder::at(int64_t outputPixel)
{
    if (outputPixel == m_pixel + 1 && outputPixel <= m_lastAlike) {
        const int64_t stride = m_window.axes.back().stride;
        for (Tap &tap : m_taps)
            tap.pixel += stride;
    } else {
        search(outputPixel);
        m_lastAlike = outputPixel + alikeAfter(outputPixel);
    }
    m_pixel = outputPixel;
    return m_taps;
}

int64_t TapFinder::alikeAfter(int64_t outputPixel) const
{
    if (m_window.axes.empty())
        return 0;
    const WindowAxis &axis = m_window.axes.back();
    const int64_t place = outputPixel % axis.output;
    const int64_t start = place * axis.stride - axis.before;
    const int64_t room = axis.input - start - axis.extent();
    return start < 0 || room < 0 ? 0 : std::min(room / axis.stride, axis.output - 1 - place);
}

void TapFinder::search(int64_t outputPixel)
{
    // From the innermost axis outwards, the taps found so far are repeated for each further tap of that axis.
    m_taps.assign(1, {0, 0});
    Tap origin = {0, 0};
    Tap stride = {1, 1};
    for (auto axis = m_window.axes.rbegin(); axis != m_window.axes.rend(); ++axis) {
        const int64_t start = outputPixel % axis->output * axis->stride - axis->before;
        outputPixel /= axis->output;
        const int64_t first = start < 0 ? divideRoundingUp(-start, axis->dilation) : 0;
        const bool fits = start + (axis->size - 1) * axis->dilation < axis->input;
        const int64_t end =
            fits ? axis->size : divideRoundingUp(std::max<int64_t>(axis->input - start, 0), axis->dilation);
        if (first >= end)
            return m_taps.clear();
        origin.index += first * stride.index;
        origin.pixel += (start + first * axis->dilation) * stride.pixel;
        const size_t found = m_taps.size();
        for (int64_t step = 1; step < end - first; ++step) {
            for (size_t i = 0; i < found; ++i)
                m_taps.push_back(
                    {m_taps[i].index + step * stride.index, m_taps[i].pixel + step * axis->dilation * stride.pixel});
        }
        stride = {multiplyDims(stride.index, axis->size), stride.pixel * axis->input};
    }
    origin.pixel += outputPixel * stride.pixel;
    for (Tap &tap : m_taps)
        tap = {tap.index + origin.index, tap.pixel + origin.pixel};
}

} // namespace switchyard::math
