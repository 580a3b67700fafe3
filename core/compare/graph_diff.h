#pragma once

#include "core/compare/attribute_changes.h"
#include "core/compare/changes.h"
#include "core/compare/node_pairing.h"

#include <nlohmann/json_fwd.hpp>

namespace switchyard {

/// One row of a diff.
struct GraphChange {
    /// Removed, Added or Changed.
    Change kind = Change::Changed;
    /// The name of a node or an output, in the second graph if that has it; "" for the model as a whole.
    std::string node;
    /// The node's op, or what else it is about: "Output", "Model".
    std::string subject;
    /// The node in each graph that has one.
    std::optional<NodeId> inFirst;
    std::optional<NodeId> inSecond;
    ChangeReasons reasons;

    /// One line for people: "Gemm, alpha: 1 → 0.5".
    std::string what() const;
};

/// How a second model differs from a first. It points into their graphs.
struct GraphDiff {
    /// Those of the whole model, then those of nodes in program order, then those of outputs. But a long list
    /// starts with its changed weights if they are the fewer, and else ends with them.
    std::vector<GraphChange> changes;
    /// Sentences on the weights that changed among much else, and on what is no change: inner names, and metadata.
    std::vector<std::string> notes;
    NodePairing pairing;
    /// These also mark what a change brings along: a new node's constants, and all inside a new loop.
    Changes marks;

    /// "− 1 removed,  ~ 2 changed", or "no changes".
    std::string summary() const;
};

/// Compares two graphs from different files, at all depths and bit for bit. A node that was put into an edge, or taken
/// out of one, is one change, and none to its users. Throws Cancelled.
GraphDiff diffGraphs(const Graph &first, const Graph &second);

/// "+", "−" or "~".
std::string_view signOf(Change kind);
/// What `diff` prints for people.
std::vector<std::string> diffLines(const GraphDiff &diff);
/// What `diff --json` prints.
nlohmann::ordered_json diffJson(const GraphDiff &diff);

} // namespace switchyard
