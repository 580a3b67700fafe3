// Normalisations, dropout and recurrent layers.

#include "core/dialects/onnx/ops/onnx_ops.h"
#include "core/support/inability.h"
#include "core/tensor/matrix.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"

#include <absl/strings/match.h>

namespace switchyard::onnx_ops {
namespace {

float epsilonOf(const Node &node)
{
    return floatOr(node, "epsilon", 1e-5F);
}

void inferBatchNorm(InferCall &call)
{
    inferSameShape(call);
    for (int index = 1; index < call.outputCount(); ++index)
        call.output(index) = call.type(3);
}

void evaluateBatchNorm(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const int axis = x.rank() == 1 ? 0 : 1;
    const auto spread = [&](int input) { return alongAxis(call.input(input), x, axis); };
    const bool training = intOr(call.node(), "training_mode", 0) != 0;
    if (call.outputCount() > (training ? 3 : 1))
        failUnable("Training is supported only from opset 14, with the attribute training_mode.");
    const Moments used =
        training ? moments(widened(x), withoutAxis(axisRange(0, x.rank()), axis)) : Moments{spread(3), spread(4)};
    call.setOutput(0, normalize(x, used, epsilonOf(call.node()), spread(1), spread(2)));
    const double momentum = floatOr(call.node(), "momentum", 0.9F);
    for (int index = 1; index < call.outputCount(); ++index) {
        const Tensor old = spread(index + 2);
        const Tensor seen = cast(index == 1 ? used.mean : used.variance, old.dtype());
        call.setOutput(index, (old * momentum + seen * (1 - momentum)).reshaped({old.size()}));
    }
}

/// The channels fall into groups, each normalised by itself. The scale is per channel, or before opset 21 per group.
Tensor normalizeGroups(const KernelCall &call, int64_t groups)
{
    const Tensor &x = call.input(0);
    requireRankAtLeast(x.dims(), 2, "The input");
    const Tensor grouped = x.reshaped({x.dim(0), groups, divideDim(x.dim(1), groups), AxisView(x.dims(), 1).inner});
    const auto spread = [&](int input) {
        const Tensor &values = call.input(input);
        return values.reshaped({groups, values.size() == groups ? 1 : grouped.dim(2), 1});
    };
    return normalize(grouped, moments(widened(grouped), Dims{2, 3}), epsilonOf(call.node()), spread(1), spread(2))
        .reshaped(x.dims());
}

Dims layerAxes(const Node &node, int rank)
{
    return axisRange(normalizeAxis(intOr(node, "axis", -1), rank), rank);
}

void inferLayerNorm(InferCall &call)
{
    const Shape &shape = call.shape(0);
    for (const int index : {1, 2})
        call.output(index) = {dtypeOr(call.node(), "stash_type", DType::Float32),
                              shape.hasRank() ? reducedDims(shape.dims(), layerAxes(call.node(), shape.rank()), true)
                                              : shape};
    inferSameShape(call);
}

/// RMSNormalization is the same but for taking the mean to be zero.
void evaluateLayerNorm(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Dims axes = layerAxes(call.node(), x.rank());
    const Tensor wide = widened(x);
    const Tensor zero = scalarOf(wide.dtype(), 0);
    const Moments found = call.node().op.name() == "RMSNormalization"
                              ? Moments{zero, reduce(Reduction::Mean, wide * wide, axes, true)}
                              : moments(wide, axes);
    const float epsilon = epsilonOf(call.node());
    const Tensor result = normalize(x, found, epsilon, call.input(1), call.hasInput(2) ? call.input(2) : zero);
    sameDims(result.dims(), x.dims());
    call.setOutput(0, result);
    const DType stashed = dtypeOr(call.node(), "stash_type", DType::Float32);
    call.setOutput(1, cast(found.mean, stashed));
    call.setOutput(2, cast(apply(Unary::Rsqrt, found.variance + epsilon), stashed));
}

void inferDropout(InferCall &call)
{
    inferSameShape(call);
    call.output(1) = {call.node().op.version() < 10 ? call.dtype(0) : DType::Bool, call.shape(0)};
}

void evaluateDropout(KernelCall &call)
{
    const Tensor &x = call.input(0);
    if (call.hasInput(2) && call.input(2).toInt() != 0 && (!call.hasInput(1) || call.input(1).toDouble() != 0))
        throw Inability("Dropout in training mode is not supported.", "Set its training_mode input to false.");
    call.setOutput(0, x);
    if (call.outputCount() > 1)
        call.setOutput(1, fill(x.dims(), scalarOf(call.node().op.version() < 10 ? x.dtype() : DType::Bool, 1)));
}

void addNormalizations(const Family &family)
{
    family.add({"BatchNormalization"}, 6, likeInput, inferBatchNorm, evaluateBatchNorm);
    family.add({"InstanceNormalization"}, 1, likeInput, inferSameShape,
               [](KernelCall &call) { call.setOutput(0, normalizeGroups(call, call.input(0).dim(1))); });
    family.add({"GroupNormalization"}, 18, likeInput, inferSameShape, [](KernelCall &call) {
        call.setOutput(0, normalizeGroups(call, call.attribute<int64_t>("num_groups")));
    });
    family.add({"LayerNormalization"}, 17, likeInput, inferLayerNorm, evaluateLayerNorm);
    family.add({"RMSNormalization"}, 23, likeInput, inferSameShape, evaluateLayerNorm);
    family.add({"Dropout"}, 7, likeInput, inferDropout, evaluateDropout);
}

/// An activation that a recurrent layer names, with the alpha and beta that it takes from the layer's lists.
struct Activation {
    std::string name;
    Attributes settings;

