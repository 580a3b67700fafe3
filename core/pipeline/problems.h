#pragma once

#include "core/pipeline/conversion.h"

namespace switchyard {

/// Something about a converted model that people trip on when they deploy it.
struct Problem {
    enum class Kind { Fault, Unstructured, TrainingSwitch, BranchShapes, LoopShape, NoKernel, NoLowering, Misfit };

    Kind kind;
    /// Names a node of `after`, or for a misfit perhaps one of `onnx`, with the reason and a remedy.
    Diagnostic diagnostic;
    /// Whether converting to ONNX removes it, under the same options.
    bool isMended = false;
};

/// "branch_shapes", for JSON.
std::string_view problemKey(Problem::Kind kind);

/// In the order of their kinds. An op with no kernel or no lowering is listed once, at its first node.
/// An invalid model has only its faults, since it is not converted.
/// If the options name a target or an opset, the model is lowered and fitted to find the misfits.
std::vector<Problem> findProblems(const Conversion &conversion);

} // namespace switchyard
