#include "core/analysis/element_sizes.h"

#include "core/analysis/node_analysis.h"
#include "core/ops/op.h"

#include <numeric>

namespace switchyard {
namespace {

// A truth is 0 or 1, so tests are sizes too. The same ranges then decide them, and they keep their symbols.

Size isLess(const Size &a, const Size &b)
{
    return smaller(larger(b - a, 0), 1);
}

Size differs(const Size &a, const Size &b)
{
    return smaller(larger(a - b, b - a), 1);
}

/// Tests that are joined or chosen by grow fast, as in the trips of an unrolled loop, and comparing those is slow.
bool areTooIntricate(const Sizes &x)
{
    constexpr int maxChoices = 5;
    int choices = 0;
    for (const Size &size : x)
        choices += static_cast<int>(std::ranges::count(size.key(), '~'));
    return choices > maxChoices && !x[0].number() && (x.size() == 3 || !x[1].number());
}

/// Unknown for an op whose meaning has no such form.
Size applied(Meaning meaning, const Sizes &x, DType dtype)
{
    using enum Meaning;
    if (x.size() == 1 && meaning != Minimum && meaning != Maximum)
        return meaning == Not         ? 1 - x[0]
               : meaning == Negate    ? 0 - x[0]
               : meaning != Cast      ? Size()
               : dtype == DType::Bool ? differs(x[0], 0)
                                      : x[0];
    if (meaning == Minimum || meaning == Maximum)
        return std::accumulate(x.begin() + 1, x.end(), x[0], meaning == Minimum ? smaller : larger);
    if ((meaning == And || meaning == Or || meaning == Select) && areTooIntricate(x))
        return {};
    if (x.size() != 2)
        return meaning == Select && x.size() == 3 ? x[2] + x[0] * (x[1] - x[2]) : Size();
    const Size &a = x[0];
    const Size &b = x[1];
    switch (meaning) {
    case And:
        return a == 0 || b == 0 ? 0 : smaller(a, b);
    case Or:
        return a == 1 || b == 1 ? 1 : larger(a, b);
    case Less:
        return isLess(a, b);
    case LessEqual:
        return 1 - isLess(b, a);
    case Greater:
        return isLess(b, a);
    case GreaterEqual:
        return 1 - isLess(a, b);
    case Equal:
        return 1 - differs(a, b);
    case NotEqual:
        return differs(a, b);
    case Add:
        return a + b;
    case Subtract:
        return a - b;
    case Multiply:
        return a * b;
    case FloorDivide:
        return floorDivide(a, b);
    // Only for a dividend that is not negative do all ways of rounding agree.
    case Divide:
        return isAtMost(0, a) ? floorDivide(a, b) : Size();
    case Modulo:
        return isAtMost(0, a) ? a - floorDivide(a, b) * b : Size();
    default:
        return {};
    }
}

/// Whether the size is what a run computes, where integers wrap. Dimensions with modest factors are taken not to.
bool fits(const Size &size, DType dtype, Certainty certainty)
{
    const double limit = dtype == DType::Int32 ? INT32_MAX : 1e15;
    if (const Interval range = size.range(); range.lowest >= -limit && range.highest <= limit)
        return true;
    const auto isDimension = [](const Symbol *symbol) { return symbol->range.lowest >= 0; };
    return !size.number() && size.largestCoefficient() <= limit / 8192
           && (certainty == Certainty::ForShowing || std::ranges::all_of(size.symbols(), isDimension));
}

void compute(SizeCall &call)
{
    Sizes results(call.outputs[0].elements.size());
    for (size_t i = 0; i < results.size(); ++i) {
        Sizes operands;
        for (const ValueSizes &input : call.inputs) {
            if (input.elements.size() != 1 && input.elements.size() != results.size())
                return;
            operands.push_back(input.elements[i % input.elements.size()]);
        }
        const DType dtype = call.node.outputs[0].dtype;
        results[i] = applied(meaningOf(call.node), operands, dtype);
        if (!fits(results[i], dtype, call.certainty))
            results[i] = {};
    }
    call.setElements(std::move(results));
}

/// Runs the kernel on numbers that stand for the sizes. Returns whether it could.
bool copy(SizeCall &call, InputRange copied)
{
    const int count = static_cast<int>(call.inputs.size());
    Sizes table;
    Tensors inputs(count);
    for (int index = 0; index < count; ++index) {
        if (!call.hasInput(index))
            continue;
        const Sizes &elements = call.elements(index);
        const ValueType &type = call.node.inputs[index].type();
        if (copied.holds(call.node, index)) {
            Dims tags(elements.size());
            std::iota(tags.begin(), tags.end(), std::ssize(table) + 1);
            table.insert(table.end(), elements.begin(), elements.end());
            if (type.shape.isFullyKnown() && (!tags.empty() || std::ranges::count(type.shape.dims(), 0) > 0))
                inputs[index] = Tensor::ofInts(DType::Int64, type.shape.dims(), tags);
        } else if (call.known[index] && call.known[index]->constant()) {
            inputs[index] = *call.known[index]->constant();
        } else if (const std::optional<Dims> numbers = numbersOf(elements); numbers && !numbers->empty()) {
            inputs[index] = tensorOfElements(type, *numbers);
        }
        if (!inputs[index])
            return false;
    }
    const Tensors outputs = tryKernel(call.node, inputs);
    for (size_t index = 0; index < outputs.size(); ++index) {
        Sizes &elements = call.outputs[index].elements;
        const Dims tags = outputs[index].size() == std::ssize(elements) ? outputs[index].toInts() : Dims();
        for (size_t i = 0; i < tags.size(); ++i)
            elements[i] = tags[i] >= 1 && tags[i] <= std::ssize(table) ? table[tags[i] - 1] : Size();
    }
    return !outputs.empty();
}

void readShapes(SizeCall &call)
{
    for (int index = 0; index < std::ssize(call.outputs); ++index) {
        Sizes &elements = call.outputs[index].elements;
        if (!call.hasRank(index) || isHandle(call.node.inputs[index].type().dtype))
            continue;
        if (call.node.outputs[index].shape.rank() == 0 && !elements.empty() && !elements[0].isKnown())
            elements = {productOf(call.dims(index))};
        else if (call.node.outputs[index].shape.rank() == 1 && elements.size() == call.dims(index).size())
            elements = call.dims(index);
    }
}

} // namespace

void inferElementSizes(SizeCall &call)
{
    const Op &op = opOf(call.node);
    const auto isDone = [](const ValueSizes &output) { return std::ranges::all_of(output.elements, &Size::isKnown); };
    if (std::ranges::all_of(call.outputs, isDone) || call.inputs.empty() || isStateful(call.node))
        return;
    if (op.meaning == Meaning::ShapeOf)
        readShapes(call);
    else if (!(op.copiesFrom && op.evaluate && copy(call, *op.copiesFrom)) && op.meaning != Meaning::None
             && op.meaning != Meaning::Reduce)
        compute(call);
}

} // namespace switchyard
