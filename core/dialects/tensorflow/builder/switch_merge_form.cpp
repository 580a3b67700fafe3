#include "core/dialects/tensorflow/builder/graph_builder.h"

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/unique_names.h"

#include <deque>
#include <utility>

namespace switchyard {
namespace {

bool isLowered(const Node &node)
{
    return roleOf(node) == Role::If || roleOf(node) == Role::Loop;
}

/// Flattens the Ifs and Whiles inside one graph or function.
class Flattener {
public:
    Flattener(Graph &graph, GraphEdit &edit, Region &top) : m_graph(graph), m_edit(edit), m_top(top) {}

    void run()
    {
        m_stack.push_back({.scope = &m_scopes.emplace_back(), .nodes = std::exchange(m_top.nodes, {})});
        while (!m_stack.empty()) {
            Visit &visit = m_stack.back();
            if (visit.next == visit.nodes.size()) {
                m_stack.pop_back();
            } else if (Node &node = *visit.nodes[visit.next]; !isLowered(node)) {
                for (Value &input : node.inputs)
                    input = bringInto(*visit.scope, input);
                emit(*visit.scope, node);
                ++visit.next;
            } else if (visit.step == node.regions.size()) {
                roleOf(node) == Role::If ? closeCond(node, visit) : closeLoop(node, visit);
                visit = {visit.scope, std::move(visit.nodes), visit.next + 1};
            } else {
                Region &region = *node.regions[visit.step++];
                Scope &inner =
                    roleOf(node) == Role::If ? openBranch(node, region, visit) : openLoopPart(node, region, visit);
                m_stack.push_back(
                    {.scope = visit.inner.emplace_back(&inner), .nodes = std::exchange(region.nodes, {})});
            }
        }
    }

private:
    /// A branch, or a loop's frame.
    struct Scope {
        Scope *parent = nullptr;
        std::string name;
        /// For a branch; a frame has none.
        Value predicate;
        int side = 0;
        /// What a node hangs on if nothing else ties it to the branch, the condition or the body.
        Node *pivot = nullptr;
        std::unordered_map<uint64_t, Value> brought;
    };

    struct Visit {
        Scope *scope;
        std::vector<Node *> nodes;
        size_t next = 0;
        // Of the owner that is being flattened:
        size_t step = 0;
        std::vector<Scope *> inner;
        std::vector<Node *> merges;
        std::vector<Node *> switches;
    };

    static bool isInvariant(Value value)
    {
        return roleOf(*value.node) == Role::Enter && value.node->attributeOr("is_constant", false);
    }

    Node &emit(Scope &scope, Node &node)
    {
        if (scope.pivot && std::ranges::all_of(node.inputs, isInvariant))
            node.controlInputs.push_back(scope.pivot);
        m_top.append(node);
        m_scopeOf[&node] = &scope;
        return node;
    }

    Node &make(std::string_view op, const std::string &prefix, const Values &inputs, Attributes attributes = {})
    {
        Node &node = makeTensorFlowNode(m_graph, op, m_names.fresh(prefix + "/" + std::string(op)), inputs,
                                        std::move(attributes));
        node.origins = {node.id};
        return node;
    }

    /// A Switch or an Enter runs in the scope around, but its output belongs to `scope`.
    Value admit(Scope &scope, Value outer, bool isConstant)
    {
        Node &gate = scope.predicate
                         ? make("Switch", scope.name, {outer, scope.predicate})
                         : make("Enter", scope.name, {outer},
                                {{"frame_name", scope.name + "/while_context"}, {"is_constant", isConstant}});
        m_scopeOf[&emit(*scope.parent, gate)] = &scope;
        return gate.output(scope.side);
    }

    Value bringInto(Scope &scope, Value value)
    {
        value = m_edit.resolve(value);
        const auto home = m_scopeOf.find(value.node);
        std::vector<Scope *> path;
        for (Scope *step = &scope; step->parent && (home == m_scopeOf.end() || step != home->second);
             step = step->parent)
            path.push_back(step);
        for (; !path.empty(); path.pop_back()) {
            Value &brought = path.back()->brought[keyOf(value)];
            value = brought ? brought : brought = admit(*path.back(), value, true);
        }
        return value;
    }

