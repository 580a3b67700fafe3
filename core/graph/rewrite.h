#pragma once

#include "core/graph/node.h"

namespace switchyard {

enum class RewriteKind {
    Pruned,           ///< No output needs the nodes.
    PinnedInput,      ///< An input became a constant.
    InlinedCall,      ///< A call gave way to its function's nodes.
    FrameToWhile,     ///< Enter, Exit and their kin became a While.
    SwitchToIf,       ///< Switch and Merge became an If.
    SwitchToCase,     ///< _SwitchN and Merge became a Case.
    FrozeVariable,    ///< A variable that is only read became a constant.
    ResourceVariable, ///< A ref variable became a resource variable.
    FoldedConstant,   ///< Nodes were computed ahead of time.
    FoldedBranch,     ///< An If or a Case gave way to its live branch.
    FoldedLoop,       ///< A loop that is never entered went.
    Simplified,       ///< An If or a loop lost values that it did not need to carry.
    DroppedIdentity,  ///< Nodes that only passed a value or a control edge on went.
    DroppedDead,      ///< Nodes that nothing needs any longer went.
    Lowered,          ///< Nodes were restated in other ops.
};

/// "switch_to_if", for reports.
std::string_view rewriteKey(RewriteKind kind);
/// "Switch and Merge to If", for people.
std::string_view rewriteTitle(RewriteKind kind);

/// One change that a pass made. Ids hold in every stage, but a later rewrite may remove what this one added.
struct Rewrite {
    RewriteKind kind = RewriteKind::Pruned;
    /// The name of the node that it is about, or "" if it is about many.
    std::string subject;
    /// A few words, such as "2 branches, 1 result".
    std::string summary;
    /// One sentence that says why.
    std::string reason;
    /// Nodes that went. It may name those of `before` that a node stood for, in place of that node.
    std::vector<NodeId> removed;
    /// Nodes that took their place, whether new or not.
    std::vector<NodeId> added;
    /// Nodes that went into another region.
    std::vector<NodeId> moved;
};

/// What the passes have to say.
struct PassReport {
    std::vector<Rewrite> rewrites;
    Diagnostics warnings;
};

} // namespace switchyard