    /// All but Affine and ScaledTanh are also operators.
    Tensor operator()(const Tensor &x) const
    {
        if (name == "Sigmoid" || name == "Tanh")
            return apply(name == "Tanh" ? Unary::Tanh : Unary::Sigmoid, x);
        Node node(0, onnxOp(name, 14));
        node.attributes = settings;
        if (name == "Affine")
            return x * floatOr(node, "alpha", 1) + floatOr(node, "beta", 0);
        if (name == "ScaledTanh")
            return apply(Unary::Tanh, x * floatOr(node, "beta", 1)) * floatOr(node, "alpha", 1);
        const Tensor *input = &x;
        Tensor result;
        KernelCall call(node, {&input, 1}, {&result, 1}, nullptr);
        opOf(node).evaluate(call);
        return result;
    }
};

/// Some exporters write these in lower case, which ONNX Runtime accepts.
std::string activationNamed(const std::string &given)
{
    for (const char *name : {"Relu", "Tanh", "Sigmoid", "Affine", "LeakyRelu", "ThresholdedRelu", "ScaledTanh",
                             "HardSigmoid", "Elu", "Softsign", "Softplus"}) {
        if (absl::EqualsIgnoreCase(given, name))
            return name;
    }
    fail("The activation '{}' is not one that ONNX defines.", given);
}

std::vector<Activation> activationsOf(const Node &node, const std::vector<std::string> &defaults, int64_t directions)
{
    std::vector<std::string> names = node.attributeOr("activations", defaults);
    if (directions == 2 && names.size() == defaults.size())
        names.resize(2 * defaults.size());
    if (names.size() < defaults.size() * directions)
        fail("The layer needs {} activations, not {}.", defaults.size() * directions, names.size());
    std::array lists = {node.attributeOr<std::vector<float>>("activation_alpha", {}),
                        node.attributeOr<std::vector<float>>("activation_beta", {})};
    std::vector<Activation> activations;
    for (size_t i = 0; i < names.size(); ++i) {
        const std::string name = activationNamed(names[i].empty() ? names[i % defaults.size()] : names[i]);
        const bool takesBoth = name == "Affine" || name == "ScaledTanh" || name == "HardSigmoid";
        const bool takesAlpha = takesBoth || name == "LeakyRelu" || name == "ThresholdedRelu" || name == "Elu";
        activations.push_back({name});
        for (size_t list = 0; list < (takesBoth ? 2U : takesAlpha ? 1U : 0U) && !lists[list].empty(); ++list) {
            activations.back().settings.set(list == 0 ? "alpha" : "beta", lists[list].front());
            lists[list].erase(lists[list].begin());
        }
    }
    return activations;
}

/// The hidden state, and for an LSTM the cell, each [batch, units].
using State = SmallVector<Tensor, 2>;

/// One direction of an RNN, a GRU or an LSTM.
class Cell {
public:
    Cell(const KernelCall &call, int64_t direction, int64_t gates, std::span<const Activation> activations)
        : m_node(call.node()), m_units(call.input(2).dim(-1)), m_gates(gates), m_activations(activations)
    {
        const auto own = [&](int input, const Dims &dims) {
            if (!call.hasInput(input))
                return Tensor::zeros(computeDType(call.input(0).dtype()), dims);
            return widened(sliceAxis(call.input(input), 0, direction, 1)).reshaped(dims);
        };
        m_weights = own(1, {gates * m_units, call.input(0).dim(-1)});
        m_recurrence = own(2, {gates * m_units, m_units});
        m_biases = unstack(own(3, {2, gates * m_units}));
        if (call.hasInput(7))
            m_peepholes = unstack(own(7, {3, m_units}));
    }

