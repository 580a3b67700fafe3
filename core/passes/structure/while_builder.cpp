#include "core/passes/structure/frames_to_while.h"

#include "core/analysis/effects.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/support/text.h"

#include <ranges>
#include <unordered_set>

namespace switchyard {
namespace {

using Part = LoopParts::Part;

Nodes withAllInside(Node &node)
{
    Nodes all = {&node};
    for (const Region *region : node.regions)
        std::ranges::copy(nodesWithin(*region), std::back_inserter(all));
    return all;
}

/// Whether a second run of the node, or of one inside it, could be noticed.
bool cannotRepeat(Node *node)
{
    return std::ranges::any_of(withAllInside(*node), [](const Node *inner) {
        return isStateful(*inner) && roleOf(*inner) != Role::Variable && !readsVariable(*inner)
               && meaningOf(*inner) != Meaning::LengthOf;
    });
}

std::string loopName(const Node &enter)
{
    std::string name = enter.attribute<std::string>("frame_name");
    if (const size_t context = name.rfind("while_context"); context != std::string::npos)
        name.resize(context);
    while (name.ends_with('/'))
        name.pop_back();
    return name.empty() ? "while" : name;
}

class WhileBuilder {
public:
    WhileBuilder(FrameContext &context, const Nodes &nodes, LoopParts parts, Nodes &outerNodes)
        : m_context(context), m_nodes(nodes), m_parts(std::move(parts)), m_outerNodes(outerNodes),
          m_outerRegion(*nodes.front()->parent),
          m_loop(makeNode(context.graph, Role::Loop, loopName(*m_parts.variables.front().enter))),
          m_condition(context.graph.addRegion(m_loop, RegionKind::Condition)),
          m_body(context.graph.addRegion(m_loop, RegionKind::Body))
    {
    }

    void build()
    {
        addVariables();
        moveControlEdges();
        const Nodes forBody = headerNeededBy(Part::Body);
        const Nodes forAfter = headerNeededBy(Part::After);
        const bool rotate = std::ranges::any_of(forBody, cannotRepeat) || std::ranges::any_of(forAfter, cannotRepeat);
        if (rotate)
            carryHeaderValues();
        connect(Part::Body, rotate ? Nodes{} : forBody);
        connect(Part::After, rotate ? Nodes{} : forAfter);
        rotate ? placeRotatedHeader() : placeHeader();
        if (m_parts.bodySide == 0)
            negateCondition();
        placeBodyAndExits();
        record();
    }

private:
    /// One value that the loop carries.
    struct Carried {
        Value inFrame;
        /// Its value in the next iteration. Null for a variable of the frame, whose NextIteration gives that.
        Value next;
    };

    Value nextOf(size_t index) const
    {
        return m_carried[index].next ? m_carried[index].next : m_parts.variables[index].next->inputs[0];
    }

    void carry(Value inFrame, Value first, Value next)
    {
        m_carriedIndex[keyOf(inFrame)] = static_cast<int>(m_carried.size());
        m_carried.push_back({inFrame, next});
        m_loop.inputs.push_back(first);
        m_loop.outputs.push_back(inFrame.type());
        for (Region *region : m_loop.regions)
            m_context.graph.addParameter(*region, inFrame.name(), inFrame.type()).origins = inFrame.node->origins;
    }

    Node &placeOutside(Node &node)
    {
        node.parent = &m_outerRegion;
        return *m_outerNodes.emplace_back(&node);
    }

    Value constantOutside(const Node &origin, int32_t value)
    {
        Node &constant = placeOutside(makeConstant(m_context.graph, origin.name + "/index", Tensor::scalar(value)));
        constant.origins = origin.origins;
        return constant.output();
    }

