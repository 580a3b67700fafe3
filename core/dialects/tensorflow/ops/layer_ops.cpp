#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/tensor/matrix.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"

namespace switchyard::tensorflow_ops {
namespace {

/// The axes of the image that a batch normalisation is given.
struct BatchAxes {
    BatchAxes(const Node &node, const Dims &dims) : channel(hasChannelsFirst(node) ? 1 : rankOf(dims) - 1)
    {
        if (rankOf(dims) != 5)
            requireRank(dims, 4, "The input");
        others = withoutAxis(axisRange(0, rankOf(dims)), channel);
    }

    int channel;
    Dims others;
};

/// The image is input 0, and the scale is input `scaleInput`. `vectorOutputs` outputs after the first are per channel.
template <int scaleInput, int vectorOutputs>
void inferBatchNorm(InferCall &call)
{
    int64_t channels = dimsAtRank(call, scaleInput, 1)[0];
    const bool volume = call.attribute<std::string>("data_format").size() == 5;
    const Dims dims = haveRanks(call, 1) ? call.shape(0).dims() : Dims(volume ? 5 : 4, unknownDim);
    const int axis = BatchAxes(call.node(), dims).channel;
    channels = sameDim(channels, dims[axis]);
    call.setShape(0, withDim(dims, axis, channels));
    for (int index = 1; index <= vectorOutputs; ++index)
        call.setShape(index, Dims{channels});
}

/// In training, the running statistics move towards the batch's, whose variance is made unbiased for them.
Moments runningMoments(const KernelCall &call, const Moments &batch, int64_t count)
{
    const auto samples = static_cast<double>(count);
    const Moments unbiased = {batch.mean, batch.variance * (samples / std::max(samples - 1, 1.0))};
    const double share = call.node().attributeOr("exponential_avg_factor", 1.0F);
    if (share == 1)
        return unbiased;
    const auto blend = [share](const Tensor &old, const Tensor &seen) {
        sameDims(old.dims(), seen.dims());
        return old * (1 - share) + seen * share;
    };
    return {blend(call.input(3), unbiased.mean), blend(call.input(4), unbiased.variance)};
}

void evaluateBatchNorm(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const BatchAxes axes(call.node(), x.dims());
    const auto spread = [&](const Tensor &values) { return alongAxis(values, x, axes.channel); };
    const Dims vector = {x.dim(axes.channel)};
    Moments used = {call.input(3), call.input(4)};
    Moments running = used;
    if (call.attribute<bool>("is_training")) {
        const Moments batch = moments(widened(x), axes.others);
        used = {batch.mean.reshaped(vector), batch.variance.reshaped(vector)};
        running = runningMoments(call, used, productOfDims(withoutAxis(x.dims(), axes.channel)));
    }
    call.setOutput(0, normalize(x, {spread(used.mean), spread(used.variance)}, call.attribute<float>("epsilon"),
                                spread(call.input(1)), spread(call.input(2))));
    call.setOutput(1, running.mean);
    call.setOutput(2, running.variance);
    call.setOutput(3, used.mean);
    call.setOutput(4, used.variance);
    call.setOutput(5, scalarOf(used.mean.dtype(), 0));
}

void evaluateBatchNormGrad(KernelCall &call)
{
    const Tensor gradient = widened(call.input(0));
    const Tensor x = widened(call.input(1));
    const BatchAxes axes(call.node(), sameDims(x.dims(), gradient.dims()));
    const auto spread = [&](int input) { return alongAxis(call.input(input), x, axes.channel); };
    const auto mean = [&](const Tensor &values) { return reduce(Reduction::Mean, values, axes.others, true); };
    const Tensor inverseDeviation = apply(Unary::Rsqrt, spread(4) + call.attribute<float>("epsilon"));
    const Tensor normal = (x - spread(3)) * inverseDeviation;
    const Tensor centered =
        call.attribute<bool>("is_training") ? gradient - mean(gradient) - normal * mean(gradient * normal) : gradient;
    call.setOutput(0, cast(centered * (spread(2) * inverseDeviation), call.input(0).dtype()));
    call.setOutput(1, reduce(Reduction::Sum, gradient * normal, axes.others, false));
    call.setOutput(2, reduce(Reduction::Sum, gradient, axes.others, false));
    call.setOutput(3, Tensor::zeros(x.dtype(), {0}));
    call.setOutput(4, Tensor::zeros(x.dtype(), {0}));
}

Tensor evaluateGlobalBatchNorm(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const auto spread = [&](int input) { return alongAxis(call.input(input), x, -1); };
    const Tensor scale = call.attribute<bool>("scale_after_normalization") ? spread(4) : scalarOf(x.dtype(), 1);
    return normalize(x, {spread(1), spread(2)}, call.attribute<float>("variance_epsilon"), scale, spread(3));
}

/// The range is first moved so that zero is one of its steps.
Tensor fakeQuantize(const KernelCall &call, const Tensor &low, const Tensor &high)
{
    const auto bits = call.attribute<int64_t>("num_bits");
    if (bits < 2 || bits > 16)
        fail("The number of bits must be in [2, 16], but is {}.", bits);
    const Tensor first = Tensor::scalar(call.attribute<bool>("narrow_range") ? 1.0F : 0.0F);
    const Tensor last = Tensor::scalar(static_cast<float>((1 << bits) - 1));
    const Tensor step = (high - low) / (last - first);
    const Tensor zero = apply(Unary::Floor, clamp(first - low / step, first, last) + 0.5);
    const Tensor lowest = (first - zero) * step;
    const Tensor shifted = clamp(call.input(0), lowest, (last - zero) * step) - lowest;
    const Tensor result = apply(Unary::Floor, shifted * apply(Unary::Reciprocal, step) + 0.5) * step + lowest;
    sameDims(result.dims(), call.input(0).dims());
    return choose(apply(Binary::Equal, step, 0), step, result);
}

/// The integers that a quantised tensor is stored as.
Tensor storedIntegers(const Tensor &x)
{
    for (const auto &[quantized, plain] :
         {std::pair(DType::QInt8, DType::Int8), std::pair(DType::QUInt8, DType::UInt8),
          std::pair(DType::QInt16, DType::Int16), std::pair(DType::QUInt16, DType::UInt16),
          std::pair(DType::QInt32, DType::Int32)}) {
        if (x.dtype() == quantized)
            return bitcast(x, plain);
    }
    failUnsupported(x.dtype());
}

Tensor evaluateDequantize(KernelCall &call)
{
    const Tensor stored = storedIntegers(call.input(0));
    const Tensor x = cast(stored, DType::Float32);
    const auto axis = call.attribute<int64_t>("axis");
    const auto bound = [&](int input) {
        return axis == -1 ? scalarInput(call, input) : alongAxis(call.input(input), x, axis);
    };
    const double lowest = lowestOf(stored.dtype()).toDouble();
    const double highest = highestOf(stored.dtype()).toDouble();
    const auto &mode = call.attribute<std::string>("mode");
    Tensor step = apply(Binary::Divide, bound(2) - bound(1), highest - lowest);
    Tensor start = bound(1);
    if (mode == "MIN_FIRST") {
        start = choose(apply(Binary::Equal, step, 0), start, apply(Unary::Round, start / step) * step);
    } else if (mode == "SCALED") {
        step = apply(Binary::Divide, bound(2), highest);
        if (lowest < 0)
            step = apply(Binary::Maximum, step,
                         apply(Binary::Divide, start, lowest + (call.attribute<bool>("narrow_range") ? 1 : 0)));
    }
    return cast(mode == "SCALED" ? x * step : (x + -lowest) * step + start, call.attribute<DType>("dtype"));
}

Tensor affine(const Tensor &x, const Tensor &state, const Tensor &weights, const Tensor &bias)
{
    requireRank(x.dims(), 2, "The input");
    requireRank(weights.dims(), 2, "The weights");
    const Tensor product = matMul(concat(Tensors{x, state}, 1), weights);
    return product + alongAxis(bias, product, 1);
}

constexpr int lstmOutputs = 7;

/// One step, as i, cs, f, o, ci, co and h. The weights are the last five inputs.
Tensors lstmStep(const KernelCall &call, const Tensor &x, const Tensor &cell, const Tensor &hidden)
{
    const int weights = call.inputCount() - 5;
    sameDims(cell.dims(), hidden.dims());
    const int64_t units = cell.dim(1);
    Tensors gates = split(affine(x, hidden, call.input(weights), call.input(weights + 4)), 1, Dims(4, units));
    if (call.node().op.name() == "BlockLSTMV2")
        std::swap(gates[1], gates[2]);
    const auto gate = [&](const Tensor &sum, const Tensor &seen, int peephole) {
        return apply(Unary::Sigmoid, call.attribute<bool>("use_peephole")
                                         ? sum + seen * alongAxis(call.input(weights + peephole), seen, 1)
                                         : sum);
    };
    const Tensor input = gate(gates[0], cell, 1);
    const Tensor candidate = apply(Unary::Tanh, gates[1]);
    const Tensor forget = gate(gates[2] + call.node().attributeOr("forget_bias", 0.0F), cell, 2);
    Tensor next = candidate * input + cell * forget;
    if (const float limit = call.attribute<float>("cell_clip"); limit > 0)
        next = clamp(next, scalarOf(x.dtype(), -limit), scalarOf(x.dtype(), limit));
    const Tensor output = gate(gates[3], next, 3);
    const Tensor squashed = apply(Unary::Tanh, next);
    return {input, next, forget, output, candidate, squashed, squashed * output};
}

void evaluateBlockLstm(KernelCall &call)
{
    const Tensor &x = call.input(1);
    requireRank(x.dims(), 3, "The input");
    const int64_t length = call.input(0).toInt();
    if (length < 0 || length > x.dim(0))
        fail("The sequence length {} is not in [0, {}].", length, x.dim(0));
    Tensor cell = call.input(2);
    Tensor hidden = call.input(3);
    const Dims stepDims = joinDims({1}, cell.dims());
    std::vector<Tensors> steps(lstmOutputs);
    for (int64_t time = 0; time < length; ++time) {
        const Tensors step = lstmStep(call, rowOf(x, time), cell, hidden);
        for (int index = 0; index < lstmOutputs; ++index)
            steps[index].push_back(step[index].reshaped(stepDims));
        cell = step[1];
        hidden = step.back();
    }
    for (int index = 0; index < lstmOutputs; ++index) {
        steps[index].push_back(Tensor::zeros(x.dtype(), withDim(stepDims, 0, x.dim(0) - length)));
        call.setOutput(index, concat(steps[index], 0));
    }
}

void evaluateGruCell(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Tensor &hidden = call.input(1);
    const Tensors gates =
        split(apply(Unary::Sigmoid, affine(x, hidden, call.input(2), call.input(4))), 1, Dims(2, hidden.dim(1)));
    const Tensor candidate = apply(Unary::Tanh, affine(x, hidden * gates[0], call.input(3), call.input(5)));
    sameDims(candidate.dims(), hidden.dims());
    setOutputs(call, {gates[0], gates[1], candidate, gates[1] * (hidden - candidate) + candidate});
}

/// Every output has the leading dimensions of the input, and the last one of the state that follows it.
template <int input, int rank>
void inferCell(InferCall &call)
{
    const Dims dims = withDim(dimsAtRank(call, input, rank), -1, dimsAtRank(call, input + 1, 2)[1]);
    for (int index = 0; index < call.outputCount(); ++index)
        call.setShape(index, dims);
}

} // namespace

void addLayerOps(OpRegistry &ops)
{
    const Family family(ops, Category::Network);
    family.add({"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}, inferBatchNorm<1, 4>, evaluateBatchNorm);
    family.add({"FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3"}, inferBatchNorm<2, 2>,
               evaluateBatchNormGrad);
    family.add({"BatchNormWithGlobalNormalization"}, inferSameShape, evaluateGlobalBatchNorm);
    family.add({"FakeQuantWithMinMaxArgs"}, inferSameShape, [](KernelCall &call) {
        return fakeQuantize(call, Tensor::scalar(call.attribute<float>("min")),
                            Tensor::scalar(call.attribute<float>("max")));
    });
    family.add({"FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"}, inferSameShape,
               [](KernelCall &call) { return fakeQuantize(call, call.input(1), call.input(2)); });
    family.add({"Dequantize"}, inferSameShape, evaluateDequantize);
    family.add({"LSTMBlockCell"}, inferCell<0, 2>,
               [](KernelCall &call) { setOutputs(call, lstmStep(call, call.input(0), call.input(1), call.input(2))); });
    family.add({"BlockLSTM", "BlockLSTMV2"}, inferCell<1, 3>, evaluateBlockLstm);
    family.add({"GRUBlockCell"}, inferCell<0, 2>, evaluateGruCell);
}

} // namespace switchyard::tensorflow_ops
