#include "core/graph/rewrite.h"

#include "core/support/text.h"

namespace switchyard {
namespace {

struct Names {
    std::string_view key;
    std::string_view title;
};

/// In the order of RewriteKind.
constexpr Names kindNames[] = {
    {"pruned", "Pruned"},
    {"pinned_input", "Pinned input"},
    {"inlined_call", "Inlined call"},
    {"frame_to_while", "Frame to While"},
    {"switch_to_if", "Switch and Merge to If"},
    {"switch_to_case", "Switch and Merge to Case"},
    {"froze_variable", "Froze variable"},
    {"resource_variable", "Ref to resource variable"},
    {"folded_constant", "Folded constant"},
    {"folded_branch", "Kept the live branch"},
    {"folded_loop", "Dropped loop"},
    {"simplified", "Simplified"},
    {"merged_duplicates", "Merged duplicates"},
    {"bypassed", "Bypassed"},
    {"combined", "Combined"},
    {"dropped_identities", "Dropped Identities"},
    {"dropped_dead", "Dropped dead nodes"},
    {"added_check", "Added a check"},
    {"unrolled", "Unrolled"},
    {"made_select", "Conditional to select"},
    {"assumed_branch", "Assumed a branch"},
    {"list_to_tensors", "List to tensors"},
    {"exposed_state", "State to input and output"},
    {"fused_recurrence", "Fused a recurrent layer"},
    {"lowered", "Lowered"},
};
static_assert(std::size(kindNames) == static_cast<size_t>(RewriteKind::Lowered) + 1);

} // namespace

std::string_view rewriteKey(RewriteKind kind)
{
    return kindNames[static_cast<size_t>(kind)].key;
}

std::string_view rewriteTitle(RewriteKind kind)
{
    return kindNames[static_cast<size_t>(kind)].title;
}

void PassReport::supersede(std::span<const NodeId> nodes)
{
    for (const NodeId id : nodes)
        m_supersededBy.try_emplace(id, m_rewrites.size() - 1);
}

bool PassReport::addSweep(RewriteKind kind, std::string_view reason, std::span<const NodeId> removed)
{
    std::vector<NodeId> &swept = m_sweeps[{kind, std::string(reason)}];
    for (const NodeId id : removed) {
        const auto rewrite = m_supersededBy.find(id);
        (rewrite == m_supersededBy.end() ? swept : m_rewrites[rewrite->second].removed).push_back(id);
    }
    return !removed.empty();
}

std::vector<Rewrite> PassReport::rewrites() const
{
    std::vector<Rewrite> all = m_rewrites;
    for (const auto &[sweep, removed] : m_sweeps) {
        if (!removed.empty())
            all.push_back({sweep.first, "", counted(std::ssize(removed), "node"), sweep.second, removed});
    }
    return all;
}

} // namespace switchyard
