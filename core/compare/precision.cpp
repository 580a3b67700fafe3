#include "core/compare/precision.h"

#include "core/analysis/liveness.h"
#include "core/compare/value_sources.h"
#include "core/support/ranges.h"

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

/// Follows rounding errors from the nodes that make them to the outputs whose values they can change.
class ErrorFlow {
public:
    explicit ErrorFlow(const Graph &graph) : m_graph(graph)
    {
        const Liveness needs(graph, Feeds());
        for (const Node *node : nodesAndParametersWithin(graph.root())) {
            if (needs.isLive(*node) && meaningOf(*node) != Meaning::ShapeOf)
                addEdgesInto(*node);
        }
    }

    /// By output, those of the precisions that reach it. `precisionsOf` gives the ones that a value is rounded to.
    std::vector<Precisions> reaching(const std::function<Precisions(Value)> &precisionsOf) const
    {
        std::map<Precisions::value_type, std::vector<uint64_t>> origins;
        for (const Value &value : m_values) {
            for (const auto &precision : precisionsOf(value))
                origins[precision].push_back(keyOf(value));
        }
        const Values &outputs = m_graph.root().results;
        std::vector<Precisions> found(outputs.size());
        for (const auto &[precision, keys] : origins) {
            const std::unordered_set<uint64_t> reached = reachedFrom(keys);
            for (size_t i = 0; i < outputs.size(); ++i) {
                if (reached.contains(keyOf(outputs[i])))
                    found[i].insert(precision);
            }
        }
        return found;
    }

private:
    /// Stands for all variables and tables, through which an error may pass with no edge.
    static constexpr uint64_t state = UINT64_MAX;

    void addEdgesInto(const Node &node)
    {
        const Effect effect = effectOf(node);
        for (const Value &input : node.inputs) {
            if (input && effect == Effect::Writes)
                m_users[keyOf(input)].push_back(state);
        }
        for (int index = 0; index < node.outputCount(); ++index) {
            const Value value = m_values.emplace_back(node.output(index));
            if (effect == Effect::Reads || effect == Effect::Writes || roleOf(node) == Role::Variable)
                m_users[state].push_back(keyOf(value));
            for (const Value &source : sourcesOf(value)) {
                if (source)
                    m_users[keyOf(source)].push_back(keyOf(value));
            }
        }
    }

    std::unordered_set<uint64_t> reachedFrom(std::vector<uint64_t> pending) const
    {
        std::unordered_set<uint64_t> reached;
        while (!pending.empty()) {
            const auto [key, isNew] = reached.insert(takeLast(pending));
            if (const auto users = m_users.find(*key); isNew && users != m_users.end())
                pending.insert(pending.end(), users->second.begin(), users->second.end());
        }
        return reached;
    }

    const Graph &m_graph;
    Values m_values;
    std::unordered_map<uint64_t, std::vector<uint64_t>> m_users;
};

Precisions precisionsOf(Value value)
{
    Precisions precisions;
    addBits(precisions, quantizedBitsOf(*value.node));
    addFloat(precisions, value.type().dtype);
    return precisions;
}

/// By output, the precisions of the nodes that are narrower than their twins, which are by node id.
std::vector<Precisions> narrowerThanTwins(const ErrorFlow &flow, const NodeMatches &twins)
{
    return flow.reaching([&twins](Value value) {
        const DType own = value.type().dtype;
        const Node *twin = twins[value.node->id];
        const DType other = twin ? dtypeOfOutput(*twin, value.index) : DType::Unknown;
        Precisions precisions;
        if (isFloat(own) && isFloat(other) && bitWidth(own) < bitWidth(other))
            addFloat(precisions, own);
        return precisions;
    });
}

std::optional<Precision> coarsestOf(const Precisions &ofFirst, const Precisions &ofSecond)
{
    std::optional<Precision> coarsest;
    for (const Precisions *precisions : {&ofSecond, &ofFirst}) {
        for (const auto &[name, tolerance] : *precisions) {
            if (!coarsest || tolerance > coarsest->tolerance)
                coarsest = {tolerance, name, precisions == &ofFirst};
        }
    }
    return coarsest;
}

} // namespace

std::vector<std::optional<Precision>> lostPrecisions(const Graph &first, const Graph &second,
                                                     const std::vector<size_t> &outputPlaces,
                                                     const NodeMatches &matches)
{
    NodeMatches matchesOfFirst(first.idLimit());
    for (NodeId id = 0; id < matches.size(); ++id) {
        if (matches[id])
            matchesOfFirst[matches[id]->id] = second.find(id);
    }
    const ErrorFlow inFirst(first);
    const ErrorFlow inSecond(second);
    const std::vector<Precisions> usedByFirst = inFirst.reaching(precisionsOf);
    const std::vector<Precisions> usedBySecond = inSecond.reaching(precisionsOf);
    // Both may have some float16, but one at more nodes.
    const std::vector<Precisions> narrowerInFirst = narrowerThanTwins(inFirst, matchesOfFirst);
    const std::vector<Precisions> narrowerInSecond = narrowerThanTwins(inSecond, matches);

    std::vector<std::optional<Precision>> lost;
    for (size_t i = 0; i < outputPlaces.size(); ++i) {
        Precisions ofFirst = usedByFirst[i];
        Precisions ofSecond = usedBySecond[outputPlaces[i]];
        std::erase_if(ofFirst, [&ofSecond](const auto &entry) { return ofSecond.erase(entry.first) > 0; });
        ofFirst.merge(Precisions(narrowerInFirst[i]));
        ofSecond.merge(Precisions(narrowerInSecond[outputPlaces[i]]));
        lost.push_back(coarsestOf(ofFirst, ofSecond));
    }
    return lost;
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
