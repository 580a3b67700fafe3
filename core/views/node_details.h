#pragma once

#include "core/pipeline/provenance.h"

namespace switchyard {

struct DetailRow {
    std::string label; ///< "x", "T".
    std::string text;  ///< "while/mul", "int32".
    std::string note;  ///< A constant's value, or a count.
    /// The node that `text` names.
    std::optional<NodeId> link;
    /// The value that the row is about, if any. It points into the conversion.
    Value value;
    /// A constant or an attribute, for a closer look.
    Tensor tensor;
    /// The note says why there is no value.
    bool isAbsent = false;
    /// The text and the note are long, so they go under the label, and wrap.
    bool isStacked = false;
};

struct DetailSection {
    std::string title;
    std::vector<DetailRow> rows;
    /// A stored tensor whose statistics belong here. Those are slow to work out, so addSummary() adds them later.
    Tensor weight;
    std::vector<int64_t> histogram;
};

/// What the inspector shows.
struct Details {
    std::string title;
    std::string subtitle;
    std::vector<Explanation> changes;
    /// None is empty, and a long one ends in a row that counts the rest.
    std::vector<DetailSection> sections;
};

/// The format, the metadata, the outputs, the ops, and how the numbers of nodes and of control-flow ops changed.
Details describeModel(const Conversion &conversion);

/// A node of a stage: its inputs, outputs, users, attributes, source, weights and metadata, and what it became and why.
Details describeNode(const Conversion &conversion, Stage stage, const Node &node, const Provenance &provenance);

Details describeRewrite(const Conversion &conversion, const Rewrite &rewrite);

/// The nodes of a stage that show a rewrite: those that it removes while they are there, later those that it added.
std::vector<NodeId> nodesOfRewrite(const Conversion &conversion, const Provenance &provenance, const Rewrite &rewrite,
                                   Stage stage);

/// The node in `preferred`, or else in the last stage that has it, with that stage. The node is null if none has.
std::pair<const Node *, Stage> findInStages(const Conversion &conversion, NodeId node, Stage preferred);

/// The first node, at any depth, with this name or with an output of this name; null if there is none.
const Node *findNodeNamed(const Graph &graph, std::string_view name);

} // namespace switchyard
