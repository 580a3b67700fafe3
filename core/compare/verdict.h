#pragma once

#include "core/compare/coverage.h"
#include "core/compare/tensor_difference.h"

#include <nlohmann/json_fwd.hpp>

namespace switchyard {

/// What comparing two graphs, or a graph and recorded values, has shown.
struct Verdict {
    struct Difference {
        /// Names the first node that differs, its iteration and the element.
        Diagnostic diagnostic;
        Iterations within;
        /// The inputs that show it.
        Feeds feeds;
    };

    /// The made-up inputs on which the first graph stopped at one node, so that there was nothing to compare.
    struct Skipped {
        /// The first such failure.
        Diagnostic reason;
        int count = 0;
    };

    /// The node from which the error comes.
    struct Suspect {
        std::string node;
        Iterations within;
        /// A sentence for people.
        std::string reason;
    };

    /// The error of a tensor that both sides have, in one iteration.
    struct LayerRow {
        std::string tensor;
        /// What computes it.
        std::string node;
        std::string op;
        Iterations within;
        TensorError error;
        /// What computes it in each graph. A recording has no nodes.
        std::optional<NodeId> inFirst;
        std::optional<NodeId> inSecond;
    };

    /// What messages call the two sides.
    std::string firstName;
    std::string secondName;
    /// The sets of inputs on which both graphs ran and agreed, and those on which both failed.
    int agreedCount = 0;
    int failedCount = 0;
    /// The comparing ends at the first.
    std::optional<Difference> difference;
    /// Why the two could be shown neither to agree nor to differ.
    std::optional<Diagnostic> failure;
    std::vector<Skipped> skipped;
    /// The branches and loop bodies of the first graph, and those that no compared run reached.
    std::vector<ControlPart> parts;
    std::vector<ControlPart> unreached;
    /// Outputs that had nothing to compare in any run: they were empty, never finite, handles, or on one side only.
    std::vector<std::string> uncompared;
    Tolerance tolerance;
    /// Sentences on what was allowed for: a narrower type, and outputs of another width.
    std::vector<std::string> allowances;
    /// Only if the layers were measured, and account for the difference.
    std::optional<Suspect> suspect;
    /// Only if they were asked for. In the order of one run: the one that differs, or else the longest.
    std::optional<std::vector<LayerRow>> layers;

    /// What to report unless the two were shown to agree.
    std::optional<Diagnostic> problem() const { return difference ? difference->diagnostic : failure; }
    int skippedCount() const;
};

/// The table of layers, if there are any, and an empty line.
std::vector<std::string> layerLines(const Verdict &verdict);
/// What `verify` prints for people. A verdict that is a failure has only its caveats here.
std::vector<std::string> verdictLines(const Verdict &verdict);
/// What the runs left unchecked, and why: the outputs, the parts and the skipped trials.
Diagnostics caveatsOf(const Verdict &verdict);
/// What `verify --json` prints.
nlohmann::ordered_json verdictJson(const Verdict &verdict);

} // namespace switchyard
