// The largest error is seldom the cause. Most large errors are inherited, and some do no harm: a mean near zero is far
// off in relative terms, and an Exp may overflow inside a sigmoid that then comes out right.
//
// So each measurement gets a parent: the worst that had reached its node's inputs by then. Following parents from a
// faulty output gives the trail of its error, back through any iterations. Only what lasts to the trail's end counts:
//
//     trail      x      mean    sub     matmul   relu    add     output
//     error      0.1%   8%      0.1%    60%      50%     9%      20%
//     lasting    0.1%   0.1%    0.1%    9%       9%      9%      20%
//
// The suspect is where the lasting error grows by the largest factor, here matmul.

#include "core/compare/suspect.h"

#include "core/compare/value_sources.h"
#include "core/graph/walk.h"

#include <fmt/format.h>

#include <cmath>
#include <unordered_map>

namespace switchyard {
namespace {

using Kind = TensorError::Kind;

/// Rounding does not grow an error so much in one node. The first that does is the cause, whatever follows.
constexpr double decisiveGrowth = 30;
/// An ArgMax or a comparison turns any error that it is handed into a total one, but is seldom to blame.
constexpr double maxGrowthOfDecision = 3;

/// Whether an error that is not in the value has ended there. What is merely handed on may be a TensorArray's flow,
/// which is always 0 but stands for all that was written.
bool showsAllItCarries(const Node &node)
{
    return roleOf(node) == Role::Plain && effectOf(node) != Effect::Chained;
}

/// A measurement that is not zero.
struct Link : LayerMeasurement {
    const Link *parent = nullptr;

    const TensorError &error() const { return measurement->error; }
};

double errorOf(const Link *link)
{
    return link ? link->error().relative : 0;
}

/// Gives each measurement its parent.
class Lineage {
public:
    Lineage(const Graph &graph, std::span<const Layer> layers)
    {
        for (const Node *node : nodesAndParametersWithin(graph.root())) {
            for (int index = 0; index < node->outputCount(); ++index) {
                for (const Value &source : sourcesOf(node->output(index))) {
                    if (source)
                        m_places[keyOf(source)].users.push_back(keyOf(node->output(index)));
                }
            }
        }
        for (const Layer &layer : layers)
            m_places[keyOf(layer.value)].stopsErrors = showsAllItCarries(*layer.value.node);
        const std::vector<LayerMeasurement> all = inRunOrder(layers);
        m_links.reserve(all.size());
        for (const LayerMeasurement &entry : all) {
            Place &place = m_places[keyOf(entry.layer->value)];
            if (entry.measurement->error.relative > (place.stopsErrors ? 0 : errorOf(place.inherited)))
                spread(m_links.emplace_back(Link{entry, place.inherited}), place);
        }
    }

    /// In the order of the run.
    const std::vector<Link> &links() const { return m_links; }
    /// Null if no error reached it.
    const Link *worstIn(Value value) const
    {
        const auto found = m_places.find(keyOf(value));
        return found == m_places.end() ? nullptr : found->second.held;
    }

private:
    /// A value, with the worst errors so far in its sources and in itself.
    struct Place {
        std::vector<uint64_t> users;
        bool stopsErrors = false;
        const Link *inherited = nullptr;
        const Link *held = nullptr;
    };

    void spread(const Link &link, Place &origin)
    {
        for (std::vector<Place *> pending = {&origin}; !pending.empty();) {
            Place &place = *pending.back();
            pending.pop_back();
            if (errorOf(place.held) >= errorOf(&link))
                continue;
            place.held = &link;
            for (const uint64_t key : place.users) {
                Place &user = m_places[key];
                if (errorOf(user.inherited) < errorOf(&link))
                    user.inherited = &link;
                if (!user.stopsErrors)
                    pending.push_back(&user);
            }
        }
    }

    std::unordered_map<uint64_t, Place> m_places;
    std::vector<Link> m_links;
};

struct Growth {
    const Link *link = nullptr;
    double factor = 0;