    /// The part of every step's sums that does not depend on the state.
    Tensor project(const Tensor &x) const { return matMul(x, m_weights, false, true) + m_biases[0]; }

    State step(const Tensor &projected, const State &state) const
    {
        const Tensor recurrent = matMul(state[0], m_recurrence, false, true) + m_biases[1];
        if (m_gates == 1)
            return {activate(0, projected + recurrent)};
        return m_gates == 3 ? State{gruStep(projected, recurrent, state[0])}
                            : lstmStep(projected + recurrent, state[1]);
    }

private:
    Tensor part(const Tensor &all, int64_t gate, int axis = -1) const
    {
        return sliceAxis(all, axis, gate * m_units, m_units);
    }

    Tensor activate(size_t index, const Tensor &x) const
    {
        if (!m_node.findAttribute("clip"))
            return m_activations[index](x);
        const Tensor limit = scalarOf(x.dtype(), m_node.attribute<float>("clip"));
        return m_activations[index](clamp(x, 0 - limit, limit));
    }

    Tensor gruStep(const Tensor &projected, const Tensor &recurrent, const Tensor &hidden) const
    {
        const Tensor update = activate(0, part(projected, 0) + part(recurrent, 0));
        const Tensor reset = activate(0, part(projected, 1) + part(recurrent, 1));
        const Tensor remembered =
            intOr(m_node, "linear_before_reset", 0) != 0
                ? reset * part(recurrent, 2)
                : matMul(reset * hidden, part(m_recurrence, 2, 0), false, true) + part(m_biases[1], 2);
        return (1 - update) * activate(1, part(projected, 2) + remembered) + update * hidden;
    }

    State lstmStep(const Tensor &sums, const Tensor &cell) const
    {
        const auto gate = [&](int index, const Tensor &seen) {
            return activate(0, m_peepholes.empty() ? part(sums, index) : part(sums, index) + m_peepholes[index] * seen);
        };
        const Tensor input = gate(0, cell);
        const Tensor forget = intOr(m_node, "input_forget", 0) != 0 ? 1 - input : gate(2, cell);
        const Tensor next = forget * cell + input * activate(1, part(sums, 3));
        return {gate(1, next) * m_activations[2](next), next};
    }

