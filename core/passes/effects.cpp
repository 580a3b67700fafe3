#include "core/passes/effects.h"

#include "core/ops/op.h"
#include "core/ops/signatures.h"

#include <ranges>

namespace switchyard {
namespace {

uint8_t ownEffects(const Node &node)
{
    const Op &op = opOf(node);
    if (op.role == Role::Variable || op.category == Category::Random || !isStateful(node))
        return 0;
    if (readsVariable(node) || node.op.isTensorFlow("IsVariableInitialized"))
        return Effects::UsesState | Effects::UsesSharedState;
    const std::string &name = node.op.name();
    const bool makesHandle =
        std::ranges::any_of(node.outputs, [](const ValueType &type) { return isHandle(type.dtype); });
    if (isKnown(node) && (name.starts_with("TensorArray") || (makesHandle && op.category == Category::Data)))
        return Effects::UsesState;
    if (name == "Assert" || name.starts_with("Print"))
        return Effects::Acts | Effects::UsesState;
    return Effects::Acts | Effects::UsesState | Effects::UsesSharedState;
}

bool breaksStructure(const Node &node)
{
    return isDataflowControl(roleOf(node)) || roleOf(node) == Role::ControlTrigger;
}

} // namespace

bool isRef(Value value)
{
    const Role role = roleOf(*value.node);
    if (role == Role::Constant || !value.node->regions.empty())
        return false;
    const ArgumentSignature *argument = placeOfOutput(*value.node, value.index).argument;
    return argument && argument->isRef;
}

bool readsVariable(const Node &node)
{
    constexpr std::string_view readers[] = {"ReadVariableOp", "ResourceGather",     "ResourceGatherNd",
                                            "VariableShape",  "VarIsInitializedOp", "DisableCopyOnRead"};
    return std::ranges::count(readers, node.op.name()) && node.op.isTensorFlow();
}

Effects::Effects(const Graph &graph) : m_own(graph.idLimit()), m_upstream(graph.idLimit())
{
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    bool isPure = true;
    for (const Node *node : nodes | std::views::reverse) {
        const uint8_t own = m_own[node->id] |= ownEffects(*node);
        if (own && node->parent->owner)
            m_own[node->parent->owner->id] |= own;
        isPure = isPure && !own && !breaksStructure(*node);
    }
    if (isPure)
        return;
    m_captures.emplace(graph.root());
    for (const Node *node : nodes) {
        uint8_t &upstream = m_upstream[node->id] = m_own[node->id];
        const Node *owner = node->parent->owner;
        if (breaksStructure(*node) || (owner && isUnstructured(*owner)))
            upstream |= Unstructured;
        forEachDependency(*node, *m_captures, [&](const Node &source) {
            if (source.parent == node->parent)
                upstream |= m_upstream[source.id];
        });
    }
}

void keepEffects(Graph &graph)
{
    const Effects effects(graph);
    for (Region *region : regionsWithin(graph.root())) {
        std::vector<Node *> &kept = region->controlResults;
        const auto isKept = [&](const Node *node) {
            return effects.has(*node, Effects::Acts) && !effects.isUnstructured(*node);
        };
        std::erase_if(kept, isKept);
        std::ranges::copy_if(region->nodes, std::back_inserter(kept), isKept);
    }
}

} // namespace switchyard
