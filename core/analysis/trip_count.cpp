#include "core/analysis/trip_count.h"

#include "core/analysis/value_names.h"
#include "core/graph/walk.h"

#include <unordered_set>

namespace switchyard {
namespace {

using NodeSet = std::unordered_set<const Node *>;

/// The nodes of a condition that may give another value in each iteration.
NodeSet varyingNodes(const Region &condition)
{
    NodeSet varying(condition.parameters.begin(), condition.parameters.end());
    for (const Node *node : condition.nodes) {
        const auto varies = [&varying](Value input) { return varying.contains(input.node); };
        if (!node->regions.empty() || isStateful(*node) || std::ranges::any_of(node->inputs, varies))
            varying.insert(node);
    }
    return varying;
}

std::optional<LoopTests::Bound> asBound(const Node &loop, const Node &test, const NodeSet &varying)
{
    const Meaning meaning = meaningOf(test);
    const bool rises = meaning == Meaning::Less || meaning == Meaning::LessEqual;
    if (!rises && meaning != Meaning::Greater && meaning != Meaning::GreaterEqual)
        return std::nullopt;
    const std::vector<Node *> &parameters = loop.regions[0]->parameters;
    const auto index =
        static_cast<int>(std::ranges::find(parameters, test.inputs[rises ? 0 : 1].node) - parameters.begin());
    const Value limit = test.inputs[rises ? 1 : 0];
    const bool inclusive = meaning == Meaning::LessEqual || meaning == Meaning::GreaterEqual;
    // One more than an int64 limit might not fit.
    if (index == std::ssize(parameters) || !isCounter(loop, index) || varying.contains(limit.node)
        || (inclusive && limit.type().dtype == DType::Int64))
        return std::nullopt;
    return LoopTests::Bound{index, limit, inclusive};
}

} // namespace

bool isConstantInt(Value value, int64_t number)
{
    const Tensor *constant = constantOf(*value.node);
    return constant && constant->rank() == 0 && isInteger(constant->dtype()) && constant->toInt() == number;
}

bool isCounter(const Node &loop, int index)
{
    const Value counter = loopForm(loop).parameter(index);
    const Node &next = *loopForm(loop).next(index).node;
    const DType dtype = counter.type().dtype;
    if ((dtype != DType::Int32 && dtype != DType::Int64) || counter.type().shape.rank() != 0
        || meaningOf(next) != Meaning::Add)
        return false;
    return (next.inputs[0] == counter && isConstantInt(next.inputs[1], 1))
           || (next.inputs[1] == counter && isConstantInt(next.inputs[0], 1));
}

bool isIterationNumber(const Node &loop, int index)
{
    return isCounter(loop, index) && isConstantInt(loopForm(loop).first(index), 0);
}

bool mayCopyCondition(const Node &loop)
{
    return std::ranges::none_of(nodesWithin(*loop.regions[0]), [](const Node *node) {
        return isLoop(*node) || (isStateful(*node) && effectOf(*node) != Effect::Chained);
    });
}

LoopTests findLoopTests(const Node &loop)
{
    const Region &condition = *loop.regions[0];
    const Value whole = condition.results[0];
    if (whole.type().dtype != DType::Bool || whole.type().shape.rank() != 0)
        return {.others = {whole}};
    const NodeSet varying = varyingNodes(condition);
    LoopTests tests;
    std::unordered_set<uint64_t> seen;
    for (Values pending = {whole}; !pending.empty();) {
        const Value test = pending.back();
        pending.pop_back();
        if (!seen.insert(keyOf(test)).second)
            continue;
        if (meaningOf(*test.node) == Meaning::And && test.node->parent == &condition)
            pending.insert(pending.end(), test.node->inputs.rbegin(), test.node->inputs.rend());
        else if (const auto bound = asBound(loop, *test.node, varying))
            tests.bounds.push_back(*bound);
        else
            tests.others.push_back(test);
    }
    return tests;
}

bool isNeverBrokenOff(const LoopForm &form)
{
    return std::ranges::all_of(std::array{form.firstCondition, form.nextCondition}, [&form](Value condition) {
        const Node *source = condition ? sourceOf(condition).node : nullptr;
        const Tensor *constant = source ? constantOf(*source) : nullptr;
        return !source || source == form.conditionParameter
               || (constant && constant->size() == 1 && constant->dtype() == DType::Bool && constant->toInt() != 0);
    });
}

std::optional<int64_t> knownTripCount(const Node &loop)
{
    const LoopForm form = loopForm(loop);
    const auto integerOf = [](Value value) {
        const Tensor *constant = constantOf(*sourceOf(value).node);
        const bool isInt = constant && constant->size() == 1 && isInteger(constant->dtype());
        return isInt ? std::optional(constant->toInt()) : std::nullopt;
    };
    // The loop ends at the first of these limits, so each must be known.
    std::vector<std::optional<int64_t>> limits;
    if (form.tripLimit)
        limits.push_back(integerOf(form.tripLimit));
    if (form.scannedCount > 0) {
        const Shape &whole = form.first(form.carriedCount).type().shape;
        const int64_t axis = form.axisOfScanned(0).axis;
        const int64_t length = axis >= -whole.rank() && axis < whole.rank() ? whole.dim(axis) : unknownDim;
        limits.push_back(length == unknownDim ? std::nullopt : std::optional(length));
    }
    const LoopTests tests = form.condition ? findLoopTests(loop) : LoopTests();
    for (const LoopTests::Bound &bound : tests.bounds) {
        const std::optional<int64_t> first = integerOf(form.first(bound.counter));
        const std::optional<int64_t> limit = integerOf(bound.limit);
        int64_t count = 0;
        const bool isKnown = first && limit && !__builtin_sub_overflow(*limit, *first, &count);
        limits.push_back(isKnown ? std::optional(count + (bound.inclusive ? 1 : 0)) : std::nullopt);
    }
    const std::optional<int64_t> least = limits.empty() ? std::nullopt : std::ranges::min(limits);
    return least && tests.others.empty() && isNeverBrokenOff(form) ? std::optional(std::max<int64_t>(*least, 0))
                                                                   : std::nullopt;
}

} // namespace switchyard
