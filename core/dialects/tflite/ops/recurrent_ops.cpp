// The fused recurrent ops. Each gives its outputs, and then what it leaves in each of its states.

#include "core/dialects/onnx/building/elementwise_terms.h"
#include "core/dialects/onnx/building/products.h"
#include "core/dialects/tflite/ops/definition.h"
#include "core/support/inability.h"
#include "core/support/ranges.h"
#include "core/tensor/fail.h"

namespace switchyard::tflite {

using namespace lowering;

namespace {

/// Weights are [units, inputs].
Term times(Term x, Term weights)
{
    return multiplied(x, transpose(weights, {1, 0}));
}

Term sumOf(Term x, Term addend)
{
    return addend ? x + addend : x;
}

/// One direction of a layer, which takes what it reads from the inputs with the given numbers.
class Cell {
public:
    Cell(C c, std::vector<int> states) : m_call(c), m_states(std::move(states)) {}
    virtual ~Cell() = default;

    /// From [batch, features], the output and then the states.
    Terms runOnce(Term x) const
    {
        const Terms next = roundedStep(project(x), firstStates(dimOf(x, 0)));
        return withStates(valueOf(next, 0), next);
    }

    /// The same from all steps, in the node's own order of axes.
    Terms runOver(Term x, bool isBackwards) const
    {
        const bool isTimeMajor = m_call.flag("time_major");
        if (x.rank() != 3)
            math::fail("The input must have the rank 3, but has {}.", x.rank());
        x = isTimeMajor ? x : transpose(x, {1, 0, 2});
        const Term projected = project(x);
        const Term count = dimOf(x, 0);
        const Terms first = firstStates(dimOf(x, 1));
        const auto makeTrip = [&](Term trip, const Terms &states) -> Trip {
            const Terms next = roundedStep(gather(projected, isBackwards ? count - 1 - trip : trip), states);
            return {next, {valueOf(next, 0)}};
        };
        const auto typeOf = [](Term state) { return state.value().type(); };
        Terms results = x.builder().loop(count, {}, first, makeTrip, transformed(first, typeOf));
        Term rows = reshape(takeLast(results), {count, dimOf(x, 1), dimOf(first[0], 1)});
        rows = isBackwards ? gather(rows, count - 1 - iota(count)) : rows;
        return withStates(isTimeMajor ? rows : transpose(rows, {1, 0, 2}), results);
    }

protected:
    /// What the input adds to the gates.
    virtual Term project(Term x) const = 0;
    /// The next states, of which the first is also the output.
    virtual Terms step(Term projected, const Terms &states) const = 0;

    Term required(int index) const
    {
        if (!m_call.raw(index))
            math::fail("Input {} is missing.", index);
        return m_call.weights(index);
    }

    C m_call;

private:
    Terms firstStates(Term batch) const
    {
        return transformed(m_states, [&](int index) {
            const Term state = m_call.raw(index);
            return state.rank() == 2 ? expand(state, {batch, dimOf(state, 1)}) : reshape(state, {batch, -1});
        });
    }

    /// Between steps, an integer layer holds its states as integers.
    Term valueOf(const Terms &states, size_t index) const
    {
        return dequantized(states[index], m_call.quantizationOf(m_states[index]));
    }

    Terms roundedStep(Term projected, const Terms &states) const
    {
        Terms values;
        for (size_t i = 0; i < states.size(); ++i)
            values.push_back(valueOf(states, i));
        Terms next = step(projected, values);
        for (size_t i = 0; i < next.size(); ++i) {
            if (const Quantization how = m_call.quantizationOf(m_states[i]))
                next[i] = quantized(next[i], how, states[i].dtype());
        }
        return next;
    }

    Terms withStates(Term output, const Terms &states) const
    {
        Terms all = {output};
        for (size_t i = 0; i < states.size(); ++i) {
            const Term given = m_call.raw(m_states[i]);
            all.push_back(given.rank() == 2 ? states[i] : reshape(states[i], {shapeOf(given)}));
        }
        return all;
    }

