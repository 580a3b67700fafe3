#pragma once

#include "core/compare/output_parts.h"

namespace switchyard {

/// Bounds a run on made-up inputs, which can make a loop endless or a tensor huge. Only a long loop is ever cut short,
/// so a network runs to its end whatever its size.
struct TrialLimits {
    /// The run ends once it is past both: this much work, as Machine::workOfStep() counts it, and this many iterations
    /// of one loop.
    int64_t work = INT64_MAX;
    int64_t iterations = INT64_MAX;
    /// 0 leaves the limit that holds for any run.
    size_t tensorBytes = 0;
};

/// One run of a graph, whose failure is an outcome like any other.
struct Trial {
    /// `WasUnable` is for an Inability: we lack a form of an op that we have, or the memory.
    enum class Ending { Finished, Failed, FailedAssertion, LackedKernel, WasUnable, CutShort };

    Ending ending = Ending::Finished;
    /// Null if the run could not even be planned.
    std::shared_ptr<const Program> program;
    Tensors results;
    /// By output. Empty unless whoever ran it tracked them.
    std::vector<OutputParts> parts;
    /// What it left in its variables and tables.
    Resources state;
    /// Why it did not finish, and in which iterations.
    Diagnostic failure;
    Iterations within;
    int64_t work = 0;

    bool hasFinished() const { return ending == Ending::Finished; }
    /// Whether it failed for a lack of ours, whatever the real runtime would do.
    bool wasBeyondUs() const { return ending == Ending::LackedKernel || ending == Ending::WasUnable; }
};

/// What a run takes over from others.
struct TrialLegacy {
    /// As an earlier call of the same graph left it.
    Resources state;
    /// Gives a node's only output in place of evaluating it, or no tensor.
    std::function<Tensor(const Node &)> supply;
};

/// Calls `observe`, if there is one, after each step. Throws only Cancelled.
Trial runTrial(const Graph &graph, const Feeds &feeds, const RunOptions &options, const TrialLimits &limits,
               const std::function<void(const Machine &)> &observe = {}, const TrialLegacy &legacy = {});

} // namespace switchyard
