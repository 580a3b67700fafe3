#pragma once

#include "core/graph/graph.h"
#include "core/support/remedy.h"

namespace switchyard {

/// Something unknown before a run that a predicate depends on.
struct DecidingInput {
    /// A graph input, a variable, or a random or unknown op.
    const Node *node;
    /// Only its shape matters, so pinning that is enough.
    bool shapeOnly = false;
    /// If only one of its dimensions matters, the name of that.
    std::string dimension;
};

/// What keeps an If or a Case from folding, nearest first. It looks at a bounded number of nodes, so it may miss
/// what lies very far upstream. Empty if the predicate hangs on loop variables and constants alone.
std::vector<DecidingInput> findDecidingInputs(const Graph &graph, const Node &conditional);

/// A sentence that says which inputs to pin so that the branch around a node folds away. Empty if it lies in no branch
/// that the graph's inputs decide.
Remedy adviceToRuleOut(const Graph &graph, const Node &node);

/// "the input 'x'", "the shape of 'x'", "the dimension batch of 'x'", "the random op 'noise'".
std::string describe(const DecidingInput &input);

} // namespace switchyard
