#include "core/compare/input_plan.h"

#include "core/analysis/value_analysis.h"
#include "core/graph/input_conditions.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/support/context.h"

#include <set>
#include <utility>

namespace switchyard {
namespace {

/// What an op or the file demands of some sizes.
struct Demand {
    Sizes sizes;
    std::function<bool(const Dims &)> holds;
    /// The file's may hold of one number only, which is none of the sizes.
    bool needsEveryNumberTried = false;
};

Demand demandOf(const Demands::OfSizes &demand)
{
    return {{demand.lesser, demand.greater}, [mustBeEqual = demand.mustBeEqual](const Dims &numbers) {
                return mustBeEqual ? numbers[0] == numbers[1] : numbers[0] <= numbers[1];
            }};
}

Demand demandOf(const InputCondition &condition, const Graph &graph)
{
    Demand demand = {.holds = condition.holds, .needsEveryNumberTried = true};
    for (const InputSize &size : condition.sizes) {
        const GraphInput *input = inputNamed(graph, size.input);
        const ValueSizes all = input ? sizesOf(input->node->output()) : ValueSizes();
        const Sizes &among = size.axis ? all.dims : all.elements;
        demand.sizes.push_back(size.axis.value_or(0) < std::ssize(among) ? among[size.axis.value_or(0)]
                               : size.pinned                             ? Size(*size.pinned)
                                                                         : Size());
    }
    return demand;
}

/// A number for each of the inputs' symbols, which a local search changes one at a time.
class Assignment {
public:
    explicit Assignment(const DimensionRanges &bounds) : m_bounds(bounds) {}

    /// Does nothing unless the size is a symbol with no number yet.
    void start(const Size &size, int64_t number, bool isFixed)
    {
        if (!size.symbol() || m_numbers.contains(size.symbol()->name))
            return;
        m_numbers[size.symbol()->name] = isFixed ? number : withinBounds(size.symbol()->name, number);
        if (isFixed)
            m_fixed.insert(size.symbol()->name);
    }

    void makeSum(const std::string &name, const std::vector<std::string> &all)
    {
        int64_t sum = 0;
        for (const std::string &other : all)
            sum += other != name && m_numbers.contains(other) ? m_numbers.at(other) : 0;
        if (!m_fixed.contains(name))
            m_numbers[name] = withinBounds(name, sum);
    }

    std::optional<int64_t> valueOf(const Size &size) const
    {
        const auto numberOf = [this](const Symbol &symbol) {
            const auto found = m_numbers.find(symbol.name);
            return found == m_numbers.end() ? Size() : found->second;
        };
        return size.substituted(numberOf).number();
    }

    void meet(const std::vector<Demand> &demands)
    {
        constexpr int maxRepairs = 64;
        for (const Demand &demand : demands) {
            for (const Symbol *symbol : symbolsOf(demand))
                m_users[symbol->name].push_back(&demand);
        }
        // A change may break a demand that was met, so they are gone through again, but no change is made twice.
        int repairCount = 0;
        for (int before = -1; repairCount > before && repairCount < maxRepairs;) {
            before = repairCount;
            for (const Demand &demand : demands)
                repairCount += repairCount < maxRepairs && isBroken(demand) && repair(demand) ? 1 : 0;
        }
    }

    /// Whether some demand speaks of it.
    bool isInvolved(const Size &size) const { return size.symbol() && m_users.contains(size.symbol()->name); }

private:
    static std::vector<const Symbol *> symbolsOf(const Demand &demand)
    {
        std::vector<const Symbol *> symbols;
        for (const Size &size : demand.sizes)
            std::ranges::copy(size.symbols(), std::back_inserter(symbols));
        return symbols;
    }

    int64_t withinBounds(const std::string &name, int64_t number) const
    {
        const auto bound = m_bounds.find(name);
        return bound == m_bounds.end() ? number : std::clamp(number, bound->second.lowest, bound->second.highest);
    }

    /// Those that have one.
    Dims valuesOf(const Sizes &sizes) const
    {
        Dims numbers;
        for (const Size &size : sizes) {
            if (const std::optional<int64_t> number = valueOf(size))
                numbers.push_back(*number);
        }
        return numbers;
    }

    bool isBroken(const Demand &demand) const
    {
        const Dims numbers = valuesOf(demand.sizes);
        return numbers.size() == demand.sizes.size() && !demand.holds(numbers);
    }

    int64_t brokenCount(const std::string &name) const
    {
        return std::ranges::count_if(m_users.at(name), [this](const Demand *demand) { return isBroken(*demand); });
    }

