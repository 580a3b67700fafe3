// This is what map_fn makes of a ragged tensor, if its function gives dense rows:
//
//     ToVariant --> ListFromTensor --> { GetItem --> FromVariant --> ... --> ToVariant --> SetItem } --> Stack
//           \--> Shape                                                                     --> FromVariant

#include "core/dialects/tensorflow/lowering/restatement.h"

#include "core/dialects/tensorflow/lowering/list_plan.h"

namespace switchyard::lowering {
namespace {

constexpr const char *noVariants = "ONNX has no variants.";

/// Null unless the value comes from such an op.
Node *sourceOp(Value value, std::string_view name)
{
    while (roleOf(*value.node) == Role::Identity)
        value = value.node->inputs[value.index];
    return isTensorFlowOp(*value.node, name) ? value.node : nullptr;
}

/// The node that put each row of a ragged tensor into this vector, or null.
const Node *encoderOfRows(Value variants)
{
    const Node *encoder = sourceOp(variants, "RaggedTensorToVariant");
    return encoder && encoder->attribute<bool>("batched_input") && encoder->inputs.size() > 1 ? encoder : nullptr;
}

/// The splits of one row's own ragged axes, and then its values.
Values slicedRow(Restatement &with, const Node &encoder, Value index, DType splitsDType)
{
    const auto next = [&](Value place) { return with.op("AddV2", {place, with.integer(1)}); };
    Value begin = with.op("Reshape", {with.cast(index, DType::Int64), with.single(1)});
    Value end = next(begin);
    Values parts;
    for (size_t axis = 0; axis + 1 < encoder.inputs.size(); ++axis) {
        const Value splits = with.cast(encoder.inputs[axis], DType::Int64);
        const Value first = with.op("Gather", {splits, begin});
        if (axis > 0)
            parts.push_back(with.cast(with.op("Sub", {with.rows(splits, begin, next(end)), first}), splitsDType));
        begin = first;
        end = with.op("Gather", {splits, end});
    }
    parts.push_back(with.rows(encoder.inputs.back(), begin, end));
    return parts;
}

class VariantRemoval {
public:
    VariantRemoval(Graph &graph, PassReport &report)
        : m_graph(graph), m_report(report), m_edit(graph), m_uses(graph), m_lists(graph, m_uses)
    {
    }

    bool run()
    {
        for (Node *node : nodesWithin(m_graph.root())) {
            if (isTensorFlowOp(*node, "Shape")) {
                countRows(*node);
            } else if (isTensorFlowOp(*node, "RaggedTensorFromVariant")) {
                readRow(*node);
                joinRows(*node);
            }
        }
        return m_edit.commit();
    }

private:
    void countRows(Node &shape)
    {
        const Node *encoder = encoderOfRows(shape.inputs[0]);
        if (!encoder)
            return;
        Restatement with(m_graph, m_edit, shape);
        const Value length = with.op("Shape", {encoder->inputs[0]}, {{"out_type", DType::Int64}});
        const Value count = with.cast(with.op("Sub", {length, with.integer(1)}), shape.outputs[0].dtype);
        m_report.add(with.finish({count}, noVariants));
    }

    void readRow(Node &decoder)
    {
        const Node *read = sourceOp(decoder.inputs[0], "TensorListGetItem");
        const Node *list = read ? sourceOp(read->inputs[0], "TensorListFromTensor") : nullptr;
        const Node *encoder = list ? encoderOfRows(list->inputs[0]) : nullptr;
        if (!encoder || std::ssize(encoder->inputs) != decoder.outputCount() + 1
            || encoder->inputs.back().type().dtype != decoder.outputs.back().dtype)
            return;
        Restatement with(m_graph, m_edit, decoder);
        m_report.add(
            with.finish(slicedRow(with, *encoder, read->inputs[1], decoder.attribute<DType>("Tsplits")), noVariants));
    }

    /// The dense tensor in the variant that a node writes to a list; null if it does anything else.
    static Value writtenRow(const Node &node)
    {
        const Node *encoder =
            isTensorFlowOp(node, "TensorListSetItem") ? sourceOp(node.inputs[2], "RaggedTensorToVariant") : nullptr;
        return encoder && encoder->inputs.size() == 1 && !encoder->attribute<bool>("batched_input") ? encoder->inputs[0]
                                                                                                    : Value();
    }

    /// Whether the list is only reserved, given such rows, and then read by `stack`.
    bool onlyCollectsRows(const ListFamily &family, const Node &stack, DType dtype) const
    {
        const auto collects = [&](const Node *node) {
            return isTensorFlowOp(*node, "TensorListReserve")
                   || (writtenRow(*node) && writtenRow(*node).type().dtype == dtype);
        };
        const auto isOtherRead = [&](const Use &use) {
            return use.node && use.node != &stack && listOpOf(*use.node) && !collects(use.node);
        };
        return !family.makers.empty() && std::ranges::all_of(family.ops, collects)
               && std::ranges::none_of(family.values,
                                       [&](Value list) { return std::ranges::any_of(m_uses.of(list), isOtherRead); });
    }

    void joinRows(Node &decoder)
    {
        const Node *stack = sourceOp(decoder.inputs[0], "TensorListStack");
        const DType dtype = decoder.outputs.back().dtype;
        if (!stack || decoder.outputCount() != 2 || m_uses.of(stack->output()).size() != 1
            || m_uses.of(decoder.inputs[0]).size() != 1 || !onlyCollectsRows(*m_lists.familyOf(*stack), *stack, dtype))
            return;
        for (const Node *member : m_lists.familyOf(*stack)->ops) {
            Node &node = *m_graph.find(member->id);
            node.attributes.set("element_dtype", dtype);
            if (const Value row = writtenRow(node))
                node.inputs[2] = row;
            else
                node.inputs[0] =
                    m_edit.insertBefore(node, makeConstant(m_graph, node.name + "/any_shape", Tensor::scalar(-1)))
                        .output();
        }
        Restatement with(m_graph, m_edit, decoder);
        const Value values = with.op("TensorListConcat", {stack->inputs[0]}, {{"element_dtype", dtype}});
        const Value lengths = with.op("ConcatV2", {with.single(0), values.node->output(1), with.integer(0)});
        const Value splits = with.cast(with.op("Cumsum", {lengths, with.integer(0)}), decoder.outputs[0].dtype);
        m_report.add(with.finish({splits, values}, noVariants));
    }

    Graph &m_graph;
    PassReport &m_report;
    GraphEdit m_edit;
    const Uses m_uses;
    const ListPlan m_lists;
};

} // namespace

bool restateRaggedVariants(Graph &graph, PassContext &context)
{
    const auto encodes = [](const Node *node) { return isTensorFlowOp(*node, "RaggedTensorToVariant"); };
    return std::ranges::any_of(nodesWithin(graph.root()), encodes) && VariantRemoval(graph, context.report).run();
}

} // namespace switchyard::lowering