    std::vector<int> m_states;
};

/// Its inputs from `first` on are the weights, the recurrent weights, the bias and the state.
class SimpleCell : public Cell {
public:
    SimpleCell(C c, int first)
        : Cell(c, {first + 3}), m_first(first), m_recurrent(transpose(required(first + 1), {1, 0}))
    {
    }

private:
    Term project(Term x) const override { return times(x, required(m_first)) + required(m_first + 2); }

    Terms step(Term projected, const Terms &states) const override
    {
        return {m_call.activated(projected + multiplied(states[0], m_recurrent))};
    }

    int m_first;
    Term m_recurrent;
};

/// Without weights for the input gate, that is 1 less the forget gate.
class LstmCell : public Cell {
public:
    /// `norms` is the first of the layer norms' inputs, or -1.
    LstmCell(C c, int first, int firstState, int norms) : Cell(c, {firstState, firstState + 1})
    {
        if (c.flag("diagonal_recurrent_tensors"))
            throw Inability("its recurrent weights are diagonal");
        if (c.node().attributeOr<std::string>("kernel_type", "FULL") != "FULL")
            throw Inability("it uses the basic kernel");
        m_firstGate = c.raw(first + Input) ? Input : Forget;
        Terms weights;
        Terms recurrent;
        for (int gate = m_firstGate; gate <= Output; ++gate) {
            weights.push_back(required(first + gate));
            recurrent.push_back(required(first + 4 + gate));
            const int peephole = first + 8 + (gate == Output ? 2 : gate);
            m_gates[gate] = {.peephole = gate == Candidate ? Term() : c.weights(peephole),
                             .norm = norms < 0 ? Term() : c[norms + gate],
                             .bias = required(first + 11 + gate)};
        }
        m_weights = concat(weights, 0);
        m_recurrent = transpose(concat(recurrent, 0), {1, 0});
        m_projection = c.raw(first + 15) ? transpose(required(first + 15), {1, 0}) : Term();
        m_projectionBias = c[first + 16];
    }

private:
    enum GateNumber { Input, Forget, Candidate, Output };

    struct Gate {
        Term peephole;
        Term norm;
        Term bias;
    };

    Term project(Term x) const override { return times(x, m_weights); }

    Term limited(Term x, std::string_view option) const
    {
        const float limit = m_call.node().attributeOr(option, 0.0F);
        return limit > 0 ? clip(x, -limit, limit) : x;
    }

    Terms step(Term projected, const Terms &states) const override
    {
        constexpr double epsilon = 1e-8;
        const Terms sums = split(projected + multiplied(states[0], m_recurrent), 1, Output + 1 - m_firstGate);
        const auto inputOf = [&](int number, Term cell) {
            const Gate &gate = m_gates[number];
            Term sum = sums[number - m_firstGate];
            sum = gate.peephole ? sum + cell * gate.peephole : sum;
            if (gate.norm) {
                const Term centred = sum - reduce("ReduceMean", sum, {1}, true);
                sum = centred / op("Sqrt", {reduce("ReduceMean", centred * centred, {1}, true) + epsilon}) * gate.norm;
            }
            return sum + gate.bias;
        };
        const auto openingOf = [&](int number, Term cell) { return sigmoid(inputOf(number, cell)); };
        const Term forget = openingOf(Forget, states[1]);
        const Term input = m_firstGate == Input ? openingOf(Input, states[1]) : 1 - forget;
        const Term cell = limited(forget * states[1] + input * m_call.activated(inputOf(Candidate, {})), "cell_clip");
        const Term output = openingOf(Output, cell) * m_call.activated(cell);
        if (!m_projection)
            return {output, cell};
        return {limited(sumOf(multiplied(output, m_projection), m_projectionBias), "proj_clip"), cell};
    }

