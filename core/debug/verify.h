#pragma once

#include "core/exec/run.h"

namespace switchyard {

struct VerifyOptions {
    /// What to call the two graphs in messages.
    std::string firstName = "before";
    std::string secondName = "after";
    /// True for stages of one conversion, whose nodes are matched by origin. Those of two files are matched by name.
    bool areStages = true;
    /// Each is tried, by the first graph's names. Inputs that one leaves out are made up, as all are if there is none.
    std::vector<Feeds> feeds;
    /// How many sets of inputs to make up, at most. It stops sooner once no new branch is being reached.
    int mostTrials = 100;
    /// For floats, both absolute and relative.
    double tolerance = 1e-5;
    size_t memoryBudget = size_t{256} << 20;
    RunOptions run;
};

struct Verdict {
    /// The sets of inputs on which both graphs ran and agreed, and those on which both failed.
    int agreedCount = 0;
    int failedCount = 0;
    /// Names the first node that differs, its iteration and the element. The comparing ends there.
    std::optional<Diagnostic> difference;
    Feeds differingFeeds;
    /// Why the first graph could not be run on a given feed, or on any that was made up.
    std::optional<Diagnostic> failure;
    /// Branches of the first graph that no run took, such as "cond:else".
    std::vector<std::string> unreached;
    int branchCount = 0;

    /// What to report unless the graphs were shown to agree.
    std::optional<Diagnostic> problem() const { return difference ? difference : failure; }
};

/// Runs two graphs on the same inputs, and compares the outputs of the same names. An input that is pinned in the
/// first is fed to the second. Throws Error if they have different outputs, or Cancelled.
Verdict verifyGraphs(const Graph &first, const Graph &second, const VerifyOptions &options = {},
                     const std::stop_token &stop = {});

} // namespace switchyard
