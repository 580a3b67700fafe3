#include "core/dialects/tensorflow/passes/tensorflow_passes.h"

#include "core/analysis/effects.h"
#include "core/analysis/variable_uses.h"
#include "core/dialects/tensorflow/ops/saved_state.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"

namespace switchyard {
namespace {

/// The op that does to a resource what this one does to a ref; null if there is none.
const OpSignature *resourceOpFor(const Node &node)
{
    const std::string &op = node.op.name();
    if (op == "IsVariableInitialized")
        return findSignature("VarIsInitializedOp");
    if (op == "Assign" || op == "AssignAdd" || op == "AssignSub")
        return findSignature(op + "VariableOp");
    return findSignature("Resource" + op);
}

bool isWrittenRef(const VariableUses &variable)
{
    return variable.mayChange && isRef(variable.aliases[0]);
}

class ResourceConverter {
public:
    explicit ResourceConverter(Graph &graph) : m_graph(graph), m_effects(graph), m_edit(graph) {}

    void run(const std::vector<VariableUses> &variables, PassReport &report)
    {
        // An optimiser's op takes several refs, so it is all of them or none.
        if (!std::ranges::all_of(variables, [this](const VariableUses &variable) { return canConvert(variable); }))
            return;
        for (const VariableUses &variable : variables) {
            if (isWrittenRef(variable))
                convertVariable(variable, report);
        }
        for (Node *node : nodesWithin(m_graph.root()))
            convertUser(*node);
        for (Region *region : regionsWithin(m_graph.root())) {
            for (Value &result : region->results) {
                if (!m_handles.contains(keyOf(result)))
                    continue;
                Node &read = makeRead(result);
                read.origins = result.node->origins;
                region->append(read);
                result = read.output();
            }
        }
        m_edit.commit();
        placeControlEdges(m_graph);
    }

private:
    bool canConvert(const VariableUses &variable) const
    {
        if (!isWrittenRef(variable))
            return true;
        return std::ranges::all_of(variable.users, [this](const Node *user) {
            return isKnown(*user) && !m_effects.isUnstructured(*user)
                   && (user->inputs.empty() || !takesRef(*user, 0) || resourceOpFor(*user));
        });
    }

    void convertVariable(const VariableUses &variable, PassReport &report)
    {
        Rewrite rewrite = {.kind = RewriteKind::ResourceVariable,
                           .subject = variable.nodes[0]->name,
                           .summary = "written by the graph",
                           .reason = "The graph writes it, and a branch or a loop body cannot take a ref variable."};
        Value first;
        for (Node *node : variable.nodes) {
            const auto shared = node->attributeOr<std::string>("shared_name", {});
            Node &handle = makeTensorFlowNode(m_graph, "VarHandleOp", node->name, {},
                                              {{"dtype", node->outputs[0].dtype},
                                               {"shape", node->attributeOr("shape", Shape())},
                                               {"shared_name", shared.empty() ? node->name : shared}});
            if (const Tensor *saved = variable.savedValue())
                handle.attributes.set(savedValueAttribute, *saved);
            if (const std::optional<Diagnostic> failure = loadFailureOf(*node))
                markLoadFailure(handle, *failure);
            m_edit.replaceNode(*node, handle);
            first = first ? first : handle.output();
            rewrite.removed.push_back(node->id);
            rewrite.added.push_back(handle.id);
        }
        for (const Value &alias : variable.aliases)
            m_handles[keyOf(alias)] = first;
        report.add(std::move(rewrite));
    }

    /// A ref that a write gave is read after that write.
    Node &makeRead(Value ref)
    {
        Node &read = makeTensorFlowNode(m_graph, "ReadVariableOp", ref.node->name + "/value",
                                        {m_handles.at(keyOf(ref))}, {{"dtype", ref.type().dtype}});
        read.controlInputs = {ref.node};
        return read;
    }

