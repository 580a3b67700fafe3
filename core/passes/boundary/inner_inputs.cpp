#include "core/passes/boundary/inner_inputs.h"

#include "core/analysis/effects.h"
#include "core/graph/graph_edit.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/support/ranges.h"

#include <functional>
#include <unordered_set>
#include <utility>

namespace switchyard {
namespace {

bool isPivot(const Node *node)
{
    while (roleOf(*node) == Role::Identity && node->inputs.size() == 1)
        node = node->inputs[0].node;
    // Waiting for the end of a cond or a loop does not put a node inside it.
    if (roleOf(*node) == Role::Merge)
        return std::ranges::any_of(node->inputs, [](Value input) { return roleOf(*input.node) == Role::Enter; });
    return isDataflowControl(roleOf(*node)) && roleOf(*node) != Role::Exit;
}

bool needsGuard(const Node &input)
{
    const auto hasPivot = [](const Node &node) { return std::ranges::any_of(node.controlInputs, isPivot); };
    if (input.inputs.empty())
        return hasPivot(input);
    const Node &fallback = *input.inputs[0].node;
    return constantOf(fallback) && (hasPivot(input) || hasPivot(fallback));
}

/// Moves the control edges of an input, and of its default, to a new Identity of it. Returns that Identity.
Node &splitOffGuard(Graph &graph, GraphEdit &edit, Node &input)
{
    Node &guard = edit.insertAfter(input, makeIdentity(graph, input.name + "/guard", input.output()));
    guard.controlInputs = std::exchange(input.controlInputs, {});
    if (input.inputs.empty())
        return guard;
    const Node &fallback = *input.inputs[0].node;
    for (Node *control : fallback.controlInputs) {
        if (std::ranges::count(guard.controlInputs, control) == 0)
            guard.controlInputs.push_back(control);
    }
    Node &copy = makeConstant(graph, input.name + "/default", *constantOf(fallback));
    input.inputs[0] = edit.insertBefore(input, copy).output();
    return guard;
}

/// Moves an input out of the branches around it:
///
///     If(p) { z = Input(f(x)); g(z) }      becomes      z = Input(If(p) { f(x) } else { zeros }); If(p) { g(z) }
class InputHoisting {
public:
    InputHoisting(Graph &graph, Node &input) : m_graph(graph), m_input(input)
    {
        for (Region *region = input.parent; region->owner; region = region->enclosing())
            m_regions.push_back(region);
        const Captures captures(graph.root());
        std::vector<Node *> pending;
        forEachDependency(input, captures, [&](Node &source) { pending.push_back(&source); });
        for (const Region *region : m_regions) {
            for (const Value &selector : region->owner->inputs)
                pending.push_back(selector.node);
        }
        while (!pending.empty()) {
            if (Node *node = takeLast(pending); node->parent->owner && m_sources.insert(node).second)
                forEachDependency(*node, captures, [&](Node &source) { pending.push_back(&source); });
        }
    }

    bool isPossible() const
    {
        const auto isBranch = [](const Region *region) { return isConditional(roleOf(*region->owner)); };
        if (m_input.inputs.empty() || isHandle(m_input.outputs[0].dtype) || !std::ranges::all_of(m_regions, isBranch))
            return false;
        std::vector<Node *> copied(m_sources.begin(), m_sources.end());
        for (const Node *source : m_sources) {
            for (const Region *region : source->regions)
                std::ranges::copy(nodesWithin(*region), std::back_inserter(copied));
        }
        return std::ranges::all_of(copied, [](const Node *node) {
            const bool isRepeatable = !node->regions.empty() || !isStateful(*node) || readsVariable(*node);
            return isRepeatable && roleOf(*node) != Role::Input && !isDataflowControl(roleOf(*node));
        });
    }

