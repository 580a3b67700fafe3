#include "core/passes/flatten/unroll.h"

#include "core/analysis/trip_count.h"
#include "core/analysis/trip_range.h"
#include "core/graph/helper_origins.h"
#include "core/graph/trip_names.h"
#include "core/ops/node_factory.h"
#include "core/ops/scan_rows.h"
#include "core/ops/values/random_bits.h"
#include "core/passes/flatten/assumptions.h"
#include "core/passes/flatten/host_loop.h"
#include "core/passes/simplify/splice.h"
#include "core/support/context.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <ranges>
#include <unordered_set>

namespace switchyard {
namespace {

struct Plan {
    Node *loop = nullptr;
    int64_t certainTrips = 0;
    int64_t trips = 0;
    /// The loop might go on after them.
    bool isAssumed = false;
};

/// Builds the trips of one loop in a further region of it, which then takes the loop's place.
class Unroller {
public:
    Unroller(Emitter &emit, const Effects &effects, Flattening &flattening, const Plan &plan)
        : m_emit(emit), m_graph(emit.graph()), m_effects(effects), m_flattening(flattening), m_plan(plan),
          m_loop(*plan.loop), m_form(loopForm(m_loop)), m_subject(flattening.subjectOf(m_loop)),
          m_top(m_graph.addRegion(m_loop, RegionKind::Call)), m_here(&m_top), m_trip(m_loop.id, m_loop.op),
          m_rows(m_loop.outputCount() - m_form.carriedCount)
    {
        m_trip.origins = helperOrigins(m_loop);
    }

    /// Returns the check of the assumption, or null.
    Node *run(GraphEdit &edit, PassReport &report)
    {
        Rewrite rewrite = {.kind = RewriteKind::Unrolled, .subject = m_loop.name, .moved = shareConstants()};
        describe(rewrite);
        start();
        Node *check = nullptr;
        for (int64_t trip = 0;; ++trip) {
            throwIfStopped();
            enterTrip(trip);
            if (m_form.condition)
                m_goesOn = copy(*m_form.condition, m_carried)[0];
            if (trip == m_plan.trips) {
                if (m_plan.isAssumed)
                    check = m_emit.add(makeIdentity(m_graph, {}, m_emit.negated(happens(trip)))).node;
                break;
            }
            if (trip >= m_plan.certainTrips)
                openConditional(happens(trip));
            copyBody(trip);
        }
        const Values outputs = finish();
        rewrite.added = m_emit.takeAdded();
        std::ranges::copy(m_copies, std::back_inserter(rewrite.added));
        report.add(std::move(rewrite));
        waitForWrites(m_effects, m_loop);
        splice(m_graph, edit, m_effects, m_loop, &m_top, outputs);
        return check;
    }

private:
    bool isCertain() const { return m_plan.certainTrips == m_plan.trips; }

    void describe(Rewrite &rewrite) const
    {
        const std::string trips = counted(m_plan.trips, "trip");
        rewrite.summary = (isCertain() && !m_plan.isAssumed ? "" : "at most ") + trips;
        rewrite.reason = m_plan.isAssumed ? "It is assumed to make at most " + trips + "."
                                          : "It is known to make " + rewrite.summary + ".";
        rewrite.removed = {m_loop.id};
        for (const Region *region : {m_form.condition, m_form.body}) {
            for (const Node *node : region ? nodesAndParametersWithin(*region) : std::vector<Node *>())
                rewrite.removed.push_back(node->id);
        }
    }

    /// Moves the loop's own constants, and the large ones further in, to where all copies can use them.
    std::vector<NodeId> shareConstants()
    {
        constexpr size_t smallBytes = 1024;
        std::vector<Region *> pending = {m_form.body};
        if (m_form.condition)
            pending.push_back(m_form.condition);
        while (!pending.empty()) {
            Region &region = *takeLast(pending);
            std::erase_if(region.nodes, [&](Node *node) {
                if (isControlFlow(roleOf(*node)))
                    std::ranges::copy(node->regions, std::back_inserter(pending));
                const Tensor *value = node->controlInputs.empty() ? constantOf(*node) : nullptr;
                if (value && (region.owner == &m_loop || value->byteSize() > smallBytes))
                    m_top.append(*node);
                return node->parent == &m_top;
            });
        }
        return transformed(m_top.nodes, &Node::id);
    }

