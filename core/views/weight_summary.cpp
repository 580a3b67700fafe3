#include "core/views/weight_summary.h"

#include "core/costs/weights.h"
#include "core/ops/signatures.h"
#include "core/support/context.h"

#include <cmath>

namespace switchyard {
namespace {

bool isWorthSummarizing(const Tensor &tensor)
{
    constexpr int64_t longestList = 4;
    constexpr int64_t longestShape = 16;
    return isNumeric(tensor) && tensor.size() > (isFloat(tensor.dtype()) ? longestList : longestShape);
}

} // namespace

std::vector<NodeWeight> weightsAt(const Node &node)
{
    constexpr size_t maxWeights = 6;
    std::vector<NodeWeight> weights;
    const auto offer = [&](std::string argument, const Node *source) {
        const Tensor *tensor = source ? storedValueOf(*source) : nullptr;
        if (tensor && isWorthSummarizing(*tensor) && std::ranges::count(weights, source, &NodeWeight::source) == 0)
            weights.push_back({std::move(argument), source, *tensor});
    };
    offer({}, &node);
    for (int index = 0; index < std::ssize(node.inputs) && weights.size() < maxWeights; ++index) {
        if (const Node *source = storedSourceOf(node.inputs[index]))
            offer(inputLabel(node, index), source);
    }
    return weights;
}

WeightSummary summarizeWeight(const Tensor &tensor)
{
    constexpr double maxBins = 48;
    constexpr int64_t elementsBetweenPolls = 1 << 16;
    WeightSummary summary{statisticsOf(tensor)};
    const double lowest = summary.statistics.minimum;
    const double range = summary.statistics.maximum - lowest;
    if (range <= 0 || !std::isfinite(range))
        return summary;
    // Bins that held unequal numbers of integers would show stripes that the weight does not have.
    const bool isWhole = !isFloat(tensor.dtype());
    const double width = isWhole ? std::ceil((range + 1) / maxBins) : range / maxBins;
    const double bins = isWhole ? std::ceil((range + 1) / width) : maxBins;
    summary.histogram.resize(static_cast<size_t>(bins));
    for (int64_t index = 0; index < tensor.size(); ++index) {
        if (index % elementsBetweenPolls == 0)
            throwIfStopped();
        if (const double value = tensor.toDouble(index); std::isfinite(value))
            ++summary.histogram[static_cast<size_t>(std::min(bins - 1, (value - lowest) / width))];
    }
    return summary;
}

} // namespace switchyard
