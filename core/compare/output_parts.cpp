#include "core/compare/output_parts.h"

#include "core/compare/precision.h"
#include "core/graph/walk.h"
#include "core/ops/kernel_call.h"
#include "core/support/ranges.h"
#include "core/tensor/cast.h"
#include "core/tensor/rearrange.h"

#include <map>
#include <unordered_set>

namespace switchyard {
namespace {

/// Rounding may flip a Select's choice, so its sides are no parts.
bool copies(const Node &node)
{
    const Op &op = opOf(node);
    return op.copiesFrom && op.evaluate && op.meaning != Meaning::Select;
}

bool isCopied(const Node &node, int input)
{
    return node.inputs[input] && opOf(node).copiesFrom->holds(node, input);
}

bool givesRegionsResults(const Node &node)
{
    return roleOf(node) == Role::Call || isConditional(roleOf(node));
}

/// The input that has the same elements in the same places, if there is one.
Value passedOn(Value value)
{
    const Node &node = *value.node;
    if (roleOf(node) == Role::Identity)
        return node.inputs[value.index];
    return value.index == 0 && convertsItsInput(node) ? node.inputs[0] : Value();
}

} // namespace

PartTracker::PartTracker(const Graph &graph, const std::vector<size_t> &places)
    : m_graph(graph), m_places(places), m_isFollowed(graph.idLimit())
{
    std::unordered_set<uint64_t> seen;
    for (Values pending = transformed(places, [&](size_t place) { return graph.root().results[place]; });
         !pending.empty();) {
        const Value value = takeLast(pending);
        if (!value || !seen.insert(keyOf(value)).second)
            continue;
        const Node &node = *value.node;
        m_isFollowed[node.id] = true;
        pending.push_back(passedOn(value));
        for (int i = 0; copies(node) && i < std::ssize(node.inputs); ++i)
            pending.push_back(isCopied(node, i) ? node.inputs[i] : Value());
        for (size_t i = 0; givesRegionsResults(node) && i < node.regions.size(); ++i)
            pending.push_back(node.regions[i]->results[value.index]);
    }
}

void PartTracker::observe(const Machine &machine)
{
    const Event &event = machine.event();
    if (!event.node || !m_isFollowed[event.node->id])
        return;
    if (event.kind == Event::Kind::Branch)
        m_branchesTaken[event.node->id] = event.index;
    else if (event.kind == Event::Kind::Evaluated && copies(*event.node))
        label(*event.node, machine);
}

const Tensor *PartTracker::labelsOf(Value value) const
{
    while (value && !copies(*value.node)) {
        const Node &node = *value.node;
        value = givesRegionsResults(node)
                    ? node.regions[valueOr(m_branchesTaken, node.id, int64_t{0})]->results[value.index]
                    : passedOn(value);
    }
    const auto found = value ? m_labels.find(keyOf(value)) : m_labels.end();
    return found == m_labels.end() ? nullptr : &found->second;
}

void PartTracker::label(const Node &node, const Machine &machine)
{
    const int count = static_cast<int>(node.inputs.size());
    int copiedCount = 0;
    bool hasLabels = false;
    for (int i = 0; i < count; ++i) {
        if (node.inputs[i] && !machine.value(node.inputs[i]))
            return;
        copiedCount += isCopied(node, i);
        hasLabels = hasLabels || (isCopied(node, i) && labelsOf(node.inputs[i]));
    }
    if (copiedCount < 2 && !hasLabels)
        return;
    try {
        Tensors inputs(count);
        std::vector<const Tensor *> given(count);
        for (int i = 0; i < count; ++i) {
            const Value input = node.inputs[i];
            if (!input)
                continue;
            given[i] = &inputs[i];
            if (!isCopied(node, i)) {
                inputs[i] = machine.value(input);
            } else if (const Tensor *labels = labelsOf(input)) {
                inputs[i] = *labels;
            } else {
                m_sources.push_back(input);
                inputs[i] =
                    math::fill(machine.value(input).dims(), Tensor::scalar(static_cast<int32_t>(m_sources.size())));
            }
        }
        Tensors outputs(node.outputs.size());
        KernelCall call(node, given, outputs, nullptr);
        opOf(node).evaluate(call);
        for (int i = 0; i < node.outputCount(); ++i) {
            if (outputs[i] && outputs[i].dtype() == DType::Int32)
                m_labels[keyOf(node.output(i))] = std::move(outputs[i]);
        }
    } catch (const Error &) {
        return; // The kernel takes no labels, so its result counts as one part.
    }
}

std::vector<OutputParts> PartTracker::parts() const
{
    std::vector<OutputParts> found(m_graph.root().results.size());
    for (const size_t place : m_places) {
        if (const Tensor *labels = labelsOf(m_graph.root().results[place]))
            found[place] = {*labels, m_sources};
    }
    return found;
}

PartError worstPart(const Tensor &a, const Tensor &b, const OutputParts &parts)
{
    if (!parts.labels || !isFloat(a.dtype()) || parts.labels.dims() != a.dims() || a.dims() != b.dims())
        return {};
    const std::span<const int32_t> labels = parts.labels.values<int32_t>();
    std::map<int32_t, std::vector<int64_t>> places;
    for (int64_t index = 0; index < std::ssize(labels); ++index)
        places[labels[index]].push_back(index);
    places.erase(0);
    PartError worst;
    for (const auto &[label, indices] : places) {
        const auto partOf = [&indices = indices](const Tensor &whole) {
            Tensor part = Tensor::zeros(DType::Float64, {std::ssize(indices)});
            std::ranges::transform(indices, part.mutableValues<double>().begin(),
                                   [&whole](int64_t index) { return whole.toDouble(index); });
            return part;
        };
        if (const double error = errorBetween(partOf(a), partOf(b), true).relative; error > worst.relative)
            worst = {label, error};
    }
    return worst;
}

Tensor onlyPart(const Tensor &tensor, const OutputParts &parts, int32_t label)
{
    Tensor part = Tensor::zeros(DType::Float64, tensor.dims());
    const std::span<double> values = part.mutableValues<double>();
    const std::span<const int32_t> labels = parts.labels.values<int32_t>();
    for (int64_t index = 0; index < tensor.size(); ++index)
        values[index] = labels[index] == label ? tensor.toDouble(index) : 0;
    return math::cast(part, tensor.dtype());
}

} // namespace switchyard