    /// A ref is read when its user runs, so after all else that the user waits for.
    void convertUser(Node &node)
    {
        std::vector<Node *> waits = node.controlInputs;
        for (const Value &input : node.inputs) {
            if (input && !input.node->isParameter() && m_effects.follows(*input.node, Effects::UsesSharedState))
                waits.push_back(input.node);
        }
        bool writes = false;
        for (int i = 0; i < std::ssize(node.inputs); ++i) {
            Value &input = node.inputs[i];
            if (!input || !m_handles.contains(keyOf(input)))
                continue;
            if (takesRef(node, i)) {
                node.controlInputs.push_back(input.node);
                input = m_handles.at(keyOf(input));
                writes = true;
                continue;
            }
            Node &read = m_edit.insertBefore(node, makeRead(input));
            std::ranges::copy(waits, std::back_inserter(read.controlInputs));
            input = read.output();
        }
        if (writes)
            convertWrite(node);
    }

    void convertWrite(Node &node)
    {
        const OpSignature &resourceOp = *resourceOpFor(node);
        Attributes attributes;
        for (const AttributeSignature &declared : resourceOp.attributes) {
            const Attribute *given = node.findAttribute(declared.name == "dtype" ? "T" : declared.name);
            if (given && declared.name != "validate_shape")
                attributes.set(declared.name, *given);
        }
        const Values inputs(node.inputs.begin(), node.inputs.end());
        m_edit.replaceNode(node,
                           makeTensorFlowNode(m_graph, resourceOp.name, node.name, inputs, std::move(attributes)));
    }

    Graph &m_graph;
    const Effects m_effects;
    GraphEdit m_edit;
    /// From each ref to its variable's handle.
    std::unordered_map<uint64_t, Value> m_handles;
};

} // namespace

bool refsToResources(Graph &graph, PassContext &context)
{
    const std::vector<VariableUses> variables = findVariableUses(graph);
    if (std::ranges::none_of(variables, isWrittenRef))
        return false;
    ResourceConverter(graph).run(variables, context.report);
    return true;
}

void initializeOnFirstUse(Graph &graph)
{
    GraphEdit edit(graph);
    for (const VariableUses &variable : findVariableUses(graph)) {
        if (!variable.savedValue())
            continue;
        const Tensor saved = *variable.savedValue();
        for (Node *node : variable.nodes) {
            if (isRef(node->output()))
                throw Error({.node = node->name,
                             .cause = "Its saved value cannot be put into a GraphDef, because an op that we cannot "
                                      "restate for a resource variable may write it.",
                             .remedy = "Choose outputs that do not need that op, or pin the input that leads to it."});
            // Users take the handle from an Identity, which waits for the assignment.
            Node &handle = edit.insertBefore(*node, graph.copyNode(*node));
            handle.attributes.erase(savedValueAttribute);
            if (handle.attributeOr<std::string>("shared_name", {}).empty())
                handle.attributes.set("shared_name", node->name);
            const auto add = [&](std::string_view op, const std::string &name, const Values &inputs) -> Node & {
                return makeTensorFlowNode(graph, op, node->name + name, inputs);
            };
            const Node &isSet =
                edit.insertBefore(*node, add("VarIsInitializedOp", "/is_initialized", {handle.output()}));
            Node &once = edit.insertBefore(*node, makeControlNode(graph, "If", node->name + "/initialize"));
            once.inputs = {isSet.output()};
            graph.addRegion(once, RegionKind::Then);
            Region &unset = graph.addRegion(once, RegionKind::Else);
            unset.append(makeConstant(graph, node->name + "/saved_value", saved));
            unset.append(add("AssignVariableOp", "/assign", {handle.output(), unset.nodes[0]->output()}));
            unset.controlResults = {unset.nodes[1]};
            Node &ready = makeIdentity(graph, node->name + "/initialized", handle.output());
            ready.controlInputs = {&once};
            edit.replaceNode(*node, ready);
        }
    }
    edit.commit();
}

} // namespace switchyard
