#include "core/ops/verifier.h"

#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/ops/dialect.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace switchyard {
namespace {

void require(bool holds, const Node *node, std::string_view broken)
{
    if (!holds)
        throw Error(
            {.node = node ? node->name : "", .cause = std::string(broken), .remedy = "The graph is malformed."});
}

void verifyBranches(const Node &node, size_t inputCount)
{
    require(node.inputs.size() == inputCount && !node.regions.empty(), &node, "It has the wrong inputs or no region.");
    for (const Region *region : node.regions) {
        require(region->parameters.empty(), &node, "A branch has parameters.");
        require(region->results.size() == node.outputs.size(), &node, "A branch gives the wrong number of results.");
    }
}

void verifyLoop(const Node &node)
{
    require(!node.regions.empty() && node.regions.size() == (node.regions[0]->kind == RegionKind::Condition ? 2U : 1U),
            &node, "It has the wrong regions.");
    const LoopForm form = loopForm(node);
    const int count = form.carriedCount;
    require(count >= 0 && count <= node.outputCount()
                && form.firstParameter + count <= std::ssize(form.body->parameters)
                && form.firstResult + node.outputCount() <= std::ssize(form.body->results),
            &node, "Its inputs, parameters, results and outputs differ in number.");
    require(!form.scanAxis || (form.scannedCount > 0 && form.body->parameters.size() == node.inputs.size()), &node,
            "It needs at least one scan input, and a parameter of its body for each input.");
    if (form.condition) {
        require(std::ssize(form.condition->parameters) == count && std::ssize(form.body->parameters) == count
                    && std::ssize(form.body->results) == count && form.condition->results.size() == 1,
                &node, "Its condition or its body has the wrong number of values.");
    }
    for (int i = 0; i < count + form.scannedCount; ++i)
        require(bool(form.first(i)), &node, "A loop variable has no first value.");
}

void verifyLayout(const Node &node)
{
    require(node.outputNames.empty() || node.outputNames.size() == node.outputs.size(), &node,
            "It names the wrong number of outputs.");
    const Role role = roleOf(node);
    if (role == Role::If)
        require(node.regions.size() == 2, &node, "It needs two branches.");
    if (isConditional(role) || role == Role::Call)
        verifyBranches(node, role == Role::Call ? 0 : 1);
    if (role == Role::Loop)
        verifyLoop(node);
}

/// For each value that passes through control flow, whether two of its places differ in dtype. Needs a sound layout.
Diagnostics findDTypeConflicts(const Node &node)
{
    Diagnostics conflicts;
    const auto compare = [&](int index, std::span<const Value> places) {
        const auto isTyped = [](Value value) { return value.type().dtype != DType::Unknown; };
        const auto first = std::ranges::find_if(places, isTyped);
        const auto other = std::find_if(first, places.end(), [&](Value value) {
            return isTyped(value) && value.type().dtype != first->type().dtype;
        });
        if (other != places.end())
            conflicts.push_back({.node = node.name,
                                 .cause = fmt::format("Its value {} is {} in one place, '{}', and {} in another, '{}'.",
                                                      index, dtypeName(first->type().dtype), first->name(),
                                                      dtypeName(other->type().dtype), other->name()),
                                 .remedy = "Give both the same type in the model, or put a Cast between them."});
    };
    const Role role = roleOf(node);
    if (role == Role::Loop) {
        const LoopForm form = loopForm(node);
        for (int i = 0; i < form.carriedCount; ++i)
            compare(i, std::array{form.first(i), form.parameter(i), form.next(i), node.output(i)});
    }
    for (int i = 0; i < node.outputCount() && (isConditional(role) || role == Role::Call); ++i) {
        SmallVector<Value, 4> places;
        for (const Region *region : node.regions)
            places.push_back(region->results[i]);
        places.push_back(node.output(i));
        compare(i, places);
    }
    return conflicts;
}

/// Walks the regions in program order, keeping the set of nodes that are visible.
class Verifier {
public:
    explicit Verifier(const Graph &graph) : m_graph(graph), m_visible(graph.idLimit()) {}

