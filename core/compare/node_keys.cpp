#include "core/compare/node_keys.h"

#include "core/analysis/value_names.h"
#include "core/graph/op_signature.h"
#include "core/graph/walk.h"
#include "core/ops/dialect.h"
#include "core/ops/idioms.h"
#include "core/ops/op.h"
#include "core/ops/values/random_bits.h"
#include "core/support/context.h"

#include <ranges>

namespace switchyard {
namespace {

using AllKeys = std::vector<NodeKeys>;

enum class EdgeKind { Input, Control, Parameter, Result };

uint64_t slotOf(EdgeKind kind, size_t from, size_t to, int region = 0)
{
    return mixKey(mixKey(mixKey(static_cast<uint64_t>(kind), from), to), region);
}

/// Weights that differ at all mostly differ at their ends too, and the rest of a mapped file stays unread.
uint64_t mixTensor(uint64_t hash, const Tensor &tensor)
{
    constexpr size_t endBytes = 128;
    hash = mixKey(hash, static_cast<uint64_t>(tensor.dtype()));
    for (const int64_t size : tensor.dims())
        hash = mixKey(hash, size);
    const Tensor &stored = tensor.repeatedHead() ? *tensor.repeatedHead() : tensor;
    if (!stored || stored.size() == 0 || isHandle(stored.dtype()))
        return hash;
    const std::string_view bytes = stored.dtype() == DType::String         ? stored.values<std::string>().front()
                                   : !stored.borrowedPackedBytes().empty() ? stored.borrowedPackedBytes()
                                                                           : stored.bytes();
    const size_t count = std::min(bytes.size(), endBytes);
    return mixText(mixText(hash, bytes.substr(0, count)), bytes.substr(bytes.size() - count));
}

uint64_t mixAttributes(uint64_t hash, const Node &node)
{
    for (const Attributes::Entry &entry : node.attributes) {
        if (!isTelling(node, entry))
            continue;
        const Tensor *tensor = std::get_if<Tensor>(&entry.second);
        hash = mixText(hash, entry.first);
        hash = tensor ? mixTensor(hash, *tensor) : mixText(hash, toString(entry.second));
    }
    return hash;
}

void link(const Node &source, const Node &user, uint64_t slot, AllKeys &keys)
{
    keys[user.id].sources.push_back({&source, slot});
    keys[source.id].users.push_back({&user, slot});
}

void linkSources(const Node &node, AllKeys &keys)
{
    for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (const Value input = node.inputs[i])
            link(*input.node, node, slotOf(EdgeKind::Input, input.index, i), keys);
    }
    for (const Node *control : node.controlInputs)
        link(*control, node, slotOf(EdgeKind::Control, 0, 0), keys);
    for (int index = 0; const Region *region : node.regions) {
        for (size_t i = 0; i < region->parameters.size(); ++i)
            link(node, *region->parameters[i], slotOf(EdgeKind::Parameter, i, 0, index), keys);
        for (size_t i = 0; const Value &result : region->results)
            link(*result.node, node, slotOf(EdgeKind::Result, result.index, i++, index), keys);
        ++index;
    }
}

void setOwnKeys(const Node &node, AllKeys &keys)
{
    NodeKeys &own = keys[node.id];
    const Node *owner = node.parent->owner;
    const auto kind = static_cast<uint64_t>(node.parent->kind);
    own.path = mixText(owner ? mixKey(keys[owner->id].path, kind) : 0, node.name);
    own.form.own = mixText(mixText(0, node.op.domain()), node.op.name());
    // An input with another shape is still that input, and all that follows it is still the same.
    own.content.own =
        roleOf(node) == Role::Input ? mixText(own.form.own, node.name) : mixAttributes(own.form.own, node);
}

void mixInWeights(const Node &node, AllKeys &keys)
{
    for (const Value &input : node.inputs) {
        const Node *source = input ? sourceOf(input).node : nullptr;
        if (source && source->inputs.empty() && source->regions.empty() && !source->isParameter())
            keys[node.id].content.own = mixKey(keys[node.id].content.own, keys[source->id].content.own);
    }
}

/// Each hash starts as the node's own, which is all that an edge that points backwards sees of it.
void hashSurroundings(const Graph &graph, const std::vector<Node *> &nodes, NodeKeys::Likeness NodeKeys::*likeness,
                      AllKeys &keys)
{
    const auto of = [&](const Node *node) -> NodeKeys::Likeness & { return keys[node->id].*likeness; };
    for (const Node *node : nodes)
        of(node).above = of(node).below = mixKey(of(node).own, static_cast<uint64_t>(node->parent->kind));
    for (size_t i = 0; const Value &output : graph.root().results)
        of(output.node).below = mixKey(of(output.node).below, ++i);
    // A sum does not mind the order of the edges.
    const auto sumOf = [&](const std::vector<NodeKeys::Link> &links, uint64_t NodeKeys::Likeness::*side) {
        uint64_t sum = 0;
        for (const NodeKeys::Link &edge : links)
            sum += mixKey(of(edge.node).*side, edge.slot);
        return sum;
    };
    for (const Node *node : nodes)
        of(node).above = mixKey(of(node).above, sumOf(keys[node->id].sources, &NodeKeys::Likeness::above));
    for (const Node *node : nodes | std::views::reverse)
        of(node).below = mixKey(of(node).below, sumOf(keys[node->id].users, &NodeKeys::Likeness::below));
}

} // namespace

std::vector<NodeKeys> keysOfNodes(const Graph &graph)
{
    AllKeys keys(graph.idLimit());
    const std::vector<Node *> nodes = nodesAndParametersWithin(graph.root());
    for (const Node *node : nodes) {
        throwIfStopped();
        setOwnKeys(*node, keys);
        linkSources(*node, keys);
    }
    for (const Node *node : nodes) {
        mixInWeights(*node, keys);
        NodeKeys &own = keys[node->id];
        own.spelling = mixKey(own.path, own.form.own);
        for (const Value &input : node->inputs)
            own.spelling = mixKey(own.spelling, input ? keys[input.node->id].path : 0);
    }
    hashSurroundings(graph, nodes, &NodeKeys::form, keys);
    hashSurroundings(graph, nodes, &NodeKeys::content, keys);
    return keys;
}

uint64_t mixText(uint64_t hash, std::string_view text)
{
    for (const char character : text)
        hash = mixKey(hash, character);
    return hash;
}

bool isTelling(const Node &node, const Attributes::Entry &attribute)
{
    // Readers keep saved variables, tables and sparse weights under our own prefix.
    const auto &[name, value] = attribute;
    if (name.starts_with("_switchyard"))
        return std::holds_alternative<Tensor>(value) || std::holds_alternative<Tensors>(value);
    const auto isDeclared = [&attribute](const AttributeSignature &declared) {
        return declared.name == attribute.first && declared.defaultValue == attribute.second;
    };
    if (node.signature)
        return std::ranges::none_of(node.signature->attributes, isDeclared);
    const Dialect *dialect = opOf(node).dialect;
    return !dialect || !dialect->idioms().isDefault(node, attribute);
}

} // namespace switchyard
