#include "core/dialects/tensorflow/recurrent/cell.h"

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"
#include "core/ops/kernel_call.h"
#include "core/ops/op.h"
#include "core/tensor/cast.h"

#include <cmath>
#include <random>

namespace switchyard::recurrent {

Attributes Cell::attributes(bool backwards) const
{
    Attributes all = {{"hidden_size", units()}};
    if (backwards)
        all.set("direction", std::string("reverse"));
    if (resetsAfter)
        all.set("linear_before_reset", int64_t{1});
    std::vector<std::string> names;
    std::vector<float> parameters[2];
    bool areUsual = true;
    for (const Activation &activation : activations) {
        areUsual = areUsual && activation.name == (names.empty() && op != "RNN" ? "Sigmoid" : "Tanh");
        names.emplace_back(activation.name);
        for (size_t i = 0; i < activation.parameters.size(); ++i)
            parameters[i].push_back(activation.parameters[i]);
    }
    if (!areUsual)
        all.set("activations", names);
    if (!parameters[0].empty())
        all.set("activation_alpha", parameters[0]);
    if (!parameters[1].empty())
        all.set("activation_beta", parameters[1]);
    return all;
}

Tensors runCell(const Cell &cell, const Tensor &x, const Tensors &first, const Tensor &lengths, bool backwards)
{
    Node node(0, onnxOp(cell.op, loweredOpset));
    node.attributes = cell.attributes(backwards);
    node.outputs.resize(1 + cell.stateCount());
    Tensors inputs = {x, cell.weights, cell.recurrence, cell.biases, lengths};
    for (const Tensor &state : first)
        inputs.push_back(state.reshaped({1, x.dim(1), cell.units()}));
    inputs.push_back(cell.peepholes);
    Tensors outputs = runKernel(node, inputs);
    outputs[0] = outputs[0].reshaped({x.dim(0), x.dim(1), cell.units()});
    for (size_t i = 1; i < outputs.size(); ++i)
        outputs[i] = outputs[i].reshaped({x.dim(1), cell.units()});
    return outputs;
}

Tensor madeUp(const Dims &dims, uint32_t seed)
{
    std::mt19937 bits(seed);
    Tensor tensor = Tensor::uninitialized(DType::Float32, dims);
    for (float &element : tensor.mutableValues<float>())
        element = static_cast<float>(bits() >> 8) / (1 << 23) - 1;
    return tensor;
}

Tensor madeUpLengths(DType dtype)
{
    return math::cast(Tensor::of<int64_t>({trialBatch}, {2, trialSteps, 1}), dtype);
}

Tensors runKernel(const Node &node, const Tensors &inputs)
{
    require(opOf(node).evaluate != nullptr);
    std::vector<const Tensor *> given;
    for (const Tensor &input : inputs)
        given.push_back(input ? &input : nullptr);
    Tensors outputs(node.outputCount());
    KernelCall call(node, given, outputs, nullptr);
    opOf(node).evaluate(call);
    return outputs;
}

bool agree(const Tensor &a, const Tensor &b)
{
    constexpr float tolerance = 1e-3F;
    if (a.dims() != b.dims())
        return false;
    float largest = 1;
    for (const float element : a.values<float>())
        largest = std::max(largest, std::abs(element));
    return std::ranges::equal(a.values<float>(), b.values<float>(),
                              [&](float x, float y) { return std::abs(x - y) <= tolerance * largest; });
}

} // namespace switchyard::recurrent
