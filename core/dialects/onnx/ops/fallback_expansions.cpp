#include "core/dialects/onnx/ops/fallback_expansions.h"

#include "core/dialects/onnx/building/products.h"
#include "core/dialects/onnx/ops/element_type.h"
#include "core/dialects/onnx/ops/expansions.h"

#include <numbers>
#include <numeric>

namespace switchyard::onnx_ops {
namespace {

using namespace lowering;
using Call = const ExpansionCall &;

template <class Definition>
void addExpansion(OpRegistry &ops, OpNames names, Definition definition)
{
    ops.describe(names, &Op::expand, expandedOp({}, Category::Other, definition).expand);
}

/// For an op of one input, whose formula takes that widened, and the node.
template <class Formula>
void addFallbackFormula(OpRegistry &ops, std::string_view name, Formula)
{
    addExpansion(ops, {name},
                 [](Call call) { return cast(Formula()(widened(call.input(0)), call.node()), call.input(0).dtype()); });
}

Term positivePart(Term x)
{
    return op("Relu", {x});
}

/// x where that is positive, and else alpha * (exp(x * rate) - 1).
Term exponentialUnit(Term x, double alpha, double rate = 1)
{
    return positivePart(x) + (op("Exp", {positivePart(-x) * -rate}) - 1) * alpha;
}

/// ONNX has no log1p, so the last term gives back what rounding 1 + small has lost.
Term softplus(Term x)
{
    const Term small = op("Exp", {-abs(x)});
    const Term sum = small + 1;
    const Term logarithm = op("Log", {sum});
    const Term rough = positivePart(x) + logarithm;
    return rough + (small - (sum - 1)) / sum;
}

Term geluFormula(Term x, const Node &node)
{
    using namespace std::numbers;
    const Term curve = textOr(node, "approximate", "none") == "tanh"
                           ? op("Tanh", {(x + x * x * x * 0.044715) * (sqrt2 * inv_sqrtpi)})
                           : op("Erf", {x * (1 / sqrt2)});
    return x * 0.5 * (curve + 1);
}

void addActivationFallbacks(OpRegistry &ops)
{
    using N = const Node &;
    addFallbackFormula(ops, "Gelu", [](Term x, N node) { return geluFormula(x, node); });
    addFallbackFormula(ops, "Softplus", [](Term x, N) { return softplus(x); });
    addFallbackFormula(ops, "Softsign", [](Term x, N) { return x / (abs(x) + 1); });
    addFallbackFormula(ops, "Elu", [](Term x, N node) { return exponentialUnit(x, floatOr(node, "alpha", 1)); });
    addFallbackFormula(ops, "Selu", [](Term x, N node) {
        return exponentialUnit(x, floatOr(node, "alpha", 1.67326319F)) * floatOr(node, "gamma", 1.05070102F);
    });
    addFallbackFormula(ops, "Celu", [](Term x, N node) {
        return exponentialUnit(x, floatOr(node, "alpha", 1), 1.0 / floatOr(node, "alpha", 1));
    });
    addFallbackFormula(ops, "HardSigmoid", [](Term x, N node) {
        return op("Clip", {x * floatOr(node, "alpha", 0.2F) + floatOr(node, "beta", 0.5F), x.like(0), x.like(1)});
    });
    addFallbackFormula(ops, "LeakyRelu", [](Term x, N node) {
        return positivePart(x) - positivePart(-x) * floatOr(node, "alpha", 0.01F);
    });
    addFallbackFormula(ops, "ThresholdedRelu",
                       [](Term x, N node) { return where(x > floatOr(node, "alpha", 1), x, 0); });
    addExpansion(ops, {"PRelu"}, [](Call call) {
        const Term x = call.input(0);
        return isFloat(x.dtype()) ? positivePart(x) - positivePart(-x) * call.input(1)
                                  : where(x < 0, x * call.input(1), x);
    });
}

/// What is left of `x` without its mean over some axes, that mean, and the inverse of the standard deviation.
struct Standardized {
    Term values;
    Term mean;
    Term inverseDeviation;
};

Standardized standardize(Term x, const Dims &axes, const Node &node, bool subtractsMean = true)
{
    const Term mean = reduce("ReduceMean", x, axes, true);
    const Term centred = subtractsMean ? x - mean : x;
    const Term deviation =
        op("Sqrt", {reduce("ReduceMean", centred * centred, axes, true) + floatOr(node, "epsilon", 1e-5F)});
    return {centred / deviation, mean, 1 / deviation};
}

Terms normalizeLayer(Call call)
{
    const Node &node = call.node();
    const Term x = widened(call.input(0));
    const int64_t axis = intOr(node, "axis", -1);
    Dims axes;
    for (int64_t next = axis; next < (axis < 0 ? 0 : x.rank()); ++next)
        axes.push_back(next);
    const Standardized found = standardize(x, axes, node, node.op.name() == "LayerNormalization");
    const Term scaled = found.values * cast(call.input(1), x.dtype());
    const DType stashed = dtypeOr(node, "stash_type", DType::Float32);
    return {cast(call[2] ? scaled + cast(call[2], x.dtype()) : scaled, call.input(1).dtype()),
            cast(found.mean, stashed), cast(found.inverseDeviation, stashed)};
}

/// An input that has a value for each channel, to broadcast against `x`.
Term perChannel(Call call, int index, Term x)
{
    return unsqueeze(cast(call.input(index), x.dtype()), axisRange(1, std::max(x.rank() - 1, 1)));
}

Term scaleChannels(Call call, Term x)
{
    return x * perChannel(call, 1, x) + perChannel(call, 2, x);
}

Term groupNormalizationFormula(Call call)
{
    constexpr int firstOpsetWithScalesByChannel = 21;
    const bool scalesGroups = call.node().op.version() < firstOpsetWithScalesByChannel;
    const Term x = widened(call.input(0));
    const Term grouped = op("Reshape", {x, x.ints({0, call.node().attribute<int64_t>("num_groups"), -1})});
    const Term values = standardize(grouped, {2}, call.node()).values;
    const Term result = op("Reshape", {scalesGroups ? scaleChannels(call, values) : values, shapeOf(x)});
    return cast(scalesGroups ? result : scaleChannels(call, result), call.input(0).dtype());
}

Term normalizeBatch(Call call)
{
    const Node &node = call.node();
    if (node.outputCount() > 1 || intOr(node, "training_mode", 0) != 0 || intOr(node, "spatial", 1) == 0)
        throw Error("it is in training mode, or not spatial");
    const Term x = widened(call.input(0));
    const Term deviation = op("Sqrt", {perChannel(call, 4, x) + floatOr(node, "epsilon", 1e-5F)});
    return cast((x - perChannel(call, 3, x)) * (perChannel(call, 1, x) / deviation) + perChannel(call, 2, x),
                call.input(0).dtype());
}

void addNormalizationFallbacks(OpRegistry &ops)
{
    addExpansion(ops, {"LayerNormalization", "RMSNormalization"}, [](Call call) { return normalizeLayer(call); });
    addExpansion(ops, {"GroupNormalization"}, [](Call call) { return groupNormalizationFormula(call); });
    addExpansion(ops, {"BatchNormalization"}, [](Call call) { return normalizeBatch(call); });
    addExpansion(ops, {"InstanceNormalization"}, [](Call call) {
        const Term x = widened(call.input(0));
        const Term values = standardize(x, axisRange(2, std::max(x.rank(), 2)), call.node()).values;
        return cast(scaleChannels(call, values), call.input(0).dtype());
    });
}

Term generalProduct(Call call)
{
    const Node &node = call.node();
    const auto side = [&](int index, const char *flag) {
        return intOr(node, flag, 0) != 0 ? transpose(call.input(index), {1, 0}) : call.input(index);
    };
    const auto scaled = [&node](Term x, const char *name) {
        const float factor = floatOr(node, name, 1);
        if (factor != 1 && !isFloat(x.dtype()))
            throw Error("it scales integers by a float");
        return factor == 1 ? x : x * factor;
    };
    const Term product = scaled(op("MatMul", {side(0, "transA"), side(1, "transB")}), "alpha");
    return call[2] && floatOr(node, "beta", 1) != 0 ? product + scaled(call[2], "beta") : product;
}

Terms inputsOf(Call call)
{
    Terms inputs;
    for (int index = 0; index < std::ssize(call.node().inputs); ++index)
        inputs.push_back(call.input(index));
    return inputs;
}

Term sumOfInputs(Call call)
{
    const Terms inputs = inputsOf(call);
    return std::accumulate(inputs.begin() + 1, inputs.end(), inputs[0], [](Term a, Term b) { return a + b; });
}

Term triangle(Call call)
{
    const Term x = call.input(0);
    const Term diagonals = iota(dimOf(x, -1)) - unsqueeze(iota(dimOf(x, -2)), {1});
    const Term limit = call[1] ? asScalar(call[1]) : x.integer(0);
    return where(intOr(call.node(), "upper", 1) != 0 ? ~(diagonals < limit) : ~(diagonals > limit), x, 0);
}

/// Only floats have a NaN, which is neither less, equal nor greater.
Term compareOrEqual(Call call)
{
    const bool isGreater = call.node().op.name() == "GreaterOrEqual";
    const Term a = call.input(isGreater ? 0 : 1);
    const Term b = call.input(isGreater ? 1 : 0);
    return isFloat(a.dtype()) ? (a > b) | equal(a, b) : ~(a < b);
}

/// Einsum broadcasts an axis of 1 that it sums over, and MatMul does not.
Terms withSummedAxesBroadcast(Terms operands, const std::vector<std::string> &labels)
{
    for (size_t own = 0; own < operands.size(); ++own) {
        const auto rank = static_cast<int>(labels[own].size());
        for (int axis = 0; axis < rank; ++axis) {
            const char label = labels[own][axis];
            const int64_t dim = operands[own].shape().dim(axis);
            if ((dim != 1 && dim != unknownDim) || labels.back().find(label) != std::string::npos)
                continue;
            for (size_t other = 0; other < operands.size(); ++other) {
                const size_t place = labels[other].find(label);
                if (other == own || place == std::string::npos
                    || operands[other].shape().dim(static_cast<int>(place)) == 1)
                    continue;
                Pieces shape(rank - axis, int64_t{1});
                shape[0] = dimOf(operands[other], static_cast<int64_t>(place));
                operands[own] = expand(operands[own], shape);
            }
        }
    }
    return operands;
}

void addArithmeticFallbacks(OpRegistry &ops)
{
    addExpansion(ops, {"Gemm"}, [](Call call) { return generalProduct(call); });
    addExpansion(ops, {"Einsum"}, [](Call call) {
        const Terms operands = inputsOf(call);
        const auto labels = einsumLabels(call.node().attribute<std::string>("equation"), operands);
        return einsumByMatMul(withSummedAxesBroadcast(operands, labels), labels);
    });
    addExpansion(ops, {"Sum"}, [](Call call) { return sumOfInputs(call); });
    addExpansion(ops, {"Mean"},
                 [](Call call) { return sumOfInputs(call) / static_cast<double>(call.node().inputs.size()); });
    addExpansion(ops, {"Reciprocal"}, [](Call call) { return 1 / call.input(0); });
    addExpansion(ops, {"Trilu"}, [](Call call) { return triangle(call); });
    addExpansion(ops, {"GreaterOrEqual", "LessOrEqual"}, [](Call call) { return compareOrEqual(call); });
    addExpansion(ops, {"CastLike"}, [](Call call) {
        Attributes attributes = call.node().attributes;
        attributes.set("to", onnxElementType(call.input(1).dtype()));
        return op("Cast", {call.input(0)}, attributes);
    });
}

} // namespace

void addFallbackExpansions(OpRegistry &ops)
{
    addActivationFallbacks(ops);
    addNormalizationFallbacks(ops);
    addArithmeticFallbacks(ops);
}

} // namespace switchyard::onnx_ops
