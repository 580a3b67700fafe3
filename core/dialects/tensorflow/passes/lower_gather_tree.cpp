#include "core/dialects/tensorflow/passes/tensorflow_passes.h"

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"

namespace switchyard {
namespace {

/// The inputs are ids and parents [time, batch, beam], lengths [batch] and the end token. A loop walks from the last
/// step to the first, with the beam that each hypothesis is in; then all after an end token becomes one.
class GatherTreeLowering {
public:
    GatherTreeLowering(Graph &graph, GraphEdit &edit, Node &node)
        : m_graph(graph), m_edit(edit), m_node(node), m_dtype(node.outputs[0].dtype)
    {
    }

    std::vector<NodeId> run()
    {
        const Value end = m_node.inputs[3];
        const Value shape = op("Shape", {m_node.inputs[0]});
        const Node &dims = *op("Unpack", {shape}, {{"num", int64_t{3}}}).node;
        const Value rowShape = op("Pack", {dims.output(1), dims.output(2)});
        const Value backwards =
            op("TensorListStack", {traceBack(dims, rowShape), rowShape}, {{"element_dtype", m_dtype}});
        const Value beams = op("ReverseV2", {backwards, constant(Tensor::of<int32_t>({1}, {0}))});
        const Value ends = op("Cast", {op("Equal", {beams, end})}, {{"DstT", DType::Int32}});
        const Value endsBefore = op("Cumsum", {ends, integer(0)}, {{"exclusive", true}});
        const Value filled = op("SelectV2", {op("Greater", {endsBefore, integer(0)}), end, beams});
        Node &result = makeTensorFlowNode(m_graph, "Reshape", m_node.name, {filled, shape});
        m_edit.replaceNode(m_node, result);
        m_added.insert(m_added.begin(), result.id);
        return std::move(m_added);
    }

private:
    Node &add(Node &node)
    {
        node.origins = m_node.origins;
        m_region ? m_region->append(node) : void(m_edit.insertBefore(m_node, node));
        m_added.push_back(node.id);
        return node;
    }

    Value op(const std::string &opName, const Values &inputs, Attributes attributes = {})
    {
        return add(makeTensorFlowNode(m_graph, opName, m_node.name + "/" + opName, inputs, std::move(attributes)))
            .output();
    }

    Value constant(Tensor value)
    {
        return add(makeConstant(m_graph, m_node.name + "/Const", std::move(value))).output();
    }
    Value integer(int32_t value) { return constant(Tensor::scalar(value)); }

    Value asIndex(Value value)
    {
        return value.type().dtype == DType::Int32 ? value : op("Cast", {value}, {{"DstT", DType::Int32}});
    }

    /// A list of the rows, last step first.
    Value traceBack(const Node &dims, Value rowShape)
    {
        const Value steps = dims.output(0);
        const Value lengths = op("ExpandDims", {asIndex(m_node.inputs[2]), integer(1)});
        const Value ownBeams = op("Range", {integer(0), dims.output(2), integer(1)});
        const Values first = {integer(0), op("BroadcastTo", {ownBeams, rowShape}),
                              op("TensorListReserve", {rowShape, steps}, {{"element_dtype", m_dtype}})};
        Node &loop = add(makeControlNode(m_graph, "While", m_node.name + "/while"));
        Region &condition = m_graph.addRegion(loop, RegionKind::Condition);
        Region &body = m_graph.addRegion(loop, RegionKind::Body);
        for (const char *name : {"/steps_back", "/beam", "/rows"}) {
            const Value value = loop.inputs.emplace_back(first[loop.inputs.size()]);
            loop.outputs.push_back({.dtype = value.type().dtype});
            for (Region *region : loop.regions)
                m_graph.addParameter(*region, m_node.name + name, loop.outputs.back()).origins = m_node.origins;
        }
        m_region = &condition;
        condition.results = {op("Less", {condition.parameters[0]->output(), steps})};

        m_region = &body;
        const Value count = body.parameters[0]->output();
        const Value beam = body.parameters[1]->output();
        const Value nextCount = op("AddV2", {count, integer(1)});
        const Value time = op("Sub", {steps, nextCount});
        const Value isLive = op("Less", {time, lengths});
        const auto pick = [&](Value array) {
            const Value row = op("GatherV2", {array, time, integer(0)});
            return op("GatherV2", {row, beam, integer(1)}, {{"batch_dims", int64_t{1}}});
        };
        const Value row = op("SelectV2", {isLive, pick(m_node.inputs[0]), m_node.inputs[3]});
        const Value parents = op("SelectV2", {isLive, asIndex(pick(m_node.inputs[1])), beam});
        body.results = {nextCount, parents, op("TensorListSetItem", {body.parameters[2]->output(), count, row})};
        m_region = nullptr;
        return loop.output(2);
    }

    Graph &m_graph;
    GraphEdit &m_edit;
    Node &m_node;
    DType m_dtype;
    /// Where new nodes go; null for just before the GatherTree.
    Region *m_region = nullptr;
    std::vector<NodeId> m_added;
};

} // namespace

bool lowerGatherTree(Graph &graph, PassContext &context)
{
    GraphEdit edit(graph);
    for (Node *node : nodesWithin(graph.root())) {
        if (meaningOf(*node) != Meaning::GatherTree)
            continue;
        context.report.add({.kind = RewriteKind::Lowered,
                            .subject = node->name,
                            .summary = "GatherTree to a loop",
                            .reason = "Stock runtimes have no GatherTree.",
                            .removed = {node->id},
                            .added = GatherTreeLowering(graph, edit, *node).run()});
    }
    return edit.commit();
}

} // namespace switchyard
