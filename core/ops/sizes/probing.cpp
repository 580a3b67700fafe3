#include "core/ops/sizes/probing.h"

#include "core/ops/op.h"
#include "core/support/error.h"

#include <numeric>
#include <ranges>

namespace switchyard {
namespace {

/// Probing asks once or more for each of a node's open sizes, so its cost grows with their square.
constexpr size_t maxPlaces = 256;
constexpr size_t maxVariables = 24;

/// A dimension or an element of an input that is no number.
struct Place {
    int input = 0;
    bool isElement = false;
    size_t index = 0;
    Size size;
    /// The variable whose number it takes; -1 leaves it open.
    int variable = -1;
};

/// The dimensions of each output.
using Answer = std::optional<std::vector<Dims>>;

class Prober {
public:
    explicit Prober(SizeCall &call)
        : m_call(call), m_op(opOf(call.node)), m_source(0, OpId::parameter()), m_copy(call.node.id, call.node.op)
    {
        for (int input = 0; input < std::ssize(call.inputs); ++input) {
            for (const bool isElement : {false, true}) {
                const Sizes &sizes = isElement ? call.elements(input) : call.dims(input);
                for (size_t index = 0; index < sizes.size(); ++index) {
                    if (!sizes[index].number() && (!isElement || call.node.inputs[input].type().dtype != DType::Bool))
                        m_places.push_back({input, isElement, index, sizes[index]});
                }
            }
        }
        m_copy.signature = call.node.signature;
        m_copy.attributes = call.node.attributes;
        m_copy.outputNames = call.node.outputNames;
        for (const Value &input : call.node.inputs)
            m_copy.inputs.push_back(input ? m_source.output(static_cast<int>(m_copy.inputs.size())) : Value());
        m_source.outputs.resize(m_copy.inputs.size());
    }

    void findCopiesAndSums()
    {
        if (!giveEqualSizesOneVariable())
            return;
        Answer first = ask(numbersFor(0));
        Answer second = first ? ask(numbersFor(1)) : Answer();
        if (!second && m_places.size() <= maxVariables) {
            tieWhatMustBeEqual();
            first = ask(numbersFor(0));
            second = ask(numbersFor(1));
        }
        if (!first || !second)
            return;
        const Dims numbers[] = {numbersFor(0), numbersFor(1)};
        std::vector<Answer> nudged;
        std::optional<Answer> unaided;
        forEachOpenDimension([&](size_t output, size_t axis) -> Size {
            const int64_t found[] = {dimIn(first, output, axis), dimIn(second, output, axis)};
            if (found[0] == unknownDim)
                return {};
            // The same number twice may be a clamp. It is sure only if it also comes with the sizes left open.
            if (found[0] == found[1])
                return dimIn(unaided ? *unaided : unaided.emplace(askWithOpenSizes()), output, axis) == found[0]
                           ? Size(found[0])
                           : Size();
            for (size_t variable = 0; variable < m_variables.size(); ++variable) {
                if (found[0] == numbers[0][variable] && found[1] == numbers[1][variable])
                    return m_variables[variable];
            }
            while (nudged.size() < m_variables.size())
                nudged.push_back(ask(plus(numbers[0], nudged.size(), 1)));
            // A result that only grows from its inputs cannot have been clamped at 0.
            Size sum = 0;
            Size rests[] = {found[0], found[1]};
            for (size_t variable = 0; variable < m_variables.size(); ++variable) {
                const int64_t slope = dimIn(nudged[variable], output, axis) - found[0];
                if (slope < 0)
                    return {};
                sum = sum + (slope > 0 ? m_variables[variable] * slope : 0);
                for (const int round : {0, 1})
                    rests[round] = rests[round] - Size(numbers[round][variable]) * slope;
            }
            return rests[0] == rests[1] && isAtMost(0, rests[0]) ? sum + rests[0] : Size();
        });
    }

