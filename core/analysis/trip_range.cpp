#include "core/analysis/trip_range.h"

#include "core/analysis/node_analysis.h"
#include "core/analysis/trip_count.h"
#include "core/graph/walk.h"
#include "core/ops/dialect.h"
#include "core/support/context.h"
#include "core/support/ranges.h"

#include <unordered_set>

namespace switchyard {
namespace {

/// Once a trip is uncertain, following more can only find a limit, and seldom does.
constexpr int64_t maxWorkWhileUncertain = 20'000;

Size onlyElementOf(Value value)
{
    const Sizes elements = sizesOf(value).elements;
    return elements.size() == 1 ? elements[0] : Size();
}

/// Runs the analysis of values over those nodes of a loop that its condition needs, one trip at a time.
class Rehearsal {
public:
    Rehearsal(const Node &loop, std::vector<NodeFacts> &facts) : m_form(loopForm(loop)), m_facts(facts)
    {
        findNeededNodes();
        for (const Region *region : loop.regions) {
            for (Node *node : nodesAndParametersWithin(*region))
                m_saved.push_back({node, node->outputs, facts[node->id]});
        }
    }

    Rehearsal(const Rehearsal &) = delete;
    Rehearsal &operator=(const Rehearsal &) = delete;

    ~Rehearsal()
    {
        for (Saved &saved : m_saved) {
            saved.node->outputs = std::move(saved.types);
            m_facts[saved.node->id] = std::move(saved.facts);
        }
    }

    TripRange run(int64_t maxTrips)
    {
        std::vector<Known> carried;
        carried.reserve(m_form.carriedCount);
        for (int i = 0; i < m_form.carriedCount; ++i)
            carried.push_back(knownOf(m_form.first(i)));
        TripRange range;
        for (int64_t trip = 0; trip <= maxTrips; ++trip) {
            throwIfStopped();
            if (m_form.condition)
                follow(*m_form.condition, 0, carried);
            const Value test = m_form.condition ? m_form.condition->results[0]
                               : trip == 0      ? m_form.firstCondition
                                                : m_form.nextCondition;
            const std::optional<bool> goesOn = test ? truthOf(test) : true;
            if (goesOn == false)
                return {range.least, trip};
            if (goesOn && range.least == trip)
                ++range.least;
            else if (m_work > maxWorkWhileUncertain || (trip > 0 && !goesOn && !isPartlyKnown(test)))
                break;
            setScalar(m_form.iterationParameter, Tensor::scalar(trip));
            setScalar(m_form.conditionParameter, Tensor::scalar(true));
            follow(*m_form.body, m_form.firstParameter, carried);
            for (int i = 0; i < m_form.carriedCount; ++i)
                carried[i] = knownOf(m_form.next(i));
        }
        return range;
    }

private:
    struct Saved {
        Node *node;
        std::vector<ValueType> types;
        NodeFacts facts;
    };

    struct Known {
        ValueType type;
        KnownValue value;
    };

    void findNeededNodes()
    {
        Values pending = {m_form.condition ? m_form.condition->results[0] : m_form.nextCondition};
        std::unordered_set<const Region *> inside;
        for (const Region *region : m_form.loop->regions) {
            for (const Region *inner : regionsWithin(*region))
                inside.insert(inner);
        }
        while (!pending.empty()) {
            Node *node = takeLast(pending).node;
            if (!node || !inside.contains(node->parent) || !m_needed.insert(node).second)
                continue;
            forEachUse(*node, [&pending](Value value, const Region &) { pending.push_back(value); });
            const bool isOwn = node->isParameter() && node->parent->owner == m_form.loop;
            if (const int index = isOwn ? parameterIndex(*node) - m_form.firstParameter : -1;
                index >= 0 && index < m_form.carriedCount)
                pending.push_back(m_form.next(index));
        }
    }

    Known knownOf(Value value) const
    {
        const KnownValue *known = findKnown(m_facts, value);
        return {value.type(), known ? *known : KnownValue()};
    }

    void set(Value target, const Known &known)
    {
        target.node->outputs[target.index] = known.type;
        m_facts[target.node->id].values.resize(target.node->outputCount());
        m_facts[target.node->id].values[target.index] = known.value;
    }

    void setScalar(const Node *parameter, const Tensor &scalar)
    {
        if (parameter) {
            const ValueType type = parameter->outputs[0];
            set(parameter->output(), {type, {.elements = scalar.reshaped(Dims(type.shape.rank() == 1 ? 1 : 0, 1))}});
        }
    }

    std::optional<bool> truthOf(Value test) const
    {
        const Tensor *constant = m_facts[test.node->id].constant(test.index);
        if (!constant || constant->size() != 1)
            return std::nullopt;
        return opOf(*m_form.loop).dialect->isTrue(*constant);
    }

