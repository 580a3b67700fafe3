#include "core/dialects/tensorflow/recurrent/layer_writer.h"

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"
#include "core/dialects/tensorflow/recurrent/recurrence_op.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/node_factory.h"
#include "core/passes/flatten/runtime.h"

#include <fmt/ranges.h>

namespace switchyard::recurrent {

void Fusion::requireInRuntime(const Cell &cell) const
{
    require(!context.runtime || !context.runtime->lacks(onnxOp(cell.op, loweredOpset)));
}

LayerWriter::LayerWriter(Fusion &fusion, Node &replaced)
    : m_fusion(fusion), m_replaced(replaced), m_anchor(&replaced),
      m_rewrite{.kind = RewriteKind::FusedRecurrence, .subject = replaced.name, .removed = {replaced.id}}
{
}

Node &LayerWriter::add(Node &node)
{
    m_rewrite.added.push_back(node.id);
    return m_fusion.edit.insertBefore(*m_anchor, node);
}

Value LayerWriter::op(std::string_view name, const Values &inputs, Attributes attributes)
{
    const std::string nodeName = fmt::format("{}/{}", m_anchor->name, name);
    return add(makeTensorFlowNode(m_fusion.graph, name, nodeName, inputs, std::move(attributes))).output();
}

Value LayerWriter::constant(Tensor value)
{
    return add(makeConstant(m_fusion.graph, m_anchor->name + "/Const", std::move(value))).output();
}

Value LayerWriter::cast(Value value, DType dtype)
{
    return value.type().dtype == dtype ? value : op("Cast", {value}, {{"DstT", dtype}});
}

Value LayerWriter::swapped(Value value)
{
    return op("Transpose", {value, constant(Tensor::of<int32_t>({3}, {1, 0, 2}))});
}

Value LayerWriter::joined(Values parts)
{
    if (parts.size() == 1)
        return parts[0];
    parts.push_back(integer(-1));
    return op("ConcatV2", parts);
}

Values LayerWriter::layer(const Cell &cell, const Arguments &arguments)
{
    Node &node = m_fusion.graph.makeNode(recurrenceOp(), m_replaced.name + "/" + cell.op);
    Ints places;
    const auto give = [&](int64_t place, Value value) {
        if (value) {
            places.push_back(place);
            node.inputs.push_back(value);
        }
    };
    const auto giveWeights = [&](Place place, const Tensor &tensor, std::string_view name) {
        if (tensor) {
            give(place, constant(tensor));
            node.inputs.back().node->name = fmt::format("{}/{}", node.name, name);
        }
    };
    give(InputPlace, arguments.x);
    giveWeights(WeightsPlace, cell.weights, "weights");
    giveWeights(RecurrencePlace, cell.recurrence, "recurrence");
    giveWeights(BiasesPlace, cell.biases, "biases");
    give(LengthsPlace, arguments.lengths);
    for (int64_t place = StatesPlace; const Value &state : arguments.first)
        give(place++, state);
    giveWeights(PeepholesPlace, cell.peepholes, "peepholes");

    node.attributes = cell.attributes(arguments.backwards);
    node.attributes.set(cellAttribute, cell.op);
    node.attributes.set(placesAttribute, places);
    if (arguments.broadcasts)
        node.attributes.set(broadcastsAttribute, true);
    node.outputs.resize(1 + cell.stateCount(), {DType::Float32});
    node.controlInputs = m_replaced.controlInputs;
    m_layers.push_back(&add(node));
    Values outputs;
    for (int index = 0; index < node.outputCount(); ++index)
        outputs.push_back(node.output(index));
    return outputs;
}

void LayerWriter::replaceReader(const Node &reader, const std::function<Value()> &make)
{
    m_anchor = &reader;
    Node &identity = makeIdentity(m_fusion.graph, reader.name, make());
    m_fusion.edit.replaceNode(*m_fusion.graph.find(reader.id), identity);
    m_rewrite.removed.push_back(reader.id);
    m_rewrite.added.push_back(identity.id);
    m_anchor = &m_replaced;
}

void LayerWriter::finish(std::string_view what, std::string reason)
{
    for (const Region *region : m_replaced.regions) {
        for (const Node *inner : region->nodes) {
            m_rewrite.removed.push_back(inner->id);
            for (Node *layer : m_layers)
                layer->origins.insert(layer->origins.end(), inner->origins.begin(), inner->origins.end());
        }
    }
    std::vector<std::string> cells;
    for (Node *layer : m_layers) {
        std::ranges::sort(layer->origins);
        layer->origins.erase(std::unique(layer->origins.begin(), layer->origins.end()), layer->origins.end());
        cells.push_back(layer->attribute<std::string>(cellAttribute));
    }
    m_rewrite.summary = fmt::format("{} to {}", what, fmt::join(cells, ", "));
    m_rewrite.reason = std::move(reason);
    m_fusion.context.report.add(std::move(m_rewrite));
    m_fusion.edit.replaceControl(m_replaced, m_layers);
    m_fusion.edit.remove(m_replaced);
}

} // namespace switchyard::recurrent
