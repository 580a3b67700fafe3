#include "core/compare/divergence.h"
#include "core/compare/trial.h"
#include "core/compare/verify.h"
#include "core/tensor/cast.h"

#include <fmt/core.h>

namespace switchyard {
namespace {

/// Widening loses nothing, whereas narrowing the recording would hide an overflow in the model.
std::optional<std::string> differenceFromRecording(const Tensor &computed, const Tensor &recorded,
                                                   const VerifyOptions &options)
{
    const auto areBoth = [&](bool (*isKind)(DType)) { return isKind(computed.dtype()) && isKind(recorded.dtype()); };
    const bool differInWidth = computed.dtype() != recorded.dtype() && computed.dims() == recorded.dims()
                               && (areBoth(isFloat) || areBoth(isInteger));
    const DType wide = areBoth(isFloat) ? DType::Float64 : DType::Int64;
    const auto widened = [&](const Tensor &tensor) { return differInWidth ? math::cast(tensor, wide) : tensor; };
    const double tolerance =
        std::max({options.tolerance, minToleranceOf(computed.dtype()), minToleranceOf(recorded.dtype())});
    return differenceBetween(widened(computed), widened(recorded), tolerance, options.firstName, options.secondName);
}

} // namespace

Verdict verifyAgainstRecording(const Graph &graph, const std::map<std::string, Tensor> &recorded,
                               const VerifyOptions &options)
{
    SWITCHYARD_ASSERT(options.feeds.size() == 1);
    Verdict verdict = {options.firstName, options.secondName};
    const ControlMap map(graph);
    Coverage coverage(map);
    std::vector<int64_t> stepOfNode(graph.idLimit());
    const Trial trial = runTrial(graph, options.feeds[0], options.run, {}, [&](const Machine &machine) {
        coverage.observe(machine);
        if (const Node *node = machine.event().node)
            stepOfNode[node->id] = machine.stepCount();
    });
    if (!trial.hasFinished()) {
        verdict.failure = trial.failure;
        verdict.failure->cause =
            fmt::format("The two cannot be compared, since {} fails. {}", options.firstName, trial.failure.cause);
        return verdict;
    }
    verdict.parts = controlPartsOf(*trial.program, map);
    std::ranges::copy_if(verdict.parts, std::back_inserter(verdict.unreached),
                         [&](const ControlPart &part) { return !coverage.reached().contains(part); });

    int64_t earliestStep = INT64_MAX;
    for (size_t i = 0; i < graph.outputNames.size(); ++i) {
        const std::string &name = graph.outputNames[i];
        const auto expected = recorded.find(name);
        if (expected == recorded.end()) {
            verdict.uncompared.push_back(name);
            continue;
        }
        const Node &node = *graph.root().results[i].node;
        const std::optional<std::string> found = differenceFromRecording(trial.results[i], expected->second, options);
        if (found && stepOfNode[node.id] < earliestStep) {
            earliestStep = stepOfNode[node.id];
            verdict.difference = {
                {.node = node.name, .cause = fmt::format("'{}' differs: {}.", name, *found)}, {}, options.feeds[0]};
        }
    }
    if (verdict.uncompared.size() == graph.outputNames.size())
        verdict.failure = {.cause = options.secondName + " holds no value that the model computes.",
                           .remedy =
                               Remedy("Record the model's outputs, under the names that {} lists.", Setting::Summary)};
    else if (!verdict.difference)
        verdict.agreedCount = 1;
    return verdict;
}

} // namespace switchyard