    ValueType rowType(size_t row) const { return emptyRowType(m_loop, m_form.carriedCount + static_cast<int>(row)); }

    void start()
    {
        m_emit.moveTo(m_top, m_loop);
        for (int i = 0; i < m_form.carriedCount; ++i)
            m_carried.push_back(m_form.first(i));
        m_goesOn = m_form.firstCondition;
        if (m_form.tripLimit)
            m_limit = m_emit.asIndex(m_form.tripLimit);
        else if (m_form.scannedCount > 0)
            m_limit = m_emit.dimOf(m_form.first(m_form.carriedCount), m_form.axisOfScanned(0).axis);
        for (size_t row = 0; row < m_rows.size() && !isCertain(); ++row) {
            m_rows[row] = {m_emit.idioms.emptyList(m_emit, rowType(row))};
            m_flattening.attempt.rowLists.insert(m_rows[row][0].node->id);
        }
    }

    void enterTrip(int64_t trip)
    {
        m_trip.name = nameInTrip(m_loop.name, trip, {});
        m_trip.name.pop_back();
        m_trip.trips = m_loop.trips;
        m_trip.trips.push_back({m_subject.id, static_cast<int32_t>(trip)});
        m_emit.moveTo(*m_here, m_trip);
    }

    /// Whether a trip happens, given that the one before it did.
    Value happens(int64_t trip)
    {
        const Value goesOn = m_goesOn ? m_emit.idioms.truthOf(m_emit, m_goesOn) : m_emit.truth(true);
        return m_emit.both(goesOn, m_limit ? m_emit.apply(Meaning::Less, {m_emit.number(trip), m_limit}) : Value());
    }

    /// The carried values, then a list for each kind of row.
    Values state() const
    {
        Values values = m_carried;
        for (const Values &list : m_rows)
            values.push_back(list[0]);
        return values;
    }

    void openConditional(Value condition)
    {
        Node &conditional = makeNode(m_graph, Role::If, m_trip.name + "/happens", {condition});
        Flattening::markAsTrip(conditional, m_subject);
        conditional.origins = m_trip.origins;
        conditional.trips = m_trip.trips;
        conditional.outputs.assign(m_loop.outputs.begin(), m_loop.outputs.begin() + m_form.carriedCount);
        for (size_t row = 0; row < m_rows.size(); ++row)
            conditional.outputs.push_back({DType::Variant, Shape::scalar(), rowType(row).dtype, rowType(row).shape});
        m_here->append(conditional);
        if (m_effects.has(m_loop, Effects::UsesSharedState))
            m_here->controlResults.push_back(&conditional);
        m_copies.push_back(conditional.id);
        m_here = &m_graph.addRegion(conditional, RegionKind::Then);
        m_graph.addRegion(conditional, RegionKind::Else).results = state();
        m_lastEffects.clear();
        m_emit.moveTo(*m_here, m_trip);
    }

    void markAsCopy(Node &node) const
    {
        const UnrolledTrip trip = m_trip.trips.back();
        node.name = nameInTrip(m_loop.name, trip.iteration, node.name);
        for (std::string &name : node.outputNames)
            name = name.empty() ? name : nameInTrip(m_loop.name, trip.iteration, name);
        // What was folded inside a copy has no trips yet.
        if (node.trips.size() < m_loop.trips.size())
            node.trips = m_loop.trips;
        node.trips.insert(node.trips.begin() + std::ssize(m_loop.trips), trip);
        node.sizes = nullptr;
        if (opOf(node).isRandom && isStateful(node))
            m_emit.idioms.reseed(node, mixKey(firstOriginOf(node), trip.iteration));
    }

