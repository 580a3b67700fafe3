#include "core/costs/weights.h"

#include "core/analysis/liveness.h"
#include "core/costs/arithmetic.h"
#include "core/costs/count.h"
#include "core/ops/control_flow.h"
#include "core/support/text.h"

#include <numeric>

namespace switchyard {
namespace {

/// The value that a node hands on unchanged as this output; null if it computes one.
Value handedOn(Value value)
{
    const Node &node = *value.node;
    const Role role = roleOf(node);
    if (role == Role::Parameter && isHandle(value.type().dtype) && isLoop(*node.parent->owner)) {
        const LoopForm form = loopForm(*node.parent->owner);
        const int carried = parameterIndex(node) - form.firstParameter;
        return carried >= 0 && carried < form.carriedCount ? form.first(carried) : Value();
    }
    const bool givesFirst = role == Role::Enter || role == Role::Switch || role == Role::SwitchN || role == Role::Input
                            || meaningOf(node) == Meaning::ReadVariable;
    const int input = role == Role::Identity ? value.index : 0;
    return (givesFirst || role == Role::Identity) && input < std::ssize(node.inputs) ? node.inputs[input] : Value();
}

/// A variable may have a shape and no saved value.
ValueType storedTypeOf(const Node &node)
{
    if (const Tensor *value = storedValueOf(node))
        return {value->dtype(), value->dims()};
    const ValueType type = node.outputs.empty() ? ValueType() : node.outputs[0];
    return isHandle(type.dtype) ? ValueType{type.elementDType, type.elementShape} : type;
}

bool isQuantized(DType dtype)
{
    return dtype == DType::QInt8 || dtype == DType::QUInt8 || (isInteger(dtype) && bitWidth(dtype) <= 8);
}

/// Most constants of 32-bit integers are shapes, axes and indices. A quantised bias comes with a stored scale.
bool isQuantizedBias(DType dtype, const Node &user)
{
    const auto isScale = [](Value input) {
        const Tensor *constant = input ? constantOf(*input.node) : nullptr;
        return constant && isFloat(constant->dtype()) && constant->rank() <= 1;
    };
    return dtype == DType::Int32 && doesArithmetic(user) && std::ranges::any_of(user.inputs, isScale);
}

class WeightFinder {
public:
    void noteUse(Value value, const Node *user)
    {
        const Node *source = storedSourceOf(value);
        if (!source)
            return;
        const ValueType type = storedTypeOf(*source);
        const bool hasWeightDType = isFloat(type.dtype) || isComplex(type.dtype) || isQuantized(type.dtype)
                                    || (user && isQuantizedBias(type.dtype, *user));
        if (!hasWeightDType || type.shape.rank() < 1 || !type.shape.isFullyKnown())
            return;
        const Dims &dims = type.shape.dims();
        const double elements = std::accumulate(dims.begin(), dims.end(), 1.0, std::multiplies());
        if (elements == 0 || elements > largestWeight)
            return;
        const Tensor *stored = storedValueOf(*source);
        const auto [entry, isNew] =
            m_indices.try_emplace({stored ? storageOf(*stored) : source, elements}, weights.size());
        if (isNew)
            weights.push_back({static_cast<int64_t>(elements), elements * bitWidth(type.dtype) / 8});
        for (const Node *node : {source, user}) {
            if (node)
                weights[entry->second].nodes.push_back(node->id);
        }
    }

    std::vector<Weight> weights;

private:
    /// A file can declare any shape, and the sum must stay within 64 bits.
    static constexpr double largestWeight = 1e12;

    std::map<std::pair<const void *, double>, size_t> m_indices;
};

} // namespace

const Node *storedSourceOf(Value value)
{
    // Each use of a value walks its chain anew, so a long one is given up.
    constexpr int longestChain = 256;
    for (int step = 0; value && step < longestChain; ++step, value = handedOn(value)) {
        if (const Role role = roleOf(*value.node); role == Role::Constant || role == Role::Variable)
            return value.node;
    }
    return nullptr;
}

const Tensor *storedValueOf(const Node &node)
{
    const Attribute *saved = node.findAttribute(savedValueAttribute);
    return saved ? std::get_if<Tensor>(saved) : constantOf(node);
}

const void *storageOf(const Tensor &tensor)
{
    if (tensor.repeatedHead())
        return tensor.repeatedHead();
    const std::string_view packed = tensor.borrowedPackedBytes();
    return packed.empty() ? tensor.bytes().data() : packed.data();
}

std::vector<Weight> findWeights(const Graph &graph)
{
    const Liveness liveness(graph);
    WeightFinder finder;
    for (const Node *node : nodesWithin(graph.root())) {
        if (!liveness.isLive(*node) || (node->outputCount() > 0 && handedOn(node->output())))
            continue;
        for (const Value &input : node->inputs)
            finder.noteUse(input, node);
        for (const Region *region : node->regions) {
            for (const Value &result : region->results) {
                if (result && liveness.isLive(*result.node))
                    finder.noteUse(result, nullptr);
            }
        }
    }
    for (const Value &result : graph.root().results)
        finder.noteUse(result, nullptr);
    return std::move(finder.weights);
}

void ParameterCount::add(const Weight &weight)
{
    ++weights;
    elements += weight.elements;
    bytes += weight.bytes;
}

std::string ParameterCount::text() const
{
    return weights == 0 ? "none"
                        : groupedNumber(elements) + " in " + counted(weights, "tensor") + ", " + briefBytes(bytes);
}

ParameterCount countParameters(const Graph &graph)
{
    ParameterCount count;
    for (const Weight &weight : findWeights(graph))
        count.add(weight);
    return count;
}

} // namespace switchyard
