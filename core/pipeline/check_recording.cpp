#include "core/pipeline/check_recording.h"

#include "core/analysis/effects.h"
#include "core/ops/op.h"
#include "core/passes/boundary/find_tensor.h"
#include "core/pipeline/feed_files.h"

namespace switchyard {
namespace {

/// Whether it is just a weight or an input, or a copy of one.
bool isStoredOrFed(Value value)
{
    while (roleOf(*value.node) == Role::Identity || (readsVariable(*value.node) && value.node->inputs.size() == 1))
        value = value.node->inputs[value.index];
    const Role role = roleOf(*value.node);
    return role == Role::Constant || role == Role::Input || role == Role::Variable;
}

} // namespace

Verdict checkAgainstRecording(std::shared_ptr<const Conversion> conversion, Stage stage, const Feeds &recorded,
                              VerifyOptions options)
{
    const Graph &before = conversion->before();
    ModelOptions withInnerTensors = conversion->options;
    withInnerTensors.outputs = before.outputNames;
    Feeds inputs;
    Feeds expected;
    for (const auto &[name, tensor] : recorded) {
        const auto isNamed = [&name](const std::string &output) { return spellSameTensor(output, name); };
        if (const auto output = std::ranges::find_if(before.outputNames, isNamed); output != before.outputNames.end())
            expected[*output] = tensor;
        else if (inputNamed(before, name))
            inputs[name] = tensor;
        else
            expected[withInnerTensors.outputs.emplace_back(name)] = tensor;
    }
    const size_t outputCount = before.outputNames.size();
    const bool holdsOutput = expected.size() > withInnerTensors.outputs.size() - outputCount;
    const Feeds feeds = overlaid(fitFeeds(inputs, before), options.feeds.at(0));
    if (withInnerTensors.outputs != before.outputNames) {
        conversion = convert(conversion->model, withInnerTensors, {{stage}});
        requireNoRefusals(*conversion, stage);
        // A recording's names were not typed, so one that is only the ending of a name is not taken for it.
        for (const std::string &name : withInnerTensors.outputs)
            findTensor(conversion->before(), name);
    }

    const std::string modelName = options.firstName;
    Verdict verdict;
    for (const Stage checked : {Stage::Before, stage}) {
        options.firstName = checked == Stage::Before ? modelName : "the stage " + std::string(stageName(checked));
        options.feeds = {feeds};
        verdict = verifyAgainstRecording(conversion->graph(checked), expected, options);
        if (verdict.problem())
            return verdict;
    }
    verdict.firstName = modelName;
    if (!holdsOutput
        && std::ranges::all_of(std::span(conversion->before().root().results).subspan(outputCount), isStoredOrFed)) {
        verdict.agreedCount = 0;
        verdict.failure = {
            .cause = options.secondName + " holds only weights and inputs, and no value that the model computes.",
            .remedy = Remedy("Record the model's outputs, under the names that {} lists.", Setting::Summary)};
    }
    return verdict;
}

} // namespace switchyard
