#pragma once

#include "core/pipeline/conversion.h"

namespace switchyard {

/// Something about a converted model that people trip on when they deploy it.
struct Problem {
    enum class Kind { Unstructured, TrainingSwitch, BranchShapes, LoopShape, NoKernel, NoLowering };

    Kind kind;
    /// Names a node of `after`, with the reason and a remedy.
    Diagnostic diagnostic;
};

/// "branch_shapes", for JSON.
std::string_view problemKey(Problem::Kind kind);

/// In the order of their kinds. An op with no kernel or no lowering is listed once, at its first node.
std::vector<Problem> findProblems(const Conversion &conversion);

} // namespace switchyard
