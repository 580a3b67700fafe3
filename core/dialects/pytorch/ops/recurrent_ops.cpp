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
    if (std::ssize(parameters) != math::multiplyDims(layerCount, directions * each))
        refuse("run an LSTM with projections", "Call run_decompositions() on the exported program, and save that.");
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
        Terms inputs = {x, ofAllDirections(0), ofAllDirections(1),
                        each == 4 ? concat({ofAllDirections(2), ofAllDirections(3)}, 1) : Term(), Term()};
        for (const Term &state : first)
            inputs.push_back(slice(widened(state), 0, layer * directions, (layer + 1) * directions));
        const Terms outputs = opWithOutputs(isLstm ? 3 : 2,
                                            isLstm            ? "LSTM"
                                            : a.op() == "gru" ? "GRU"
                                                              : "RNN",
                                            inputs, attributes);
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
    const Term kept = op("Sigmoid", {ofInput[1] + ofState[1]}) * widened(states[1]);
    const Term cell = kept + op("Sigmoid", {ofInput[0] + ofState[0]}) * op("Tanh", {ofInput[2] + ofState[2]});
    return {op("Sigmoid", {ofInput[3] + ofState[3]}) * op("Tanh", {cell}), cell};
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
