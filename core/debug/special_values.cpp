#include "core/debug/special_values.h"

#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/tensor/cast.h"

#include <cmath>

namespace switchyard {
namespace {

template <class T>
bool anyIs(std::span<const T> values, Special special)
{
    return special == Special::NaN ? std::ranges::any_of(values, [](T value) { return std::isnan(value); })
                                   : std::ranges::any_of(values, [](T value) { return std::isinf(value); });
}

std::shared_ptr<const SpecialOrigin> originHere(const Machine &machine, const Node &node)
{
    return std::make_shared<SpecialOrigin>(SpecialOrigin{&node, machine.stepCount(), machine.within()});
}

} // namespace

bool holds(const Tensor &tensor, Special special)
{
    const Tensor &stored = tensor.repeatedHead() ? *tensor.repeatedHead() : tensor;
    if (isComplex(stored.dtype()))
        return holds(math::bitcast(stored, stored.dtype() == DType::Complex64 ? DType::Float32 : DType::Float64),
                     special);
    if (stored.dtype() == DType::Float32)
        return anyIs(stored.values<float>(), special);
    if (stored.dtype() == DType::Float64)
        return anyIs(stored.values<double>(), special);
    for (int64_t index = 0; isFloat(stored.dtype()) && index < stored.size(); ++index) {
        if (special == Special::NaN ? std::isnan(stored.toDouble(index)) : std::isinf(stored.toDouble(index)))
            return true;
    }
    return false;
}

bool hasJustMade(const Machine &machine, Special special)
{
    if (machine.event().kind != Event::Kind::Evaluated)
        return false;
    const Node &node = *machine.event().node;
    const Role role = roleOf(node);
    if (role == Role::Variable)
        return holds(node.attributeOr(savedValueAttribute, Tensor()), special);
    bool isInOutputs = false;
    for (int i = 0; (role == Role::Plain || role == Role::Input) && i < node.outputCount(); ++i)
        isInOutputs = isInOutputs || holds(machine.value(node.output(i)), special);
    return isInOutputs && std::ranges::none_of(node.inputs, [&](const Value &input) {
               return isHandle(machine.value(input).dtype()) || holds(machine.value(input), special);
           });
}

SpecialTracer::Origin SpecialTracer::find(const Machine &machine, Value value) const
{
    if (!value)
        return {};
    const Tensor &tensor = machine.value(value);
    if (const auto *handle = tensor.dtype() == DType::Resource ? tensor.handleAs<ResourceHandle>() : nullptr) {
        const auto found = m_ofResource.find(handle->id);
        return found == m_ofResource.end() ? Origin() : found->second;
    }
    if (tensor.dtype() != DType::Variant && !holds(tensor, m_special))
        return {};
    if (constantOf(*value.node))
        return tensor.handle() ? Origin() : originHere(machine, *value.node);
    const auto found = m_ofValue.find(keyOf(value));
    return found != m_ofValue.end() ? found->second : tensor.handle() ? Origin() : m_latest;
}

void SpecialTracer::set(Value value, Origin origin)
{
    if (origin)
        m_ofValue[keyOf(value)] = std::move(origin);
    else
        m_ofValue.erase(keyOf(value));
}

void SpecialTracer::observe(const Machine &machine)
{
    const Event &event = machine.event();
    if (event.kind == Event::Kind::Evaluated)
        observeNode(machine, *event.node);
    else if (event.isOfLoop() && isLoop(roleOf(*event.node)))
        observeLoop(machine, *event.node);
    else if (event.kind == Event::Kind::Branch)
        m_chosen[event.node] = event.index;
}

void SpecialTracer::observeNode(const Machine &machine, const Node &node)
{
    const Role role = roleOf(node);
    if (isConditional(role) || role == Role::Call) {
        for (int i = 0; i < node.outputCount(); ++i)
            set(node.output(i), find(machine, node.regions[m_chosen[&node]]->results[i]));
        return;
    }
    Origin source;
    if (hasJustMade(machine, m_special))
        source = m_latest = originHere(machine, node);
    for (size_t i = 0; !source && i < node.inputs.size(); ++i)
        source = find(machine, node.inputs[role == Role::Merge ? machine.event().index : i]);
    for (int i = 0; i < node.outputCount(); ++i)
        set(node.output(i), role == Role::Identity ? find(machine, node.inputs[i]) : source);

    const Value first = role == Role::Variable ? node.output() : node.inputs.empty() ? Value() : node.inputs[0];
    if (const auto *handle = source ? machine.value(first).handleAs<ResourceHandle>() : nullptr)
        m_ofResource.emplace(handle->id, source);
}

void SpecialTracer::observeLoop(const Machine &machine, const Node &loop)
{
    const LoopForm form = loopForm(loop);
    const bool isFirst = machine.event().index == 0;
    const bool hasEnded = machine.event().kind == Event::Kind::LoopEnd;
    // The parameters hold their new values already, so one that was a result is looked up by what it held.
    const auto ofResult = [&](int index) {
        const Value result = form.body->results[form.firstResult + index];
        const auto found = m_ofValue.find(keyOf(result));
        return result.node->isParameter() && found != m_ofValue.end() ? found->second : find(machine, result);
    };
    std::vector<Origin> next;
    for (int i = 0; i < loop.outputCount(); ++i) {
        const bool isCarried = i < form.carriedCount;
        next.push_back(!isFirst ? ofResult(i) : isCarried ? find(machine, loop.inputs[form.firstInput + i]) : Origin());
    }
    for (int i = 0; i < loop.outputCount(); ++i) {
        if (i < form.carriedCount)
            set(hasEnded ? loop.output(i) : form.body->parameters[form.firstParameter + i]->output(), next[i]);
        else if (isFirst || !m_ofValue.contains(keyOf(loop.output(i)))) // A scan output keeps its first.
            set(loop.output(i), next[i]);
    }
    for (size_t i = form.carriedCount; roleOf(loop) == Role::Scan && i < loop.inputs.size(); ++i)
        set(form.body->parameters[i]->output(), find(machine, loop.inputs[i]));
}

std::optional<SpecialOrigin> SpecialTracer::originOf(const Machine &machine, Value value) const
{
    const Origin origin = find(machine, value);
    return origin ? std::optional(*origin) : std::nullopt;
}

} // namespace switchyard