    /// Makes the one change that meets the demand and breaks the fewest others.
    bool repair(const Demand &demand)
    {
        throwIfStopped();
        constexpr int64_t largest = 1 << 16;
        Dims numbers = valuesOf(demand.sizes);
        const int64_t firstSkip = demand.needsEveryNumberTried ? 4096 : 64;
        for (int64_t number = 1; number <= 4096; number += number < firstSkip ? 1 : number < 512 ? 8 : 64)
            numbers.push_back(number);
        std::optional<std::tuple<int64_t, bool, std::string, int64_t>> best;
        for (const Symbol *symbol : symbolsOf(demand)) {
            if (m_fixed.contains(symbol->name))
                continue;
            int64_t &number = m_numbers.at(symbol->name);
            const int64_t earlier = number;
            const int64_t brokenEarlier = brokenCount(symbol->name);
            const auto fits = std::ranges::find_if(numbers, [&](int64_t candidate) {
                number = withinBounds(symbol->name, candidate);
                return number > 0 && number <= largest && !m_tried.contains({symbol->name, number})
                       && !isBroken(demand);
            });
            // Growing is preferred, since small sizes show little.
            if (const std::tuple found(brokenCount(symbol->name) - brokenEarlier, number < earlier, symbol->name,
                                       number);
                fits != numbers.end() && (!best || found < *best))
                best = found;
            number = earlier;
        }
        if (best) {
            const auto &[cost, shrinks, name, number] = *best;
            m_tried.emplace(name, std::exchange(m_numbers[name], number));
        }
        return best.has_value();
    }

