#include "core/dialects/tensorflow/recurrent/knowledge.h"

#include "core/analysis/value_names.h"
#include "core/dialects/tensorflow/ops/strided_slice.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"

namespace switchyard::recurrent {
namespace {

Dims constantInts(Value value)
{
    const Tensor *constant = constantOf(*value.node);
    return constant && isInteger(constant->dtype()) ? constant->toInts() : Dims();
}

} // namespace

Knowledge::Knowledge(Graph &graph)
    : m_facts(analyzeValues(graph, Evaluation::ForFolding, SizeOptions{Certainty::ForRewriting})), m_uses(graph)
{
}

const Tensor *Knowledge::constant(Value value) const
{
    const Tensor *known = value.node->id < m_facts.size() ? m_facts[value.node->id].constant(value.index) : nullptr;
    return known ? known : constantOf(*value.node);
}

std::optional<double> Knowledge::uniform(Value value) const
{
    // Keras 1 and 2 make a first state by summing zeros.
    bool isSummed = false;
    const auto unlessSummed = [&](double number) {
        return isSummed && number != 0 ? std::nullopt : std::optional(number);
    };
    for (;;) {
        value = sourceOf(value);
        const Node &node = *value.node;
        if (const Tensor *known = constant(value)) {
            if (known->size() == 0 || known->dtype() != DType::Float32)
                return std::nullopt;
            const std::span<const float> elements = known->values<float>();
            return std::ranges::count(elements, elements[0]) == known->size() ? unlessSummed(elements[0])
                                                                              : std::nullopt;
        }
        if (isOneOf(node, {"ZerosLike", "OnesLike"}))
            return unlessSummed(node.op.name() == "OnesLike" ? 1 : 0);
        if (!isOneOf(node, {"Fill", "Tile", "BroadcastTo", "ExpandDims", "Reshape", "Sum"}))
            return std::nullopt;
        isSummed = isSummed || node.op.name() == "Sum";
        value = node.inputs[node.op.name() == "Fill" ? 1 : 0];
    }
}

Size sizeOfAxis(Value value, int axis)
{
    const Sizes dims = sizesOf(value).dims;
    return axis < std::ssize(dims) ? dims[axis] : Size();
}

Size sizeHeldBy(Value scalar)
{
    const Sizes elements = sizesOf(scalar).elements;
    return elements.size() == 1 ? elements[0] : Size();
}

Reversal asReversal(const Node &node)
{
    if (!isOneOf(node, {"ReverseV2", "ReverseSequence"}) || node.outputs[0].shape.rank() != 3)
        return {};
    if (node.op.name() == "ReverseV2") {
        const Dims axes = constantInts(node.inputs[1]);
        const int64_t axis = axes.size() == 1 ? (axes[0] + 3) % 3 : 2;
        return axis == 0 || axis == 1 ? Reversal{&node, static_cast<int>(axis)} : Reversal();
    }
    const int64_t axis = node.attribute<int64_t>("seq_dim");
    if ((axis != 0 && axis != 1) || node.attribute<int64_t>("batch_dim") != 1 - axis)
        return {};
    return {&node, static_cast<int>(axis), sourceOf(node.inputs[1])};
}

Value beforeSwap(Value value)
{
    const Node &node = *sourceOf(value).node;
    return isTensorFlowOp(node, "Transpose") && constantInts(node.inputs[1]) == Dims{1, 0, 2} ? node.inputs[0]
                                                                                              : Value();
}

bool takesLastStep(const Node &node)
{
    if (!isTensorFlowOp(node, "StridedSlice"))
        return false;
    std::vector<const Tensor *> inputs;
    for (const Value &input : node.inputs)
        inputs.push_back(constantOf(*input.node));
    try {
        const StridedSlice slice = stridedSliceOf(KernelCall(node, inputs, {}, nullptr), Dims(3, openSize));
        const auto isWhole = [](const math::SliceRange &range) { return range.count == openSize && range.step == 1; };
        return slice.resultDims == Dims(2, openSize) && slice.ranges[0].start == openSize - 1
               && isWhole(slice.ranges[1]) && isWhole(slice.ranges[2]);
    } catch (const Error &) {
        return false;
    }
}

} // namespace switchyard::recurrent