    void addVariables()
    {
        for (const LoopParts::Variable &variable : m_parts.variables)
            carry(variable.merge->output(), variable.enter->inputs[0], {});
        for (const Node *node : m_nodes) {
            for (const Value &use : m_context.usesOf(*node)) {
                const bool isValueIndex =
                    use.index == 1 && roleOf(*use.node) == Role::Merge && m_parts.partOf(*use.node) == Part::Machinery;
                if (isValueIndex && !m_carriedIndex.contains(keyOf(use))) {
                    const int entered = roleOf(*use.node->inputs[0].node) == Role::Enter ? 0 : 1;
                    const Value first = constantOutside(*use.node, entered);
                    carry(use, first, constantOutside(*use.node, 1 - entered));
                }
                if (roleOf(*node) != Role::Enter && m_parts.partOf(*use.node) == Part::Outside)
                    m_invariants.push_back(use);
            }
        }
        for (const Node *enter : m_parts.invariants) {
            m_context.edit.replace(enter->output(), enter->inputs[0]);
            m_invariants.push_back(enter->inputs[0]);
        }
        if (m_parts.loopCond)
            m_context.edit.replace(m_parts.loopCond->output(), m_parts.predicate);
    }

    /// Drops control edges between the header, the body and the exits, since a While runs those in order anyway.
    void moveControlEdges()
    {
        for (Node *node : m_nodes) {
            const Part part = m_parts.partOf(*node);
            std::erase_if(node->controlInputs, [&](Node *source) {
                const Part from = m_parts.partOf(*source);
                if (from == Part::Outside)
                    m_loop.controlInputs.push_back(source);
                else if (from == Part::Header && part != Part::Header)
                    m_headerEffects.push_back(source);
                return from != part || from == Part::Machinery;
            });
        }
    }

    Value skipLoopSwitch(Value value)
    {
        value = m_context.edit.resolve(value);
        const bool isLoopSwitch = roleOf(*value.node) == Role::Switch && m_parts.partOf(*value.node) == Part::Machinery;
        return isLoopSwitch ? m_context.edit.resolve(value.node->inputs[0]) : value;
    }

    /// The header's values that a part uses, directly or through a Switch.
    Values headerValuesUsedBy(Part part)
    {
        Values used;
        for (const Node *node : nodesOf(part)) {
            for (const Value &use : m_context.usesOf(*node)) {
                if (m_parts.partOf(*skipLoopSwitch(use).node) == Part::Header)
                    used.push_back(skipLoopSwitch(use));
            }
        }
        return used;
    }

    /// The header's nodes that `values` and `roots` depend on, in program order.
    Nodes headerAncestorsOf(const Values &values, const Nodes &roots = {})
    {
        std::unordered_set<const Node *> needed(roots.begin(), roots.end());
        for (const Value &value : values)
            needed.insert(m_context.edit.resolve(value).node);
        Nodes found;
        for (Node *node : m_nodes | std::views::reverse) {
            if (!needed.contains(node) || m_parts.partOf(*node) != Part::Header)
                continue;
            found.push_back(node);
            needed.insert(node->controlInputs.begin(), node->controlInputs.end());
            for (const Value &use : m_context.usesOf(*node))
                needed.insert(use.node);
        }
        std::ranges::reverse(found);
        return found;
    }

    Nodes headerNeededBy(Part part) { return headerAncestorsOf(headerValuesUsedBy(part)); }

    Nodes nodesOf(Part part) const
    {
        return filtered(m_nodes, [&](const Node *node) { return m_parts.partOf(*node) == part; });
    }

    /// The node may be a copy that is in no region yet, which forEachUse() does not take.
    template <class Change>
    void changeUses(Node &node, Change change)
    {
        const auto changeUse = [&](Value &use) { use = use ? change(m_context.edit.resolve(use)) : use; };
        for (Node *inner : withAllInside(node)) {
            std::ranges::for_each(inner->inputs, changeUse);
            for (Region *region : inner->regions)
                std::ranges::for_each(region->results, changeUse);
        }
    }

    /// Copies header nodes, with `carriedValue(i)` in place of each Merge.
    template <class CarriedValue>
    NodeCopies copyHeader(const Nodes &header, CarriedValue carriedValue)
    {
        for (Node *node : header)
            changeUses(*node, std::identity());
        NodeCopies copies = copyNodes(m_context.graph, header);
        for (const Node *node : header) {
            Node &copy = *copies.at(node->id);
            m_copied.insert(node);
            const auto translate = [&](Value value) {
                const auto carried = m_carriedIndex.find(keyOf(value));
                return carried == m_carriedIndex.end() ? value : carriedValue(carried->second);
            };
            changeUses(copy, translate);
            if (node->regions.empty())
                continue;
            m_context.invariants[&copy] =
                transformed(m_context.usesOf(*node), [&](Value use) { return translate(copyOf(copies, use)); });
        }
        return copies;
    }