    bool beats(const Growth &other) const
    {
        return link && (factor > other.factor || (factor == other.factor && link < other.link));
    }
};

Growth largestGrowthOnTrail(const Link *end, double noise)
{
    Growth largest;
    // An overflow counts as twice the largest finite error.
    double lasting = std::min(errorOf(end), 4.0);
    for (const Link *link = end; link; link = link->parent) {
        const double before = std::min(lasting, errorOf(link->parent));
        const bool isDecision = link->parent && (link->error().kind == Kind::Discrete);
        const double most = isDecision ? maxGrowthOfDecision : decisiveGrowth;
        if (const Growth growth = {link, std::min((lasting + noise) / (before + noise), most)}; growth.beats(largest))
            largest = growth;
        lasting = before;
    }
    return largest;
}

bool overflows(const Link *link)
{
    return link && link->error().kind == Kind::NonFinite;
}

/// Where many layers overflow in one way, the last hides the harm of the others from the output. Start with the first.
Growth firstHarmfulOverflow(const Lineage &lineage, Growth found, double noise)
{
    for (const Link &link : lineage.links()) {
        if (&link < found.link && overflows(link.parent) && !overflows(&link)) {
            if (const Growth growth = largestGrowthOnTrail(&link, noise); overflows(growth.link) && growth.beats(found))
                return growth;
        }
    }
    return found;
}

std::string reasonFor(const Link &link, const std::string &place, const SuspectSearch &search)
{
    const TensorError &error = link.error();
    const std::string element = fmt::format("an element is {:g} in {} but {:g} in {}", error.worstExpected,
                                            search.referenceName, error.worstActual, search.subjectName);
    if (error.kind == Kind::NonFinite) {
        const bool isOverflow = std::isinf(error.worstActual) && std::isfinite(error.worstExpected);
        return fmt::format("{}{}: {}.", isOverflow ? "It overflows" : "It is finite on only one side", place, element);
    }
    if (error.kind == Kind::OtherShape)
        return fmt::format("Its shape differs{}.", place);
    const std::string before = link.parent ? "are off by " + percentText(errorOf(link.parent)) : "agree";
    if (error.kind == Kind::Discrete)
        return fmt::format("It comes out otherwise{}, where the shared tensors before it {}.", place, before);
    return fmt::format("It is off by {}{}, where the shared tensors before it {}: {}.", percentText(error.relative),
                       place, before, element);
}

} // namespace

std::optional<Verdict::Suspect> findSuspect(const Graph &graph, std::span<const Layer> layers,
                                            const SuspectSearch &search)
{
    // Reordering sums in float32 leaves up to about 1e-5.
    const double noise = std::max(search.tolerance / 10, 1e-5);
    const Lineage lineage(graph, layers);
    Growth largest;
    for (const Value &value : search.faulty) {
        if (const Growth growth = largestGrowthOnTrail(lineage.worstIn(value), noise); growth.beats(largest))
            largest = growth;
    }
    if (search.faulty.empty() && !lineage.links().empty()) {
        const Link &worst =
            *std::ranges::max_element(lineage.links(), {}, [](const Link &link) { return errorOf(&link); });
        if (errorOf(&worst) > search.tolerance)
            largest = largestGrowthOnTrail(&worst, noise);
    }
    if (overflows(largest.link))
        largest = firstHarmfulOverflow(lineage, largest, noise);
    if (!largest.link)
        return std::nullopt;
    // The trail leads through the worst iteration, but the first that shows the fault is easier to look into.
    const Link &link = *std::ranges::find_if(lineage.links(), [&largest](const Link &other) {
        return other.layer == largest.link->layer && errorOf(&other) >= errorOf(largest.link) / 2;
    });
    const Iterations &within = link.measurement->within;
    std::string reason = reasonFor(link, placeText(graph, link.layer->loops, within), search);
    if (largest.factor < maxGrowthOfDecision)
        reason += " But no node stands out, and the error builds up over many.";
    return Verdict::Suspect{link.layer->value.node->name, within, std::move(reason)};
}

} // namespace switchyard