    /// Appends a copy of a region that reads these values for its parameters, and gives its results.
    Values copy(const Region &region, const Values &arguments)
    {
        const NodeCopies copies = copyNodes(m_graph, region.nodes);
        const auto substitute = [&](Value &value, const Region &) {
            if (value.node->isParameter() && value.node->parent == &region)
                value = arguments[parameterIndex(*value.node)];
        };
        std::vector<Node *> effects;
        for (const Node *original : region.nodes) {
            Node &node = *copies.at(original->id);
            m_here->append(node);
            if (m_effects.has(*original, Effects::UsesSharedState) || m_effects.has(*original, Effects::Acts)) {
                std::ranges::copy(m_lastEffects, std::back_inserter(node.controlInputs));
                m_here->controlResults.push_back(effects.emplace_back(&node));
            }
        }
        if (!effects.empty() && m_effects.has(m_loop, Effects::Acts))
            m_lastEffects = std::move(effects);
        for (const Node *original : region.controlResults)
            m_here->controlResults.push_back(valueOr(copies, original->id, const_cast<Node *>(original)));
        for (const Node *original : nodesAndParametersWithin(region)) {
            if (Node *node = valueOr(copies, original->id, nullptr)) {
                markAsCopy(*node);
                forEachUse(*node, substitute);
                m_copies.push_back(node->id);
            }
        }
        return transformed(region.results, [&](Value result) {
            result.node = valueOr(copies, result.node->id, result.node);
            substitute(result, region);
            return result;
        });
    }

    void copyBody(int64_t trip)
    {
        Values arguments(m_form.body->parameters.size());
        const auto give = [&](const Node *parameter, const Tensor &scalar) {
            if (parameter)
                arguments[parameterIndex(*parameter)] =
                    m_emit.constant(scalar.reshaped(Dims(parameter->outputs[0].shape.rank() == 1 ? 1 : 0, 1)));
        };
        give(m_form.iterationParameter, Tensor::scalar(trip));
        give(m_form.conditionParameter, Tensor::scalar(true));
        std::ranges::copy(m_carried, arguments.begin() + m_form.firstParameter);
        for (int i = 0; i < m_form.scannedCount; ++i) {
            const ScanAxis along = m_form.axisOfScanned(i);
            const Value place = along.isReversed ? m_emit.apply(Meaning::Subtract, {m_limit, m_emit.number(trip + 1)})
                                                 : m_emit.number(trip);
            arguments[m_form.firstParameter + m_form.carriedCount + i] =
                m_emit.gather(m_form.first(m_form.carriedCount + i), place, along.axis);
        }
        const Values results = copy(*m_form.body, arguments);
        if (m_form.nextCondition)
            m_goesOn = results[0];
        std::copy_n(results.begin() + m_form.firstResult, m_form.carriedCount, m_carried.begin());
        for (size_t row = 0; row < m_rows.size(); ++row) {
            const Value item = results[m_form.firstResult + m_form.carriedCount + row];
            if (isCertain())
                m_rows[row].push_back(item);
            else
                m_rows[row][0] = m_emit.idioms.appended(m_emit, m_rows[row][0], item);
        }
    }

    Value stackKnownRows(size_t row, const ScanAxis &along)
    {
        if (along.isReversed)
            std::ranges::reverse(m_rows[row]);
        if (!m_rows[row].empty())
            return m_emit.stack(m_rows[row], along.axis);
        const ValueType type = rowType(row);
        Dims dims = type.shape.dims();
        std::ranges::replace(dims, unknownDim, 0);
        const int64_t rank = std::ssize(dims) + 1;
        dims.insert(dims.begin() + std::clamp<int64_t>(along.axis + (along.axis < 0 ? rank : 0), 0, rank - 1), 0);
        return m_emit.constant(Tensor::zeros(type.dtype == DType::Unknown ? DType::Float32 : type.dtype, dims));
    }

