#pragma once

#include "core/compare/graph_diff.h"
#include "core/pipeline/conversion.h"
#include "core/views/node_details.h"

namespace switchyard {

/// One stage of two models, with what differs. Immutable, so threads may share it.
struct ModelComparison {
    std::shared_ptr<const Conversion> first;
    std::shared_ptr<const Conversion> second;
    Stage stage = Stage::Before;
    /// What messages call the two.
    std::string firstName;
    std::string secondName;
    GraphDiff diff;

    const Graph &firstGraph() const { return first->graph(stage); }
    const Graph &secondGraph() const { return second->graph(stage); }

    /// The first change that is about this node of the first graph, or about a node that brought it along.
    std::optional<size_t> changeOfFirst(NodeId node) const;
    std::optional<size_t> changeOfSecond(NodeId node) const;
    /// For a node that only one graph has, a node of the other that stands where it would: its nearest user's partner,
    /// or else that of what it is made from.
    std::optional<NodeId> placeInOther(NodeId node, bool isOfFirst) const;
};

/// Makes the stage where a conversion lacks it. Throws Error or Cancelled.
std::shared_ptr<const ModelComparison> compareModels(const Conversion &first, const Conversion &second, Stage stage);

/// The files' own names, or "the first" and "the second" if they share one.
std::pair<std::string, std::string> namesOfSides(const std::filesystem::path &first,
                                                 const std::filesystem::path &second);

/// For a change that the second model has no node for.
Details describeChange(const ModelComparison &comparison, size_t change);

/// Puts first how a node of the second graph differs, and how the weights do that it takes.
void addChangeSections(Details &details, const ModelComparison &comparison, const Node &node);

} // namespace switchyard
