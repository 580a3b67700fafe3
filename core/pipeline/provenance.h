#pragma once

#include "core/pipeline/conversion.h"

namespace switchyard {

/// What happened to a node of `before` on the way to `after`, and to `fitted` if the conversion has that.
enum class Fate {
    Kept,     ///< It is still there, perhaps in another region.
    Replaced, ///< Other nodes do its work: a Merge became an If, an Identity gave way to its input.
    Removed,  ///< It was pruned, or lay in a branch or a loop that folding dropped.
};

/// One sentence about a node, with the node that it points to, if any.
struct Explanation {
    std::string text;
    /// Its name is not in `text`: show it afterwards, as a link.
    std::optional<NodeId> related;
    std::string relatedName;
};

/// Answers "what did this become, and why?" from origins and rewrite records. It costs nothing until it is asked,
/// copies share what it has worked out, and any thread may ask.
class Provenance {
public:
    explicit Provenance(std::shared_ptr<const Conversion> conversion);

    /// Those on the way to `after`, and then those of fitting.
    size_t rewriteCount() const;
    const Rewrite &rewrite(size_t index) const;

    /// In the latest stage that has it; null if none has.
    const Node *find(NodeId node) const;

    Fate fate(NodeId beforeNode) const;

    /// The nodes of `stage` that a node of any stage stands for or became, the best match first.
    std::vector<NodeId> counterparts(NodeId node, Stage stage) const;

    /// What changed about a node of any stage, in order; for an If that stays, also which inputs keep it.
    /// Empty if nothing did.
    std::vector<Explanation> explain(NodeId node) const;

private:
    struct Index;
    std::shared_ptr<const Index> m_index;
};

} // namespace switchyard