    Scope &openBranch(const Node &owner, const Region &region, Visit &visit)
    {
        Scope &outer = *visit.scope;
        Value predicate = visit.inner.empty() ? Value() : visit.inner[0]->predicate;
        if (!predicate) {
            Node &identity = make("Identity", owner.name, {bringInto(outer, owner.inputs[0])});
            identity.controlInputs = owner.controlInputs;
            predicate = emit(outer, identity).output();
        }
        Scope &scope = m_scopes.emplace_back(Scope{&outer, owner.name, predicate, region.kind == RegionKind::Then});
        scope.pivot = &emit(scope, make("Identity", owner.name, {admit(scope, predicate, true)}));
        return scope;
    }

    void closeCond(Node &owner, const Visit &visit)
    {
        const auto merge = [&](const auto &valueIn) -> Node & {
            const Value ifFalse = valueIn(*visit.inner[1], *owner.regions[1]);
            return emit(*visit.scope,
                        make("Merge", owner.name, {ifFalse, valueIn(*visit.inner[0], *owner.regions[0])}));
        };
        for (int i = 0; i < owner.outputCount(); ++i)
            m_edit.replace(owner.output(i), merge([&](Scope &scope, const Region &region) {
                                                return bringInto(scope, region.results[i]);
                                            }).output());
        if (std::ranges::any_of(owner.regions, [](const Region *region) { return !region->controlResults.empty(); }))
            m_edit.replaceControl(owner, {&merge([&](Scope &scope, const Region &region) {
                                      Node &done = make("Identity", owner.name, {scope.pivot->output()});
                                      done.controlInputs = region.controlResults;
                                      return emit(scope, done).output();
                                  })});
        markRemoved(owner);
    }

    Scope &openLoopPart(const Node &owner, const Region &region, Visit &visit)
    {
        if (region.kind == RegionKind::Condition) {
            Scope &frame = m_scopes.emplace_back(Scope{visit.scope, owner.name});
            for (size_t i = 0; i < owner.inputs.size(); ++i) {
                const Value entered = admit(frame, bringInto(*visit.scope, owner.inputs[i]), false);
                std::ranges::copy(owner.controlInputs, std::back_inserter(entered.node->controlInputs));
                visit.merges.push_back(&emit(frame, make("Merge", owner.name, {entered, entered})));
                m_edit.replace(region.parameters[i]->output(), visit.merges.back()->output());
            }
            frame.pivot = visit.merges[0];
            return frame;
        }
        Scope &frame = *visit.inner[0];
        Node &test = make("LoopCond", owner.name, {bringInto(frame, owner.regions[0]->results[0])});
        test.controlInputs = owner.regions[0]->controlResults;
        emit(frame, test);
        for (size_t i = 0; i < visit.merges.size(); ++i) {
            visit.switches.push_back(
                &emit(frame, make("Switch", owner.name, {visit.merges[i]->output(), test.output()})));
            Node &current = emit(frame, make("Identity", owner.name, {visit.switches.back()->output(1)}));
            m_edit.replace(region.parameters[i]->output(), current.output());
            frame.pivot = i == 0 ? &current : frame.pivot;
        }
        return frame;
    }

    void closeLoop(Node &owner, const Visit &visit)
    {
        Scope &frame = *visit.inner[0];
        const Region &body = *owner.regions[1];
        for (int i = 0; i < owner.outputCount(); ++i) {
            Node &next = make("NextIteration", owner.name, {bringInto(frame, body.results[i])});
            next.controlInputs = body.controlResults;
            visit.merges[i]->inputs[1] = emit(frame, next).output();
            Node &exit = emit(*visit.scope, make("Exit", owner.name, {visit.switches[i]->output(0)}));
            m_edit.replace(owner.output(i), exit.output());
            if (i == 0)
                m_edit.replaceControl(owner, {&exit});
        }
        markRemoved(owner);
    }

    Graph &m_graph;
    GraphEdit &m_edit;
    Region &m_top;
    std::deque<Scope> m_scopes;
    std::deque<Visit> m_stack;
    std::unordered_map<const Node *, Scope *> m_scopeOf;
    UniqueNames m_names;
};

} // namespace

void toSwitchMergeForm(Graph &graph)
{
    GraphEdit edit(graph);
    std::vector<Region *> tops = regionsWithin(graph.root());
    std::erase_if(tops, [](const Region *region) { return region->owner && isLowered(*region->owner); });
    for (Region *top : tops)
        Flattener(graph, edit, *top).run();
    edit.commit();
}

} // namespace switchyard
