#include "core/dialects/tensorflow/passes/drop_idle_dropout.h"

#include "core/analysis/effects.h"
#include "core/ops/op.h"
#include "core/passes/simplify/peephole.h"

namespace switchyard {
namespace {

const Node *madeBy(Value value, std::initializer_list<std::string_view> ops)
{
    return value && value.node->controlInputs.empty() && std::ranges::count(ops, value.node->op.name()) > 0
                   && isKnown(*value.node)
               ? value.node
               : nullptr;
}

bool isScalarOf(Value value, double number)
{
    const Tensor *constant = constantOf(*value.node);
    return constant && constant->rank() == 0 && isFloat(constant->dtype()) && constant->toDouble() == number;
}

/// The other operand, if the value is such an op of it and this number; else the value itself.
Value without(Value value, std::initializer_list<std::string_view> ops, double number)
{
    const Node *node = madeBy(value, ops);
    return node && isScalarOf(node->inputs[1], number) ? node->inputs[0] : value;
}

/// Whether it is drawn from [0, 1), one number for each element of `x`.
bool isNoiseFor(Value noise, Value x)
{
    const Node *draw = madeBy(without(without(noise, {"Add", "AddV2"}, 0), {"Mul"}, 1), {"RandomUniform"});
    if (!draw)
        return false;
    const Node *shape = madeBy(draw->inputs[0], {"Shape"});
    return (shape && shape->inputs[0] == x) || (x.type().shape.isFullyKnown() && x.type().shape == noise.type().shape);
}

bool keepsAll(Value test, Value x)
{
    const Node *comparison = madeBy(test, {"GreaterEqual"});
    return comparison && isScalarOf(comparison->inputs[1], 0) && isNoiseFor(comparison->inputs[0], x);
}

bool isAllOnes(Value mask, Value x)
{
    if (const Node *cast = madeBy(mask, {"Cast"}))
        return keepsAll(cast->inputs[0], x);
    // TensorFlow draws from [1, 2) and subtracts 1, so adding 1 again never rounds up to 2.
    const Node *floor = madeBy(mask, {"Floor"});
    const Node *sum = floor ? madeBy(floor->inputs[0], {"Add", "AddV2"}) : nullptr;
    return sum && isScalarOf(sum->inputs[0], 1) && isNoiseFor(sum->inputs[1], x);
}

bool dropIfIdle(Peephole &at)
{
    const bool selects = madeBy(at.output(), {"SelectV2"}) != nullptr;
    if (!selects && !madeBy(at.output(), {"Mul"}))
        return false;
    const Value x = without(at.input(selects ? 1 : 0), {"Mul", "RealDiv"}, 1);
    // The product is what fixes when a ref variable is read.
    return !isRef(x) && (selects ? keepsAll(at.input(0), x) && isScalarOf(at.input(2), 0) : isAllOnes(at.input(1), x))
           && at.bypass(x, "It is a dropout that keeps every element.");
}

} // namespace

bool dropIdleDropout(Graph &graph, PassContext &context)
{
    const auto draws = [](const Node *node) { return opOf(*node).isRandom; };
    return std::ranges::any_of(nodesWithin(graph.root()), draws) && Peephole::sweep(graph, context, dropIfIdle);
}

} // namespace switchyard
