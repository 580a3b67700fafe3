#include <switchyard/compare.h>

#include "core/api/conversion_impl.h"
#include "core/api/language.h"
#include "core/passes/boundary/find_tensor.h"
#include "core/pipeline/check_recording.h"
#include "core/pipeline/verify_conversion.h"
#include "core/support/text.h"
#include "core/views/model_comparison.h"

namespace switchyard::api {
namespace {

core::VerifyOptions coreVerifyOptions(const Conversion &conversion, const VerifyOptions &options)
{
    requireNotNegative(options.tolerance.value_or(0), "tolerance");
    requireNotNegative(options.maxSteps, "maxSteps");
    requireNotNegative(options.maxElements, "maxElements");
    if (options.trials < 1)
        throw Error("trials must be at least 1.");
    const auto &impl = *Bridge::open(conversion);
    const auto fit = [&impl](const NamedTensors &set) { return impl.feedsOver(set, impl.basic->before()); };
    return {.feeds = options.feedSets.empty() ? std::vector{fit({})} : transformed(options.feedSets, fit),
            .maxTrials = options.trials,
            .tolerance = options.tolerance,
            .listsLayers = options.layers,
            .run = {.seed = options.seed, .maxSteps = options.maxSteps, .maxElements = options.maxElements}};
}

LayerError publicLayer(const core::Verdict::LayerRow &row)
{
    using enum core::TensorError::Kind;
    const core::TensorError &error = row.error;
    const bool isMismatch = error.kind == NonFinite || error.kind == OtherShape;
    return {row.tensor, row.node, row.within, error.maxAbs, error.cosine, error.snrDb, isMismatch};
}

Verdict publicVerdict(const core::Verdict &found, const Stages &stages)
{
    Verdict verdict = {.agree = !found.problem(),
                       .trialsRun = found.agreedCount + found.failedCount + (found.difference ? 1 : 0),
                       .trialsSkipped = found.skippedCount(),
                       .unreached = transformed(found.unreached, &core::ControlPart::label),
                       .uncompared = found.uncompared};
    if (std::optional<core::Diagnostic> problem = found.problem()) {
        problem->file = stages->model->path.string();
        verdict.problem = toPublic(*problem);
    }
    if (const auto &difference = found.difference) {
        const std::string &node = difference->diagnostic.node;
        verdict.difference = {node, difference->within, toPublic(difference->feeds, stages),
                              found.suspect ? found.suspect->node : node};
    }
    if (found.layers)
        verdict.layers = transformed(*found.layers, publicLayer);
    for (const auto &lines : {core::layerLines(found), core::verdictLines(found)}) {
        for (const std::string &line : lines)
            verdict.text += core::printable(line) + '\n';
    }
    if (found.failure && !found.difference)
        verdict.text += verdict.problem->message + '\n';
    return verdict;
}

ModelChange publicChange(const core::GraphChange &change)
{
    using enum ModelChange::Kind;
    return {change.kind == core::Change::Added     ? Added
            : change.kind == core::Change::Removed ? Removed
                                                   : Changed,
            change.node, change.what()};
}

} // namespace

Verdict verify(const Conversion &conversion, const VerifyOptions &options, const std::stop_token &stop)
{
    if (options.stage == Stage::Before)
        throw Error("The stage 'before' is what the others are compared with, so choose another.");
    const auto &impl = *Bridge::open(conversion);
    return impl.inFile(stop, [&] {
        const Stages stages = impl.runnable(options.stage);
        return publicVerdict(core::verifyStage(*stages, toCore(options.stage), coreVerifyOptions(conversion, options)),
                             stages);
    });
}

Verdict verify(const Conversion &first, const Conversion &second, const VerifyOptions &options,
               const std::stop_token &stop)
{
    const auto &impl = *Bridge::open(first);
    return impl.inFile(stop, [&] {
        const Stages one = impl.runnable(Stage::Before);
        const Stages other = Bridge::open(second)->runnable(Stage::Before);
        core::VerifyOptions how = coreVerifyOptions(first, options);
        std::tie(how.firstName, how.secondName) = core::namesOfSides(one->model->path, other->model->path);
        return publicVerdict(core::verifyModels(*one, *other, how), one);
    });
}

Verdict verifyAgainst(const Conversion &conversion, const NamedTensors &expected, const VerifyOptions &options,
                      const std::stop_token &stop)
{
    if (options.feedSets.size() > 1)
        throw Error("The expected values are those of one run, so they cannot go with several sets of feeds.");
    const auto &impl = *Bridge::open(conversion);
    return impl.inFile(stop, [&] {
        const Stages stages = impl.runnable(options.stage);
        core::Feeds recorded;
        for (const auto &[name, tensor] : expected)
            recorded[name] = literalOf(tensor) ? toCore(tensor, {core::findTensor(stages->before(), name).type().dtype})
                                               : toCore(tensor);
        core::VerifyOptions how = coreVerifyOptions(conversion, options);
        how.firstName = "the model";
        how.secondName = "the recording";
        return publicVerdict(core::checkAgainstRecording(stages, toCore(options.stage), recorded, how), stages);
    });
}

std::vector<ModelChange> diff(const Conversion &first, const Conversion &second, Stage stage,
                              const std::stop_token &stop)
{
    return guarded(stop, [&] {
        const auto comparison = core::compareModels(*Bridge::open(first)->having({stage}),
                                                    *Bridge::open(second)->having({stage}), toCore(stage));
        return transformed(comparison->diff.changes, publicChange);
    });
}

} // namespace switchyard::api
