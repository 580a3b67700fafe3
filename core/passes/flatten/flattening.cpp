#include "core/passes/flatten/flattening.h"

#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/parse_number.h"

namespace switchyard {
namespace {

// Attributes, because copies and clones keep those.
constexpr std::string_view subjectMark = "_switchyard_subject";
constexpr std::string_view tripMark = "_switchyard_trip";

constexpr int64_t defaultMaxNodes = 1'000'000;

} // namespace

Obstacle::Obstacle(const Error &error) : cause(error.diagnostic().cause), remedy(error.diagnostic().remedy)
{
    if (cause.ends_with('.'))
        cause.pop_back();
}

Flattening::Flattening(Graph &graph, const Runtime &ownRuntime, const PassContext &context)
    : runtime(ownRuntime), maxNodes(context.maxNodes > 0 ? context.maxNodes : defaultMaxNodes)
{
    const FitOptions &fit = context.fit;
    if (const auto forAll = fit.maxTrips.find(""); forAll != fit.maxTrips.end())
        maxTrips = forAll->second;
    for (Node *node : nodesWithin(graph.root())) {
        if (!isLoop(*node) && !isConditional(roleOf(*node)))
            continue;
        node->attributes.set(subjectMark, int64_t{node->id});
        Subject &subject = m_subjects[node->id] = {node->id, node->name};
        if (const auto bound = fit.maxTrips.find(node->name); bound != fit.maxTrips.end() && isLoop(*node))
            subject.maxTrips = bound->second;
        if (const auto take = fit.takes.find(node->name); take != fit.takes.end() && !isLoop(*node))
            subject.branch = parseNumber<int>(take->second).value_or(take->second == "then" ? 0 : 1);
    }
}

void Flattening::removeMarks(Graph &graph)
{
    for (Node *node : nodesWithin(graph.root())) {
        if (!node->regions.empty())
            node->attributes.erase(subjectMark);
    }
}

Subject &Flattening::subjectOf(const Node &node)
{
    const auto id = static_cast<NodeId>(node.attributeOr<int64_t>(subjectMark, node.id));
    return m_subjects.try_emplace(id, Subject{id, node.name}).first->second;
}

void Flattening::markAsTrip(Node &conditional, const Subject &loop)
{
    conditional.attributes.set(subjectMark, int64_t{loop.id});
    conditional.attributes.set(tripMark, true);
}

bool Flattening::isTrip(const Node &conditional)
{
    return conditional.attributes.find(tripMark) != nullptr;
}

void Flattening::abandon(Subject &loop, Obstacle obstacle)
{
    SWITCHYARD_ASSERT(!loop.obstacle || attempt.isAbandoned);
    loop.obstacle = std::move(obstacle);
    attempt.isAbandoned = true;
}

} // namespace switchyard
