#pragma once

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/ops/node_factory.h"
#include "core/passes/pass.h"

namespace switchyard::lowering {

/// Replaces one node with other TensorFlow ops, which have rules.
class Restatement {
public:
    Restatement(Graph &graph, GraphEdit &edit, Node &node) : m_graph(graph), m_edit(edit), m_node(node) {}

    Value op(const std::string &name, const Values &inputs, Attributes attributes = {})
    {
        return add(makeTensorFlowNode(m_graph, name, m_node.name + "/" + name, inputs, std::move(attributes)));
    }

    Value constant(Tensor value) { return add(makeConstant(m_graph, m_node.name + "/Const", std::move(value))); }
    Value integer(int64_t number) { return constant(Tensor::scalar(number)); }
    /// An int64 vector of one element.
    Value single(int64_t number) { return constant(Tensor::of<int64_t>({1}, {number})); }
    Value cast(Value x, DType dtype) { return op("Cast", {x}, {{"DstT", dtype}}); }

    /// The rows from `begin` up to `end`, which are such vectors.
    Value rows(Value x, Value begin, Value end) { return op("StridedSlice", {x, begin, end, single(1)}); }

    /// Removes the node, and gives the record of that.
    Rewrite finish(const Values &outputs, std::string reason)
    {
        for (int index = 0; index < m_node.outputCount(); ++index)
            m_edit.replace(m_node.output(index), outputs.at(index));
        m_edit.replaceControl(m_node, {});
        m_edit.remove(m_node);
        return {.kind = RewriteKind::Lowered,
                .subject = m_node.name,
                .summary = m_node.op.name() + " to ops on tensors",
                .reason = std::move(reason),
                .removed = {m_node.id},
                .added = std::move(m_added)};
    }

private:
    Value add(Node &node)
    {
        m_added.push_back(node.id);
        return m_edit.insertBefore(m_node, node).output();
    }

    Graph &m_graph;
    GraphEdit &m_edit;
    Node &m_node;
    std::vector<NodeId> m_added;
};

/// Restates the look-ups in each static table that has saved entries, and its size, as ops on constants.
///
/// Gives:  the same values. A table goes once nothing uses it. Other tables stay, to be refused.
bool restateTables(Graph &graph, PassContext &context);

/// Takes the variants out of a map_fn over a ragged tensor, or to one.
///
/// Gives:  a row that is read as slices of the whole, and dense rows that are written as a list of tensors. What made
///         the variants is left unused. Any other use of them stays, to be refused.
bool restateRaggedVariants(Graph &graph, PassContext &context);

} // namespace switchyard::lowering
