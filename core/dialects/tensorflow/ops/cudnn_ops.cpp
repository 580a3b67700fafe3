#include "core/dialects/tensorflow/ops/cudnn_ops.h"

#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/tensor/matrix.h"
#include "core/tensor/rearrange.h"

namespace switchyard::tensorflow_ops {
namespace {

const std::string &modeOf(const Node &node)
{
    return node.attribute<std::string>("rnn_mode");
}

/// From the hidden state, and for an LSTM the cell, to the next ones.
Tensors step(const Node &node, const CudnnLayer &layer, const Tensor &x, const Tensors &state)
{
    const auto sums = [](const Tensor &rows, const Tensor &matrices, const Tensor &biases) {
        return unstack(matMul(rows, matrices, false, true) + biases.reshaped({biases.dim(0), 1, biases.dim(1)}));
    };
    const Tensors ofInput = sums(x, layer.weights, layer.inputBias);
    const Tensors ofState = sums(state[0], layer.recurrence, layer.recurrentBias);
    const auto gate = [&](int index, Unary activation = Unary::Sigmoid) {
        return apply(activation, ofInput[index] + ofState[index]);
    };
    if (modeOf(node) == "lstm") {
        const Tensor cell = gate(1) * state[1] + gate(0) * gate(2, Unary::Tanh);
        return {gate(3) * apply(Unary::Tanh, cell), cell};
    }
    if (modeOf(node) == "gru") {
        const Tensor update = gate(1);
        return {update * state[0] + (1 - update) * apply(Unary::Tanh, ofInput[2] + gate(0) * ofState[2])};
    }
    return {gate(0, modeOf(node) == "rnn_relu" ? Unary::Relu : Unary::Tanh)};
}

/// Gives the hidden state of every step, with zeros past an entry's length, and leaves the last state.
Tensor runLayer(const Node &node, const CudnnLayer &layer, const Tensor &x, const Tensor &lengths, bool backwards,
                Tensors &state)
{
    const Tensor zeros = Tensor::zeros(x.dtype(), state[0].dims());
    AllocationLimit::check(x.dim(0), sizeof(Tensor));
    Tensors rows(x.dim(0));
    for (int64_t count = 0; count < x.dim(0); ++count) {
        const int64_t time = backwards ? x.dim(0) - 1 - count : count;
        const Tensors next = step(node, layer, rowOf(x, time), state);
        const Tensor live = lengths ? apply(Binary::Greater, lengths, static_cast<double>(time)) : Tensor::scalar(true);
        for (size_t i = 0; i < state.size(); ++i)
            state[i] = choose(live, next[i], state[i]);
        rows[time] = choose(live, next[0], zeros);
    }
    return rows.empty() ? Tensor::zeros(x.dtype(), joinDims({0}, zeros.dims())) : stack(rows);
}

void evaluateCudnnRnn(KernelCall &call)
{
    const Node &node = call.node();
    const auto swapped = [&](const Tensor &tensor) {
        requireRank(tensor.dims(), 3, "The input and the states");
        return isTimeMajor(node) ? tensor : moveAxis(tensor, 0, 1);
    };
    Tensor x = swapped(widened(call.input(0)));
    const int64_t units = call.input(1).dim(-1);
    const std::vector<CudnnLayer> layers = unpackCudnnLayers(node, widened(call.input(3)), x.dim(2), units);
    std::vector<Tensors> states;
    for (int input = 1; input <= (modeOf(node) == "lstm" ? 2 : 1); ++input) {
        const Tensor all = swapped(widened(call.input(input)));
        sameDims(all.dims(), {std::ssize(layers), x.dim(1), units});
        states.push_back(unstack(all));
    }
    const Tensor lengths = call.hasInput(4) ? call.input(4).reshaped({x.dim(1), 1}) : Tensor();
    Tensors directions;
    for (size_t index = 0; index < layers.size(); ++index) {
        Tensors state;
        for (const Tensors &ofLayers : states)
            state.push_back(ofLayers[index]);
        directions.push_back(runLayer(node, layers[index], x, lengths, !directions.empty(), state));
        for (size_t i = 0; i < state.size(); ++i)
            states[i][index] = state[i];
        if (std::ssize(directions) == cudnnDirections(node))
            x = concat(std::exchange(directions, {}), 2);
    }
    // The other outputs are scratch space for the gradient.
    for (int index = 0; index < call.outputCount(); ++index) {
        const DType dtype = node.outputs[index].dtype;
        call.setOutput(index, index > std::ssize(states)
                                  ? Tensor::zeros(dtype, {0})
                                  : cast(swapped(index == 0 ? x : stack(states[index - 1])), dtype));
    }
}

void inferCudnnRnn(InferCall &call)
{
    const Dims x = dimsAtRank(call, 0, 3);
    const Dims state = dimsAtRank(call, 1, 3);
    call.setShape(0, Dims{x[0], x[1], state[2] == unknownDim ? unknownDim : state[2] * cudnnDirections(call.node())});
    call.setShape(1, state);
    if (modeOf(call.node()) == "lstm")
        call.setShape(2, dimsAtRank(call, 2, 3));
}

/// Inputs 0 to 2 are sizes, and the rest are all the matrices and then all the biases, in the order of `params`.
Tensor packParams(KernelCall &call)
{
    Tensors parts = inputsOf(call, 3, call.inputCount());
    for (Tensor &part : parts)
        part = part.reshaped({part.size()});
    return concat(parts, 0);
}

} // namespace

bool isCudnnRnn(const Node &node)
{
    return isOneOf(node, {"CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"});
}

int cudnnDirections(const Node &node)
{
    return node.attribute<std::string>("direction") == "bidirectional" ? 2 : 1;
}

bool isTimeMajor(const Node &node)
{
    return node.attributeOr("time_major", true);
}

std::vector<CudnnLayer> unpackCudnnLayers(const Node &node, const Tensor &params, int64_t features, int64_t units)
{
    if (node.attribute<std::string>("input_mode") != "linear_input" || node.attributeOr<int64_t>("num_proj", 0) != 0)
        failUnable("A CudnnRNN that projects its output or skips its input's weights is not supported.");
    const int64_t gates = modeOf(node) == "lstm" ? 4 : modeOf(node) == "gru" ? 3 : 1;
    const int directions = cudnnDirections(node);
    const auto featuresAt = [&](int64_t index) { return index < directions ? features : directions * units; };
    int64_t count = 0;
    int64_t size = 0;
    while (units > 0 && size < params.size())
        size += elementCount({gates, units, featuresAt(count++) + units + 2});
    if (count == 0 || size != params.size() || count % directions != 0 || params.rank() != 1)
        fail("The {} parameters are not those of layers with {} inputs and {} units.", params.size(), features, units);
    if (count > 1 && !isTimeMajor(node))
        failUnable("A CudnnRNN with the batch first is supported with one layer and one direction only.");
    if (count > directions && node.attribute<float>("dropout") > 0 && node.attribute<bool>("is_training"))
        failUnable("Dropout between the layers of a CudnnRNN is not supported.");

    int64_t offset = 0;
    const auto take = [&](const Dims &dims) {
        return sliceAxis(params, 0, std::exchange(offset, offset + elementCount(dims)), elementCount(dims))
            .reshaped(dims);
    };
    std::vector<CudnnLayer> layers(count);
    for (int64_t index = 0; CudnnLayer & layer : layers) {
        layer.weights = take({gates, units, featuresAt(index++)});
        layer.recurrence = take({gates, units, units});
    }
    for (CudnnLayer &layer : layers) {
        layer.inputBias = take({gates, units});
        layer.recurrentBias = take({gates, units});
    }
    return layers;
}

void addCudnnOps(OpRegistry &ops)
{
    // Its only state is that of its dropout.
    const Family family(ops, {.category = Category::Network, .effect = Effect::None});
    family.add({"CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"}, inferCudnnRnn, evaluateCudnnRnn);
    family.add({"CudnnRNNCanonicalToParams", "CudnnRNNCanonicalToParamsV2"}, inferUnknownVector, packParams);
}

} // namespace switchyard::tensorflow_ops