    void findSteps()
    {
        // Every usual stride divides this.
        constexpr int64_t period = 512 * 9 * 25 * 7;
        if (!giveEqualSizesOneVariable())
            return;
        Dims base(m_variables.size());
        for (size_t variable = 0; variable < base.size(); ++variable)
            base[variable] = period * static_cast<int64_t>(variable + 1);
        const Answer start = ask(base);
        std::vector<Answer> moved;
        for (size_t variable = 0; start && variable < base.size(); ++variable)
            moved.push_back(ask(plus(base, variable, period)));
        forEachOpenDimension([&](size_t output, size_t axis) -> Size {
            const int64_t from = dimIn(start, output, axis);
            const auto differs = [&](const Answer &answer) { return dimIn(answer, output, axis) != from; };
            if (from == unknownDim || std::ranges::count_if(moved, differs) != 1)
                return {};
            const size_t variable = std::ranges::find_if(moved, differs) - moved.begin();
            const int64_t rise = dimIn(moved[variable], output, axis) - from;
            if (rise <= 0 || (rise % period != 0 && period % rise != 0))
                return {};
            const auto at = [&](int64_t offset) { return dimIn(ask(plus(base, variable, offset)), output, axis); };
            const int64_t stride = std::max<int64_t>(period / rise, 1);
            int64_t firstRise = stride;
            for (int64_t low = 1; low < firstRise;) {
                const int64_t middle = std::midpoint(low, firstRise);
                at(middle) > from ? firstRise = middle : low = middle + 1;
            }
            const auto formula = [&](const Size &n) {
                return floorDivide(n - base[variable] + stride - firstRise, stride)
                           * std::max<int64_t>(rise / period, 1)
                       + from;
            };
            // An op that divides evenly refuses some of these.
            for (const int64_t offset : {int64_t{1}, stride - 1, stride + 1, 3 * stride}) {
                if (const int64_t real = at(offset); real != unknownDim && formula(base[variable] + offset) != real)
                    return {};
            }
            m_call.demandAtMost(1, formula(m_variables[variable]));
            if (at(1) == unknownDim)
                m_call.demandEqual(floorDivide(m_variables[variable], stride) * stride, m_variables[variable]);
            return formula(m_variables[variable]);
        });
    }

private:
    /// A negative element often means something else, as -1 does in a shape.
    Size trusted(const Place &place) const
    {
        const bool mayMeanOther =
            place.isElement && m_call.certainty == Certainty::ForRewriting && !isAtMost(0, place.size);
        return mayMeanOther ? Size() : place.size;
    }

    /// Returns whether there is something to probe.
    bool giveEqualSizesOneVariable()
    {
        if (!m_op.infer || m_places.size() > maxPlaces)
            return false;
        m_variables.clear();
        for (Place &place : m_places) {
            place.variable = static_cast<int>(std::ranges::find(m_variables, trusted(place)) - m_variables.begin());
            if (place.variable == std::ssize(m_variables))
                m_variables.push_back(trusted(place));
        }
        return !m_variables.empty() && m_variables.size() <= maxVariables;
    }

    /// Gives the places numbers one by one. One that takes neither a lower nor a higher number than those before it
    /// shares the variable whose number it does take. Equal sizes are not tied for that alone, since in
    /// [n,n] + [n,m] only the second axis may become m.
    void tieWhatMustBeEqual()
    {
        m_variables.clear();
        for (Place &place : m_places)
            place.variable = -1;
        for (Place &place : m_places) {
            const int own = place.variable = static_cast<int>(m_variables.size());
            m_variables.push_back(trusted(place));
            const int acceptedCount = bool(ask(numbersFor(0))) + bool(ask(numbersFor(1)));
            if (acceptedCount == 2)
                continue;
            m_variables.pop_back();
            for (place.variable = acceptedCount == 0 ? own - 1 : -1; place.variable >= 0 && !ask(numbersFor(0));)
                --place.variable;
            if (place.variable >= 0)
                tie(m_variables[place.variable], trusted(place));
            else if (acceptedCount == 0 && m_call.demands)
                demandSomeNumber(place);
        }
    }

