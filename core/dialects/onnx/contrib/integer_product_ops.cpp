// Products of 8-bit matrices, and the LSTM that is made of them.

#include "core/dialects/onnx/contrib/definition.h"
#include "core/support/text.h"

#include <absl/strings/match.h>

#include <array>

namespace switchyard::contrib {
namespace {

/// The bias is in the units of the integer product. With no scale for the result, that stays a float.
Terms qGemm(const Call &call)
{
    const auto factor = [&](int index, std::string_view flag) {
        const Term x = call.shaped(index, {anySize, anySize});
        return call.flag(flag) ? transpose(x, {1, 0}) : x;
    };
    const Term product =
        op("MatMulInteger", {factor(0, "transA"), factor(3, "transB"), asScalar(call.input(2)), call.input(5)});
    const Term scale = asScalar(call.input(1)) * floatOr(call.node(), "alpha", 1) * asVector(call.input(4));
    const Term sums = cast(call[6] ? product + call[6] : product, scale.dtype());
    if (!call[7])
        return {sums * scale};
    return {op("QuantizeLinear", {sums * (scale / asScalar(call[7])), scale.like(1), asScalar(call.input(8))})};
}

Terms matMulIntegerToFloat(const Call &call)
{
    const Term product =
        scaledIntegerProduct(call.input(0), call[4], call.input(1), call[5], call.wide(2) * call.wide(3));
    return {cast(call.plus(product, 6), call.input(2).dtype())};
}

/// Quantises all of `x` by its own range, and multiplies it by quantised weights.
Term dynamicProduct(Term x, Term weights, Term scale, Term zero)
{
    const Terms own = opWithOutputs(3, "DynamicQuantizeLinear", {x});
    return scaledIntegerProduct(own[0], own[2], weights, zero, own[1] * scale);
}

Terms dynamicQuantizeMatMul(const Call &call)
{
    return {call.plus(dynamicProduct(call.input(0), call.input(1), call.input(2), call[3]), 4)};
}

/// One direction of a DynamicQuantizeLSTM. It differs from ONNX's LSTM in its products, whose weights are transposed:
/// the whole sequence is quantised at once, and the hidden state at each step.
class QuantizedLstm {
public:
    QuantizedLstm(const Call &call, int64_t direction) : m_call(call), m_direction(direction)
    {
        m_activations = call.node().attributeOr<std::vector<std::string>>("activations", {});
        if (!m_activations.empty() && std::ssize(m_activations) < 3 * (direction + 1))
            fail("The layer needs three activations for each direction.");
    }

    /// Gives the outputs of all steps, the last hidden state and the last cell. Past its length an entry gives zeros.
    Terms run(Term x, Term lengths) const
    {
        const Term zeros = expand(x.like(0), {dimOf(x, 1), countOf(m_call.node(), "hidden_size")});
        const auto first = [&](int index) { return m_call[index] ? reshape(own(index), {shapeOf(zeros)}) : zeros; };
        Term projected = dynamicProduct(x, own(1), own(8), own(9));
        if (m_call[3])
            projected = projected + reduce("ReduceSum", reshape(own(3), {2, -1}), {0});
        const Terms recurrence = {own(2), own(10), own(11)};
        const auto body = [&](Term time, const Terms &carried) {
            const Term sums =
                gather(projected, time) + dynamicProduct(carried[0], recurrence[0], recurrence[1], recurrence[2]);
            const auto [hidden, cell] = step(split(sums, 1, 4), carried[2]);
            const Term isLive = time < unsqueeze(lengths, {1});
            const Term output = where(isLive, hidden, 0);
            return Trip{{output, where(isLive, hidden, carried[1]), where(isLive, cell, carried[2])}, {output}};
        };
        const Terms last = x.builder().loop(dimOf(x, 0), {}, {first(5), zeros, first(6)}, body);
        return {reshape(last[3], {dimOf(x, 0), shapeOf(zeros)}), reshape(last[1], {shapeOf(zeros)}),
                reshape(where(unsqueeze(lengths, {1}) > 0, last[2], 0), {shapeOf(zeros)})};
    }

private:
    Term own(int index) const { return elementOf(m_call.input(index), m_direction); }

