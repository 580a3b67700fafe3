#include "core/analysis/value_names.h"
#include "core/dialects/tensorflow/ops/cudnn_ops.h"
#include "core/dialects/tensorflow/recurrent/layer_writer.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/support/ranges.h"
#include "core/tensor/cast.h"
#include "core/tensor/rearrange.h"

#include <fmt/format.h>

namespace switchyard::recurrent {
namespace {

using namespace tensorflow_ops;

enum CudnnInput { Steps, FirstStates, Params = 3, Lengths };

Cell cellOf(const CudnnLayer &layer, const std::string &mode)
{
    Cell cell = {.op = "RNN", .activations = {{mode == "rnn_relu" ? "Relu" : "Tanh"}}};
    // For each of ONNX's gates, its place among cuDNN's.
    Dims order = {0};
    if (mode == "lstm") {
        cell = {.op = "LSTM"};
        order = {0, 3, 1, 2};
    } else if (mode == "gru") {
        cell = {.op = "GRU", .resetsAfter = true};
        order = {1, 0, 2};
    }
    const auto reordered = [&](const Tensor &gates) {
        return math::concat(transformed(order, [&](int64_t gate) { return math::rowOf(gates, gate); }), 0);
    };
    const auto ofOneDirection = [](const Tensor &tensor) { return math::stack(Tensors{tensor}); };
    cell.weights = ofOneDirection(reordered(layer.weights));
    cell.recurrence = ofOneDirection(reordered(layer.recurrence));
    cell.biases = ofOneDirection(math::concat(Tensors{reordered(layer.inputBias), reordered(layer.recurrentBias)}, 0));
    return cell;
}

class CudnnFusion {
public:
    CudnnFusion(Fusion &fusion, Node &node)
        : m_fusion(fusion), m_node(node), m_directions(cudnnDirections(node)), m_timeAxis(isTimeMajor(node) ? 0 : 1)
    {
        const Tensor *params = fusion.knowledge.constant(node.inputs[Params]);
        const int64_t features = node.inputs[Steps].type().shape.dim(-1);
        const int64_t units = node.inputs[FirstStates].type().shape.dim(-1);
        require(params && features > 0 && units > 0);
        m_params = math::cast(*params, DType::Float32);
        for (const CudnnLayer &layer : unpackCudnnLayers(node, m_params, features, units))
            m_cells.push_back(cellOf(layer, node.attribute<std::string>("rnn_mode")));
        m_stateCount = m_cells[0].stateCount();
        for (int index = 1 + m_stateCount; index < node.outputCount(); ++index)
            require(fusion.knowledge.usesOf(node.output(index)).empty());
    }

    void runTrial() const
    {
        const auto inOwnLayout = [this](const Tensor &tensor) { return math::moveAxis(tensor, 0, m_timeAxis); };
        Tensor x = madeUp({trialSteps, trialBatch, m_cells[0].weights.dim(2)}, 0);
        const Dims stateDims = {std::ssize(m_cells), trialBatch, m_cells[0].units()};
        const Tensors first = {madeUp(stateDims, 1), madeUp(stateDims, 2)};
        const Tensor lengths = m_node.inputs.size() > Lengths ? madeUpLengths(DType::Int32) : Tensor();
        Node asFloat32 = m_node;
        asFloat32.outputs.assign(m_node.outputCount(), {DType::Float32});
        const Tensors expected =
            runKernel(asFloat32, {inOwnLayout(x), inOwnLayout(first[0]), inOwnLayout(first[1]), m_params, lengths});
        Tensors directions;
        for (int index = 0; index < std::ssize(m_cells); ++index) {
            Tensors states = {math::rowOf(first[0], index), math::rowOf(first[1], index)};
            states.resize(m_stateCount);
            const Tensors outputs = runCell(m_cells[index], x, states, lengths, !directions.empty());
            for (int state = 1; state <= m_stateCount; ++state)
                require(agree(math::rowOf(inOwnLayout(expected[state]), index), outputs[state]));
            directions.push_back(outputs[0]);
            if (std::ssize(directions) == m_directions)
                x = math::concat(std::exchange(directions, {}), 2);
        }
        require(agree(expected[0], inOwnLayout(x)));
    }

    void write() const
    {
        LayerWriter writer(m_fusion, m_node);
        Value x = writer.cast(m_node.inputs[Steps], DType::Float32);
        x = m_timeAxis == 0 ? x : writer.swapped(x);
        std::vector<Values> last(m_stateCount);
        Values directions;
        for (int index = 0; index < std::ssize(m_cells); ++index) {
            LayerWriter::Arguments arguments = {.x = x, .lengths = lengths(), .backwards = !directions.empty()};
            for (int state = 0; state < m_stateCount; ++state)
                arguments.first.push_back(firstState(writer, m_node.inputs[FirstStates + state], index));
            const Values outputs = writer.layer(m_cells[index], arguments);
            for (int state = 0; state < m_stateCount; ++state)
                last[state].push_back(outputs[1 + state]);
            directions.push_back(outputs[0]);
            if (std::ssize(directions) == m_directions)
                x = writer.joined(std::exchange(directions, {}));
        }
        const DType dtype = m_node.outputs[0].dtype;
        m_fusion.edit.replace(m_node.output(), writer.cast(m_timeAxis == 0 ? x : writer.swapped(x), dtype));
        for (int state = 0; state < m_stateCount; ++state) {
            const Value all = writer.op("Pack", last[state], {{"axis", int64_t{m_timeAxis}}});
            m_fusion.edit.replace(m_node.output(1 + state), writer.cast(all, dtype));
        }
        if (dtype == DType::Float64)
            m_fusion.context.report.warnings.push_back(
                {.node = m_node.name,
                 .cause =
                     fmt::format("ONNX Runtime has no {} of float64 values, so it is computed in float32, which is "
                                 "less precise.",
                                 m_cells[0].op)});
        writer.finish(m_node.op.name(), "ONNX has the same layer, and the two agreed on made-up values.");
    }

private:
    /// Null if every entry has all the steps, which Keras 3 says with a Fill.
    Value lengths() const
    {
        if (m_node.inputs.size() <= Lengths)
            return {};
        const Node &source = *sourceOf(m_node.inputs[Lengths]).node;
        const bool isWhole = isTensorFlowOp(source, "Fill")
                             && sizeHeldBy(source.inputs[1]) == sizeOfAxis(m_node.inputs[Steps], m_timeAxis);
        return isWhole ? Value() : m_node.inputs[Lengths];
    }

    Value firstState(LayerWriter &writer, Value ofAllLayers, int index) const
    {
        if (m_fusion.knowledge.uniform(ofAllLayers) == 0.0)
            return {};
        return writer.cast(writer.op("GatherV2", {ofAllLayers, writer.integer(index), writer.integer(m_timeAxis)}),
                           DType::Float32);
    }

    Fusion &m_fusion;
    Node &m_node;
    int m_directions;
    /// Of the input. It is also the axis of the states that counts layers.
    int m_timeAxis;
    int m_stateCount = 0;
    Tensor m_params;
    std::vector<Cell> m_cells;
};

} // namespace

void fuseCudnnRnn(Fusion &fusion, Node &node)
{
    const CudnnFusion cudnn(fusion, node);
    cudnn.runTrial();
    cudnn.write();
}

} // namespace switchyard::recurrent
