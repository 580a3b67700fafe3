#include "core/graph/rewrite.h"

namespace switchyard {
namespace {

struct Names {
    std::string_view key;
    std::string_view title;
};

Names namesOf(RewriteKind kind)
{
    switch (kind) {
    case RewriteKind::Pruned:
        return {"pruned", "Pruned"};
    case RewriteKind::PinnedInput:
        return {"pinned_input", "Pinned input"};
    case RewriteKind::InlinedCall:
        return {"inlined_call", "Inlined call"};
    case RewriteKind::FrameToWhile:
        return {"frame_to_while", "Frame to While"};
    case RewriteKind::SwitchToIf:
        return {"switch_to_if", "Switch and Merge to If"};
    case RewriteKind::SwitchToCase:
        return {"switch_to_case", "Switch and Merge to Case"};
    case RewriteKind::FrozeVariable:
        return {"froze_variable", "Froze variable"};
    case RewriteKind::ResourceVariable:
        return {"resource_variable", "Ref to resource variable"};
    case RewriteKind::FoldedConstant:
        return {"folded_constant", "Folded constant"};
    case RewriteKind::FoldedBranch:
        return {"folded_branch", "Kept the live branch"};
    case RewriteKind::FoldedLoop:
        return {"folded_loop", "Dropped loop"};
    case RewriteKind::Simplified:
        return {"simplified", "Simplified"};
    case RewriteKind::DroppedIdentity:
        return {"dropped_identities", "Dropped Identities"};
    case RewriteKind::DroppedDead:
        return {"dropped_dead", "Dropped dead nodes"};
    case RewriteKind::Lowered:
        break;
    }
    return {"lowered", "Lowered"};
}

} // namespace

std::string_view rewriteKey(RewriteKind kind)
{
    return namesOf(kind).key;
}

std::string_view rewriteTitle(RewriteKind kind)
{
    return namesOf(kind).title;
}

} // namespace switchyard
