#include "core/debug/written_search.h"

#include "core/analysis/value_names.h"
#include "core/debug/beam_origin.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/support/ranges.h"

#include <map>
#include <set>

namespace switchyard {
namespace {

/// What a node may compute its outputs from. For a loop variable, that is its value from the iteration before.
Values sourcesOf(const Node &node)
{
    if (node.isParameter()) {
        const Node &owner = *node.parent->owner;
        const LoopForm form = loopForm(owner);
        const int carried = parameterIndex(node) - form.firstParameter;
        if (node.parent == form.body && carried >= 0 && carried < form.carriedCount)
            return {form.next(carried)};
        return Values(owner.inputs.begin(), owner.inputs.end());
    }
    Values sources(node.inputs.begin(), node.inputs.end());
    // A Switch's predicate decides only whether the value passes.
    if (roleOf(node) == Role::Switch)
        sources.resize(1);
    for (const Region *region : node.regions)
        sources.insert(sources.end(), region->results.begin(), region->results.end());
    return sources;
}

/// Whether what a node ranks hangs, through a sum of floats, on what it chose in an earlier iteration.
bool ranksRunningSums(const Node &ranking)
{
    using Visit = std::pair<const Node *, bool>;
    std::set<Visit> seen;
    for (std::vector<Visit> pending = {{&ranking, false}}; !pending.empty();) {
        const auto [node, hasAdded] = takeLast(pending);
        const Meaning meaning = meaningOf(*node);
        const bool adds = (meaning == Meaning::Add || meaning == Meaning::Subtract) && isFloat(node->outputs[0].dtype);
        for (const Value &source : sourcesOf(*node)) {
            if (source && seen.emplace(source.node, hasAdded || adds).second)
                pending.emplace_back(source.node, hasAdded || adds);
        }
    }
    return seen.contains({&ranking, true});
}

/// False only if the shapes show that it chooses another number of pairs than there are beams.
bool keepsOnePerBeam(const Node &ranking, const Node &division)
{
    const Tensor *words = constantOf(*sourceOf(division.inputs[1]).node);
    const Dims &given = ranking.inputs[0].type().shape.dims();
    const Dims &kept = ranking.outputs[0].shape.dims();
    if (!words || words->size() != 1 || words->toInt() < 1 || given.size() != kept.size())
        return true;
    for (size_t axis = 0; axis < given.size(); ++axis) {
        if (given[axis] != unknownDim && kept[axis] != unknownDim && given[axis] != kept[axis])
            return given[axis] / words->toInt() == kept[axis];
    }
    return true;
}

} // namespace

std::optional<WrittenSearch> findWrittenSearch(const Graph &graph)
{
    std::map<NodeId, WrittenSearch> byRanking;
    for (const Node *node : nodesWithin(graph.root())) {
        const Meaning meaning = meaningOf(*node);
        const bool divides = meaning == Meaning::FloorDivide || meaning == Meaning::Divide;
        if ((meaning != Meaning::Modulo && !divides) || node->inputs.size() != 2 || !node->inputs[0] || !node->inputs[1]
            || node->outputs.empty() || !isInteger(node->outputs[0].dtype))
            continue;
        const Node &ranking = *sourceOf(node->inputs[0]).node;
        if (!isRanking(ranking) || ranking.inputs.empty() || !ranking.inputs[0])
            continue;
        WrittenSearch &search = byRanking[ranking.id];
        (divides ? search.parents : search.tokens) = node->output();
        if (search.tokens && search.parents && keepsOnePerBeam(ranking, *search.parents.node)
            && ranksRunningSums(ranking))
            return search;
    }
    return std::nullopt;
}

} // namespace switchyard