    /// Whether a term of the conjunction is known, which may turn false in a later trip.
    bool isPartlyKnown(Value test) const
    {
        for (std::vector<const Node *> pending = {test.node}; !pending.empty();) {
            const Node &node = *takeLast(pending);
            if (m_facts[node.id].constant(0))
                return true;
            for (const Value &input : meaningOf(node) == Meaning::And ? node.inputs : std::span<const Value>())
                pending.push_back(input.node);
        }
        return false;
    }

    /// Null unless it is a conditional whose branch is known.
    const Region *decidedBranch(const Node &node) const
    {
        const Value selector = isConditional(roleOf(node)) ? node.inputs[0] : Value();
        const Tensor *constant = selector ? m_facts[selector.node->id].constant(selector.index) : nullptr;
        return constant && constant->size() == 1 ? node.regions[chosenBranch(node, *constant)] : nullptr;
    }

    void follow(const Region &region, int firstParameter, const std::vector<Known> &carried)
    {
        for (int i = 0; i < m_form.carriedCount; ++i)
            set(region.parameters[firstParameter + i]->output(), carried[i]);
        for (std::vector<std::pair<const Region *, size_t>> stack = {{&region, 0}}; !stack.empty();) {
            const auto [current, next] = stack.back();
            ++stack.back().second;
            ++m_work;
            if (next == current->nodes.size()) {
                stack.pop_back();
                for (int i = 0; !stack.empty() && i < current->owner->outputCount(); ++i)
                    set(current->owner->output(i), knownOf(current->results[i]));
            } else if (Node &node = *current->nodes[next]; !m_needed.contains(&node)) {
                continue;
            } else if (node.regions.empty()) {
                analyzeNode(node, m_facts, Evaluation::ForShapes);
            } else if (const Region *branch = decidedBranch(node)) {
                stack.emplace_back(branch, 0);
            } else {
                m_facts[node.id] = {};
                for (ValueType &type : node.outputs)
                    type = {.dtype = type.dtype};
            }
        }
    }

    const LoopForm m_form;
    std::vector<NodeFacts> &m_facts;
    std::unordered_set<const Node *> m_needed;
    std::vector<Saved> m_saved;
    int64_t m_work = 0;
};

} // namespace

TripRange tripRangeFromLimits(const Node &loop)
{
    // Exporters write the highest integer for "no limit".
    constexpr double noLimit = INT32_MAX - 1;
    const LoopForm form = loopForm(loop);
    Sizes limits;
    if (form.tripLimit)
        limits.push_back(onlyElementOf(form.tripLimit));
    if (form.scannedCount > 0) {
        const Sizes dims = sizesOf(form.first(form.carriedCount)).dims;
        const int64_t axis = form.axisOfScanned(0).axis;
        const int64_t rank = std::ssize(dims);
        limits.push_back(axis >= -rank && axis < rank ? dims[(axis + rank) % rank] : Size());
    }
    const LoopTests tests = form.condition ? findLoopTests(loop) : LoopTests();
    for (const LoopTests::Bound &bound : tests.bounds)
        limits.push_back(onlyElementOf(bound.limit) - onlyElementOf(form.first(bound.counter)) + int{bound.inclusive});
    Interval count = {noLimit, noLimit};
    for (const Size &limit : limits) {
        const Interval range = limit.isKnown() ? limit.range() : Interval();
        count = {std::min(count.lowest, range.lowest), std::min(count.highest, range.highest)};
    }
    const auto whole = [](double number) { return static_cast<int64_t>(std::max(number, 0.0)); };
    return {tests.others.empty() && isNeverBrokenOff(form) ? whole(count.lowest) : 0,
            count.highest < noLimit ? std::optional(whole(count.highest)) : std::nullopt};
}

TripRange findTripRange(const Node &loop, std::vector<NodeFacts> &facts, int64_t maxTrips)
{
    TripRange range = tripRangeFromLimits(loop);
    const LoopForm form = loopForm(loop);
    if (range.isExact() || (!form.condition && isNeverBrokenOff(form)))
        return range;
    const TripRange rehearsed = Rehearsal(loop, facts).run(std::min(range.most.value_or(maxTrips), maxTrips));
    if (rehearsed.most)
        range.most = std::min(range.most.value_or(*rehearsed.most), *rehearsed.most);
    // The rehearsal looks only at the condition, and a limit may end the loop sooner.
    const Size limit = form.tripLimit ? onlyElementOf(form.tripLimit) : Size(INT32_MAX);
    const double allowed = limit.isKnown() ? std::clamp<double>(limit.range().lowest, 0, INT32_MAX) : 0;
    range.least = std::max(range.least, std::min(rehearsed.least, static_cast<int64_t>(allowed)));
    range.least = std::min(range.least, range.most.value_or(range.least));
    return range;
}

} // namespace switchyard
