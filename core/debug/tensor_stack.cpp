#include "core/debug/tensor_stack.h"

#include "core/support/context.h"
#include "core/support/text.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/tensor_text.h"

#include <optional>

namespace switchyard {
namespace {

void requireAlike(const Tensors &values)
{
    if (values.empty())
        throw Error("It took no value, so there is nothing to stack.");
    const Tensor &first = values.front();
    if (isHandle(first.dtype()))
        throw Error("Only tensors can be stacked, and this is a list, a dataset or a resource.",
                    "Choose the value that is put into it.");
    for (const Tensor &value : values) {
        if (value.dtype() != first.dtype() || value.rank() != first.rank())
            throw Error("Its values cannot be stacked: one is " + typeText(first.dtype(), first.dims())
                        + ", and another " + typeText(value.dtype(), value.dims()) + ".");
    }
}

std::optional<int> findPromptAxis(const Tensors &values)
{
    for (int axis = 0; values.size() > 1 && axis < values.front().rank(); ++axis) {
        const auto isOneToken = [axis](const Tensor &value) { return value.dim(axis) == 1; };
        if (values.front().dim(axis) > 1 && std::all_of(values.begin() + 1, values.end(), isOneToken))
            return axis;
    }
    return std::nullopt;
}

/// Concatenates along `axis`, after padding the other axes to those of `whole`.
Tensor joinPadded(Tensors parts, int axis, const Dims &whole)
{
    for (Tensor &part : parts) {
        throwIfStopped();
        Dims missing(whole.size(), 0);
        for (int other = 0; other < part.rank(); ++other)
            missing[other] = other == axis ? 0 : whole[other] - part.dim(other);
        if (std::ranges::max(missing) > 0)
            part = math::pad(part, Dims(whole.size(), 0), missing);
    }
    return math::concat(parts, axis);
}

} // namespace

size_t TensorStack::valueAt(int64_t place) const
{
    return std::ranges::upper_bound(starts, place) - starts.begin() - 1;
}

std::string TensorStack::text(std::string_view noun) const
{
    return counted(std::ssize(starts) - 1, noun) + (isJoined ? " joined" : " stacked") + " along axis "
           + std::to_string(axis) + (isFilled ? ", and padded" : "");
}

TensorStack stackValues(const Tensors &values)
{
    requireAlike(values);
    const std::optional<int> promptAxis = findPromptAxis(values);
    TensorStack stack{.axis = promptAxis.value_or(0), .isJoined = promptAxis.has_value(), .starts = {0}};
    Tensors parts;
    Dims whole(values.front().rank() + (promptAxis ? 0 : 1), 0);
    int64_t filled = 0;
    for (const Tensor &value : values) {
        Dims dims = value.dims();
        if (!promptAxis)
            dims.insert(dims.begin(), 1);
        parts.push_back(value.reshaped(dims));
        stack.starts.push_back(stack.starts.back() + dims[stack.axis]);
        filled += value.size();
        for (size_t axis = 0; axis < dims.size(); ++axis)
            whole[axis] = std::max(whole[axis], dims[axis]);
    }
    whole[stack.axis] = stack.starts.back();
    AllocationLimit::check(elementCount(whole), std::max<size_t>(elementSize(values.front().dtype()), 1));
    stack.tensor = joinPadded(parts, stack.axis, whole);
    if (filled == stack.tensor.size())
        return stack;
    for (Tensor &part : parts)
        part = math::fill(part.dims(), Tensor::scalar(true));
    stack.isFilled = joinPadded(std::move(parts), stack.axis, whole);
    return stack;
}

} // namespace switchyard
