#include "core/dialects/onnx/file/name_scope.h"

#include "core/dialects/onnx/file/node_checks.h"
#include "core/io/node_order.h"
#include "core/ops/faults.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

namespace switchyard {
namespace {

/// Adds the names that a node reads, and those that its subgraphs take from outside.
void addUsedNames(const onnx::NodeProto &node, std::vector<std::string_view> &names)
{
    names.insert(names.end(), node.input().begin(), node.input().end());
    for (const onnx::AttributeProto &attribute : node.attribute()) {
        for (const onnx::GraphProto *graph : graphsIn(attribute)) {
            std::vector<std::string_view> used;
            std::unordered_set<std::string_view> own;
            for (const auto &input : graph->input())
                own.insert(input.name());
            for (const auto &initializer : graph->initializer())
                own.insert(initializer.name());
            for (const onnx::NodeProto &inner : graph->node()) {
                addUsedNames(inner, used);
                own.insert(inner.output().begin(), inner.output().end());
            }
            for (const auto &output : graph->output())
                used.push_back(output.name());
            std::ranges::copy_if(used, std::back_inserter(names),
                                 [&own](std::string_view name) { return own.insert(name).second; });
        }
    }
}

} // namespace

int NameScope::depth() const
{
    int depth = 0;
    for (const NameScope *scope = m_outer; scope; scope = scope->m_outer)
        ++depth;
    return depth;
}

NodeOrder NameScope::sort(const NodeProtos &nodes)
{
    m_producers.reserve(nodes.size());
    values.reserve(values.size() + nodes.size());
    for (int index = 0; index < nodes.size(); ++index) {
        for (const std::string &output : nodes[index].output()) {
            if (!output.empty() && !lookUp(output))
                m_producers.try_emplace(output, index);
        }
    }
    NodeOrder order;
    Dependencies dependencies;
    std::vector<std::string_view> used;
    for (int index = 0; index < nodes.size(); ++index) {
        dependencies.addNode();
        used.clear();
        addUsedNames(nodes[index], used);
        for (const std::string_view name : used) {
            const auto producer = m_producers.find(name);
            if (producer == m_producers.end())
                continue;
            dependencies.addSource(producer->second);
            if (producer->second > index)
                order.misplaced.emplace(
                    index,
                    Diagnostic{
                        .cause = fmt::format(
                            "It uses '{}' before the node that computes it, and ONNX demands that nodes are sorted.",
                            name),
                        .remedy = fmt::format("Move it after '{}'.", nameOf(nodes[producer->second]))});
        }
    }
    order.sorted = dependencies.sorted(
        [&nodes](int index) { return nameOf(nodes[index]); },
        [&order](int index, std::string cause) {
            order.cycles.emplace(index, Diagnostic{.cause = std::move(cause), .remedy = "Write the cycle as a Loop."});
        });
    if (!order.cycles.empty())
        order.misplaced.clear();
    return order;
}

void NameScope::defineInput(std::string_view name, Value value, Diagnostics &faults)
{
    if (!name.empty() && !values.try_emplace(name, value).second)
        faults.push_back({.cause = fmt::format("Two values are named '{}'.", name), .remedy = "Rename one of them."});
}

void NameScope::defineOutput(std::string_view name, Value value, Diagnostics &faults)
{
    if (m_outer && !values.contains(name) && lookUp(name))
        faults.push_back({.cause = fmt::format("Its output '{}' has the name of a value outside its subgraph.", name),
                          .remedy = "Rename one of them."});
    defineInput(name, value, faults);
}

std::optional<Value> NameScope::lookUp(std::string_view name) const
{
    // A region is read once the one around it is complete, and its nodes are made in order.
    const Node *owner = nullptr;
    for (const NameScope *scope = this; scope; owner = scope->m_region.owner, scope = scope->m_outer) {
        const auto found = scope->values.find(name);
        if (found != scope->values.end() && (!owner || !found->second || found->second.node->id < owner->id))
            return found->second;
    }
    return std::nullopt;
}

bool NameScope::isDefinedLater(std::string_view name) const
{
    for (const NameScope *scope = this; scope; scope = scope->m_outer) {
        if (scope->m_producers.contains(name))
            return true;
    }
    return false;
}

std::string NameScope::remedyForUndefined(std::string_view name) const
{
    // Each guess looks at every name.
    constexpr size_t mostGuesses = 10;
    constexpr size_t mostNames = 20'000;
    std::vector<std::string> names;
    for (const NameScope *scope = this; scope && m_standIns.size() <= mostGuesses; scope = scope->m_outer) {
        for (auto entry = scope->values.begin(); scope->values.size() <= mostNames && entry != scope->values.end();
             ++entry) {
            if (lookUp(entry->first))
                names.emplace_back(entry->first);
        }
    }
    std::ranges::sort(names);
    const std::string nearest = name.size() > 3 ? nearestName(name, names) : "";
    return nearest.empty() ? "Add the input or the node that gives it, or use another value."
                           : fmt::format("Did you mean '{}'?", nearest);
}

Value NameScope::use(std::string_view name, Diagnostics &faults)
{
    if (const std::optional<Value> value = lookUp(name))
        return *value;
    // Only a cycle keeps a value from being there in time, and that is a fault already.
    const Absence reason = isDefinedLater(name) ? Absence::Cycle : Absence::Undefined;
    Value &standIn = m_standIns[name];
    if (!standIn)
        standIn = appendStandIn(m_graph, m_region, std::string(name), reason);
    if (reason == Absence::Undefined)
        faults.push_back(
            {.cause = fmt::format("'{}' is used, but nothing defines it.", name), .remedy = remedyForUndefined(name)});
    return standIn;
}

} // namespace switchyard
