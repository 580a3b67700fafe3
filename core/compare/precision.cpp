#include "core/compare/precision.h"

#include "core/analysis/liveness.h"

#include <map>

namespace switchyard {
namespace {

/// By name, with each one's tolerance.
using Precisions = std::map<std::string, double>;

DType dtypeOfInput(const Node &node, size_t index)
{
    return index < node.inputs.size() && node.inputs[index] ? node.inputs[index].type().dtype : DType::Unknown;
}

DType dtypeOfOutput(const Node &node, size_t index)
{
    return index < node.outputs.size() ? node.outputs[index].dtype : DType::Unknown;
}

bool mayBeQuantized(DType dtype)
{
    return isNarrow(dtype) || (isInteger(dtype) && bitWidth(dtype) <= 16);
}

bool computes(const Node &node)
{
    return roleOf(node) == Role::Plain && meaningOf(node) == Meaning::None && !opOf(node).copiesFrom;
}

/// Its scale is its second input, or else it finds one and gives that as its second output.
bool quantizes(const Node &node)
{
    return computes(node) && isFloat(dtypeOfInput(node, 0)) && mayBeQuantized(dtypeOfOutput(node, 0))
           && (isFloat(dtypeOfInput(node, 1)) || isFloat(dtypeOfOutput(node, 1)));
}

/// 0 if the node has no such attribute.
int64_t integerAttribute(const Node &node, std::string_view name)
{
    const int64_t *value = std::get_if<int64_t>(node.findAttribute(name));
    return value ? *value : 0;
}

/// For an op that rounds to a grid but keeps the result as floats.
int64_t simulatedBitsOf(const Node &node)
{
    return isFloat(dtypeOfInput(node, 0)) && isFloat(dtypeOfOutput(node, 0)) ? integerAttribute(node, "num_bits") : 0;
}

/// 0 for a node that works with nothing quantised.
int64_t quantizedBitsOf(const Node &node)
{
    if (quantizes(node))
        return bitWidth(dtypeOfOutput(node, 0));
    if (dequantizes(node))
        return bitWidth(dtypeOfInput(node, 0));
    if (!computes(node) || !isFloat(dtypeOfOutput(node, 0)))
        return 0;
    for (const Value &input : node.inputs) {
        const Tensor *weights = input ? constantOf(*input.node) : nullptr;
        if (!weights || weights->rank() < 2 || !mayBeQuantized(weights->dtype()))
            continue;
        const int64_t packedBits = integerAttribute(node, "bits");
        return packedBits > 0 ? packedBits : bitWidth(weights->dtype());
    }
    return simulatedBitsOf(node);
}

void addBits(Precisions &precisions, int64_t bits)
{
    if (bits > 0)
        precisions[std::to_string(bits) + " bits"] = bits < 8 ? 0.3 : bits < 16 ? 0.1 : 0.01;
}

void addFloat(Precisions &precisions, DType dtype)
{
    if (dtype == DType::Float16 || dtype == DType::BFloat16)
        precisions[dtypeName(dtype)] = dtype == DType::Float16 ? 0.01 : 0.05;
    else if (isFloat(dtype) && isNarrow(dtype))
        addBits(precisions, bitWidth(dtype));
}

Precisions precisionsOf(const Graph &graph)
{
    Precisions precisions;
    const Liveness needs(graph, Feeds());
    for (const Node *node : nodesWithin(graph.root())) {
        if (!needs.isLive(*node))
            continue;
        addBits(precisions, quantizedBitsOf(*node));
        for (const ValueType &output : node->outputs)
            addFloat(precisions, output.dtype);
    }
    return precisions;
}

} // namespace

std::optional<Precision> lostPrecision(const Graph &first, const Graph &second, const NodeMatches &matches)
{
    Precisions ofFirst = precisionsOf(first);
    Precisions ofSecond = precisionsOf(second);
    std::erase_if(ofFirst, [&ofSecond](const auto &entry) { return ofSecond.erase(entry.first) > 0; });
    // Both may have some float16, but one at more nodes.
    for (const Node *node : nodesWithin(second.root())) {
        const DType inFirst = matches[node->id] ? dtypeOfOutput(*matches[node->id], 0) : DType::Unknown;
        const DType inSecond = dtypeOfOutput(*node, 0);
        if (!isFloat(inFirst) || !isFloat(inSecond))
            continue;
        if (bitWidth(inFirst) < bitWidth(inSecond))
            addFloat(ofFirst, inFirst);
        else if (bitWidth(inSecond) < bitWidth(inFirst))
            addFloat(ofSecond, inSecond);
    }
    std::optional<Precision> coarsest;
    for (const Precisions *precisions : {&ofSecond, &ofFirst}) {
        for (const auto &[name, tolerance] : *precisions) {
            if (!coarsest || tolerance > coarsest->tolerance)
                coarsest = {tolerance, name, precisions == &ofFirst};
        }
    }
    return coarsest;
}

bool convertsItsInput(const Node &node)
{
    return meaningOf(node) == Meaning::Cast || quantizes(node) || dequantizes(node) || simulatedBitsOf(node) > 0;
}

bool dequantizes(const Node &node)
{
    const DType stored = dtypeOfInput(node, 0);
    const DType zeroPoint = dtypeOfInput(node, 2);
    return computes(node) && mayBeQuantized(stored) && isFloat(dtypeOfInput(node, 1)) && node.inputs.size() <= 3
           && (zeroPoint == stored || zeroPoint == DType::Unknown) && isFloat(dtypeOfOutput(node, 0));
}

std::optional<Quantization> quantizationOfInput(const Node &node, size_t index)
{
    const DType stored = dtypeOfInput(node, index);
    if (!mayBeQuantized(stored) || !isFloat(dtypeOfInput(node, index + 1)) || dtypeOfInput(node, index + 2) != stored)
        return std::nullopt;
    const Tensor *scale = constantOf(*node.inputs[index + 1].node);
    const Tensor *zeroPoint = constantOf(*node.inputs[index + 2].node);
    if (!scale || !zeroPoint || scale->size() != 1 || zeroPoint->size() != 1)
        return std::nullopt;
    return Quantization{scale->toDouble(), zeroPoint->toDouble()};
}

} // namespace switchyard
