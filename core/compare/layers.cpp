#include "core/compare/layers.h"

#include "core/graph/walk.h"
#include "core/tensor/cast.h"

namespace switchyard {
namespace {

/// A layer as it would be if one pair were the true one.
struct Candidate {
    Layer layer;
    int64_t count = 0;
    double errorSum = 0;
    double worstKept = 0;

    double meanError() const { return errorSum / static_cast<double>(count); }
};

Tensor dequantized(const Tensor &integers, const Quantization &quantization)
{
    const Tensor stored = math::cast(integers, DType::Float32);
    Tensor floats = Tensor::uninitialized(DType::Float32, stored.dims());
    std::ranges::transform(stored.values<float>(), floats.mutableValues<float>().begin(), [&](float value) {
        return static_cast<float>((value - quantization.zeroPoint) * quantization.scale);
    });
    return floats;
}

/// Nothing if the values show that the two only share a name.
std::optional<TensorError> errorAt(const Meeting &meeting, const ValueTwins &twins)
{
    const auto &[reference, value] = twins.pairs[meeting.pair];
    const auto quantization = twins.quantizations.find(keyOf(value));
    const bool standsForFloats = quantization != twins.quantizations.end() && isFloat(meeting.first.dtype())
                                 && meeting.first.dtype() != meeting.second.dtype();
    const bool isSameOp = reference.node->op.name() == value.node->op.name()
                          && opOf(*reference.node).dialect == opOf(*value.node).dialect;
    if (!(standsForFloats || areOfOneKind(meeting.first.dtype(), meeting.second.dtype()))
        || !(isSameOp || meeting.first.dims() == meeting.second.dims()))
        return std::nullopt;
    return errorBetween(meeting.first,
                        standsForFloats ? dequantized(meeting.second, quantization->second) : meeting.second);
}

} // namespace

std::vector<Layer> measureLayers(const std::shared_ptr<const Program> &reference,
                                 const std::shared_ptr<const Program> &subject, const ValueTwins &twins,
                                 size_t memoryBudget)
{
    // These bound the memory, however long a loop runs.
    constexpr double clearlyWorse = 1.25;
    const int64_t keptInFull = std::clamp<int64_t>(40'000 / (std::ssize(twins.pairs) + 1), 1, 64);

    std::vector<Candidate> candidates(twins.pairs.size());
    runSideBySide(reference, subject, twins.pairs, memoryBudget, [&](const Meeting &meeting) {
        const std::optional<TensorError> error = errorAt(meeting, twins);
        if (!error)
            return true;
        Candidate &candidate = candidates[meeting.pair];
        if (candidate.count++ == 0) {
            const ValuePair &pair = twins.pairs[meeting.pair];
            candidate.layer = {pair.first.name(), pair.second, meeting.loops, {}, pair.first};
        }
        // No finite error is above 2.
        candidate.errorSum += std::min(error->relative, 2.0);
        if (candidate.count <= keptInFull || error->relative > clearlyWorse * candidate.worstKept) {
            candidate.worstKept = std::max(candidate.worstKept, error->relative);
            candidate.layer.measurements.push_back({meeting.step, meeting.within, *error});
        }
        return true;
    });

    std::vector<Layer> layers;
    double leastError = 0;
    for (Candidate &candidate : candidates) {
        if (candidate.count == 0)
            continue;
        if (layers.empty() || layers.back().value != candidate.layer.value)
            layers.emplace_back();
        else if (candidate.meanError() >= leastError)
            continue;
        leastError = candidate.meanError();
        layers.back() = std::move(candidate.layer);
    }
    return layers;
}

std::vector<LayerMeasurement> inRunOrder(std::span<const Layer> layers)
{
    std::vector<LayerMeasurement> all;
    for (const Layer &layer : layers) {
        for (const Layer::Measurement &measurement : layer.measurements)
            all.push_back({&layer, &measurement});
    }
    // A loop's last variables and its outputs come in one step.
    std::ranges::stable_sort(all, {}, [](const LayerMeasurement &entry) {
        return std::pair(entry.measurement->step, -std::ssize(entry.measurement->within));
    });
    return all;
}

std::vector<Verdict::LayerRow> rowsOf(std::span<const Layer> layers, bool areOfFirst)
{
    std::vector<Verdict::LayerRow> rows;
    for (const auto &[layer, measurement] : inRunOrder(layers)) {
        const Node &node = *layer->value.node;
        const auto reference = layer->reference ? std::optional(layer->reference.node->id) : std::nullopt;
        rows.push_back({layer->tensor, node.name, std::string(titleOf(node)), measurement->within, measurement->error,
                        areOfFirst ? node.id : reference, areOfFirst ? reference : node.id});
    }
    return rows;
}

} // namespace switchyard
