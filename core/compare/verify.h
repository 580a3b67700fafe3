#pragma once

#include "core/compare/verdict.h"

namespace switchyard {

struct VerifyOptions {
    /// What to call the two graphs in messages.
    std::string firstName = "before";
    std::string secondName = "after";
    /// True for stages of one conversion, whose nodes are matched by origin. For two files, see matchFiles().
    bool areStages = true;
    /// Each is tried, by the first graph's names. Inputs that one leaves out are made up, as all are if there is none.
    std::vector<Feeds> feeds;
    /// How many sets of inputs to make up, at most. It stops sooner once nothing new is being reached.
    int maxTrials = 100;
    /// For floats, both absolute and relative. Without one it is Tolerance's own, or what suits a narrower graph.
    std::optional<double> tolerance;
    /// Whether one graph may be the other in a narrower type, or quantised. A conversion of ours never is.
    bool mayDifferInPrecision = false;
    /// Measures the error of every tensor that the two share, and seeks the suspect.
    bool listsLayers = false;
    /// For the values that wait to be compared while the first node that differs is sought.
    size_t memoryBudget = size_t{128} << 20;
    RunOptions run;
    /// False lets graphs agree whose outputs are just their inputs.
    bool mustCompute = true;
};

/// Runs two graphs on the same inputs, and compares their outputs. An input that is pinned in the first is fed to the
/// second. If either writes to its state, a second call is compared too, which begins with what the first left.
///
/// They agree only if something was compared. The verdict is a failure if a run needs an op with no kernel, if no
/// output ever held a value, or if every run that entered some loop had to be skipped.
/// Throws Error if they have different outputs, or Cancelled.
Verdict verifyGraphs(const Graph &first, const Graph &second, const VerifyOptions &options = {});

/// Runs a graph once, on the only feed of the options, and compares its outputs with those of the same names that were
/// recorded elsewhere, in the order of the run. `secondName` stands for the recording. Nothing is made up, and values
/// may differ in width, as a recording's often do. Throws Cancelled.
Verdict verifyAgainstRecording(const Graph &graph, const std::map<std::string, Tensor> &recorded,
                               const VerifyOptions &options);

} // namespace switchyard