    const DimensionRanges &m_bounds;
    std::map<std::string, int64_t> m_numbers;
    std::set<std::string> m_fixed;
    std::set<std::pair<std::string, int64_t>> m_tried;
    std::map<std::string, std::vector<const Demand *>> m_users;
};

bool isInBranch(const Node &node)
{
    for (const Region *region = node.parent; region->owner; region = region->enclosing()) {
        if (isConditional(roleOf(*region->owner)))
            return true;
    }
    return false;
}

/// The values whose elements `value` is made of, if it only copies them.
Values copiedBy(Value value)
{
    const Node &node = *value.node;
    const Op &op = opOf(node);
    const int count = static_cast<int>(node.inputs.size());
    if (node.isParameter() && isLoop(*node.parent->owner)) {
        const LoopForm form = loopForm(*node.parent->owner);
        const int index = parameterIndex(node) - form.firstParameter;
        return index >= 0 && index < form.carriedCount + form.scannedCount ? Values{form.first(index)} : Values();
    }
    const InputRange copied = op.role == Role::Identity ? InputRange{value.index, value.index + 1}
                              : op.role == Role::Merge  ? InputRange()
                              : isDataflowControl(op.role) || op.meaning == Meaning::Cast
                                  ? InputRange{0, 1}
                                  : op.copiesFrom.value_or(InputRange{count, count});
    Values sources;
    for (int input = 0; input < count; ++input) {
        if (copied.holds(node, input))
            sources.push_back(node.inputs[input]);
    }
    return sources;
}

} // namespace

InputPlanner::InputPlanner(const Graph &graph, const Feeds &given, const std::map<std::string, int> &ranks)
    : m_graph(graph.clone()), m_given(given)
{
    std::set<std::string> batches;
    std::set<std::string> others;
    std::vector<std::string> unnamed;
    for (GraphInput &input : m_graph.inputs) {
        m_inputOfNode.emplace(input.node, &input);
        if (input.pinned)
            m_given[input.name] = input.pinned;
        Shape &shape = input.node->outputs[0].shape;
        const Tensor value = m_given.contains(input.name) ? m_given.at(input.name) : Tensor();
        if (!shape.hasRank() && (value || ranks.contains(input.name)))
            input.node->attributes.set("shape", shape = Shape::ofRank(value ? value.rank() : ranks.at(input.name)));
        for (int axis = 0; axis < shape.rank(); ++axis) {
            if (shape.dim(axis) == unknownDim && !givenDimensionName(input, axis).empty())
                (axis == 0 ? batches : others).insert(givenDimensionName(input, axis));
        }
        // Its first open dimension after the batch is the likeliest to be a length.
        int length = 1;
        while (length < shape.rank() && shape.dim(length) != unknownDim)
            ++length;
        if (length < shape.rank() && givenDimensionName(input, length).empty())
            unnamed.push_back(dimensionName(input, length));
    }
    std::ranges::set_difference(others, batches, std::back_inserter(m_sumCandidates));
    // The likeliest, "total", comes late in the alphabet.
    std::ranges::reverse(m_sumCandidates);
    if (m_sumCandidates.size() < 3)
        std::ranges::copy(unnamed, std::back_inserter(m_sumCandidates));
    m_sumCandidates.resize(m_sumCandidates.size() < 3 ? 0 : std::min<size_t>(m_sumCandidates.size(), 6));

    analyzeValues(m_graph, Evaluation::ForShapes, SizeOptions{.demands = &m_demands});
    std::set<std::tuple<std::string, std::string, bool, bool>> seen;
    std::erase_if(m_demands.sizes, [&seen](const Demands::OfSizes &demand) {
        return !seen.emplace(demand.lesser.key(), demand.greater.key(), demand.mustBeEqual, isInBranch(*demand.node))
                    .second;
    });
}

std::vector<const GraphInput *> InputPlanner::inputsBehind(Value value) const
{
    constexpr size_t maxValuesVisited = 64;
    std::vector<const GraphInput *> found;
    Values queue = {value};
    for (size_t next = 0; next < std::min(queue.size(), maxValuesVisited); ++next) {
        if (!queue[next])
            continue;
        if (roleOf(*queue[next].node) != Role::Input)
            std::ranges::copy(copiedBy(queue[next]), std::back_inserter(queue));
        else if (const auto input = m_inputOfNode.find(queue[next].node); input != m_inputOfNode.end())
            found.push_back(input->second);
    }
    return found;
}

InputPlans InputPlanner::plan(const Wishes &wishes) const
{
    // What the user promises comes before what the file declares.
    DimensionRanges bounds = m_graph.dimensionBounds;
    bounds.insert(m_graph.declaredRanges.begin(), m_graph.declaredRanges.end());
    Assignment numbers(bounds);
    for (const GraphInput &input : m_graph.inputs) {
        const auto given = m_given.find(input.name);
        const ValueSizes sizes = given == m_given.end() ? ValueSizes() : sizesOf(input.node->output());
        for (size_t axis = 0; axis < sizes.dims.size() && axis < given->second.dims().size(); ++axis)
            numbers.start(sizes.dims[axis], given->second.dims()[axis], true);
        for (size_t i = 0; i < sizes.elements.size() && std::ssize(sizes.elements) == given->second.size(); ++i)
            numbers.start(sizes.elements[i], given->second.toInts()[i], true);
    }
    std::set<std::string> varied;
    for (const GraphInput &input : m_graph.inputs) {
        const auto wish = wishes.dims.find(input.name);
        const ValueSizes sizes = wish == wishes.dims.end() ? ValueSizes() : sizesOf(input.node->output());
        for (size_t axis = 0; axis < sizes.dims.size() && axis < wish->second.size(); ++axis) {
            const bool varies =
                wishes.variesNamedSizes && axis > 0 && !givenDimensionName(input, static_cast<int>(axis)).empty();
            if (varies)
                varied.insert(sizes.dims[axis].key());
            numbers.start(sizes.dims[axis], wish->second[axis] + (varies ? std::ssize(varied) % 4 : 0), false);
        }
        for (const Size &element : sizes.elements)
            numbers.start(element, 3, false);
    }
    if (wishes.sum >= 0)
        numbers.makeSum(m_sumCandidates.at(wishes.sum), m_sumCandidates);
    std::vector<Demand> demands;
    for (const InputCondition &condition : inputConditionsOf(m_graph))
        demands.push_back(demandOf(condition, m_graph));
    for (const Demands::OfSizes &demand : m_demands.sizes) {
        if (wishes.heedsBranches || !isInBranch(*demand.node))
            demands.push_back(demandOf(demand));
    }
    numbers.meet(demands);

    InputPlans plans;
    for (const GraphInput &input : m_graph.inputs) {
        if (!wishes.dims.contains(input.name))
            continue;
        InputPlan &plan = plans[input.name] = {.dims = wishes.dims.at(input.name)};
        const ValueSizes sizes = sizesOf(input.node->output());
        for (size_t axis = 0; axis < sizes.dims.size() && sizes.dims.size() == plan.dims.size(); ++axis)
            plan.dims[axis] = numbers.valueOf(sizes.dims[axis]).value_or(plan.dims[axis]);
        if (std::ranges::any_of(sizes.elements, [&](const Size &element) { return numbers.isInvolved(element); })) {
            for (const Size &element : sizes.elements)
                plan.elements.push_back(*numbers.valueOf(element));
        }
    }
    for (const Demands::OfIndices &demand : m_demands.indices) {
        Dims limits;
        for (const Size &limit : demand.limits)
            limits.push_back(numbers.valueOf(limit).value_or(0));
        for (const GraphInput *input :
             std::ranges::min(limits) > 0 ? inputsBehind(demand.indices) : std::vector<const GraphInput *>()) {
            const auto plan = plans.find(input->name);
            if (plan == plans.end())
                continue;
            InputPlan &own = plan->second;
            const bool holdsCoordinates =
                !own.dims.empty() && own.dims.back() == std::ssize(limits) && own.indexLimits.empty();
            own.isOrdered = own.isOrdered || demand.isOrdered;
            if (holdsCoordinates || own.indexLimits.empty())
                own.indexLimits = holdsCoordinates ? limits : Dims{std::ranges::min(limits)};
            for (int64_t &limit : own.indexLimits)
                limit = holdsCoordinates ? limit : std::min(limit, std::ranges::min(limits));
        }
    }
    for (const Node *node : nodesWithin(m_graph.root())) {
        for (int index = 0; opOf(*node).usualValues && index < std::ssize(node->inputs); ++index) {
            const std::optional<NumberRange> usual = opOf(*node).usualValues(*node, index);
            for (const GraphInput *input :
                 usual ? inputsBehind(node->inputs[index]) : std::vector<const GraphInput *>()) {
                if (plans.contains(input->name))
                    plans[input->name].usualValues = usual;
            }
        }
    }
    return plans;
}

} // namespace switchyard
