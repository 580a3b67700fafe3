#include "core/analysis/value_names.h"
#include "core/dialects/tensorflow/lowering/list_plan.h"
#include "core/dialects/tensorflow/recurrent/layer_writer.h"
#include "core/dialects/tensorflow/recurrent/recurrent_loop.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/support/ranges.h"

namespace switchyard::recurrent {
namespace {

class LoopFusion {
public:
    LoopFusion(Fusion &fusion, Node &loop, RecurrentLoop found)
        : m_fusion(fusion), m_loop(loop), m_found(std::move(found)), m_writer(fusion, loop)
    {
    }

    void run()
    {
        const Value trips = countTrips();
        for (const int index : m_found.counters) {
            const Value first = m_loop.inputs[index];
            replaceOutput(index, m_writer.op("AddV2", {first, m_writer.cast(trips, first.type().dtype)}));
        }
        Value lengths = m_found.lengths ? outside(m_found.lengths) : Value();
        if (m_found.mayEndEarly)
            lengths = lengths ? m_writer.op("Minimum", {m_writer.cast(lengths, trips.type().dtype), trips}) : trips;

        const Value unreversed = unreversedInput();
        Values sources = unreversed ? Values{unreversed} : m_found.inputs;
        std::vector<Values> outputs;
        for (const Layer &layer : m_found.layers) {
            const Value x = m_writer.joined(transformed(layer.sources, [&](int source) { return sources[source]; }));
            LayerWriter::Arguments arguments = {.x = x, .lengths = lengths, .backwards = bool(unreversed)};
            giveFirstStates(layer, arguments);
            outputs.push_back(m_writer.layer(layer.cell, arguments));
            sources.push_back(outputs.back()[0]);
            for (size_t i = 0; i < layer.states.size(); ++i)
                replaceOutput(layer.states[i], outputs.back()[i + 1]);
        }
        for (const RecurrentLoop::List &list : m_found.lists) {
            const Value rows = outputs[list.layer][0];
            if (list.keepsOnlyLast)
                replaceOnlyRow(list, outputs[list.layer][1], trips);
            else
                replaceReaders(list, unreversed ? reversed(rows, lengths) : rows);
        }
        m_writer.finish("While", "Its body has the mathematics of that op, and the two agreed on made-up values.");
    }

private:
    void replaceOutput(int index, Value with) { m_fusion.edit.replace(m_loop.output(index), with); }

    /// A constant may lie in one of the loop's regions, which go.
    Value outside(Value value)
    {
        return value.node->parent->owner == &m_loop ? m_writer.constant(*constantOf(*value.node)) : value;
    }

    Value countTrips()
    {
        Value least;
        for (const Value &limit : m_found.limits) {
            const Value own = outside(limit);
            if (!least || least == own) {
                least = own;
                continue;
            }
            const DType dtype = own.type().dtype == least.type().dtype ? own.type().dtype : DType::Int64;
            least = m_writer.op("Minimum", {m_writer.cast(least, dtype), m_writer.cast(own, dtype)});
        }
        return m_writer.op("Maximum", {least, zeroLike(least)});
    }

    Value zeroLike(Value value) { return m_writer.constant(Tensor::zeros(value.type().dtype, {})); }

    /// If the loop reads a tensor that was reversed in time, and the op can run backwards instead, that tensor.
    Value unreversedInput()
    {
        if (m_found.inputs.size() > 1 || m_found.mayEndEarly)
            return {};
        const Value unswapped = beforeSwap(m_found.inputs[0]);
        const Reversal reversal = asReversal(*sourceOf(unswapped ? unswapped : m_found.inputs[0]).node);
        if (!reversal.node || reversal.timeAxis != (unswapped ? 1 : 0)
            || reversal.lengths != (m_found.lengths ? sourceOf(m_found.lengths) : Value()))
            return {};
        return unswapped ? m_writer.swapped(reversal.node->inputs[0]) : reversal.node->inputs[0];
    }

    Value reversed(Value rows, Value lengths)
    {
        if (lengths)
            return m_writer.op("ReverseSequence", {rows, lengths},
                               {{"seq_dim", int64_t{0}}, {"batch_dim", int64_t{1}}});
        return m_writer.op("ReverseV2", {rows, m_writer.constant(Tensor::of<int32_t>({1}, {0}))});
    }

    bool startsAtZero(int state) const { return m_fusion.knowledge.uniform(m_loop.inputs[state]) == 0.0; }

    void giveFirstStates(const Layer &layer, LayerWriter::Arguments &arguments) const
    {
        for (const int state : layer.states) {
            const Value first = m_loop.inputs[state];
            const bool hasSameBatch = sizeOfAxis(first, 0) == sizeOfAxis(m_found.inputs[0], 1);
            const bool isIdle = startsAtZero(state) && (hasSameBatch || sizeOfAxis(first, 0) == 1);
            arguments.first.push_back(isIdle ? Value() : first);
            arguments.broadcasts = arguments.broadcasts || (!isIdle && !hasSameBatch);
        }
    }

    /// The list holds the last hidden state, or zeros if no step wrote to it. Keras stacks it and takes the last row.
    void replaceOnlyRow(const RecurrentLoop::List &list, Value last, Value trips)
    {
        if (!startsAtZero(m_found.layers[list.layer].states[0]))
            last = m_writer.op("SelectV2", {m_writer.op("Greater", {trips, zeroLike(trips)}), last, zeroLike(last)});
        replaceReaders(list, m_writer.op("ExpandDims", {last, m_writer.integer(0)}));
        for (const lowering::Use &stack : m_fusion.knowledge.usesOf(m_loop.output(list.carried))) {
            for (const lowering::Use &use : m_fusion.knowledge.usesOf(stack.node->output())) {
                if (lowering::stacksWholeList(*stack.node) && use.node && takesLastStep(*use.node))
                    m_writer.replaceReader(*use.node, [&] { return last; });
            }
        }
    }

    /// Each op that reads the list reads a tensor of its elements instead.
    void replaceReaders(const RecurrentLoop::List &list, Value elements)
    {
        const Node &maker = *sourceOf(m_loop.inputs[list.carried]).node;
        const Value size = maker.inputs[lowering::listOpOf(maker)->size];
        for (const lowering::Use &use : m_fusion.knowledge.usesOf(m_loop.output(list.carried))) {
            const Node &reader = *use.node;
            m_writer.replaceReader(reader, [&] {
                if (isOneOf(reader, {"TensorListLength", "TensorArraySizeV3"}))
                    return size;
                const bool takesAll =
                    lowering::stacksWholeList(reader)
                    || (reader.inputs[1].type().shape.rank() == 1 && lowering::countsFromZero(reader.inputs[1])
                        && sizeOfAxis(reader.inputs[1], 0) == sizeHeldBy(size));
                return takesAll ? elements : m_writer.op("GatherV2", {elements, reader.inputs[1], m_writer.integer(0)});
            });
        }
    }

    Fusion &m_fusion;
    Node &m_loop;
    const RecurrentLoop m_found;
    LayerWriter m_writer;
};

} // namespace

void fuseLoop(Fusion &fusion, Node &loop)
{
    RecurrentLoop found = readRecurrentLoop(loop, fusion.knowledge);
    for (const Layer &layer : found.layers)
        fusion.requireInRuntime(layer.cell);
    LoopFusion(fusion, loop, std::move(found)).run();
}

} // namespace switchyard::recurrent
