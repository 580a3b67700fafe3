// LSTM, GRU and plain recurrent layers, as ONNX's own, and their cells.

#include "core/dialects/onnx/building/products.h"
#include "core/dialects/pytorch/ops/vocabulary.h"
#include "core/ops/arithmetic_rules.h"
#include "core/support/ranges.h"

namespace switchyard::pytorch {
namespace {

/// For each gate in ONNX's order, its place in PyTorch's.
Dims gateOrder(A a)
{
    return a.op() == "lstm" ? Dims{0, 3, 1, 2} : a.op() == "gru" ? Dims{1, 0, 2} : Dims{0};
}

Term inOnnxOrder(A a, Term weight)
{
    const Dims order = gateOrder(a);
    const Terms gates = split(widened(weight), 0, static_cast<int>(order.size()));
    return concat(transformed(order, [&gates](int64_t gate) { return gates[gate]; }), 0);
}

/// The output and the cell of an LSTM, from what the input and the state add to its gates.
Terms lstmStep(const Terms &ofInput, const Terms &ofState, Term cell)
{
    const auto gate = [&](std::string_view activation, int index) {
        return op(activation, {ofInput[index] + ofState[index]});
    };
    cell = gate("Sigmoid", 1) * cell + gate("Sigmoid", 0) * gate("Tanh", 2);
    return {gate("Sigmoid", 3) * op("Tanh", {cell}), cell};
}

/// One layer of an LSTM with projections, which ONNX's lacks, as a loop for each direction. It gives what ONNX's would.
Terms projectedLayer(Term x, std::span<const Term> parameters, int64_t directions, const Terms &first)
{
    const auto turned = [](Term weight) { return swapAxes(widened(weight), 0, 1); };
    const size_t each = parameters.size() / directions;
    std::vector<Terms> results(3);
    for (int64_t direction = 0; direction < directions; ++direction) {
        const std::span<const Term> own = parameters.subspan(direction * each, each);
        const auto inOrder = [direction](Term y) { return direction == 0 ? y : reversed(y, 0); };
        const Term product = multiplied(inOrder(x), turned(own[0]));
        const Term ofInputs = each == 5 ? product + (widened(own[2]) + widened(own[3])) : product;
        const Term ofState = turned(own[1]);
        const Term projection = turned(own.back());
        const Terms states = {elementOf(first[0], direction), elementOf(first[1], direction)};
        const auto step = [&](Term time, const Terms &state) {
            const Terms next =
                lstmStep(split(gather(ofInputs, time), -1, 4), split(multiplied(state[0], ofState), -1, 4), state[1]);
            const Term output = multiplied(next[0], projection);
            return Trip{{output, next[1]}, {output}};
        };
        const Terms last =
            x.builder().loop(dimOf(x, 0), {}, states, step, {states[0].value().type(), states[1].value().type()});
        results[0].push_back(inOrder(last[2]));
        results[1].push_back(last[0]);
        results[2].push_back(last[1]);
    }
    return {stack(results[0], 1), stack(results[1], 0), stack(results[2], 0)};
}

Terms layers(A a)
{
    const bool isLstm = a.op() == "lstm";
    const int64_t layerCount = a.integer("num_layers");
    const int64_t directions = a.flag("bidirectional") ? 2 : 1;
    const int64_t each = a.flag("has_biases") ? 4 : 2;
    const Terms parameters = a.tensors("params");
    const Terms first = a.tensors("hx");
    if (a.flag("train") && a.number("dropout") != 0 && layerCount > 1)
        refuse("drop out at random, as the model does in training", exportForInference);
    if (layerCount < 1 || std::ssize(first) != (isLstm ? 2 : 1))
        math::fail("The layers or their first states are missing.");
    const bool projects = isLstm && std::ssize(parameters) == math::multiplyDims(layerCount, directions * (each + 1));
    if (!projects && std::ssize(parameters) != math::multiplyDims(layerCount, directions * each))
        math::fail("The weights do not suit the number of layers.");
    if (a.dtype() == DType::Float64 && !a.known("input"))
        refuse("write a recurrent layer of float64, which ONNX Runtime lacks", "Export the model as float32.");

    Attributes attributes = {{"hidden_size", parameters[1].shape().dim(1)},
                             {"direction", std::string(directions == 2 ? "bidirectional" : "forward")}};
    if (a.op() == "gru")
        attributes.set("linear_before_reset", int64_t{1});
    if (a.op() == "rnn_relu")
        attributes.set("activations", std::vector<std::string>(directions, "Relu"));
    Term x = a.flag("batch_first") ? swapAxes(a.real("input"), 0, 1) : a.real("input");
    std::vector<Terms> last(first.size());
    for (int64_t layer = 0; layer < layerCount; ++layer) {
        const auto ofAllDirections = [&](int64_t offset) {
            return stack(transformed(math::axisRange(layer * directions, (layer + 1) * directions),
                                     [&](int64_t cell) { return inOnnxOrder(a, parameters[cell * each + offset]); }),
                         0);
        };
        const Terms states = transformed(
            first, [&](Term state) { return slice(widened(state), 0, layer * directions, (layer + 1) * directions); });
        const auto plainLayer = [&] {
            Terms inputs = {x, ofAllDirections(0), ofAllDirections(1),
                            each == 4 ? concat({ofAllDirections(2), ofAllDirections(3)}, 1) : Term(), Term()};
            inputs.insert(inputs.end(), states.begin(), states.end());
            return opWithOutputs(isLstm ? 3 : 2, isLstm ? "LSTM" : a.op() == "gru" ? "GRU" : "RNN", inputs, attributes);
        };
        const size_t count = parameters.size() / layerCount;
        const Terms outputs =
            projects ? projectedLayer(x, std::span(parameters).subspan(layer * count, count), directions, states)
                     : plainLayer();
        x = reshape(swapAxes(outputs[0], 1, 2),
                    {dimsOf(x, 0, 2), dimOf(outputs[0], 3) * static_cast<double>(directions)});
        for (size_t state = 0; state < first.size(); ++state)
            last[state].push_back(outputs[state + 1]);
    }
    Terms results = {a.flag("batch_first") ? swapAxes(x, 0, 1) : x};
    for (const Terms &states : last)
        results.push_back(concat(states, 0));
    return results;
}

/// What the input and the state each add to the gates of a cell.
std::pair<Terms, Terms> gatesOf(A a, int count)
{
    const auto project = [&](Term x, std::string_view weight, std::string_view bias) {
        const Term product = multiplied(widened(x), swapAxes(widened(a[weight]), 0, 1));
        return split(a.has(bias) ? product + a.real(bias) : product, -1, count);
    };
    return {project(a["input"], "w_ih", "b_ih"), project(a["hx"], "w_hh", "b_hh")};
}

Terms lstmCell(A a)
{
    const Terms states = a.tensors("hx");
    if (states.size() != 2)
        math::fail("An LSTM has two states.");
    const auto [ofInput, ofState] = gatesOf(a, 4);
    return lstmStep(ofInput, ofState, widened(states[1]));
}

Term gruCell(A a)
{
    const auto [ofInput, ofState] = gatesOf(a, 3);
    const Term fresh = op("Tanh", {ofInput[2] + op("Sigmoid", {ofInput[0] + ofState[0]}) * ofState[2]});
    return fresh + op("Sigmoid", {ofInput[1] + ofState[1]}) * (a.real("hx") - fresh);
}

/// Each row of the input meets each matrix of weights once.
double ofRecurrence(const Node &node, arithmetic::Shapes inputs, arithmetic::Shapes)
{
    double weights = 0;
    for (size_t index = 1 + inputsNamed(node, "hx").size(); index < inputs.size(); ++index)
        weights += inputs[index].size() == 2 ? arithmetic::elementsOf(inputs, index) : 0;
    return 2 * arithmetic::elementsOf(inputs, 0, 0, 1) * weights;
}

} // namespace

void defineRecurrentLayers(const Family &ops)
{
    ops.add("lstm.input gru.input rnn_tanh.input rnn_relu.input",
            "input hx* params* has_biases= num_layers= dropout= train= bidirectional= batch_first=",
            {.arithmetic = ofRecurrence}, layers);
    constexpr std::string_view ofCell = "input hx* w_ih w_hh b_ih b_hh";
    constexpr Traits cell = {.arithmetic = ofRecurrence, .hazards = noHazards};
    ops.add("lstm_cell", ofCell, cell, lstmCell);
    ops.add("gru_cell", ofCell, cell, gruCell);
    ops.add("rnn_tanh_cell rnn_relu_cell", ofCell, cell, [](A a) {
        const auto [ofInput, ofState] = gatesOf(a, 1);
        return op(a.op() == "rnn_tanh_cell" ? "Tanh" : "Relu", {ofInput[0] + ofState[0]});
    });
}

} // namespace switchyard::pytorch
