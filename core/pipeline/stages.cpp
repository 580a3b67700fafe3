#include "core/pipeline/stages.h"

#include "core/passes/boundary/given_names.h"
#include "core/passes/boundary/inner_inputs.h"
#include "core/passes/boundary/interface.h"
#include "core/passes/flatten/fit.h"
#include "core/passes/simplify/assume_bounds.h"
#include "core/passes/simplify/prune.h"
#include "core/passes/simplify/simplify.h"
#include "core/passes/structure/structure.h"

namespace switchyard {
namespace {

/// Structuring can draw an input into a region, and the graph is well formed again only once that is out.
template <bool (*structure)(Graph &, PassContext &)>
bool withInputsAtRoot(Graph &graph, PassContext &context)
{
    const bool changed = structure(graph, context);
    return retireInnerInputs(graph, context) || changed;
}

} // namespace

std::span<const StageDefinition> allStages()
{
    static const StageDefinition stages[] = {
        {Stage::Before, "before", "Before", Phase::Pruning},
        {Stage::Loops,
         "loops",
         "Loops",
         Phase::Loops,
         {{"lift inputs", liftInputs},
          {"apply pins", applyPins},
          {"prune", pruneUnneeded},
          {"frames to While", withInputsAtRoot<framesToWhile>},
          {"name loop variables", nameFormerLoopMerges}}},
        {Stage::Conds,
         "conds",
         "Conds",
         Phase::Conds,
         {{"Switch and Merge to If", withInputsAtRoot<switchMergeToIf>},
          {"name results", nameFormerCondMerges},
          {"warn of strays", warnOfStrays}}},
        {Stage::After,
         "after",
         "After",
         Phase::Folding,
         {{"simplify", simplify}, {"assume bounds", assumeBounds}},
         Dialect::PassSlot::Finishing},
        {Stage::Fitted, "fitted", "Fitted", Phase::Folding, {{"fit", fitToRuntime}, {"refuse misfits", refuseMisfits}}},
        {Stage::Onnx, "onnx", "ONNX", Phase::Lowering, {}, Dialect::PassSlot::ToOnnx, false}};
    return stages;
}

std::vector<Pass> StageDefinition::passesFor(const Dialect &dialect) const
{
    std::vector<Pass> passes = commonPasses;
    if (slot)
        std::ranges::copy(dialect.passes(*slot), std::back_inserter(passes));
    return passes;
}

const StageDefinition &definitionOf(Stage stage)
{
    return allStages()[static_cast<size_t>(stage)];
}

std::optional<Stage> stageFromName(std::string_view name)
{
    const auto found = std::ranges::find(allStages(), name, &StageDefinition::name);
    return found == allStages().end() ? std::nullopt : std::optional(found->stage);
}

std::vector<Stage> stagesFor(const Dialect &dialect)
{
    std::vector<Stage> stages;
    for (const StageDefinition &definition : allStages()) {
        if (stages.empty() || !definition.passesFor(dialect).empty())
            stages.push_back(definition.stage);
    }
    return stages;
}

} // namespace switchyard