    void run()
    {
        open(m_graph.root());
        while (!m_stack.empty()) {
            Place &place = m_stack.back();
            if (place.node == place.region->nodes.size()) {
                close(*place.region);
                continue;
            }
            const Node &node = *place.region->nodes[place.node];
            if (place.nextRegion == 0)
                verifyEdges(node, *place.region);
            if (place.nextRegion < node.regions.size()) {
                const Region &inner = *node.regions[place.nextRegion++];
                require(inner.owner == &node, &node, "One of its regions has another owner.");
                open(inner);
                continue;
            }
            verifyLayout(node);
            if (const Diagnostics conflicts = findDTypeConflicts(node); !conflicts.empty())
                throw Error(conflicts[0]);
            m_visible[node.id] = true;
            place = {place.region, place.node + 1};
        }
    }

private:
    struct Place {
        const Region *region;
        size_t node = 0;
        size_t nextRegion = 0;
    };

    void open(const Region &region)
    {
        m_stack.push_back({&region});
        for (const Node *parameter : region.parameters) {
            verifyLinks(*parameter, region);
            require(parameter->isParameter() && parameter->outputs.size() == 1, parameter, "It is no parameter.");
            m_visible[parameter->id] = true;
        }
    }

    void close(const Region &region)
    {
        for (const Value &result : region.results) {
            require(bool(result), region.owner, "A result is missing.");
            verifyUse(result, region.owner, region);
        }
        for (const Node *effect : region.controlResults)
            require(effect->parent == &region && !effect->isParameter(), effect, "It is a control result elsewhere.");
        for (const auto *list : {&region.parameters, &region.nodes}) {
            for (const Node *node : *list)
                m_visible[node->id] = false;
        }
        m_stack.pop_back();
    }

    void verifyLinks(const Node &node, const Region &region) const
    {
        require(node.parent == &region && m_graph.find(node.id) == &node, &node, "It lies in the wrong region.");
        require(!m_visible[node.id], &node, "It is listed twice.");
    }

    bool isAvailable(const Node &source, const Region &region) const
    {
        return m_graph.find(source.id) == &source
               && (m_visible[source.id] || (source.parent == &region && roleOf(source) == Role::NextIteration));
    }

    void verifyUse(Value value, const Node *user, const Region &region) const
    {
        if (!isAvailable(*value.node, region))
            require(false, user, fmt::format("It uses '{}', which is not computed before it.", value.node->name));
        require(value.index >= 0 && value.index < value.node->outputCount(), user,
                "It uses an output that is not there.");
    }

    void verifyEdges(const Node &node, const Region &region) const
    {
        verifyLinks(node, region);
        for (const Value &input : node.inputs) {
            require(input || m_graph.dialect->rules.allowsAbsentInputs, &node, "An input is missing.");
            if (input)
                verifyUse(input, &node, region);
        }
        for (const Node *control : node.controlInputs) {
            if (control->parent != &region || control->isParameter() || !isAvailable(*control, region))
                require(false, &node,
                        fmt::format("Its control input '{}' is not before it in its region.", control->name));
        }
    }

    const Graph &m_graph;
    std::vector<bool> m_visible;
    std::vector<Place> m_stack;
};

} // namespace

void findControlFlowFaults(Graph &graph, Faults &faults)
{
    std::vector<bool> isAtFault(graph.idLimit());
    for (const Fault &fault : faults)
        isAtFault[fault.node] = true;
    for (Node *node : nodesWithin(graph.root())) {
        Diagnostics found;
        try {
            verifyLayout(*node);
            found = findDTypeConflicts(*node);
        } catch (const Error &error) {
            found = {error.diagnostic()};
            forgetDefinition(*node);
        }
        for (size_t i = 0; i < found.size() && !isAtFault[node->id]; ++i)
            addFault(faults, *node, found[i]);
    }
}

void checkWellFormed(const Graph &graph)
{
    Verifier(graph).run();
    require(graph.outputNames.size() == graph.root().results.size(), nullptr, "The outputs and their names differ.");
    for (const GraphInput &input : graph.inputs)
        require(input.node->parent == &graph.root() && roleOf(*input.node) == Role::Input, input.node,
                "It is no input.");
}

} // namespace switchyard
