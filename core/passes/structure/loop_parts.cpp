#include "core/passes/structure/frames_to_while.h"

#include "core/exec/frame_plan.h"
#include "core/ops/op.h"

namespace switchyard {
namespace {

using Part = LoopParts::Part;

[[noreturn]] void refuse(const Node &node, std::string cause, std::string remedy)
{
    throw Error({.node = node.name, .cause = std::move(cause), .remedy = std::move(remedy)});
}

bool hasRole(Value value, Role role)
{
    return roleOf(*value.node) == role;
}

class PartFinder {
public:
    PartFinder(FrameContext &context, const Nodes &nodes) : m_context(context), m_nodes(nodes) {}

    LoopParts find()
    {
        for (Node *node : m_nodes)
            m_loop.parts[node] = Part::Header;
        findMachinery();
        findPredicate();
        for (Node *node : m_nodes) {
            if (roleOf(*node) == Role::Switch && skipIdentities(node->inputs[1]) == m_tested)
                m_loop.switches.push_back(markMachinery(node));
        }
        if (const Value source = firstExitSource(); source && m_loop.partOf(*source.node) == Part::Machinery)
            m_loop.bodySide = 1 - source.index;
        for (Node *node : m_nodes)
            classify(*node);
        return std::move(m_loop);
    }

private:
    Node *markMachinery(Node *node)
    {
        m_loop.parts[node] = Part::Machinery;
        return node;
    }

    Value skipIdentities(Value value) const
    {
        while (hasRole(value, Role::Identity) && m_loop.partOf(*value.node) != Part::Outside)
            value = value.node->inputs[value.index];
        return value;
    }

    static bool isInvariant(const Node &enter) { return enter.attributeOr("is_constant", false); }

    void addVariable(Node &merge)
    {
        const int next = hasRole(merge.inputs[0], Role::NextIteration) ? 0 : 1;
        if (merge.inputs.size() != 2 || !hasRole(merge.inputs[1 - next], Role::Enter)
            || isInvariant(*merge.inputs[1 - next].node))
            refuse(merge, "A loop's Merge must join one NextIteration and one Enter that is not constant.",
                   "Give each loop variable an Enter, a Merge and a NextIteration of its own.");
        m_loop.variables.push_back({merge.inputs[1 - next].node, markMachinery(&merge), merge.inputs[next].node});
    }

    void findMachinery()
    {
        const Node *firstEnter = nullptr;
        for (Node *node : m_nodes) {
            const Role role = roleOf(*node);
            if (role == Role::Enter) {
                firstEnter = firstEnter ? firstEnter : node;
                if (node->attribute<std::string>("frame_name") != firstEnter->attribute<std::string>("frame_name"))
                    refuse(*node, "It and '" + firstEnter->name + "' lead to one node, but name different frames.",
                           "Give all the Enters of a loop the same frame_name.");
                if (isInvariant(*markMachinery(node)))
                    m_loop.invariants.push_back(node);
            } else if (role == Role::LoopCond) {
                if (m_loop.loopCond)
                    refuse(*node, "Its frame has another LoopCond, '" + m_loop.loopCond->name + "'.",
                           "Give each loop a frame of its own.");
                m_loop.loopCond = markMachinery(node);
            } else if (isLoopMerge(*node)) {
                addVariable(*node);
            }
        }
    }

    /// The Switch output that the first Exit takes, if it takes one.
    Value firstExitSource() const
    {
        for (const Node *node : m_nodes) {
            if (roleOf(*node) == Role::Exit && hasRole(skipIdentities(node->inputs[0]), Role::Switch))
                return skipIdentities(node->inputs[0]);
        }
        return {};
    }

    void findPredicate()
    {
        if (m_loop.loopCond) {
            m_tested = m_loop.loopCond->output();
            m_loop.predicate = m_loop.loopCond->inputs[0];
        } else if (const Value source = firstExitSource()) {
            m_loop.predicate = m_tested = skipIdentities(source.node->inputs[1]);
        } else {
            refuse(*m_nodes.front(), "Its loop has no LoopCond, and no Switch that leads to an Exit.",
                   "Add the test that ends the loop.");
        }
    }

    Part partOfValue(const Node &user, Value value) const
    {
        const Part part = m_loop.partOf(*value.node);
        const Role role = roleOf(*value.node);
        if (role == Role::NextIteration)
            refuse(user, "It uses the NextIteration '" + value.node->name + "', which only a loop's Merge may.",
                   "Use the Merge's output.");
        if (part != Part::Machinery)
            return part;
        if (role == Role::Enter && !isInvariant(*value.node))
            refuse(user, "It uses '" + value.node->name + "', which gives a value in the first iteration only.",
                   "Set is_constant on that Enter, or pass it through a Merge.");
        if (role == Role::Switch)
            return value.index == m_loop.bodySide ? Part::Body : Part::After;
        return Part::Header;
    }

    void classify(const Node &node)
    {
        const Role role = roleOf(node);
        const bool isMachinery = m_loop.partOf(node) == Part::Machinery;
        if (role == Role::Enter)
            return;
        Part part = Part::Header;
        const auto meet = [&](Part other) {
            if (other != Part::Body && other != Part::After)
                return;
            if (part != Part::Header && part != other)
                refuse(node, "It needs both the loop's body and its end, so it never runs.", "Use an Exit's output.");
            part = other;
        };
        if (!isMachinery || role != Role::Merge) {
            for (const Value &value : m_context.usesOf(node))
                meet(partOfValue(node, value));
        }
        for (const Node *control : node.controlInputs)
            meet(m_loop.partOf(*control));

        if (isMachinery && part != Part::Header)
            refuse(node, "The loop's test, or a value that it guards, depends on the outcome of that test.",
                   "Compute it from the loop's Merges.");
        if (role == Role::Exit && part != Part::After)
            refuse(node, "It can give a value before the loop ends.", "Feed it from output 0 of the loop's Switch.");
        if (role == Role::NextIteration && part == Part::After)
            refuse(node, "It runs only once the loop has ended.", "Feed it from output 1 of the loop's Switch.");
        if (!isMachinery)
            m_loop.parts[&node] = role == Role::NextIteration ? Part::Body : part;
    }

    FrameContext &m_context;
    const Nodes &m_nodes;
    LoopParts m_loop;
    /// What the loop's Switches test.
    Value m_tested;
};

} // namespace

LoopParts findLoopParts(FrameContext &context, const Nodes &nodes)
{
    return PartFinder(context, nodes).find();
}

} // namespace switchyard
