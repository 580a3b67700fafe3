#include "core/dialects/tflite/file/stored_tensors.h"

#include "core/tensor/axes.h"

#include <cstring>

namespace switchyard::tflite {
namespace {

void require(bool holds, const char *cause)
{
    if (!holds)
        throw Error(cause);
}

constexpr const char *badSparseForm = "Its sparse form does not fit its shape.";

/// How one level of a sparse tensor moves through the dense one.
struct Step {
    int64_t count = 0;
    int64_t stride = 0;
};

/// One for each axis of the tensor, and then for each axis of a block.
std::vector<Step> stepsOf(const Dims &dims, const SparseForm &form)
{
    const size_t count = dims.size() + form.blockMap.size();
    require(form.levels.size() == count
                && std::ranges::is_permutation(form.traversalOrder, math::axisRange(0, static_cast<int64_t>(count))),
            badSparseForm);
    std::vector<Step> steps(count);
    for (int64_t axis = std::ssize(dims) - 1, stride = 1; axis >= 0; stride *= dims[axis--])
        steps[axis] = {dims[axis], stride};
    for (size_t axis = dims.size(); axis < count; ++axis) {
        const int64_t divided = form.blockMap[axis - dims.size()];
        const int64_t size =
            form.levels[std::ranges::find(form.traversalOrder, axis) - form.traversalOrder.begin()].denseSize;
        require(divided >= 0 && divided < std::ssize(dims) && size > 0 && steps[divided].count % size == 0,
                badSparseForm);
        steps[axis] = {size, steps[divided].stride};
        steps[divided] = {steps[divided].count / size, steps[divided].stride * size};
    }
    return steps;
}

/// Takes the flat places of the parents to those of their children.
std::vector<int64_t> descend(const std::vector<int64_t> &parents, const SparseForm::Level &level, Step step)
{
    require(!level.isCompressed || level.segments.size() > parents.size(), badSparseForm);
    std::vector<int64_t> children;
    for (size_t parent = 0; parent < parents.size(); ++parent) {
        const int64_t first = level.isCompressed ? level.segments[parent] : 0;
        const int64_t end = level.isCompressed ? level.segments[parent + 1] : step.count;
        require(first >= 0 && first <= end && end - first <= step.count
                    && (!level.isCompressed || end <= std::ssize(level.indices)),
                badSparseForm);
        for (int64_t child = first; child < end; ++child) {
            const int64_t place = level.isCompressed ? level.indices[child] : child;
            require(place >= 0 && place < step.count, badSparseForm);
            children.push_back(parents[parent] + place * step.stride);
        }
    }
    return children;
}

} // namespace

Tensor unpackStrings(Dims dims, std::string_view bytes)
{
    constexpr const char *badStrings = "Its strings do not fit its buffer.";
    const auto number = [bytes](int64_t index) {
        uint32_t value = 0;
        require(static_cast<size_t>(index) < bytes.size() / sizeof value, badStrings);
        std::memcpy(&value, bytes.data() + index * sizeof value, sizeof value);
        return value;
    };
    const int64_t count = elementCount(dims);
    require(number(0) == count && number(count + 1) <= bytes.size(), badStrings);
    Tensor strings = Tensor::uninitialized(DType::String, std::move(dims));
    for (int64_t index = 1; std::string & text : strings.mutableValues<std::string>()) {
        const uint32_t begin = number(index++);
        require(begin <= number(index) && number(index) <= bytes.size(), badStrings);
        text = bytes.substr(begin, number(index) - begin);
    }
    return strings;
}

Tensor densify(DType dtype, const Dims &dims, const SparseForm &form, std::string_view leaves)
{
    const size_t width = elementSize(dtype);
    require(width > 0 && !isNarrow(dtype) && dtype != DType::Bool, "A tensor of its dtype cannot be sparse.");
    require(elementCount(dims) > 0, badSparseForm);
    AllocationLimit::check(elementCount(dims), sizeof(int64_t));
    const std::vector<Step> steps = stepsOf(dims, form);
    std::vector<int64_t> places = {0};
    for (size_t level = 0; level < form.levels.size(); ++level)
        places = descend(places, form.levels[level], steps[form.traversalOrder[level]]);
    require(places.size() * width == leaves.size(), badSparseForm);
    Tensor dense = Tensor::uninitialized(dtype, dims);
    const std::span<char> bytes = dense.mutableBytes();
    std::ranges::fill(bytes, 0);
    for (size_t leaf = 0; leaf < places.size(); ++leaf)
        std::memcpy(bytes.data() + places[leaf] * width, leaves.data() + leaf * width, width);
    return dense;
}

} // namespace switchyard::tflite
