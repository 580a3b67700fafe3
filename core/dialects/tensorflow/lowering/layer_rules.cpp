#include "core/dialects/onnx/building/elementwise_terms.h"
#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/tensor/axes.h"

namespace switchyard::lowering {
namespace {

Term tanh(Term x)
{
    return op("Tanh", {x});
}

Term clamp(Term x, Operand low, Operand high)
{
    return minimum(maximum(x, low), high);
}

/// An image that a batch normalisation is given, with its channels first and in the dtype of the statistics.
struct Batch {
    Batch(C c, int input, DType dtype)
    {
        const auto formatRank = static_cast<int>(c.attribute<std::string>("data_format").size());
        image = cast(c.image(input, c[input].shape().hasRank() ? c[input].rank() : formatRank), dtype);
    }

    Term spread(Term vector) const { return unsqueeze(vector, math::axisRange(1, image.rank() - 1)); }
    Term sum(Term x) const { return reduce("ReduceSum", x, math::withoutAxis(math::axisRange(0, image.rank()), 1)); }
    Term count() const { return cast(dimOf(image, 0) * productOf(dimsOf(image, 2)), image.dtype()); }
    Term mean(Term x) const { return sum(x) / count(); }

    Term image;
};

/// In training, the running statistics move towards the batch's, whose variance is made unbiased for them.
Terms batchNorm(C c)
{
    const Batch batch(c, 0, c[1].dtype());
    const auto normalized = [&](Term mean, Term variance) {
        const Term image = op("BatchNormalization", {batch.image, c[1], c[2], mean, variance},
                              {{"epsilon", c.attribute<float>("epsilon")}});
        return cast(c.inOwnFormat(image), c.outputDType());
    };
    if (!c.attribute<bool>("is_training"))
        return {normalized(c[3], c[4]), c[3], c[4], c[3], c[4], c[1].like(0)};
    const Term mean = batch.mean(batch.image);
    const Term centered = batch.image - batch.spread(mean);
    const Term variance = batch.mean(centered * centered);
    const Term unbiased = variance * (batch.count() / maximum(batch.count() - 1, 1));
    const double share = c.node().attributeOr("exponential_avg_factor", 1.0F);
    const auto blend = [share](Term old, Term seen) { return share == 1 ? seen : old * (1 - share) + seen * share; };
    return {normalized(mean, variance), blend(c[3], mean), blend(c[4], unbiased), mean, variance, c[1].like(0)};
}

Terms batchNormGradient(C c)
{
    const Batch batch(c, 1, c[2].dtype());
    const Term gradient = Batch(c, 0, c[2].dtype()).image;
    const Term deviation = batch.spread(op("Sqrt", {c[4] + c.attribute<float>("epsilon")}));
    const Term normal = (batch.image - batch.spread(c[3])) / deviation;
    Term centered = gradient;
    if (c.attribute<bool>("is_training"))
        centered = gradient - batch.spread(batch.mean(gradient)) - normal * batch.spread(batch.mean(gradient * normal));
    return {cast(c.inOwnFormat(centered * (batch.spread(c[2]) / deviation)), c.outputDType()),
            batch.sum(gradient * normal), batch.sum(gradient)};
}

Term globalBatchNorm(C c)
{
    const Term factor = 1 / op("Sqrt", {c[2] + c.attribute<float>("variance_epsilon")});
    return (c[0] - c[1]) * (c.attribute<bool>("scale_after_normalization") ? factor * c[4] : factor) + c[3];
}

/// The range is first moved so that zero is one of its steps.
Term fakeQuantize(C c, Term low, Term high)
{
    const double first = c.attribute<bool>("narrow_range") ? 1 : 0;
    const double last = (1 << std::clamp<int64_t>(c.attribute<int64_t>("num_bits"), 2, 16)) - 1;
    const Term step = (high - low) / (last - first);
    const Term zero = op("Floor", {clamp(first - low / step, first, last) + 0.5});
    const Term lowest = (first - zero) * step;
    const Term shifted = clamp(c[0], lowest, (last - zero) * step) - lowest;
    return where(equal(step, 0), 0, op("Floor", {shifted * (1 / step) + 0.5}) * step + lowest);
}

Term affine(Term x, Term state, Term weights, Term bias)
{
    return op("MatMul", {concat({x, state}, 1), weights}) + bias;
}

/// One step, as i, cs, f, o, ci, co and h. The weights are the last five inputs.
Terms lstmStep(C c, Term x, Term cell, Term hidden)
{
    const int weights = c.inputCount() - 5;
    Terms gates = split(affine(x, hidden, c[weights], c[weights + 4]), 1, 4);
    if (c.opName() == "BlockLSTMV2")
        std::swap(gates[1], gates[2]);
    const auto gate = [&](Term sum, Term seen, int peephole) {
        return sigmoid(c.attribute<bool>("use_peephole") ? sum + seen * c[weights + peephole] : sum);
    };
    const Term input = gate(gates[0], cell, 1);
    const Term candidate = tanh(gates[1]);
    const Term forget = gate(gates[2] + c.node().attributeOr("forget_bias", 0.0F), cell, 2);
    Term next = candidate * input + cell * forget;
    if (const float limit = c.attribute<float>("cell_clip"); limit > 0)
        next = clamp(next, -limit, limit);
    const Term output = gate(gates[3], next, 3);
    return {input, next, forget, output, candidate, tanh(next), tanh(next) * output};
}

Terms blockLstm(C c)
{
    const Term x = c.atRank(1, 3);
    const Term length = asScalar(c[0]);
    const auto step = [&](Term time, const Terms &state) -> Trip {
        Terms all = lstmStep(c, gather(x, time), state[0], state[1]);
        return {{all[1], all.back()}, all};
    };
    Terms outputs = c.builder().loop(length, {}, {c.atRank(2, 2), c.atRank(3, 2)}, step);
    outputs.erase(outputs.begin(), outputs.begin() + 2);
    for (Term &rows : outputs)
        rows = withZeroRows(reshape(rows, {length, shapeOf(c[2])}), dimOf(x, 0) - length);
    return outputs;
}

Terms gruCell(C c)
{
    const Terms gates = split(sigmoid(affine(c[0], c[1], c[2], c[4])), 1, 2);
    const Term candidate = tanh(affine(c[0], c[1] * gates[0], c[3], c[5]));
    return {gates[0], gates[1], candidate, gates[1] * (c[1] - candidate) + candidate};
}

} // namespace

void addLayerRules(Rules &rules)
{
    rules.add({"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}, batchNorm);
    rules.add({"FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3"}, batchNormGradient);
    rules.add({"BatchNormWithGlobalNormalization"}, globalBatchNorm);
    rules.add({"FakeQuantWithMinMaxArgs"}, [](C c) {
        return fakeQuantize(c, c[0].like(c.attribute<float>("min")), c[0].like(c.attribute<float>("max")));
    });
    rules.add({"FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"},
              [](C c) { return fakeQuantize(c, c[1], c[2]); });
    rules.add({"LSTMBlockCell"}, [](C c) { return lstmStep(c, c[0], c[1], c[2]); });
    rules.add({"BlockLSTM", "BlockLSTMV2"}, blockLstm);
    rules.add({"GRUBlockCell"}, gruCell);
}

} // namespace switchyard::lowering