    Value stackList(size_t row, Value list, const ScanAxis &along)
    {
        Value rows = m_emit.idioms.stacked(m_emit, list, along.axis);
        const Value count = m_emit.dimOf(rows, along.axis);
        const Value zero = m_emit.number(0);
        if (along.isReversed) {
            const Value last = m_emit.apply(Meaning::Subtract, {count, m_emit.number(1)});
            rows = m_emit.gather(rows, m_emit.apply(Meaning::Subtract, {last, m_emit.idioms.range(m_emit, count)}),
                                 along.axis);
        }
        // With no trips, runtimes make 0 of each dimension that a row leaves open.
        const Dims dims = rowType(row).shape.dims();
        const int64_t place = along.axis < 0 ? along.axis + std::ssize(dims) + 1 : along.axis;
        for (int64_t index = 0; index < std::ssize(dims) && m_plan.certainTrips == 0; ++index) {
            const int64_t axis = index < place ? index : index + 1;
            if (dims[index] == unknownDim)
                rows = m_emit.slice(
                    rows, axis, zero,
                    m_emit.select(m_emit.apply(Meaning::Less, {zero, count}), m_emit.dimOf(rows, axis), zero));
        }
        return rows;
    }

    Values finish()
    {
        Values outputs = isCertain() ? m_carried : state();
        for (; m_here != &m_top; m_here = m_here->enclosing()) {
            m_here->results = outputs;
            for (int i = 0; i < std::ssize(outputs); ++i)
                outputs[i] = m_here->owner->output(i);
        }
        m_emit.moveTo(m_top, m_loop);
        outputs.resize(m_loop.outputCount());
        for (size_t row = 0; row < m_rows.size(); ++row) {
            const ScanAxis along = m_form.axisOfStacked(static_cast<int>(row));
            Value &rows = outputs[m_form.carriedCount + row];
            rows = isCertain() ? stackKnownRows(row, along) : stackList(row, rows, along);
            // A run that breaks the bound should still finish, and what follows may count on a row for each trip.
            if (m_plan.isAssumed && m_limit && isNeverBrokenOff(m_form))
                rows = m_emit.lengthened(rows, along.axis, m_limit);
        }
        return outputs;
    }

    Emitter &m_emit;
    Graph &m_graph;
    const Effects &m_effects;
    Flattening &m_flattening;
    const Plan m_plan;
    Node &m_loop;
    const LoopForm m_form;
    const Subject &m_subject;
    Region &m_top;
    Region *m_here;
    /// Lends its name and its trips to what is built for the present trip.
    Node m_trip;

    Values m_carried;
    /// For each stacked output, its rows so far; or one list of them, if the trips are not certain.
    std::vector<Values> m_rows;
    /// Both are null if the loop lacks them.
    Value m_goesOn;
    Value m_limit;
    /// What the next effects must wait for.
    std::vector<Node *> m_lastEffects;
    std::vector<NodeId> m_copies;
};

int64_t nodesInTrip(const Node &loop)
{
    int64_t count = 1;
    for (const Region *region : loop.regions)
        count += std::ranges::count_if(nodesWithin(*region), [](const Node *node) { return !constantOf(*node); });
    return count;
}

/// For each loop that the bounds of dimensions limit, its most trips.
std::map<NodeId, int64_t> findBoundsOfDimensions(Graph &graph, const std::vector<Node *> &nodes)
{
    std::map<NodeId, int64_t> bounds;
    if (graph.dimensionBounds.empty())
        return bounds;
    analyzeValues(graph, Evaluation::ForShapes, SizeOptions{Certainty::ForRewriting, true});
    for (const Node *node : nodes) {
        if (const std::optional<int64_t> most = isLoop(*node) ? tripRangeFromLimits(*node).most : std::nullopt)
            bounds[node->id] = *most;
    }
    return bounds;
}

class Planner {
public:
    Planner(Emitter &emit, Flattening &flattening, std::map<NodeId, int64_t> boundsOfDimensions)
        : m_emit(emit), m_flattening(flattening), m_boundsOfDimensions(std::move(boundsOfDimensions))
    {
    }

