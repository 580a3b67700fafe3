#pragma once

#include "core/graph/node.h"
#include "core/support/remedy.h"

#include <map>
#include <unordered_map>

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
    MergedDuplicates, ///< Nodes went because an earlier one gives the same value.
    Bypassed,         ///< An op went that changes nothing, given its arguments.
    Combined,         ///< A node was restated so that it needs fewer others.
    DroppedIdentity,  ///< Nodes that only passed a value or a control edge on went.
    DroppedDead,      ///< Nodes that nothing needs any longer went.
    AddedCheck,       ///< An output was added that tells whether what other rewrites assumed holds.
    Unrolled,         ///< A loop gave way to a copy of its body for each trip.
    MadeSelect,       ///< An If or a Case gave way to all of its branches, and a choice among their results.
    AssumedBranch,    ///< An If or a Case gave way to the branch that the user chose.
    ListToTensors,    ///< A list gave way to its items.
    ExposedState,     ///< A variable became an input and an output.
    FusedRecurrence,  ///< A recurrent layer became one op.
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

/// A node that a pass had to leave as it was.
struct Refusal {
    /// In the graph that the pass was given.
    NodeId node = 0;
    std::string nodeName;
    std::string op;
    /// It follows "because", and has no full stop.
    std::string cause;
    /// A sentence, or "".
    Remedy remedy;
};

/// One message that lists the refusals by op and cause.
Diagnostic describeRefusals(const std::vector<Refusal> &refusals);

/// What the passes have to say.
class PassReport {
public:
    Rewrite &add(Rewrite rewrite) { return m_rewrites.emplace_back(std::move(rewrite)); }
    /// Names nodes that the last rewrite may have left unused. Each joins its `removed` if a sweep takes it.
    void supersede(std::span<const NodeId> nodes);
    /// Records nodes that went for no reason of their own, in one rewrite for each kind and reason. Returns whether
    /// there were any.
    bool addSweep(RewriteKind kind, std::string_view reason, std::span<const NodeId> removed);

    bool has(RewriteKind kind) const { return std::ranges::count(m_rewrites, kind, &Rewrite::kind) > 0; }
    /// In the order in which they were made, and then the sweeps.
    std::vector<Rewrite> rewrites() const;

    Diagnostics warnings;
    std::vector<Refusal> refusals;

private:
    std::vector<Rewrite> m_rewrites;
    std::map<std::pair<RewriteKind, std::string>, std::vector<NodeId>> m_sweeps;
    std::unordered_map<NodeId, size_t> m_supersededBy;
};

} // namespace switchyard
