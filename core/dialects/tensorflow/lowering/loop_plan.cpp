#include "core/dialects/tensorflow/lowering/loop_plan.h"

#include "core/graph/walk.h"
#include "core/ops/op.h"

#include <unordered_set>

namespace switchyard::lowering {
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
    const bool rises = test.op.isTensorFlow("Less") || test.op.isTensorFlow("LessEqual");
    if (!rises && !test.op.isTensorFlow("Greater") && !test.op.isTensorFlow("GreaterEqual"))
        return std::nullopt;
    const std::vector<Node *> &parameters = loop.regions[0]->parameters;
    const auto index =
        static_cast<int>(std::ranges::find(parameters, test.inputs[rises ? 0 : 1].node) - parameters.begin());
    const Value limit = test.inputs[rises ? 1 : 0];
    const bool inclusive = test.op.name().ends_with("Equal");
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
    const Region &body = *loop.regions[1];
    const Value counter = body.parameters[index]->output();
    const Node &next = *body.results[index].node;
    const DType dtype = counter.type().dtype;
    if ((dtype != DType::Int32 && dtype != DType::Int64) || counter.type().shape.rank() != 0
        || (!next.op.isTensorFlow("Add") && !next.op.isTensorFlow("AddV2")))
        return false;
    return (next.inputs[0] == counter && isConstantInt(next.inputs[1], 1))
           || (next.inputs[1] == counter && isConstantInt(next.inputs[0], 1));
}

bool isIterationNumber(const Node &loop, int index)
{
    return isCounter(loop, index) && isConstantInt(loop.inputs[index], 0);
}

bool mayCopyCondition(const Node &loop)
{
    return std::ranges::none_of(nodesWithin(*loop.regions[0]), [](const Node *node) {
        return isLoop(roleOf(*node)) || (isStateful(*node) && !node->op.name().starts_with("TensorArray"));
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
        if (test.node->op.isTensorFlow("LogicalAnd") && test.node->parent == &condition)
            pending.insert(pending.end(), test.node->inputs.rbegin(), test.node->inputs.rend());
        else if (const auto bound = asBound(loop, *test.node, varying))
            tests.bounds.push_back(*bound);
        else
            tests.others.push_back(test);
    }
    return tests;
}

} // namespace switchyard::lowering
