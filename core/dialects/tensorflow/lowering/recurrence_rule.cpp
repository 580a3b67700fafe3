// ONNX Runtime ends its process on an empty batch in LSTM and GRU, and on an empty time axis in GRU and RNN, where LSTM
// leaves its last cell unset. So an axis that may be empty is padded to 1, and the results are cut back. An If would do
// too, but not for every runtime.

#include "core/dialects/tensorflow/lowering/recurrence_rule.h"

#include "core/dialects/tensorflow/recurrent/recurrence_op.h"
#include "core/tensor/axes.h"

namespace switchyard::lowering {
namespace {

using namespace recurrent;

/// `size` is a vector of that one dimension. A small layer takes only as long as a dozen nodes, so these are few.
Term paddedToOne(Term x, int axis, Term size)
{
    const auto rank = static_cast<size_t>(x.rank());
    Dims least(2 * rank, 0);
    least[rank + axis] = 1;
    return op("Pad", {x, maximum(x.ints(least) - size, 0)});
}

class RecurrenceLowering {
public:
    explicit RecurrenceLowering(C c)
        : m_call(c), m_op(c.attribute<std::string>(cellAttribute)), m_inputs(PeepholesPlace + 1), m_x(c.atRank(0, 3))
    {
        for (int index = 0; const int64_t place : c.attribute<Ints>(placesAttribute)) {
            const bool isState = place >= StatesPlace && place < PeepholesPlace;
            m_inputs[place] = isState ? c.atRank(index, 2) : c[index];
            ++index;
        }
        m_first.assign(m_inputs.begin() + StatesPlace, m_inputs.begin() + StatesPlace + c.outputCount() - 1);
        if (c.node().findAttribute(broadcastsAttribute))
            broadcastBatch();
        if (const Term given = m_inputs[LengthsPlace]) {
            const Term lengths = lesser(greater(asInt64(given), given.integer(0)), dimOf(m_x, 0));
            m_lengths = expand(lengths, {sizesAlong({1})});
            c.builder().refine(m_lengths, Dims{m_x.shape().dim(1)});
        }
        m_padsTime = m_x.shape().dim(0) <= 0;
        m_padsBatch = m_x.shape().dim(1) <= 0;
        if (!m_padsTime)
            findEmbedding();
    }

    Terms lower()
    {
        Terms outputs = m_call.builder().emit({m_op, paddedInputs(), onnxAttributes(), m_call.outputCount()});
        outputs[0] = squeeze(outputs[0], {1});
        if (const Dims axes = paddedAxes(); !axes.empty())
            outputs[0] = op("Slice", {outputs[0], m_x.ints(Dims(axes.size(), 0)), sizesAlong(axes), m_x.ints(axes)});
        for (size_t i = 0; i < m_first.size(); ++i)
            outputs[i + 1] = lastState(squeeze(outputs[i + 1], {0}), m_first[i]);
        return outputs;
    }

private:
    void broadcastBatch()
    {
        for (const Term &state : m_first) {
            if (const Shape before = m_x.shape(); state && before.dim(1) <= 1 && state.shape().dim(0) != 1) {
                m_x = expand(m_x, {1, dimOf(state, 0), 1});
                m_call.builder().refine(m_x, Dims{before.dim(0), unknownDim, before.dim(2)});
            }
        }
        for (Term &state : m_first)
            state = state ? expand(state, {sizesAlong({1}), 1}) : state;
    }

    /// If the input is an embedding, its ids can be transposed and padded in place of the far larger rows.
    void findEmbedding()
    {
        const Node *turn = m_x.madeBy("Transpose");
        if (!turn || turn->attribute<Ints>("perm") != Ints{1, 0, 2})
            return;
        const Term rows = m_x.operand(0);
        const Node *lookUp = rows.madeBy("Gather");
        if (!lookUp || lookUp->attributeOr<int64_t>("axis", 0) != 0)
            return;
        const Tensor *table = rows.operand(0).constant();
        if (!table || table->rank() != 2 || table->dim(0) == 0)
            return;
        m_table = rows.operand(0);
        m_ids = transpose(rows.operand(1), {1, 0});
    }

    Dims paddedAxes() const { return math::axisRange(m_padsTime ? 0 : 1, m_padsBatch ? 2 : 1); }

    Term sizesAlong(const Dims &axes) const
    {
        const Attributes range = {{"start", axes.front()}, {"end", axes.back() + 1}};
        return m_call.builder().emit({"Shape", {m_ids ? m_ids : m_x}, range})[0];
    }

    Terms paddedInputs() const
    {
        Terms inputs = m_inputs;
        inputs[InputPlace] = m_x;
        if (m_ids)
            inputs[InputPlace] = gather(m_table, m_padsBatch ? paddedToOne(m_ids, 1, sizesAlong({1})) : m_ids);
        else if (m_padsTime && m_padsBatch)
            inputs[InputPlace] =
                op("Pad", {m_x, joined(m_x, {m_x.ints({0, 0, 0}), maximum(1 - sizesAlong({0, 1}), 0), 0})});
        else if (m_padsTime || m_padsBatch)
            inputs[InputPlace] = paddedToOne(m_x, m_padsTime ? 0 : 1, sizesAlong(paddedAxes()));
        const auto withBatch = [this](Term rows) { return m_padsBatch ? paddedToOne(rows, 0, sizesAlong({1})) : rows; };
        if (m_lengths)
            inputs[LengthsPlace] = cast(withBatch(m_lengths), DType::Int32);
        for (size_t i = 0; i < m_first.size(); ++i)
            inputs[StatesPlace + i] = m_first[i] ? unsqueeze(withBatch(m_first[i]), {0}) : Term();
        while (!inputs.back())
            inputs.pop_back();
        return inputs;
    }

    Attributes onnxAttributes() const
    {
        Attributes attributes;
        for (const auto &[name, value] : m_call.node().attributes) {
            if (name != cellAttribute && name != placesAttribute && name != broadcastsAttribute && name[0] != '_')
                attributes.set(name, value);
        }
        return attributes;
    }

    /// For an entry with no steps, LSTM and GRU give zeros. What RNN gives depends on its direction.
    Term lastState(Term last, Term first) const
    {
        if (m_padsBatch)
            last = slice(last, 0, 0, sizesAlong({1}));
        const Operand unchanged = first ? Operand(first) : Operand(0.0);
        if (m_lengths)
            return first || m_op == "RNN" ? where(unsqueeze(m_lengths > 0, {1}), last, unchanged) : last;
        return m_padsTime ? where(dimOf(m_x, 0) > 0, last, unchanged) : last;
    }

    const Call &m_call;
    std::string m_op;
    /// By their Place.
    Terms m_inputs;
    Term m_x;
    /// Both are null unless `m_x` is these rows of this table.
    Term m_ids;
    Term m_table;
    Terms m_first;
    /// An int64 for each entry, within the time axis. Null if each has all the steps.
    Term m_lengths;
    bool m_padsTime = false;
    bool m_padsBatch = false;
};

} // namespace

Terms lowerRecurrence(C c)
{
    return RecurrenceLowering(c).lower();
}

} // namespace switchyard::lowering
