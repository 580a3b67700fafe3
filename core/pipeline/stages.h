#pragma once

#include "core/ops/dialect.h"
#include "core/passes/pass.h"
#include "core/pipeline/phase.h"

namespace switchyard {

enum class Stage {
    Before, ///< The file as it is, with its outputs chosen and its inputs cut.
    Loops,  ///< Pruned and pinned, with frames turned into While.
    Conds,  ///< With Switch and Merge turned into If and Case.
    After,  ///< With calls inlined, folded and cleaned up.
    Fitted, ///< Rewritten for the target runtime, in the same dialect.
    Onnx,   ///< Lowered to ONNX's ops.
};

/// How a stage is made. Up to `after` each comes from the one before it, and each later one from `after`.
struct StageDefinition {
    Stage stage;
    /// As commands and files spell it, and as a heading.
    std::string_view name;
    std::string_view title;
    Phase phase;
    std::vector<Pass> commonPasses;
    /// The dialect's own come after those.
    std::optional<Dialect::PassSlot> slot;
    /// Whether a node that stays keeps its id.
    bool keepsIds = true;

    std::vector<Pass> passesFor(const Dialect &dialect) const;
};

/// In their order. Those up to `after` are made in every conversion, and later ones only when they are asked for.
std::span<const StageDefinition> allStages();
const StageDefinition &definitionOf(Stage stage);

inline std::string_view stageName(Stage stage)
{
    return definitionOf(stage).name;
}

std::optional<Stage> stageFromName(std::string_view name);

/// All but the stages that have no passes for this dialect, and so would repeat the one before.
std::vector<Stage> stagesFor(const Dialect &dialect);

} // namespace switchyard
