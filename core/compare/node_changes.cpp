#include "core/compare/node_changes.h"

#include "core/graph/type_text.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/ops/signatures.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <set>

namespace switchyard {
namespace {

/// The values with partners that a value is, or is made of by nodes that have none.
Values pairedRootsOf(Value value, const std::vector<const Node *> &partners)
{
    constexpr size_t maxVisited = 200;
    Values roots;
    std::set<NodeId> visited;
    for (Values pending = {value}; !pending.empty() && visited.size() < maxVisited;) {
        const Value next = takeLast(pending);
        if (next && partners[next.node->id])
            roots.push_back(next);
        else if (next && visited.insert(next.node->id).second)
            pending.insert(pending.end(), next.node->inputs.begin(), next.node->inputs.end());
    }
    return roots;
}

/// Exporters keep one of several equal weights, and give it the others' names through Identities.
const Tensor *constantBehind(Value value)
{
    if (roleOf(*value.node) == Role::Identity && value.node->inputs.size() == 1 && value.node->controlInputs.empty())
        value = value.node->inputs[0];
    return value && value.node->controlInputs.empty() ? constantOf(*value.node) : nullptr;
}

bool areEqualConstants(Value a, Value b)
{
    return constantBehind(a) && constantBehind(b) && *constantBehind(a) == *constantBehind(b);
}

std::string quotedName(Value value)
{
    return value ? "'" + value.name() + "'" : "none";
}

/// "Relu of 'x'", for values that their names do not tell apart.
std::string originOf(Value value)
{
    const Node &node = *value.node;
    return (node.outputCount() > 1 ? fmt::format("output {} of ", value.index) : "") + std::string(titleOf(node))
           + (node.inputs.empty() || !node.inputs[0] ? "" : " of " + quotedName(node.inputs[0]));
}

void compareTexts(const std::string &label, const std::string &first, const std::string &second, ChangeReasons &reasons)
{
    if (first != second)
        reasons.push_back({label, fromTo(first.empty() ? "none" : first, second.empty() ? "none" : second)});
}

void compareInputs(const GraphInput &first, const GraphInput &second, ChangeReasons &reasons)
{
    const auto typeOf = [](const GraphInput &input) {
        return declaredTypeText(input.node->outputs[0], input.dimensionNames);
    };
    if (typeOf(first) != typeOf(second))
        std::erase_if(reasons,
                      [](const ChangeReason &reason) { return reason.label == "shape" || reason.label == "dtype"; });
    compareTexts("name", first.name, second.name, reasons);
    compareTexts("type", typeOf(first), typeOf(second), reasons);
}

std::string placeOf(const Node &node)
{
    const std::string path = regionPath(*node.parent);
    return path.empty() ? "the top level" : "'" + path + "'";
}

template <class List>
Value valueAt(const List &values, size_t index)
{
    return index < values.size() ? values[index] : Value();
}

} // namespace

NodeComparer::NodeComparer(const Graph &first, const Graph &second, const NodePairing &pairing) : m_pairing(pairing)
{
    for (const Graph *graph : {&first, &second}) {
        for (const GraphInput &input : graph->inputs)
            m_inputs[input.node] = &input;
    }
}

ChangeReasons NodeComparer::compare(const Node &first, const Node &second) const
{
    ChangeReasons reasons;
    const auto opText = [&](const Node &node) {
        return first.op.domain() == second.op.domain() ? node.op.name() : node.op.domain() + "." + node.op.name();
    };
    compareTexts("op", opText(first), opText(second), reasons);
    std::ranges::move(attributeChanges(first, second), std::back_inserter(reasons));
    if (m_inputs.contains(&first) && m_inputs.contains(&second))
        compareInputs(*m_inputs.at(&first), *m_inputs.at(&second), reasons);
    for (size_t i = 0; i < std::max(first.inputs.size(), second.inputs.size()); ++i) {
        if (const auto change = sourceChange(valueAt(first.inputs, i), valueAt(second.inputs, i), m_pairing))
            reasons.push_back(
                {"input " + inputLabel(i < second.inputs.size() ? second : first, static_cast<int>(i)), *change});
    }
    compareControls("runs after", first.controlInputs, second.controlInputs, reasons);
    compareTexts("outputs", std::to_string(first.outputCount()), std::to_string(second.outputCount()), reasons);
    compareTexts("device", first.device, second.device, reasons);
    comparePlaces(first, second, reasons);
    compareRegions(first, second, reasons);
    return reasons;
}

void NodeComparer::compareControls(const std::string &label, const std::vector<Node *> &first,
                                   const std::vector<Node *> &second, ChangeReasons &reasons) const
{
    const std::set<const Node *> wanted(second.begin(), second.end());
    const auto isKept = [&](const Node *node) { return wanted.contains(m_pairing.ofFirst[node->id]); };
    const auto textOf = [](const std::vector<Node *> &nodes) {
        return nodes.empty() ? "none" : quotedList(transformed(nodes, &Node::name));
    };
    if (first.size() != second.size() || !std::ranges::all_of(first, isKept))
        reasons.push_back({label, fromTo(textOf(first), textOf(second))});
}

void NodeComparer::comparePlaces(const Node &first, const Node &second, ChangeReasons &reasons) const
{
    const Node *owner = first.parent->owner;
    const Node *other = second.parent->owner;
    const bool stayed = owner && other
                            ? m_pairing.ofFirst[owner->id] == other && first.parent->index() == second.parent->index()
                            : !owner && !other;
    if (!stayed)
        reasons.push_back({"lies in", fromTo(placeOf(first), placeOf(second))});
    if (first.isParameter())
        compareTexts("position", std::to_string(parameterIndex(first)), std::to_string(parameterIndex(second)),
                     reasons);
}

void NodeComparer::compareRegions(const Node &first, const Node &second, ChangeReasons &reasons) const
{
    compareTexts("subgraphs", std::to_string(first.regions.size()), std::to_string(second.regions.size()), reasons);
    for (size_t index = 0; index < std::min(first.regions.size(), second.regions.size()); ++index) {
        const Region &a = *first.regions[index];
        const Region &b = *second.regions[index];
        compareTexts("subgraph", a.label(), b.label(), reasons);
        for (size_t i = 0; i < std::max(a.results.size(), b.results.size()); ++i) {
            if (const auto change = sourceChange(valueAt(a.results, i), valueAt(b.results, i), m_pairing))
                reasons.push_back({fmt::format("{} result {}", b.label(), i), *change});
        }
        compareControls(b.label() + " also runs", a.controlResults, b.controlResults, reasons);
    }
}

std::optional<std::string> sourceChange(Value first, Value second, const NodePairing &pairing)
{
    if (!first || !second)
        return first || second ? std::optional(fromTo(quotedName(first), quotedName(second))) : std::nullopt;
    const auto partnerOf = [&](Value value) { return pairing.ofFirst[value.node->id]->output(value.index); };
    if (pairing.ofFirst[first.node->id] ? partnerOf(first) == second : !pairing.ofSecond[second.node->id])
        return std::nullopt;
    const Values roots = pairedRootsOf(second, pairing.ofSecond);
    const auto isShared = [&](Value root) { return std::ranges::count(roots, partnerOf(root)) > 0; };
    if (std::ranges::any_of(pairedRootsOf(first, pairing.ofFirst), isShared) || areEqualConstants(first, second))
        return std::nullopt;
    if (first.name() != second.name())
        return fromTo(quotedName(first), quotedName(second));
    if (originOf(first) == originOf(second))
        return "another " + quotedName(second);
    return quotedName(second) + ", from " + fromTo(originOf(first), originOf(second));
}

ChangeReasons typeChanges(const Node &first, const Node &second)
{
    ChangeReasons reasons;
    for (int i = 0; i < std::min(first.outputCount(), second.outputCount()); ++i)
        compareTexts(first.outputCount() > 1 ? "type of " + outputLabel(second, i) : "type",
                     declaredTypeText(first.outputs[i]), declaredTypeText(second.outputs[i]), reasons);
    return reasons;
}

} // namespace switchyard