    const Node &m_node;
    int64_t m_units;
    int64_t m_gates;
    std::span<const Activation> m_activations;
    Tensor m_weights;
    Tensor m_recurrence;
    Tensors m_biases;
    Tensors m_peepholes;
};

/// Gives [time, batch, units], and leaves the last state. Past its length an entry gives zeros and keeps its state.
/// One of no length has no last state, and ONNX Runtime gives zeros for it.
Tensor runSteps(const Cell &cell, const Tensor &x, const Tensor &lengths, bool backwards, State &state)
{
    const Tensor projected = cell.project(x);
    const Tensor zero = scalarOf(x.dtype(), 0);
    AllocationLimit::check(x.dim(0), sizeof(Tensor));
    Tensors rows(x.dim(0));
    for (int64_t count = 0; count < x.dim(0); ++count) {
        const int64_t time = backwards ? x.dim(0) - 1 - count : count;
        const State next = cell.step(rowOf(projected, time), state);
        const Tensor live = lengths ? apply(Binary::Greater, lengths, static_cast<double>(time)) : Tensor::scalar(true);
        for (size_t i = 0; i < state.size(); ++i)
            state[i] = choose(live, next[i], state[i]);
        rows[time] = lengths ? choose(live, next[0], zero) : next[0];
    }
    for (size_t i = 0; lengths && i < state.size(); ++i)
        state[i] = choose(apply(Binary::Greater, lengths, 0), state[i], zero);
    return rows.empty() ? Tensor::zeros(x.dtype(), joinDims({0}, state[0].dims())) : stack(rows);
}

int64_t directionCount(const Node &node)
{
    return textOr(node, "direction", "forward") == "bidirectional" ? 2 : 1;
}

bool hasBatchFirst(const Node &node)
{
    return intOr(node, "layout", 0) != 0;
}

void inferRecurrent(InferCall &call)
{
    const Dims x = dimsAtRank(call, 0, 3);
    const int64_t units = sameDim(dimsAtRank(call, 2, 3)[2], intOr(call.node(), "hidden_size", unknownDim));
    const int64_t directions = directionCount(call.node());
    if (hasBatchFirst(call.node()))
        setShapes(call, {{x[0], x[1], directions, units}, {x[0], directions, units}, {x[0], directions, units}});
    else
        setShapes(call, {{x[0], directions, x[1], units}, {directions, x[1], units}, {directions, x[1], units}});
}

State initialState(const KernelCall &call, int count, int64_t direction, const Dims &dims, DType dtype)
{
    State state;
    for (int input = 5; input < 5 + count; ++input) {
        state.push_back(
            call.hasInput(input)
                ? rowOf(moveAxis(widened(call.input(input)), hasBatchFirst(call.node()) ? 1 : 0, 0), direction)
                : Tensor::zeros(dtype, dims));
        sameDims(state.back().dims(), dims);
    }
    return state;
}

Kernel recurrentKernel(int64_t gates, const std::vector<std::string> &defaults)
{
    return [gates, defaults](KernelCall &call) {
        const Node &node = call.node();
        const bool batchFirst = hasBatchFirst(node);
        requireRank(call.input(0).dims(), 3, "The input");
        const Tensor x = moveAxis(widened(call.input(0)), batchFirst ? 1 : 0, 0);
        const Dims stateDims = {x.dim(1), sameDim(call.input(2).dim(2), intOr(node, "hidden_size", unknownDim))};
        const Tensor lengths = call.hasInput(4) ? call.input(4).reshaped({x.dim(1), 1}) : Tensor();
        const int64_t directions = directionCount(node);
        const std::vector<Activation> activations = activationsOf(node, defaults, directions);
        std::vector<Tensors> results(gates == 4 ? 3 : 2);
        for (int64_t direction = 0; direction < directions; ++direction) {
            const Cell cell(call, direction, gates, std::span(activations).subspan(direction * defaults.size()));
            State state = initialState(call, gates == 4 ? 2 : 1, direction, stateDims, x.dtype());
            const bool backwards = direction == 1 || textOr(node, "direction", "forward") == "reverse";
            results[0].push_back(runSteps(cell, x, lengths, backwards, state));
            for (size_t i = 0; i < state.size(); ++i)
                results[i + 1].push_back(state[i]);
        }
        for (int index = 0; index < std::ssize(results); ++index) {
            const Tensor joined = stack(results[index], -3);
            call.setOutput(index, cast(batchFirst ? moveAxis(joined, -2, 0) : joined, call.input(0).dtype()));
        }
    };
}

} // namespace

void addLayerOps(OpRegistry &ops)
{
    const Family family(ops, Category::Network);
    addNormalizations(family);
    family.add({"RNN"}, 7, likeInput, inferRecurrent, recurrentKernel(1, {"Tanh"}));
    family.add({"GRU"}, 7, likeInput, inferRecurrent, recurrentKernel(3, {"Sigmoid", "Tanh"}));
    family.add({"LSTM"}, 7, likeInput, inferRecurrent, recurrentKernel(4, {"Sigmoid", "Tanh", "Tanh"}));
}

} // namespace switchyard::onnx_ops