    int m_firstGate = Input;
    Gate m_gates[4];
    Term m_weights;
    Term m_recurrent;
    Term m_projection;
    Term m_projectionBias;
};

Terms bothWays(C c, const Cell &forwards, const Cell &backwards, int firstAuxiliary)
{
    for (int index = firstAuxiliary; index < c.inputCount(); ++index) {
        if (c.raw(index) && std::ranges::count(c.raw(index).shape().dims(), 0) == 0)
            throw Inability("it has an auxiliary input");
    }
    const Terms first = forwards.runOver(c[0], false);
    const Terms second = backwards.runOver(c[0], true);
    Terms all = c.flag("merge_outputs") ? Terms{concat({first[0], second[0]}, 2)} : Terms{first[0], second[0]};
    all.insert(all.end(), first.begin() + 1, first.end());
    all.insert(all.end(), second.begin() + 1, second.end());
    return all;
}

/// Each filter keeps its last few responses to the input, and weighs them over time.
Terms svdf(C c)
{
    const Term timeWeights = c.weights(2);
    const Term batch = dimOf(c[0], 0);
    const Term memory = reshape(c[4], {batch, shapeOf(timeWeights)});
    Term next = concat({slice(memory, 2, 1), unsqueeze(times(c[0], c.weights(1)), {2})}, 2);
    Term state = reshape(next, {shapeOf(c.raw(4))});
    if (const Quantization how = c.quantizationOf(4)) {
        state = quantized(state, how, c.raw(4).dtype());
        next = reshape(dequantized(state, how), {shapeOf(memory)});
    }
    const Term responses = reshape(reduce("ReduceSum", next * timeWeights, {2}), {batch, -1, c.number("rank")});
    return {c.activated(sumOf(reduce("ReduceSum", responses, {2}), c.bias(3, 4, 2))), state};
}

constexpr std::string_view lstmInputs = "x w_i? w_f w_c w_o r_i? r_f r_c r_o peephole_i? peephole_f? peephole_o? b_i? "
                                        "b_f b_c b_o projection? b_projection? "
                                        "h! c! norm_i? norm_f? norm_c? norm_o?";
constexpr std::string_view bidirectionalLstmInputs =
    "x w_i? w_f w_c w_o r_i? r_f r_c r_o peephole_i? peephole_f? peephole_o? b_i? b_f b_c b_o projection? "
    "b_projection? "
    "back_w_i? back_w_f back_w_c back_w_o back_r_i? back_r_f back_r_c back_r_o back_peephole_i? back_peephole_f? "
    "back_peephole_o? back_b_i? back_b_f back_b_c back_b_o back_projection? back_b_projection? h! c! back_h! back_c! "
    "aux? aux_w_i? aux_w_f? aux_w_c? aux_w_o? back_aux_w_i? back_aux_w_f? back_aux_w_c? back_aux_w_o?";

} // namespace

void addRecurrentOps(Definitions &all)
{
    all.begin(Category::Network, Definition::Kind::Recurs);
    all.add("RNN", "x w r b h!", [](C c) { return SimpleCell(c, 1).runOnce(c[0]); });
    all.add("UNIDIRECTIONAL_SEQUENCE_RNN", "x w r b h!", [](C c) { return SimpleCell(c, 1).runOver(c[0], false); });
    all.add("BIDIRECTIONAL_SEQUENCE_RNN", "x w r b h! back_w back_r back_b back_h! aux? aux_w? back_aux_w?",
            [](C c) { return bothWays(c, SimpleCell(c, 1), SimpleCell(c, 5), 9); });
    all.add("LSTM", lstmInputs, [](C c) { return LstmCell(c, 1, 18, 20).runOnce(c[0]); });
    all.add("UNIDIRECTIONAL_SEQUENCE_LSTM", lstmInputs,
            [](C c) { return LstmCell(c, 1, 18, 20).runOver(c[0], false); });
    all.add("BIDIRECTIONAL_SEQUENCE_LSTM", bidirectionalLstmInputs, [](C c) {
        // TFLite 2.19 gives other values than the mathematics for every row after the first.
        const Dims &dims = c[0].shape().dims();
        if (c.flag("merge_outputs") && !c.flag("time_major") && (dims.empty() || dims[0] != 1))
            throw Inability(
                "it merges its outputs with the batch first, which TFLite gets right only for a batch of 1");
        return bothWays(c, LstmCell(c, 1, 35, -1), LstmCell(c, 18, 37, -1), 39);
    });
    all.add("SVDF", "x feature_weights time_weights bias? state!", svdf);
}

} // namespace switchyard::tflite
