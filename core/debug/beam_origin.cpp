#include "core/debug/beam_origin.h"

#include "core/debug/value_series.h"
#include "core/tensor/rearrange.h"

namespace switchyard {
namespace {

/// No lattice is as long or as wide, so a loop of millions of iterations need not fill the memory.
constexpr size_t maxIterations = 100'000;
constexpr int64_t maxBeamsInBatch = 4096;

} // namespace

bool isRanking(const Node &node)
{
    return node.outputCount() == 2 && node.regions.empty() && roleOf(node) == Role::Plain
           && isFloat(node.outputs[0].dtype) && isInteger(node.outputs[1].dtype);
}

void BeamOriginFinder::observe(const Machine &machine)
{
    const Event &event = machine.event();
    const int64_t step = machine.stepCount();
    if (event.isOfLoop()) {
        std::vector<BeamMoment> &iterations = m_iterations[event.node];
        if (event.index > 0 && !iterations.empty() && iterations.back().last == INT64_MAX)
            iterations.back().last = iterations.back().chosen = step - 1;
        if (event.kind == Event::Kind::Iteration && iterations.size() < maxIterations)
            iterations.push_back({step, INT64_MAX, step});
        return;
    }
    if (event.kind != Event::Kind::Evaluated || !isRanking(*event.node))
        return;
    const Node *loop = loopAround(machine.program(), *event.node);
    const size_t begun = m_iterations[loop].size();
    const Tensor &scores = machine.value(event.node->output(0));
    const Tensor &places = machine.value(event.node->output(1));
    if (begun == 0 || begun == maxIterations || scores.size() > maxBeamsInBatch || scores.dims() != places.dims())
        return;
    Ranking &ranking = m_rankings[event.node->id];
    ranking.loop = loop;
    ranking.steps.push_back({scores.reshaped({scores.size()}), places, begun - 1, step});
}

bool BeamOriginFinder::explains(std::span<const Ranked> steps, const BeamSearch &search)
{
    const int64_t width = search.parents.size() / std::ssize(steps);
    std::optional<double> words;
    for (int64_t cell = 0; const Ranked &ranked : steps) {
        if (ranked.places.size() != width)
            return false;
        for (int64_t index = 0; index < width; ++index, ++cell) {
            const double parent = search.parents.toDouble(cell);
            const double offset = ranked.places.toDouble(index) - search.tokens.toDouble(cell);
            if (!words && parent > 0)
                words = offset / parent;
            if (offset != parent * words.value_or(0))
                return false;
        }
    }
    return true;
}

BeamOriginFinder::Origin BeamOriginFinder::originOf(const BeamSearch &search, const Node *loop) const
{
    const size_t count = search.parents.rank() > 1 && search.parents.size() > 0 ? search.parents.dim(0) : 0;
    const bool areWords = count > 0 && isInteger(search.tokens.dtype()) && isInteger(search.parents.dtype())
                          && search.tokens.size() == search.parents.size();
    Origin origin;
    for (const auto &[id, ranking] : m_rankings) {
        if (!areWords || ranking.steps.size() < count || !explains(std::span(ranking.steps).last(count), search))
            continue;
        Tensors scores;
        for (const Ranked &ranked : std::span(ranking.steps).last(count)) {
            scores.push_back(ranked.scores);
            origin.moments.push_back(m_iterations.at(ranking.loop)[ranked.iteration]);
            origin.moments.back().chosen = ranked.step;
        }
        origin.scores = math::stack(scores).reshaped(search.parents.dims());
        return origin;
    }
    if (const auto known = m_iterations.find(loop); known != m_iterations.end()) {
        origin.moments = known->second;
        // The last iteration may still be under way, and then has made no step yet.
        if (origin.moments.size() == count + 1 && origin.moments.back().last == INT64_MAX)
            origin.moments.pop_back();
        if (origin.moments.size() != count)
            origin.moments.clear();
    }
    return origin;
}

} // namespace switchyard
