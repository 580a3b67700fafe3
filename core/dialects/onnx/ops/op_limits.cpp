// Where a definition must not be used for folding, although we have it.

#include "core/dialects/onnx/ops/onnx_ops.h"

#include <cmath>

namespace switchyard::onnx_ops {
namespace {

template <class Test>
bool anyElement(const Tensor &values, Test test)
{
    const Tensor &stored = values.repeatedHead() ? *values.repeatedHead() : values;
    for (int64_t i = 0; i < stored.size(); ++i) {
        if (test(stored.toDouble(i)))
            return true;
    }
    return false;
}

// A runtime turns Dequantize, Conv, Quantize into one integer kernel. Given float weights instead, ONNX Runtime
// quantises them again with a scale of its own. The quantisers of other domains are unknown ops, and so stay too.
bool isQuantizer(const std::string &op)
{
    return op == "QuantizeLinear" || op == "DequantizeLinear" || op == "DynamicQuantizeLinear"
           || op.starts_with("QLinear");
}

bool mayDrawMask(const Node &node)
{
    return node.op.name() == "Dropout" && node.inputs.size() > 2;
}

bool hasFraction(const Tensor &values)
{
    return anyElement(values, [](double value) { return value != std::floor(value); });
}

/// Runtimes agree on copying a NaN and on whether it is less or equal, but not on its place in an order or its integer.
bool computesWithNan(const Node &node, const Tensors &inputs)
{
    const Op &op = opOf(node);
    if (op.copiesFrom || op.category == Category::Shape || op.category == Category::Logic
        || op.category == Category::Data)
        return false;
    return std::ranges::any_of(inputs, [](const Tensor &input) {
        return isFloat(input.dtype()) && anyElement(input, [](double value) { return std::isnan(value); });
    });
}

/// Where ONNX Runtime 1.24 departs from the specification, or the specification is silent.
bool isDisputed(const Node &node, const Tensors &inputs)
{
    const std::string &op = node.op.name();
    if (inputs.empty() || !inputs[0])
        return false;
    if (op.starts_with("Reduce"))
        return inputs[0].size() == 0;
    if (op == "MaxPool" || op == "AveragePool" || op == "LpPool")
        return textOr(node, "auto_pad", "").starts_with("SAME") || intOr(node, "count_include_pad", 0) != 0;
    // Only at such a stride can SAME crop the input.
    if (op == "Conv" || op == "ConvInteger")
        return textOr(node, "auto_pad", "").starts_with("SAME")
               && std::ranges::any_of(intsOr(node, "strides", {}), [](int64_t stride) { return stride > 3; });
    if (op == "Pad")
        return textOr(node, "mode", "constant") != "constant";
    if (op == "Resize")
        return inputs.size() > 2 && inputs[2] && hasFraction(inputs[2]);
    if (op == "NonZero")
        return inputs[0].rank() == 0;
    if (op == "OneHot")
        return hasFraction(inputs[0]) || (inputs.size() > 1 && inputs[1] && hasFraction(inputs[1]));
    if (op == "BitShift" && inputs.size() > 1 && inputs[1])
        return anyElement(inputs[1], [width = 8.0 * static_cast<double>(elementSize(inputs[0].dtype()))](double count) {
            return count >= width;
        });
    if (op == "Mod" && intOr(node, "fmod", 0) != 0 && isInteger(inputs[0].dtype()))
        return std::ranges::any_of(inputs, [](const Tensor &input) {
            return anyElement(input, [](double value) { return std::abs(value) >= 0x1p53; });
        });
    if (op == "MeanVarianceNormalization" || op == "StringNormalizer")
        return true;
    if (op == "Col2Im")
        return inputs.size() > 1 && inputs[1].size() != 2;
    if (op == "StringSplit")
        return textOr(node, "delimiter", "").empty();
    if (op == "Attention")
        return intOr(node, "is_causal", 0) != 0 || (inputs.size() > 3 && inputs[3]) || inputs.size() > 6;
    if (op == "Cast" || op == "CastLike")
        return (inputs[0].dtype() == DType::String) != (node.outputs[0].dtype == DType::String)
               || isNarrow(node.outputs[0].dtype);
    return false;
}

} // namespace

void addFoldingLimits(OpRegistry &ops)
{
    for (const Op &op : ops.all()) {
        if (op.id.domain() == onnxDomain)
            ops.describe({op.id.name()}, &Op::isLeftToRuntime, [](const Node &node, const Tensors &inputs) {
                return isQuantizer(node.op.name()) || mayDrawMask(node) || computesWithNan(node, inputs)
                       || isDisputed(node, inputs);
            });
    }
}

} // namespace switchyard::onnx_ops
