#include "core/graph/input_conditions.h"

#include "core/support/error.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

/// For a dimension whose bound lies wholly outside its declared range, the end of the bound that comes nearest.
std::optional<int64_t> nearestWithinBound(const Graph &graph, const std::string &name)
{
    const auto bound = graph.dimensionBounds.find(name);
    const auto declared = graph.declaredRanges.find(name);
    if (bound == graph.dimensionBounds.end() || declared == graph.declaredRanges.end())
        return std::nullopt;
    if (bound->second.lowest > declared->second.highest)
        return bound->second.lowest;
    return bound->second.highest < declared->second.lowest ? std::optional(bound->second.highest) : std::nullopt;
}

} // namespace

std::string InputSize::text() const
{
    return axis ? fmt::format("{}.shape[{}]", input, *axis) : input;
}

std::span<const InputCondition> inputConditionsOf(const Graph &graph)
{
    const auto *details = dynamic_cast<const ConditionalDetails *>(graph.fileDetails.get());
    return details ? details->inputConditions : std::span<const InputCondition>();
}

std::optional<int64_t> knownSize(const Graph &graph, const Feeds &feeds, const InputSize &size)
{
    const auto input = std::ranges::find(graph.inputs, size.input, &GraphInput::name);
    if (input == graph.inputs.end())
        return size.pinned;
    const auto fed = feeds.find(size.input);
    const Tensor value = input->pinned || fed == feeds.end() ? input->pinned : fed->second;
    if (!size.axis)
        return value && isInteger(value.dtype()) && value.size() == 1 ? std::optional(value.toInt()) : std::nullopt;
    const Shape &declared = input->node->outputs[0].shape;
    if (*size.axis >= declared.rank())
        return std::nullopt;
    // A feed that does not fit its input has a message of its own.
    const int64_t dim = value && declared.admits(value.dims()) ? value.dim(*size.axis) : declared.dim(*size.axis);
    return dim != unknownDim ? dim : nearestWithinBound(graph, dimensionName(*input, *size.axis));
}

void requireInputConditions(const Graph &graph, const Feeds &feeds)
{
    for (const InputCondition &condition : inputConditionsOf(graph)) {
        Dims numbers;
        std::string found;
        for (const InputSize &size : condition.sizes) {
            if (const std::optional<int64_t> number = knownSize(graph, feeds, size))
                found +=
                    fmt::format("{}{} is {}", found.empty() ? "" : " and ", size.text(), numbers.emplace_back(*number));
        }
        if (numbers.size() == condition.sizes.size() && !condition.holds(numbers))
            throw Error({.node = condition.sizes.at(0).input,
                         .cause = fmt::format("The model was exported on the condition that {}, but {}.",
                                              condition.text, found),
                         .remedy = "Use sizes that meet it, or export the model again with an example of the sizes "
                                   "that you need."});
    }
}

void settleInputConditions(Graph &graph)
{
    requireInputConditions(graph, {});
    const auto isPinned = [](const GraphInput &input) { return bool(input.pinned); };
    if (inputConditionsOf(graph).empty() || std::ranges::none_of(graph.inputs, isPinned))
        return;
    const auto details = dynamic_cast<const ConditionalDetails &>(*graph.fileDetails).copy();
    for (InputCondition &condition : details->inputConditions) {
        for (InputSize &size : condition.sizes)
            size.pinned = knownSize(graph, {}, size);
    }
    graph.fileDetails = details;
}

} // namespace switchyard
