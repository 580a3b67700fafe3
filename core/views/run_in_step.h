#pragma once

#include "core/debug/session.h"
#include "core/views/heat_overlay.h"
#include "core/views/model_comparison.h"
#include "core/workspace/workspace_file.h"

namespace switchyard {

/// What running two models on the same inputs has shown.
struct RunInStep {
    /// A moment of the second model's run at which a node is off.
    struct Finding {
        NodeId node = 0;
        Place place;
        /// "200%", "another shape".
        std::string error;
    };

    /// Sentences for people.
    std::string verdict;
    /// Where the two first differ; in a narrower type, where the error first grows most. Nothing if they agree.
    std::optional<Finding> first;
    /// The first moment of each node that is off by more than rounding, in the order of the run.
    std::vector<Finding> findings;
    /// By node id: the relative error of its outputs, if that is more than rounding. It is that in the iteration of
    /// `first`, or for a node that does not run then, the worst.
    std::vector<std::optional<double>> errorsInFirst;
    std::vector<std::optional<double>> errorsInSecond;
};

/// Runs both on what the debugger would run the second on: the workspace's feed, and the same made-up values for the
/// rest. Throws Error if they cannot be compared, or Cancelled.
RunInStep runInStep(const ModelComparison &comparison, const Workspace &workspace);

/// Colours each box by the worst of these errors in it.
Heat heatOfErrors(std::vector<std::optional<double>> errors);

} // namespace switchyard
