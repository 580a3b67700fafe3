#include "core/ops/op_limits.h"

#include "core/ops/onnx/onnx_ops.h"

#include <cmath>

namespace switchyard {
namespace {

using namespace onnx_ops;

// A runtime turns Dequantize, Conv, Quantize into one integer kernel. Given float weights instead, ONNX Runtime
// quantises them again with a scale of its own. The quantisers of other domains are unknown ops, and so stay too.
bool isQuantizer(const std::string &op)
{
    return op == "QuantizeLinear" || op == "DequantizeLinear" || op == "DynamicQuantizeLinear"
           || op.starts_with("QLinear");
}

bool hasFraction(const Tensor &values)
{
    for (int64_t i = 0; i < values.size(); ++i) {
        if (values.toDouble(i) != std::floor(values.toDouble(i)))
            return true;
    }
    return false;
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
    if (op == "Pad")
        return textOr(node, "mode", "constant") != "constant";
    if (op == "Resize")
        return inputs.size() > 2 && inputs[2] && hasFraction(inputs[2]);
    if (op == "Cast" || op == "CastLike")
        return (inputs[0].dtype() == DType::String) != (node.outputs[0].dtype == DType::String);
    return false;
}

} // namespace

bool isPastLastChecked(OpId id)
{
    return id.version() > lastCheckedOpset && id.domain() == onnxDomain;
}

bool isLeftToRuntime(const Node &node, const Tensors &inputs)
{
    return node.op.domain() == onnxDomain && (isQuantizer(node.op.name()) || isDisputed(node, inputs));
}

} // namespace switchyard