    void tie(Size &shared, const Size &other)
    {
        m_call.demandEqual(shared, other);
        // Another op might fail for a reason that equal sizes merely happen to avoid.
        const bool isOperator = m_op.meaning != Meaning::None && m_op.meaning <= Meaning::AddBias;
        const auto isVague = [](const Size &size) { return size.text(Symbol::Kind::InputDimension).empty(); };
        if (m_op.meaning == Meaning::Concat)
            shared = !shared.isKnown() || (isVague(shared) && !isVague(other)) ? other : shared;
        else if (shared != other)
            shared = isOperator || m_call.certainty == Certainty::ForShowing ? broadcastSize(shared, other) : Size();
    }

    /// The place may have to equal a dimension that is known, as the columns of a product with weights do.
    void demandSomeNumber(Place &place)
    {
        Dims numbers = numbersFor(0);
        place.variable = static_cast<int>(numbers.size());
        numbers.push_back(0);
        for (const ValueSizes &input : m_call.inputs) {
            for (const Size &dim : input.dims) {
                if (numbers.back() = dim.number().value_or(0); numbers.back() > 1 && ask(numbers))
                    m_call.demandEqual(place.size, dim);
            }
        }
        place.variable = -1;
    }

    /// They rise in round 0 and fall in round 1, where they also pass any limit that an op could clamp to. An expansion
    /// multiplies them, so there they stay small.
    Dims numbersFor(int round) const
    {
        Dims numbers(m_variables.size());
        for (int64_t i = 0; i < std::ssize(numbers); ++i)
            numbers[i] = round == 0 ? 30'011 + 700 * i + 2 * i * i
                                    : (m_op.expand ? 29'989 : 1'000'000'007) - 500 * i - 6 * i * i;
        return numbers;
    }

    static Dims plus(Dims numbers, size_t variable, int64_t offset)
    {
        numbers[variable] += offset;
        return numbers;
    }

    static int64_t dimIn(const Answer &answer, size_t output, size_t axis)
    {
        return answer && axis < (*answer)[output].size() ? (*answer)[output][axis] : unknownDim;
    }

    template <class Find>
    void forEachOpenDimension(Find find)
    {
        for (size_t output = 0; output < m_call.outputs.size(); ++output) {
            for (size_t axis = 0; Size & dim : m_call.outputs[output].dims) {
                if (!dim.isKnown())
                    dim = find(output, axis);
                ++axis;
            }
        }
    }

    /// Gives the copy's input its type, and returns its value if some of that is probed.
    KnownValue prepareInput(int input, const Dims &numbers)
    {
        const auto numberOf = [](const Size &size) { return size.number().value_or(unknownDim); };
        Dims dims;
        Dims elements;
        std::ranges::transform(m_call.dims(input), std::back_inserter(dims), numberOf);
        std::ranges::transform(m_call.elements(input), std::back_inserter(elements), numberOf);
        std::vector<bool> mask(elements.size(), true);
        for (const Place &place : m_places) {
            if (place.input == input && place.variable >= 0)
                (place.isElement ? elements : dims)[place.index] = numbers[place.variable];
            else if (place.input == input && place.isElement)
                mask[place.index] = false;
        }
        ValueType &type = m_source.outputs[input] = m_call.node.inputs[input].type();
        if (describedShape(type).hasRank())
            (isHandle(type.dtype) ? type.elementShape : type.shape) = dims;
        if (elements.empty() || type.dtype == DType::Bool)
            return m_call.known[input] ? *m_call.known[input] : KnownValue();
        const bool isWhole = std::ranges::count(mask, false) == 0;
        return {Tensor::ofInts(type.dtype, dims, elements), isWhole ? Tensor() : Tensor::of<bool>(dims, mask)};
    }

    Answer askWithOpenSizes()
    {
        const std::vector<Place> places = m_places;
        for (Place &place : m_places)
            place.variable = -1;
        Answer answer = ask({});
        m_places = places;
        return answer;
    }