    Term activate(int index, Term x) const
    {
        if (m_activations.empty())
            return op(index == 0 ? "Sigmoid" : "Tanh", {x});
        const std::string &name = m_activations[3 * m_direction + index];
        for (const char *known : {"Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"}) {
            if (absl::EqualsIgnoreCase(name, known))
                return op(known, {x});
        }
        failUnable("Switchyard cannot run DynamicQuantizeLSTM with the activation '{}'.", nameTail(name, 60));
    }

    Term clipped(Term x) const
    {
        const float limit = floatOr(m_call.node(), "clip", 0);
        return m_call.node().findAttribute("clip") ? op("Clip", {x, x.like(-limit), x.like(limit)}) : x;
    }

    /// The sums are those of the input, output and forget gates, and of the candidate.
    std::pair<Term, Term> step(const Terms &sums, Term cell) const
    {
        const auto gate = [&](int index, Term seen) {
            return activate(0, clipped(m_call[7] ? sums[index] + split(own(7), 0, 3)[index] * seen : sums[index]));
        };
        const Term input = gate(0, cell);
        const Term forget = m_call.flag("input_forget") ? 1 - input : gate(2, cell);
        const Term next = forget * cell + input * activate(1, clipped(sums[3]));
        return {gate(1, next) * activate(2, next), next};
    }

    const Call &m_call;
    int64_t m_direction;
    std::vector<std::string> m_activations;
};

Terms dynamicQuantizeLstm(const Call &call)
{
    Term x = call.shaped(0, Dims(3, anySize));
    const Term steps = dimOf(x, 0);
    const Term lengths = call[4] ? asInt64(call.shaped(4, {x.shape().dim(1)})) : expand(steps, {dimOf(x, 1)});
    call.requireWithin(4, 0, addDims(x.shape().dim(0), 1));
    // The steps past the longest sequence must not widen the range that is quantised.
    if (call[4])
        x = where(unsqueeze(iota(steps), {1, 2}) < reduceAll("ReduceMax", lengths), x, 0);

    const std::string way = textOr(call.node(), "direction", "forward");
    if (way != "forward" && way != "reverse" && way != "bidirectional")
        fail("The direction must be forward, reverse or bidirectional.");
    const int64_t directions = way == "bidirectional" ? 2 : 1;
    call.shaped(1, {directions, x.shape().dim(2), 4 * countOf(call.node(), "hidden_size")});
    std::array<Terms, 3> parts;
    for (int64_t direction = 0; direction < directions; ++direction) {
        const auto inOrder = [&](Term sequence) {
            return direction == 1 || way == "reverse" ? op("ReverseSequence", {sequence, lengths}) : sequence;
        };
        const Terms results = QuantizedLstm(call, direction).run(inOrder(x), lengths);
        for (size_t i = 0; i < parts.size(); ++i)
            parts[i].push_back(i == 0 ? inOrder(results[i]) : results[i]);
    }
    return {stack(parts[0], 1), stack(parts[1], 0), stack(parts[2], 0)};
}

} // namespace

Term scaledIntegerProduct(Term a, Term zeroA, Term b, Term zeroB, Term scale)
{
    return cast(op("MatMulInteger", {a, b, zeroA, zeroB}), scale.dtype()) * scale;
}

Definitions integerProductOps()
{
    using enum Category;
    return {
        {"QGemm", Math, "A a_scale a_zero_point B b_scale b_zero_point C y_scale y_zero_point", "alpha transA transB",
         qGemm},
        {"MatMulIntegerToFloat", Math, "A B a_scale b_scale a_zero_point b_zero_point bias", "", matMulIntegerToFloat},
        {"DynamicQuantizeMatMul", Math, "A B b_scale b_zero_point bias", "", dynamicQuantizeMatMul},
        {"DynamicQuantizeLSTM", Network,
         "X W R B sequence_lens initial_h initial_c P W_scale W_zero_point R_scale R_zero_point",
         // None of the activations that we take has an alpha or a beta.
         "activation_alpha activation_beta activations clip direction hidden_size input_forget", dynamicQuantizeLstm}};
}

} // namespace switchyard::contrib
