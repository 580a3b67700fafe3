#include "core/views/debug_run.h"

#include "core/debug/array_rows.h"
#include "core/graph/op_signature.h"
#include "core/ops/control_flow.h"
#include "core/views/unrolled_copies.h"

#include <ranges>

namespace switchyard {
namespace {

/// Lowering moves a loop's condition to the end of its body, where it has the values of another iteration.
bool isOfCondition(const Node &node, const Conversion &conversion, const Provenance &provenance)
{
    const auto liesInCondition = [&conversion](NodeId id) {
        const Region *region = conversion.after().find(id)->parent;
        while (region && region->kind != RegionKind::Condition)
            region = region->enclosing();
        return region != nullptr;
    };
    // A body may have its own copy of such a node, with the same origin and name.
    return std::ranges::any_of(node.origins, [&](NodeId origin) {
        return std::ranges::any_of(provenance.counterparts(origin, Stage::After), liesInCondition);
    });
}

/// Whether it lost an output on the way from stage to stage, so that "while:2" is not one value in all of them.
bool isRenumbered(const Node &node, const Conversion &conversion)
{
    return std::ranges::any_of(conversion.stages, [&node](const auto &entry) {
        const Node *same = entry.second->find(node.id);
        return same && same->outputCount() != node.outputCount();
    });
}

/// The output of the same loop in another stage, found by its variable's parameter, which keeps its id.
Value sameLoopOutput(Value value, const Node &loop)
{
    const LoopForm from = loopForm(*value.node);
    const LoopForm to = loopForm(loop);
    for (int index = 0; value.index < from.carriedCount && index < to.carriedCount; ++index) {
        if (to.parameter(index).node->id == from.parameter(value.index).node->id)
            return loop.output(index);
    }
    return {};
}

} // namespace

Value RunMoment::own(Value value, const Provenance &provenance) const
{
    if (!value)
        return {};
    const Node *same = graph().find(value.node->id);
    if (same && same->outputCount() == value.node->outputCount())
        return same->output(value.index);
    const Role role = roleOf(*value.node);
    if (same && (role == Role::Loop))
        return sameLoopOutput(value, *same);
    const bool isLowered =
        conversion->stages.contains(Stage::Onnx) && conversion->graph(Stage::Onnx).find(value.node->id) == value.node;
    const bool crossesLowering = isLowered != (stage == Stage::Onnx);
    // As in a loop, a node has the value of the last iteration that ran it.
    if (const auto copies = copiesOf(*value.node, graph(), stage, provenance); !copies.empty()) {
        const auto lastFirst = copies | std::views::reverse;
        const auto done =
            std::ranges::find(lastFirst, NodeState::Done, [this](const Node *copy) { return states[copy->id]; });
        const Node &copy = done == lastFirst.end() ? *copies.front() : **done;
        return copy.outputCount() == value.node->outputCount() ? copy.output(value.index) : Value();
    }
    for (const NodeId id : provenance.counterparts(value.node->id, stage)) {
        const Node &other = *graph().find(id);
        const bool bothHaveRegions = !other.regions.empty() && !value.node->regions.empty();
        if (bothHaveRegions && (isRenumbered(other, *conversion) || isRenumbered(*value.node, *conversion)))
            continue;
        for (int index = 0; index < other.outputCount(); ++index) {
            const bool isLoopVariable = (role == Role::Parameter && roleOf(other) == Role::Merge)
                                        || (role == Role::Merge && other.isParameter() && value.index == 0);
            const bool isNamesake = other.output(index).name() == value.name();
            // Lowering also adds loop variables of its own, and turns lists into tensors.
            const bool isSame = !crossesLowering
                                    ? isLoopVariable || isNamesake
                                    : isNamesake && other.outputs[index].dtype == value.type().dtype
                                          && !isOfCondition(isLowered ? other : *value.node, *conversion, provenance);
            if (isSame)
                return other.output(index);
        }
    }
    return {};
}

Tensor RunMoment::valueOf(Value value) const
{
    return value && states[value.node->id] == NodeState::Done ? shownValue(machine, value) : Tensor();
}

std::string RunMoment::whyAbsent(Value value) const
{
    if (isOver[value.node->id]) {
        const Region *region = value.node->parent;
        while (region->kind != RegionKind::Body && region->kind != RegionKind::Function)
            region = region->enclosing();
        return region->kind == RegionKind::Body ? "loop ended" : "call ended";
    }
    switch (states[value.node->id]) {
    case NodeState::Unneeded:
        return "not needed";
    case NodeState::NotTaken:
        return "not taken";
    case NodeState::Dead:
        return "dead";
    case NodeState::Done:
        return isDataflowControl(roleOf(*value.node)) ? "dead" : "not needed";
    default:
        return value.node == node && hasFailed() ? "failed" : "not yet";
    }
}

bool RunMoment::isChanged(Value value) const
{
    return std::ranges::any_of(changes, [&](const ValueChange &change) {
        return change.value == value && change.step <= step() && change.pass == machine.passOf(*value.node);
    });
}

std::string_view RunMoment::prefixOf(Value value)
{
    const OpSignature *signature = value.node->signature;
    const bool isRef =
        signature && value.index < std::ssize(signature->outputs) && signature->outputs[value.index].isRef;
    return isRef || value.type().dtype == DType::Resource || arrayBehind(value) ? "now " : "";
}

Value RunMoment::findSpecial(const Node *around, Special special) const
{
    Values values = around ? Values() : graph().root().results;
    for (int index = 0; around && index < around->outputCount(); ++index)
        values.push_back(around->output(index));
    if (around)
        values.insert(values.end(), around->inputs.begin(), around->inputs.end());
    const auto found = std::ranges::find_if(values, [&](Value value) { return holds(valueOf(value), special); });
    return found == values.end() ? Value() : *found;
}

} // namespace switchyard
