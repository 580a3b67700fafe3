#include "core/compare/suspect.h"
#include "core/compare/trial.h"
#include "core/compare/verify.h"

#include <fmt/format.h>

namespace switchyard {

Verdict verifyAgainstRecording(const Graph &graph, const std::map<std::string, Tensor> &recorded,
                               const VerifyOptions &options)
{
    SWITCHYARD_ASSERT(options.feeds.size() == 1);
    Verdict verdict = {options.firstName, options.secondName};
    verdict.tolerance = {.value = options.tolerance.value_or(Tolerance().value), .ignoresWidth = true};
    if (options.listsLayers)
        verdict.layers.emplace();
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
    std::vector<Layer> layers;
    SuspectSearch search = {{}, verdict.tolerance.value, options.secondName, options.firstName};
    for (size_t i = 0; i < graph.outputNames.size(); ++i) {
        const std::string &name = graph.outputNames[i];
        const auto expected = recorded.find(name);
        if (expected == recorded.end()) {
            verdict.uncompared.push_back(name);
            continue;
        }
        const Value value = graph.root().results[i];
        const Node &node = *value.node;
        const Tensor &result = trial.results[i];
        const std::optional<std::string> found =
            differenceBetween(result, expected->second, verdict.tolerance, options.firstName, options.secondName);
        if (found)
            search.faulty.push_back(value);
        if (options.listsLayers && !result.handle() && areOfOneKind(result.dtype(), expected->second.dtype()))
            layers.push_back({name, value, {}, {{stepOfNode[node.id], {}, errorBetween(expected->second, result)}}});
        if (found && stepOfNode[node.id] < earliestStep) {
            earliestStep = stepOfNode[node.id];
            verdict.difference = {
                {.node = node.name, .cause = fmt::format("'{}' differs: {}.", name, *found)}, {}, options.feeds[0]};
        }
    }
    if (options.listsLayers)
        verdict.layers = rowsOf(layers, true);
    if (options.listsLayers && verdict.difference)
        verdict.suspect = findSuspect(graph, layers, search);
    if (verdict.uncompared.size() == graph.outputNames.size())
        verdict.failure = {.cause = options.secondName + " holds no value that the model computes.",
                           .remedy =
                               Remedy("Record the model's outputs, under the names that {} lists.", Setting::Summary)};
    else if (!verdict.difference)
        verdict.agreedCount = 1;
    return verdict;
}

} // namespace switchyard
