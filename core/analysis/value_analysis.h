#pragma once

#include "core/graph/graph.h"
#include "core/ops/sizes/size_call.h"

namespace switchyard {

/// What is known of one node before a run, in the place where it stands.
struct NodeFacts {
    /// One for each output, or empty if nothing is known.
    std::vector<KnownValue> values;
    /// The bytes of the constants that the values were computed from.
    size_t sourceBytes = 0;
    /// For an If or a Case, the only region that can run; -1 if that is open.
    int liveBranch = -1;
    /// Whether that follows from a branch around it rather than from a constant.
    bool decidedByEnclosingBranch = false;
    bool neverEntered = false;

    /// Null unless all of the output's elements are known.
    const Tensor *constant(int index) const { return index < std::ssize(values) ? values[index].constant() : nullptr; }
};

enum class Evaluation {
    /// Only small values are computed, which is enough for shapes. Every region is visited.
    ForShapes,
    /// Whatever might be folded is computed. Regions that cannot run are skipped, and keep their old types.
    ForFolding,
};

struct SizeOptions {
    Certainty certainty = Certainty::ForShowing;
    /// Whether the graph's `dimensionBounds` count as facts.
    bool assumesBounds = false;
    /// Whether dimensions that are named alike count as equal. Real feeds break that with dummies for inputs that a run
    /// will not read, so a rewrite that would take a size from another input turns it off.
    bool believesNames = true;
    /// If set, what the nodes demand of sizes and indices is added to it.
    Demands *demands = nullptr;
};

/// Sets every value's type, and returns each node's facts by id. Constants are followed through branches, so a chain
/// of conds that each decide the next is settled in one sweep. With `sizes` it also sets each node's symbolic sizes,
/// and otherwise it clears them.
std::vector<NodeFacts> analyzeValues(Graph &graph, Evaluation evaluation, const std::optional<SizeOptions> &sizes = {});

/// Whether some node reads a shape. If none does, symbols decide no value.
bool readsShapes(const Graph &graph);

} // namespace switchyard