    static Value copyOf(const NodeCopies &copies, Value value)
    {
        return valueOr(copies, value.node->id, value.node)->output(value.index);
    }

    /// Points the body, or the nodes after the loop, at their own version of each value of the header.
    void connect(Part part, const Nodes &header)
    {
        const auto carriedValue = [&](int index) {
            return part == Part::Body ? m_body.parameters[index]->output() : m_loop.output(index);
        };
        const NodeCopies copies = copyHeader(header, carriedValue);
        for (const Node *node : header)
            part == Part::Body ? m_body.append(*copies.at(node->id)) : void(placeOutside(*copies.at(node->id)));
        const auto translate = [&](Value value) {
            const auto carried = m_carriedIndex.find(keyOf(value));
            return carried == m_carriedIndex.end() ? copyOf(copies, value) : carriedValue(carried->second);
        };
        for (Node *node : nodesOf(part)) {
            const Values oldUses = m_context.usesOf(*node);
            Values uses = transformed(oldUses, translate);
            if (uses == oldUses)
                continue;
            changeUses(*node, translate);
            if (!node->regions.empty())
                m_context.invariants[node] = std::move(uses);
        }
        for (const Node *gate : m_parts.switches) {
            const Value data = m_context.edit.resolve(gate->inputs[0]);
            m_context.edit.replace(gate->output(part == Part::Body ? m_parts.bodySide : 1 - m_parts.bodySide),
                                   translate(data));
            if (const auto carried = m_carriedIndex.find(keyOf(data));
                carried != m_carriedIndex.end() && part == Part::Body)
                std::ranges::copy(gate->origins, std::back_inserter(m_body.parameters[carried->second]->origins));
        }
    }

    void placeHeader()
    {
        const Nodes needed = headerAncestorsOf({m_parts.predicate}, m_headerEffects);
        const std::unordered_set<const Node *> isNeeded(needed.begin(), needed.end());
        Nodes unused = nodesOf(Part::Header);
        std::erase_if(unused, [&](const Node *node) { return m_copied.contains(node) && !isNeeded.contains(node); });
        for (Node *node : headerAncestorsOf({}, unused))
            m_condition.append(*node);
        for (Node *node : nodesOf(Part::Header)) {
            if (node->parent != &m_condition)
                markRemoved(*node);
        }
        for (size_t i = 0; i < m_carried.size(); ++i)
            m_context.edit.replace(m_carried[i].inFrame, m_condition.parameters[i]->output());
        m_condition.results = {m_parts.predicate};
        m_condition.controlResults = m_headerEffects;
    }

    void carryHeaderValues()
    {
        const Nodes header = nodesOf(Part::Header);
        const NodeCopies first = copyHeader(header, [this](int index) { return m_loop.inputs[index]; });
        for (const Node *node : header) {
            Node &copy = placeOutside(*first.at(node->id));
            std::ranges::copy(m_loop.controlInputs, std::back_inserter(copy.controlInputs));
        }
        for (const Node *effect : m_headerEffects)
            m_loop.controlInputs.push_back(first.at(effect->id));
        m_variableCount = m_carried.size();
        Values shared = headerValuesUsedBy(Part::Body);
        std::ranges::copy(headerValuesUsedBy(Part::After), std::back_inserter(shared));
        shared.push_back(m_context.edit.resolve(m_parts.predicate));
        for (const Value &value : shared) {
            if (!m_carriedIndex.contains(keyOf(value)) && m_parts.partOf(*value.node) == Part::Header)
                carry(value, copyOf(first, value), value);
        }
    }

    void placeRotatedHeader()
    {
        const Value predicate = m_context.edit.resolve(m_parts.predicate);
        const auto carried = m_carriedIndex.find(keyOf(predicate));
        m_condition.results = {carried == m_carriedIndex.end() ? predicate
                                                               : m_condition.parameters[carried->second]->output()};
        Nodes bodyEffects;
        for (const LoopParts::Variable &variable : m_parts.variables)
            std::ranges::copy(variable.next->controlInputs, std::back_inserter(bodyEffects));
        for (size_t i = 0; i < m_variableCount; ++i)
            m_context.edit.replace(m_carried[i].inFrame, nextOf(i));
        for (Node *node : nodesOf(Part::Header)) {
            m_body.append(*node);
            std::ranges::copy(bodyEffects, std::back_inserter(node->controlInputs));
        }
        m_body.controlResults = m_headerEffects;
    }

