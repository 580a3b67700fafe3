#include "core/pipeline/ancestry.h"

namespace switchyard {
namespace {

/// A twin outside a node's branch or loop has its value, but not its moments.
bool runTogether(const Graph &before, NodeId first, NodeId second)
{
    const Node *one = before.find(first);
    const Node *other = before.find(second);
    return one && other && one->parent == other->parent
           && (!before.scopes || before.scopes->scopeOfNode[first] == before.scopes->scopeOfNode[second]);
}

} // namespace

Ancestry ancestryOf(const Conversion &conversion)
{
    Ancestry ancestry = {conversion.stages.at(Stage::Before)};
    for (const Rewrite &rewrite : conversion.rewrites) {
        if (rewrite.kind != RewriteKind::MergedDuplicates || rewrite.added.size() != 1)
            continue;
        for (const NodeId duplicate : rewrite.removed) {
            if (runTogether(*ancestry.before, duplicate, rewrite.added.front()))
                ancestry.mergedInto[duplicate] = rewrite.added.front();
        }
    }
    return ancestry;
}

} // namespace switchyard
