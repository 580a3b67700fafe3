#include "core/pipeline/kept_inputs.h"

#include "core/analysis/liveness.h"
#include "core/dialects/tensorflow/passes/saver_inputs.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <set>

namespace switchyard {
namespace {

/// A graph may also hold the placeholders of its saver, and a SavedModel's those of other signatures, which have no
/// key.
std::vector<const GraphInput *> declaredInputs(const Graph &before, const ModelFile &file)
{
    const Liveness needs(before, Feeds());
    const std::set<NodeId> ofSaver = sourcesOfCheckpointNames(before);
    std::vector<const GraphInput *> declared;
    for (const GraphInput &input : before.inputs) {
        const bool hasKey = input.name != input.node->name || !input.node->outputNames.empty();
        const bool isOwn = file.signatures.empty() ? !ofSaver.contains(input.node->id) : hasKey;
        if (isOwn || needs.isLive(*input.node))
            declared.push_back(&input);
    }
    return declared;
}

} // namespace

void keepInputs(Graph &before, const ModelFile &file)
{
    for (const GraphInput *input : declaredInputs(before, file))
        input->node->attributes.set(keptInputAttribute, true);
}

Diagnostics warnOfDroppedInputs(const Graph &before, const ModelFile &file, const Graph &result)
{
    std::set<std::string_view> kept;
    for (const GraphInput &input : result.inputs)
        kept.insert(input.name);
    if (std::ranges::all_of(before.inputs, [&kept](const GraphInput &input) { return kept.contains(input.name); }))
        return {};
    std::vector<std::string> dropped;
    for (const GraphInput *input : declaredInputs(before, file)) {
        if (!input->pinned && !kept.contains(input->name))
            dropped.push_back(input->name);
    }
    if (dropped.empty())
        return {};
    const bool isOne = dropped.size() == 1;
    return {{.cause = fmt::format("The result does not need the input{} {}, so {} left out.", isOne ? "" : "s",
                                  quotedList(dropped, dropped.size()), isOne ? "it is" : "they are"),
             .remedy = fmt::format("If callers still feed {}", isOne ? "it" : "them")
                       + Remedy(", add {}.", Setting::KeepInputs)}};
}

} // namespace switchyard