    void run()
    {
        Node &outermost = *m_regions.back()->owner;
        Node &fallback = copyDefault();
        GraphEdit edit(m_graph);
        Node &guard = edit.insertAfter(m_input, makeIdentity(m_graph, m_input.name + "/guard", m_input.output()));
        edit.replace(m_input.output(), guard.output());
        edit.replaceControl(m_input, {&guard});
        edit.insertBefore(outermost, fallback);
        edit.commit();
        guard.inputs[0] = m_input.output();
        guard.controlInputs = std::exchange(m_input.controlInputs, {});
        m_input.inputs[0] = fallback.output();
        std::erase(m_input.parent->nodes, &m_input);
        m_input.parent = &m_graph.root();
        m_input.parent->nodes.insert(std::ranges::find(m_input.parent->nodes, &outermost), &m_input);
    }

private:
    /// Returns the outermost of the new conditionals, which is in no region yet.
    Node &copyDefault()
    {
        const auto sources =
            filtered(nodesWithin(m_graph.root()), [this](Node *node) { return m_sources.contains(node); });
        const NodeCopies copies = copyNodes(m_graph, sources);
        const auto copyOf = [&copies](Value value) {
            return valueOr(copies, value.node->id, value.node)->output(value.index);
        };
        Node *inner = nullptr;
        for (const Region *taken : m_regions) {
            const Node &owner = *taken->owner;
            Node &choice = makeNode(m_graph, roleOf(owner), m_input.name + "/default");
            choice.origins = m_input.origins;
            choice.inputs = {copyOf(owner.inputs[0])};
            choice.outputs = m_input.outputs;
            for (const Region *region : owner.regions) {
                Region &branch = m_graph.addRegion(choice, region->kind);
                for (const Node *source : sources) {
                    if (source->parent == region)
                        branch.append(*copies.at(source->id));
                }
                if (region != taken || inner)
                    branch.append(region == taken ? *inner : makeFiller());
                branch.results = {region != taken || inner ? branch.nodes.back()->output() : copyOf(m_input.inputs[0])};
            }
            inner = &choice;
        }
        return *inner;
    }

    /// Zeros that serve as the default when the input's branch is not taken.
    Node &makeFiller()
    {
        const ValueType &type = m_input.outputs[0];
        Dims dims = (type.shape.hasRank() ? type.shape : m_input.inputs[0].type().shape).dims();
        std::ranges::replace(dims, unknownDim, 0);
        Node &filler = makeConstant(m_graph, m_input.name + "/unused", Tensor::zeros(type.dtype, dims));
        filler.origins = m_input.origins;
        return filler;
    }

    Graph &m_graph;
    Node &m_input;
    /// The regions around the input, from the inside out.
    std::vector<Region *> m_regions;
    /// The nodes in them that the default and the inner selectors need.
    std::unordered_set<Node *> m_sources;
};

} // namespace

bool liftInputs(Graph &graph, PassContext &)
{
    GraphEdit edit(graph);
    std::vector<std::pair<Node *, Node *>> guards;
    for (const GraphInput &input : graph.inputs) {
        Node &node = *input.node;
        if (node.inputs.empty())
            std::erase_if(node.controlInputs, std::not_fn(isPivot));
        if (needsGuard(node)) {
            Node &guard = splitOffGuard(graph, edit, node);
            edit.replace(node.output(), guard.output());
            edit.replaceControl(node, {&guard});
            guards.emplace_back(&guard, &node);
        }
    }
    edit.commit();
    // The edit has also made each guard use itself, so it is pointed back at its input.
    for (const auto &[guard, input] : guards)
        guard->inputs[0] = input->output();
    return !guards.empty();
}

bool retireInnerInputs(Graph &graph, PassContext &context)
{
    const auto isInner = [](const GraphInput &input) { return input.node->parent->owner != nullptr; };
    if (std::ranges::none_of(graph.inputs, isInner))
        return false;
    // In program order, so that an input which another's default needs has gone first.
    for (Node *node : nodesWithin(graph.root())) {
        if (roleOf(*node) != Role::Input || !node->parent->owner
            || std::ranges::count(graph.inputs, node, &GraphInput::node) == 0)
            continue;
        if (InputHoisting hoisting(graph, *node); hoisting.isPossible())
            hoisting.run();
    }
    std::erase_if(graph.inputs, [&](const GraphInput &input) {
        if (!isInner(input))
            return false;
        context.report.warnings.push_back(
            {.node = input.node->name,
             .cause = "Its default is computed inside a loop, or with state inside a cond, so the result "
                      "always uses that default, and it cannot be fed.",
             .remedy = Remedy("Name it in {} to make it an input that must be fed.", Setting::Inputs)});
        return true;
    });
    return true;
}

} // namespace switchyard
