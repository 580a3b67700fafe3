#include "core/passes/boundary/cut_inputs.h"

#include "core/exec/frame_plan.h"
#include "core/graph/graph_edit.h"
#include "core/ops/advice.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/passes/boundary/find_tensor.h"
#include "core/passes/structure/structure.h"
#include "core/support/ranges.h"

#include <fmt/format.h>

#include <unordered_set>

namespace switchyard {
namespace {

void cutComputedDefault(const Graph &graph, Node &input)
{
    if (input.inputs.empty() || constantOf(*input.inputs[0].node))
        return;
    graph.dialect->setOp(graph, input, Role::Input);
    input.inputs.clear();
}

/// Finds a pivot: a value that is live exactly when `node` is. That is the Switch output that leads into its branch or
/// loop body, or else a variable of its loop. Null if the node lies in no cond or frame.
Value pivotOf(const Node &node, const DataflowScopes &scopes)
{
    const int scope = scopes.scopeOfNode[node.id];
    if (scope == DataflowScopes::none || roleOf(node) == Role::Exit)
        return {};
    Value inHeader;
    std::unordered_set<const Node *> seen;
    for (std::vector<const Node *> pending = {&node}; !pending.empty();) {
        const Node &user = *takeLast(pending);
        const bool isInScope = scopes.scopeOfNode[user.id] == scope;
        if (!seen.insert(&user).second || roleOf(user) == Role::NextIteration)
            continue;
        if (isInScope && (isLoopMerge(user) || roleOf(user) == Role::Enter)) {
            inHeader = !inHeader || isLoopMerge(user) ? user.output() : inHeader;
            continue;
        }
        for (const Value &input : user.inputs) {
            const Role role = roleOf(*input.node);
            if (isInScope && roleOf(user) != Role::Merge && (role == Role::Switch || role == Role::SwitchN))
                return input;
            pending.push_back(input.node);
        }
        pending.insert(pending.end(), user.controlInputs.begin(), user.controlInputs.end());
    }
    return inHeader;
}

class Cutter {
public:
    Cutter(Graph &graph, Diagnostics &warnings)
        : m_graph(graph), m_warnings(warnings), m_edit(graph), m_scopes(findDataflowScopes(graph))
    {
    }

    void cut(const std::string &name)
    {
        const auto isNamed = [&name](const GraphInput &input) { return spellSameTensor(input.name, name); };
        const auto known = std::ranges::find_if(m_graph.inputs, isNamed);
        const Value value = known == m_graph.inputs.end() ? findTensor(m_graph, name) : known->node->output();
        if (roleOf(*value.node) == Role::Input)
            return cutComputedDefault(m_graph, *value.node);
        if (m_edit.resolve(value) != value)
            return;
        requireFeedable(value);
        const std::string inputName = chooseName(value, name);
        const Node *outermost = value.node;
        while (outermost->parent->owner)
            outermost = outermost->parent->owner;
        Node &input = m_edit.insertBefore(*outermost, makeInput(m_graph, inputName, value.type()));
        m_graph.inputs.push_back({inputName, &input});
        m_edit.replace(value, guarded(input, *value.node));
        m_cutNodes.push_back(value.node);
        if (isRepeated(*value.node))
            m_warnings.push_back({.node = inputName,
                                  .cause = "It lies inside a loop, so every iteration gets the value that is fed.",
                                  .remedy = "If that is not what you want, cut before or after the loop."});
    }

