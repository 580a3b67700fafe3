#include "core/dialects/tensorflow/file/graph_importer.h"

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"

namespace switchyard {
namespace {

class ForLoop {
public:
    ForLoop(Graph &graph, GraphEdit &edit, Node &loop)
        : m_graph(graph), m_edit(edit), m_loop(loop), m_start(loop.inputs[0]), m_limit(loop.inputs[1]),
          m_step(loop.inputs[2])
    {
    }

    void restate()
    {
        Region &body = *m_loop.regions[0];
        if (std::ssize(body.parameters) != m_loop.outputCount() + 1 || std::ssize(body.results) != m_loop.outputCount()
            || body.parameters[0]->outputs[0].dtype != DType::Int32)
            throw Error({.node = m_loop.name,
                         .cause = "The body of a For must take an int32 counter and the loop's values, and give the "
                                  "next values.",
                         .remedy = "Correct the function '" + body.sourceName + "'."});
        checkRange();
        setTensorFlowOp(m_loop, "While");
        m_loop.attributes = {};
        m_loop.inputs.erase(m_loop.inputs.begin(), m_loop.inputs.begin() + 3);
        m_loop.inputs.push_back(m_start);
        m_loop.outputs.push_back({.dtype = DType::Int32});

        body.kind = RegionKind::Body;
        body.attributeName.clear();
        std::ranges::rotate(body.parameters, body.parameters.begin() + 1);
        body.results.push_back(add(&body, "AddV2", "next", {body.parameters.back()->output(), m_step}));

        Region &condition = m_graph.addRegion(m_loop, RegionKind::Condition);
        std::ranges::reverse(m_loop.regions);
        for (const Node *model : body.parameters) {
            Node &parameter = m_graph.addParameter(condition, model->name, model->outputs[0]);
            parameter.origins = {parameter.id};
        }
        condition.results = {goesOn(&condition, condition.parameters.back()->output())};
    }

private:
    /// With no region, the node goes before the loop.
    Value add(Region *region, std::string_view op, const char *name, const Values &inputs)
    {
        Node &node = makeTensorFlowNode(m_graph, op, m_loop.name + (region ? "/" : "/check/") + name, inputs);
        node.origins = {node.id};
        region ? region->append(node) : void(m_edit.insertBefore(m_loop, node));
        return node.output();
    }

    Value goesOn(Region *region, Value counter)
    {
        const Tensor *step = constantOf(*m_step.node);
        if (step && step->size() == 1 && step->toInt() != 0)
            return add(region, step->toInt() > 0 ? "Less" : "Greater", "goes_on", {counter, m_limit});
        // Unlike a constant, this zero lies in the same frame as the step.
        const Value zero = add(region, "ZerosLike", "zero", {m_step});
        const Value isRising = add(region, "Greater", "is_rising", {m_step, zero});
        const Value isFalling = add(region, "Less", "is_falling", {m_step, zero});
        const Value isBelow = add(region, "Less", "is_below", {counter, m_limit});
        const Value isAbove = add(region, "Greater", "is_above", {counter, m_limit});
        const Value rises = add(region, "LogicalAnd", "rises", {isRising, isBelow});
        const Value falls = add(region, "LogicalAnd", "falls", {isFalling, isAbove});
        return add(region, "LogicalOr", "goes_on", {rises, falls});
    }

    void checkRange()
    {
        const Value isEmpty = add(nullptr, "Equal", "is_empty", {m_start, m_limit});
        const Value isValid = add(nullptr, "LogicalOr", "is_valid", {isEmpty, goesOn(nullptr, m_start)});
        m_loop.controlInputs.push_back(
            add(nullptr, "Assert", "step_leads_to_limit", {isValid, m_start, m_limit, m_step}).node);
    }

    Graph &m_graph;
    GraphEdit &m_edit;
    Node &m_loop;
    Value m_start;
    Value m_limit;
    Value m_step;
};

} // namespace

void restateForLoops(Graph &graph)
{
    GraphEdit edit(graph);
    for (Node *node : nodesWithin(graph.root())) {
        if (isTensorFlowOp(*node, "For") && node->regions.size() == 1)
            ForLoop(graph, edit, *node).restate();
    }
    edit.commit();
}

} // namespace switchyard