    /// Nothing if the loop may stay, or has no bound.
    std::optional<Plan> planFor(Node &loop) const
    {
        const Subject &subject = m_flattening.subjectOf(loop);
        const bool mustGo = subject.holdsList || m_flattening.isRefused(loop);
        if (subject.obstacle || isHostLoop(loop) || (!mustGo && !subject.maxTrips && !m_flattening.maxTrips))
            return std::nullopt;
        const TripRange range = findTripRange(loop, m_emit.facts(), m_flattening.maxNodes / nodesInTrip(loop));
        std::optional<int64_t> bound = subject.maxTrips || range.isExact() ? subject.maxTrips : m_flattening.maxTrips;
        if (!bound && !mustGo)
            return std::nullopt;
        if (const auto found = m_boundsOfDimensions.find(loop.id); found != m_boundsOfDimensions.end())
            bound = std::min(bound.value_or(found->second), found->second);
        if (range.most && *range.most <= bound.value_or(*range.most))
            return Plan{&loop, range.least, *range.most};
        if (!bound || !canReportFrom(*loop.parent))
            return std::nullopt;
        return Plan{&loop, std::min(range.least, *bound), *bound, true};
    }

    /// Counts the plan against the budget, and gives the loop up if that is spent.
    void charge(const Plan &plan) const
    {
        // The conditional of each uncertain trip hands on all that the later ones have listed.
        const auto uncertain = static_cast<double>(plan.trips - plan.certainTrips);
        const double cost =
            static_cast<double>(plan.trips) * static_cast<double>(nodesInTrip(*plan.loop)) + uncertain * uncertain / 32;
        Flattening::Attempt &attempt = m_flattening.attempt;
        if (static_cast<double>(attempt.copiedNodes) + cost <= static_cast<double>(m_flattening.maxNodes)) {
            attempt.copiedNodes += static_cast<int64_t>(cost);
            attempt.reliesOnDimensionBounds |=
                plan.isAssumed && valueOr(m_boundsOfDimensions, plan.loop->id, -1) == plan.trips;
            return;
        }
        Subject &subject = m_flattening.subjectOf(*plan.loop);
        Remedy remedy = Remedy("Raise the limit with {}.", {Setting::MaxNodes, {}, "N"});
        if (plan.isAssumed || uncertain > 0)
            remedy = Remedy("Give a lower bound with {}. ", {Setting::MaxTrips, {subject.name}, "N"}) + remedy;
        m_flattening.abandon(subject, {fmt::format("unrolling its {} would pass the limit of {}",
                                                   counted(plan.trips, "trip"), counted(m_flattening.maxNodes, "node")),
                                       remedy});
    }

private:
    Emitter &m_emit;
    Flattening &m_flattening;
    const std::map<NodeId, int64_t> m_boundsOfDimensions;
};

} // namespace

bool unrollLoops(Graph &graph, PassContext &context, Flattening &flattening, Unrolling unrolling)
{
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    if (std::ranges::none_of(nodes, [](const Node *node) { return isLoop(*node); }))
        return false;
    std::map<NodeId, int64_t> boundsOfDimensions = findBoundsOfDimensions(graph, nodes);
    Emitter emit(graph);
    const Effects effects(graph);
    const Planner planner(emit, flattening, std::move(boundsOfDimensions));
    std::vector<Plan> plans;
    std::unordered_set<const Node *> covered;
    for (Node *node : nodes) {
        const bool isInside = covered.contains(node->parent->owner);
        const bool mayGo = !isInside && isLoop(*node) && !effects.isUnstructured(*node);
        const std::optional<Plan> plan = mayGo ? planner.planFor(*node) : std::nullopt;
        if (plan || (isInside && !node->regions.empty()))
            covered.insert(node);
        if (plan && (!plan->isAssumed || unrolling == Unrolling::Assumed))
            planner.charge(plans.emplace_back(*plan));
        if (flattening.attempt.isAbandoned)
            return false;
    }
    GraphEdit edit(graph);
    std::vector<Node *> checks;
    for (const Plan &plan : plans) {
        try {
            if (Node *check = Unroller(emit, effects, flattening, plan).run(edit, context.report))
                checks.push_back(check);
        } catch (const Error &error) {
            flattening.abandon(flattening.subjectOf(*plan.loop), Obstacle(error));
            return false;
        }
    }
    edit.commit();
    requireAll(graph, checks, context.report);
    return !plans.empty();
}

} // namespace switchyard
