#pragma once

#include "core/costs/graph_costs.h"
#include "core/pipeline/conversion.h"
#include "core/workspace/workspace_file.h"

namespace switchyard {

struct MeasuredRun {
    RunCosts costs;
    std::vector<std::string> madeUpInputs;
};

/// Measures a stage on the workspace's feed, with values made up for the inputs that it lacks, as the debugger's are.
/// Throws Error or Cancelled.
MeasuredRun measureStage(const Conversion &conversion, Stage stage, const Workspace &workspace);

} // namespace switchyard
