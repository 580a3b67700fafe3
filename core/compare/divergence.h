#pragma once

#include "core/exec/machine.h"

namespace switchyard {

/// How two values differ, such as "element [1,2] is 3 in before but 4 in after"; nothing if they agree.
///
/// Floats agree within `tolerance`, both absolute and relative, and NaN agrees with NaN. Lists and drawn datasets
/// are compared item by item; other handles always agree.
std::optional<std::string> differenceBetween(const Tensor &a, const Tensor &b, double tolerance,
                                             std::string_view nameOfA, std::string_view nameOfB);

/// One step of a 16-bit float, below which no tolerance makes sense. 0 for any other dtype.
double minToleranceOf(DType dtype);

/// Whether agreeing with it shows anything: it has an element that is finite, or is a list or a dataset with items.
bool holdsValues(const Tensor &tensor);

/// By the id of a node of one graph, the node of another that computes the same; null if there is none.
using NodeMatches = std::vector<const Node *>;

/// For two stages of one conversion. A loop's parameter is matched with the Merge that it came from.
NodeMatches matchByOrigin(const Graph &first, const Graph &second);
/// For two files. Only names that are unique in both count, alone or after those of the enclosing nodes.
NodeMatches matchByName(const Graph &first, const Graph &second);

/// A value that two runs computed differently.
struct Divergence {
    /// Of the second graph.
    Value value;
    Iterations within;
    /// The loops around it, each with its iteration.
    std::vector<Level> stack;
    Tensor first;
    Tensor second;
};

/// Finds the earliest value of the second run that differs from its match in the first. A run that fails counts as
/// far as it gets.
///
/// The two may order their work differently, so values of the first wait for their matches, but only up to
/// `memoryBudget` bytes: the nodes that do not fit are compared in further runs.
std::optional<Divergence> findFirstDivergence(const std::shared_ptr<const Program> &first,
                                              const std::shared_ptr<const Program> &second, const NodeMatches &matches,
                                              double tolerance, size_t memoryBudget);

} // namespace switchyard
