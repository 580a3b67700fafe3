#include "core/compare/value_twins.h"

#include "core/graph/tensor_names.h"
#include "core/graph/walk.h"

#include <absl/strings/strip.h>

#include <unordered_map>
#include <unordered_set>

namespace switchyard {
namespace {

/// Each costs a comparison. A transformer's query, key and value are three that only their weights tell apart.
constexpr size_t maxCandidates = 6;

/// Such a node only hands on a value that has been compared already.
bool onlyRoutes(const Node &node)
{
    return isDataflowControl(roleOf(node)) && roleOf(node) != Role::Merge && roleOf(node) != Role::Exit;
}

/// Passes renumber the outputs of control flow, so their numbers name nothing.
std::string nameOfTensor(Value value)
{
    const bool isNumbered = !value.node->regions.empty() && value.node->outputNames.empty();
    return isNumbered && value.node->outputCount() > 1 ? "" : withOutputIndex(value.name());
}

/// It has the count of outputs in it, since only nodes that agree on that number theirs alike.
std::string nameByNode(Value value)
{
    return value.node->name + "\n" + std::to_string(value.index) + " of " + std::to_string(value.node->outputCount());
}

class TwinFinder {
public:
    TwinFinder(const Graph &first, const Graph &second) : m_first(first), m_second(second)
    {
        for (const Node *node : nodesWithin(first.root())) {
            for (const Value &input : node->inputs) {
                if (input && meaningOf(*node) != Meaning::ShapeOf)
                    m_usersInFirst[keyOf(input)].push_back(node);
            }
        }
        for (const Node *node : nodesWithin(second.root())) {
            for (size_t i = 0; i < node->inputs.size(); ++i) {
                const std::optional<Quantization> found = quantizationOfInput(*node, i);
                // Between a Quantize and a Dequantize, the latter's output says it all.
                if (found && !(dequantizes(*node) && convertsItsInput(*node->inputs[i].node)))
                    m_twins.quantizations.emplace(keyOf(node->inputs[i]), *found);
            }
        }
    }

    ValueTwins find(std::span<const ValuePair> known)
    {
        // ONNX Runtime's quantisers name the integers after the floats that they replace.
        const auto nameOfFloats = [this](Value value) {
            const bool isQuantized = m_twins.quantizations.contains(keyOf(value));
            return isQuantized ? withOutputIndex(std::string(absl::StripSuffix(value.name(), "_quantized"))) : "";
        };
        add(known);
        add(namesakes(m_first, m_second, nameOfTensor, nameOfTensor));
        add(namesakes(m_first, m_second, nameByNode, nameByNode));
        add(namesakes(m_first, m_second, nameOfTensor, nameOfFloats));
        for (const Node *node : nodesAndParametersWithin(m_second.root())) {
            for (int index = 0; index < node->outputCount() && !onlyRoutes(*node); ++index) {
                for (const Value &candidate : completeCandidates(node->output(index)))
                    m_twins.pairs.push_back({candidate, node->output(index)});
            }
        }
        return std::move(m_twins);
    }

private:
    static void addOnce(Values &values, Value value)
    {
        if (std::ranges::find(values, value) == values.end())
            values.push_back(value);
    }

    void add(std::span<const ValuePair> pairs)
    {
        for (const ValuePair &pair : pairs) {
            addOnce(m_candidates[keyOf(pair.second)], pair.first);
            if (nameByNode(pair.first) == nameByNode(pair.second))
                m_keptNodes.insert(pair.first.node);
        }
    }

    /// The outputs of the first graph's renamed nodes that take the twins of what the value's node takes.
    Values lookalikesOf(Value value, bool mustShareOp)
    {
        const Node &node = *value.node;
        const auto mayBe = [this](Value input, Value other) {
            const Values &twins = candidatesOf(input);
            return twins.empty() || std::ranges::count(twins, other) > 0;
        };
        Values found;
        const auto paired =
            std::ranges::find_if(node.inputs, [this](Value input) { return !candidatesOf(input).empty(); });
        for (const Value &twin : paired == node.inputs.end() ? Values() : candidatesOf(*paired)) {
            for (const Node *user : m_usersInFirst[keyOf(twin)]) {
                if (found.size() < maxCandidates && (!mustShareOp || user->op.name() == node.op.name())
                    && !m_keptNodes.contains(user) && user->outputCount() == node.outputCount()
                    && std::ranges::equal(node.inputs, user->inputs, mayBe))
                    addOnce(found, user->output(value.index));
            }
        }
        return found;
    }

    /// Those in the same place among the parameters of its owner's twins.
    Values lookalikesOfParameter(const Node &parameter)
    {
        const Region &region = *parameter.parent;
        Values found;
        for (const Value &twin : region.owner->outputs.empty() ? Values() : candidatesOf(region.owner->output())) {
            for (const Region *other : twin.node->regions) {
                if (other->kind == region.kind && other->parameters.size() == region.parameters.size())
                    addOnce(found, other->parameters[parameterIndex(parameter)]->output());
            }
        }
        return found;
    }

    const Values &candidatesOf(Value value) const
    {
        static const Values none;
        const auto found = value && !constantOf(*value.node) ? m_candidates.find(keyOf(value)) : m_candidates.end();
        return found == m_candidates.end() ? none : found->second;
    }

    const Values &completeCandidates(Value value)
    {
        Values &candidates = m_candidates[keyOf(value)];
        if (candidates.empty())
            candidates = value.node->isParameter() ? lookalikesOfParameter(*value.node) : lookalikesOf(value, true);
        if (candidates.empty() && value.index == 0 && convertsItsInput(*value.node))
            candidates = candidatesOf(value.node->inputs.at(0));
        if (candidates.empty())
            candidates = lookalikesOf(value, false);
        for (size_t i = 0; i < candidates.size() && candidates.size() < maxCandidates; ++i) {
            const std::vector<const Node *> &users = m_usersInFirst[keyOf(candidates[i])];
            if (users.size() == 1 && roleOf(*users[0]) == Role::Plain && users[0]->outputCount() == 1
                && !m_keptNodes.contains(users[0]))
                addOnce(candidates, users[0]->output());
        }
        return candidates;
    }

    const Graph &m_first;
    const Graph &m_second;
    std::unordered_map<uint64_t, std::vector<const Node *>> m_usersInFirst;
    /// The nodes of the first graph that have a namesake in the second.
    std::unordered_set<const Node *> m_keptNodes;
    std::unordered_map<uint64_t, Values> m_candidates;
    ValueTwins m_twins;
};

} // namespace

ValueTwins findValueTwins(const Graph &first, const Graph &second, std::span<const ValuePair> known)
{
    return TwinFinder(first, second).find(known);
}

} // namespace switchyard
