#include "core/debug/special_values.h"

#include "core/analysis/value_names.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/support/ranges.h"

namespace switchyard {
namespace {

std::shared_ptr<const SpecialOrigin> originHere(const Machine &machine, const SpecialArrival &arrival)
{
    return std::make_shared<SpecialOrigin>(SpecialOrigin{arrival, machine.stepCount(), machine.within()});
}

} // namespace

SpecialTracer::Origin SpecialTracer::find(const Machine &machine, Value value) const
{
    if (!value)
        return {};
    const Tensor &tensor = machine.value(value);
    if (tensor.dtype() == DType::Resource)
        return trailOf(machine, value);
    if (tensor.dtype() != DType::Variant && !holds(tensor, m_special))
        return {};
    if (const Node &source = *sourceOf(value).node; constantOf(source))
        return tensor.handle() ? Origin() : originHere(machine, {&source, SpecialArrival::Way::Constant});
    return valueOr(m_ofValue, keyOf(value), tensor.handle() ? Origin() : m_latest);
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
    else if (event.isOfLoop() && isLoop(*event.node))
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
    const Value first = role == Role::Variable ? node.output() : node.inputs.empty() ? Value() : node.inputs[0];
    Origin source;
    if (const std::optional<SpecialArrival> arrival = findArrival(machine, m_special)) {
        // An update of a variable that held one already is not where it came from.
        source = arrival->way == SpecialArrival::Way::Written ? trailOf(machine, first) : Origin();
        source = m_latest = source ? source : originHere(machine, *arrival);
    }
    for (size_t i = 0; !source && i < node.inputs.size(); ++i)
        source = find(machine, node.inputs[role == Role::Merge ? machine.event().index : i]);
    for (int i = 0; i < node.outputCount(); ++i)
        set(node.output(i), role == Role::Identity ? find(machine, node.inputs[i]) : source);

    if (role == Role::Plain || role == Role::Variable)
        observeHolder(machine, first, source);
}

void SpecialTracer::observeHolder(const Machine &machine, Value holder, const Origin &source)
{
    const Tensor &tensor = machine.value(holder);
    const auto *handle = tensor.handleAs<ResourceHandle>();
    if (!handle && !(holder && roleOf(*sourceOf(holder).node) == Role::Variable))
        return;
    const Tensor content = source || trailOf(machine, holder) ? machine.contentOf(tensor) : Tensor();
    const bool isClean = !content.handle() && !holds(content, m_special);
    if (!handle)
        set(sourceOf(holder), isClean ? Origin() : source);
    else if (isClean)
        m_ofResource.erase(handle->id);
    else if (source)
        m_ofResource.emplace(handle->id, source);
}

SpecialTracer::Origin SpecialTracer::trailOf(const Machine &machine, Value holder) const
{
    if (const auto *handle = machine.value(holder).handleAs<ResourceHandle>())
        return valueOr(m_ofResource, handle->id, {});
    return valueOr(m_ofValue, keyOf(sourceOf(holder)), {});
}

void SpecialTracer::observeLoop(const Machine &machine, const Node &loop)
{
    const LoopForm form = loopForm(loop);
    const bool isFirst = machine.event().index == 0;
    const bool hasEnded = machine.event().kind == Event::Kind::LoopEnd;
    // The parameters hold their new values already, so one that was a result is looked up by what it held.
    const auto ofResult = [&](int index) {
        const Value result = form.next(index);
        const auto found = m_ofValue.find(keyOf(result));
        return result.node->isParameter() && found != m_ofValue.end() ? found->second : find(machine, result);
    };
    std::vector<Origin> next;
    for (int i = 0; i < loop.outputCount(); ++i) {
        const bool isCarried = i < form.carriedCount;
        next.push_back(!isFirst ? ofResult(i) : isCarried ? find(machine, form.first(i)) : Origin());
    }
    for (int i = 0; i < loop.outputCount(); ++i) {
        if (i < form.carriedCount)
            set(hasEnded ? loop.output(i) : form.parameter(i), next[i]);
        else if (isFirst || !m_ofValue.contains(keyOf(loop.output(i)))) // A scan output keeps its first.
            set(loop.output(i), next[i]);
    }
    for (size_t i = form.carriedCount; form.scannedCount > 0 && i < loop.inputs.size(); ++i)
        set(form.body->parameters[i]->output(), find(machine, loop.inputs[i]));
}

std::optional<SpecialOrigin> SpecialTracer::originOf(const Machine &machine, Value value) const
{
    const Origin origin = find(machine, value);
    return origin ? std::optional(*origin) : std::nullopt;
}

} // namespace switchyard
