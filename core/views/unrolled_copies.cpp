#include "core/views/unrolled_copies.h"

#include "core/ops/op.h"
#include "core/support/ranges.h"
#include "core/views/node_details.h"

namespace switchyard {
namespace {

/// The loops around what a node of any stage is in `after`, outermost first.
std::vector<NodeId> loopsAround(const Node &node, const Graph &after, const Provenance &provenance)
{
    std::vector<NodeId> loops;
    const std::vector<NodeId> same = provenance.counterparts(node.id, Stage::After);
    for (const Node *owner = same.empty() ? nullptr : after.find(same.front())->parent->owner; owner;
         owner = owner->parent->owner) {
        if (iterates(*owner))
            loops.insert(loops.begin(), owner->id);
    }
    return loops;
}

const UnrolledTrip *tripIn(const Node &node, NodeId loop)
{
    const auto found = std::ranges::find(node.trips, loop, &UnrolledTrip::loop);
    return found == node.trips.end() ? nullptr : &*found;
}

} // namespace

std::vector<const Node *> copiesOf(const Node &node, const Graph &graph, Stage stage, const Provenance &provenance)
{
    std::vector<const Node *> copies;
    for (const NodeId id : provenance.counterparts(node.id, stage)) {
        // What guards a copy may share its origin.
        if (const Node *other = graph.find(id); other->op == node.op && other->trips.size() > node.trips.size())
            copies.push_back(other);
    }
    return copies;
}

std::optional<Place> placeInStage(const Node &node, const Iterations &within, const Conversion &conversion, Stage stage,
                                  const Provenance &provenance)
{
    const std::vector<NodeId> loops = loopsAround(node, conversion.after(), provenance);
    Iterations all = within;
    for (size_t depth = 0; depth < loops.size() && depth <= all.size(); ++depth) {
        if (const UnrolledTrip *trip = tripIn(node, loops[depth]))
            all.insert(all.begin() + static_cast<ptrdiff_t>(depth), trip->iteration);
    }
    const Graph &graph = conversion.graph(stage);
    std::vector<const Node *> candidates = copiesOf(node, graph, stage, provenance);
    if (candidates.empty())
        candidates = transformed(provenance.counterparts(node.id, stage), [&](NodeId id) { return graph.find(id); });
    for (const Node *candidate : candidates) {
        Place place = {candidate->name};
        bool fits = true;
        for (size_t depth = 0; depth < all.size(); ++depth) {
            if (const UnrolledTrip *trip = depth < loops.size() ? tripIn(*candidate, loops[depth]) : nullptr)
                fits = fits && trip->iteration == all[depth];
            else
                place.within.push_back(all[depth]);
        }
        if (fits)
            return place;
    }
    return std::nullopt;
}

std::vector<Breakpoint> breakpointsOnCopies(const Breakpoint &breakpoint, Stage stage,
                                            const std::shared_ptr<const Conversion> &conversion)
{
    const Node *node = stage > Stage::After && breakpoint.kind == Breakpoint::Kind::Node
                           ? findNodeNamed(conversion->after(), breakpoint.node)
                           : nullptr;
    if (!node)
        return {breakpoint};
    const Provenance provenance(conversion);
    const std::vector<NodeId> loops = loopsAround(*node, conversion->after(), provenance);
    std::vector<Breakpoint> found;
    for (const Node *copy : copiesOf(*node, conversion->graph(stage), stage, provenance)) {
        const UnrolledTrip *innermost = loops.empty() ? nullptr : tripIn(*copy, loops.back());
        if (innermost && breakpoint.iteration.value_or(innermost->iteration) != innermost->iteration)
            continue;
        Breakpoint &onCopy = found.emplace_back(breakpoint);
        onCopy.node = copy->name;
        if (innermost)
            onCopy.iteration.reset();
    }
    return found.empty() ? std::vector{breakpoint} : found;
}

} // namespace switchyard