    void negateCondition()
    {
        Node &negation = makeNode(m_context.graph, Meaning::Not, m_loop.name + "/Not", m_condition.results);
        negation.origins = m_parts.predicate.node->origins;
        m_condition.append(negation);
        m_condition.results = {negation.output()};
    }

    void absorb(Node &node)
    {
        m_absorbed.push_back(&node);
        std::ranges::copy(node.origins, std::back_inserter(m_loop.origins));
    }

    void placeExit(Node &exit)
    {
        const Value source = m_context.edit.resolve(exit.inputs[0]);
        absorb(exit);
        if (source.node == &m_loop && exit.controlInputs.empty()) {
            if (m_loop.outputNames.empty() || m_loop.outputNames[source.index].empty())
                m_loop.nameOutput(source.index, exit.name);
            m_context.edit.replace(exit.output(), source);
            // A control edge from an Exit keeps its variable from being pruned, so it needs the Identity below.
            if (!m_context.isAwaited[exit.id])
                return;
        }
        Node &identity = placeOutside(makeIdentity(m_context.graph, exit.name, source));
        identity.origins = exit.origins;
        identity.controlInputs = exit.controlInputs;
        identity.controlInputs.push_back(&m_loop);
        if (m_context.edit.resolve(exit.output()) != source)
            m_context.edit.replace(exit.output(), identity.output());
        m_context.edit.replaceControl(exit, {&identity});
    }

    void placeBodyAndExits()
    {
        placeOutside(m_loop);
        for (size_t i = 0; i < m_carried.size(); ++i)
            m_body.results.push_back(nextOf(i));
        for (Node *node : m_nodes) {
            const Part part = m_parts.partOf(*node);
            if (roleOf(*node) == Role::Exit) {
                placeExit(*node);
            } else if (roleOf(*node) == Role::NextIteration || part == Part::Machinery) {
                std::ranges::copy(node->controlInputs, std::back_inserter(m_body.controlResults));
                absorb(*node);
            } else if (part == Part::Body) {
                m_body.append(*node);
            } else if (part == Part::After) {
                placeOutside(*node).controlInputs.push_back(&m_loop);
            }
        }
        m_context.invariants[&m_loop] = std::move(m_invariants);
    }

    void record()
    {
        Rewrite rewrite{.kind = RewriteKind::FrameToWhile,
                        .subject = m_loop.name,
                        .summary = counted(m_loop.outputCount(), "loop variable"),
                        .reason = "Its Enter, Merge, Switch, NextIteration and Exit nodes form one loop.",
                        .added = {m_loop.id}};
        for (Node *node : m_absorbed) {
            rewrite.removed.push_back(node->id);
            markRemoved(*node);
        }
        for (const Region *region : m_loop.regions)
            std::ranges::transform(region->nodes, std::back_inserter(rewrite.moved), &Node::id);
        m_context.report.add(std::move(rewrite));
    }

    FrameContext &m_context;
    const Nodes &m_nodes;
    const LoopParts m_parts;
    Nodes &m_outerNodes;
    Region &m_outerRegion;
    Node &m_loop;
    Region &m_condition;
    Region &m_body;
    std::vector<Carried> m_carried;
    std::unordered_map<uint64_t, int> m_carriedIndex;
    /// How many of the carried values are the frame's own, if the loop is rotated.
    size_t m_variableCount = 0;
    Values m_invariants;
    Nodes m_headerEffects;
    std::unordered_set<const Node *> m_copied;
    Nodes m_absorbed;
};

} // namespace

Values FrameContext::usesOf(const Node &node)
{
    Values uses(node.inputs.begin(), node.inputs.end());
    if (!node.regions.empty()) {
        const auto made = invariants.find(&node);
        std::ranges::copy(made == invariants.end() ? captures.of(node) : made->second, std::back_inserter(uses));
    }
    for (Value &use : uses)
        use = edit.resolve(use);
    return uses;
}

void buildWhile(FrameContext &context, const Nodes &nodes, LoopParts parts, Nodes &outerNodes)
{
    WhileBuilder(context, nodes, std::move(parts), outerNodes).build();
}

} // namespace switchyard