    /// Nothing if the type rule fails on these numbers.
    Answer ask(const Dims &numbers)
    {
        std::vector<KnownValue> values(m_copy.inputs.size());
        SmallVector<const KnownValue *, 4> given;
        for (int input = 0; input < std::ssize(values); ++input) {
            if (m_copy.inputs[input])
                values[input] = prepareInput(input, numbers);
            given.push_back(values[input].elements ? &values[input] : nullptr);
        }
        m_copy.outputs.clear();
        for (const ValueType &type : m_call.node.outputs)
            m_copy.outputs.push_back({.dtype = type.dtype});
        std::vector<KnownValue> unused(m_copy.outputs.size());
        try {
            InferCall call(m_copy, given, unused);
            m_op.infer(call);
        } catch (const Error &) {
            return std::nullopt;
        }
        std::vector<Dims> answer;
        for (size_t output = 0; output < m_copy.outputs.size(); ++output) {
            const Dims &dims = describedShape(m_copy.outputs[output]).dims();
            answer.push_back(dims.size() == m_call.outputs[output].dims.size() ? dims : Dims());
        }
        return answer;
    }

    SizeCall &m_call;
    const Op &m_op;
    /// The rule is applied to a copy of the node, whose inputs are the outputs of `m_source`.
    Node m_source;
    Node m_copy;
    std::vector<Place> m_places;
    Sizes m_variables;
};

bool hasOpenDimension(const SizeCall &call)
{
    return std::ranges::any_of(
        call.outputs, [](const ValueSizes &output) { return !std::ranges::all_of(output.dims, &Size::isKnown); });
}

/// Whether the op works element by element, on operands that are broadcast as NumPy does it.
bool broadcastsOperands(const SizeCall &call)
{
    const Meaning meaning = meaningOf(call.node);
    return meaning >= Meaning::Not && meaning <= Meaning::Maximum && !call.node.findAttribute("axis");
}

/// Nothing unless each input has a rank, and no more axes than the output. The last `ownAxes` stay unknown.
std::optional<Sizes> broadcastDims(const SizeCall &call, size_t ownAxes)
{
    Sizes dims(call.outputs[0].dims.size(), 1);
    for (int input = 0; input < std::ssize(call.inputs); ++input) {
        const Sizes &own = call.dims(input);
        if (!call.hasRank(input) || own.size() > dims.size() || own.size() < ownAxes)
            return std::nullopt;
        const auto aligned = dims.end() - std::ssize(own);
        std::transform(own.begin(), own.end() - ownAxes, aligned, aligned,
                       [](const Size &a, const Size &b) { return b == 1 ? a : broadcastSize(b, a); });
    }
    return dims;
}

void probeAnyOp(SizeCall &call)
{
    if (hasOpenDimension(call) || call.demands)
        Prober(call).findCopiesAndSums();
}

} // namespace

void probeSizes(SizeCall &call)
{
    (broadcastsOperands(call) ? inferBroadcastSizes : probeAnyOp)(call);
}

void inferBroadcastSizes(SizeCall &call)
{
    if (call.demands)
        probeAnyOp(call);
    else if (std::optional<Sizes> dims = broadcastDims(call, 0))
        call.setDims(std::move(*dims));
}

void inferMatMulSizes(SizeCall &call)
{
    std::optional<Sizes> dims = call.demands || call.inputs.size() != 2 ? std::nullopt : broadcastDims(call, 2);
    if (!dims)
        return probeAnyOp(call);
    dims->end()[-2] = call.dims(0).end()[-2];
    dims->back() = call.dims(1).back();
    call.setDims(std::move(*dims));
}

void probeSteppedSizes(SizeCall &call)
{
    probeSizes(call);
    if (hasOpenDimension(call) && call.certainty == Certainty::ForShowing)
        Prober(call).findSteps();
}

} // namespace switchyard