    void commit()
    {
        if (!m_edit.commit())
            return;
        std::unordered_set<const Node *> used;
        for (const Value &result : m_graph.root().results)
            used.insert(result.node);
        for (Node *node : nodesWithin(m_graph.root()))
            forEachUse(*node, [&used](Value value, const Region &) { used.insert(value.node); });
        // A function lists each of its ops with state as a control result, which would keep a lookup alive.
        GraphEdit edit(m_graph);
        for (const Node *node : m_cutNodes) {
            if (!used.contains(node) && node->regions.empty() && node->parent->owner)
                edit.replaceControl(*node, node->controlInputs);
        }
        edit.commit();
    }

private:
    void requireFeedable(Value value) const
    {
        if (!canBeFed(value.type()))
            throw Error({.node = value.node->name,
                         .cause = fmt::format("An input cannot have its dtype, {}.", dtypeName(value.type().dtype)),
                         .remedy = adviceToCutAfter(*value.node)});
        for (const Region *region = value.node->parent; region->owner; region = region->enclosing()) {
            if (region->kind == RegionKind::Function)
                throw Error({.node = value.node->name,
                             .cause = fmt::format("It lies in a function of '{}', which cannot see the graph's inputs.",
                                                  region->owner->name),
                             .remedy = adviceToCutAfter(*value.node)});
        }
    }

    /// A tensor of the root keeps its own name. Any other is called as the user called it, which is unambiguous.
    std::string chooseName(Value value, const std::string &name)
    {
        const std::string asked = name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
        const bool isCalledAsOwn = value.node->name == asked || spellSameTensor(value.name(), name);
        std::string chosen = value.node->parent->owner || !isCalledAsOwn ? asked : value.name();
        if (!m_graph.dialect->rules.namesValues && chosen.find(':') != std::string::npos) {
            std::ranges::replace(chosen, ':', '_');
            m_warnings.push_back({.node = value.node->name,
                                  .cause = fmt::format("An input has one output, so '{}' is now '{}'.", name, chosen),
                                  .remedy = "Feed it by that name."});
        }
        return chosen;
    }

    /// Returns what takes the place of `replaced`. Inside a cond or a frame that is an Identity of the input, with a
    /// control edge from a pivot, since otherwise its users would no longer lie in their branch or loop.
    Value guarded(Node &input, const Node &replaced)
    {
        const Value side = pivotOf(replaced, m_scopes);
        if (!side)
            return input.output();
        Node &pivot = m_edit.insertBefore(replaced, makeIdentity(m_graph, input.name + "/pivot", side));
        Value value = input.output();
        for (const Node *enter : entersAround(replaced)) {
            Attributes attributes = {{"frame_name", enter->attribute<std::string>("frame_name")},
                                     {"is_constant", true}};
            Node &entered = makeNode(m_graph, Role::Enter, input.name + "/enter", {value}, std::move(attributes));
            value = m_edit.insertBefore(replaced, entered).output();
        }
        Node &guard = m_edit.insertBefore(replaced, makeIdentity(m_graph, input.name + "/guard", value));
        guard.controlInputs = {&pivot};
        return guard.output();
    }

    /// One Enter of each frame around a node, outermost first.
    std::vector<const Node *> entersAround(const Node &node) const
    {
        std::vector<const Node *> enters;
        int scope = m_scopes.scopeOfNode[node.id];
        if (scope != DataflowScopes::none && roleOf(node) == Role::Exit)
            scope = m_scopes.scopes[scope].parent;
        for (; scope != DataflowScopes::none; scope = m_scopes.scopes[scope].parent) {
            const auto enter = std::ranges::find_if(node.parent->nodes, [&](const Node *other) {
                return roleOf(*other) == Role::Enter && other->id < m_scopes.scopeOfNode.size()
                       && m_scopes.scopeOfNode[other->id] == scope;
            });
            if (enter != node.parent->nodes.end())
                enters.insert(enters.begin(), *enter);
        }
        return enters;
    }

    bool isRepeated(const Node &node) const
    {
        for (const Node *owner = node.parent->owner; owner; owner = owner->parent->owner) {
            if (isLoop(*owner))
                return true;
        }
        return !entersAround(node).empty();
    }

    Graph &m_graph;
    Diagnostics &m_warnings;
    GraphEdit m_edit;
    const DataflowScopes m_scopes;
    std::vector<const Node *> m_cutNodes;
};

} // namespace

void cutAtInputs(Graph &graph, const std::vector<std::string> &names, Diagnostics &warnings)
{
    if (names.empty())
        return;
    Cutter cutter(graph, warnings);
    for (const std::string &name : fullTensorNames(graph, names))
        cutter.cut(name);
    cutter.commit();
}

} // namespace switchyard
