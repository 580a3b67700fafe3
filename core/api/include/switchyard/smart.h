#pragma once

#include "builder.h"

namespace switchyard::api {

/// A bool, the integer 0 or 1, or a scalar boolean tensor.
using Predicate = std::variant<bool, int, Value>;

/// The predicate's value if it is known without a run. Throws Error for any other integer or kind of tensor.
SWITCHYARD_API std::optional<bool> smartConstantValue(const GraphBuilder &builder, const Predicate &predicate);

/// Calls only the live function if the predicate is constant, and otherwise builds a cond.
SWITCHYARD_API ValueNest smartCond(GraphBuilder &builder, const Predicate &predicate, const Branch &ifTrue,
                                   const Branch &ifFalse, const std::string &name = "cond");

struct CaseArm {
    Predicate predicate;
    Branch branch;
};

struct CaseOptions {
    /// Runs if no predicate is true. Without one, that fails the run.
    Branch otherwise = {};
    /// Fail the run if more than one predicate is true.
    bool exclusive = false;
    std::string name = "case";
};

/// The first arm whose predicate is true. An arm whose predicate is constant false is never called, nor is any after
/// one that is constant true.
SWITCHYARD_API ValueNest smartCase(GraphBuilder &builder, const std::vector<CaseArm> &arms,
                                   const CaseOptions &options = {});

} // namespace switchyard::api
