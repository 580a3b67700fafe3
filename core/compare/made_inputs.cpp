#include "core/compare/made_inputs.h"

#include "core/analysis/liveness.h"
#include "core/analysis/value_names.h"
#include "core/ops/op.h"
#include "core/ops/values/random_bits.h"
#include "core/support/text.h"
#include "core/tensor/cast.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <set>

namespace switchyard {
namespace {

/// How to close a shape.
struct OpenSizes {
    int64_t firstAxis = 3;
    int64_t otherAxes = 3;
    int rank = 0;
    /// The batch is an input's first open axis, wherever that is.
    bool batchIsFirstOpen = false;
};

constexpr OpenSizes allSizes[] = {{3, 3, 0},        {1, 1, 1},         {1, 32, 0},       {2, 2, 2},   {4, 4, 1},
                                  {1, 8, 2},        {48, 48, 0},       {1, 512, 2},      {1, 128, 4}, {5, 5, 3},
                                  {1, 32, 0, true}, {1, 256, 0, true}, {1, 512, 0, true}};

Dims closedDims(const Shape &shape, const OpenSizes &sizes)
{
    Dims dims = shape.hasRank() ? shape.dims() : Dims(sizes.rank, unknownDim);
    const size_t batchAxis = sizes.batchIsFirstOpen ? std::ranges::find(dims, unknownDim) - dims.begin() : 0;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        if (dims[axis] == unknownDim)
            dims[axis] = axis == batchAxis ? sizes.firstAxis : sizes.otherAxes;
    }
    return dims;
}

/// In floating point, since a file may declare any shape.
double roughElementCount(const Dims &dims)
{
    return std::accumulate(dims.begin(), dims.end(), 1.0, std::multiplies());
}

/// `next` gives each element as a number. Integers and booleans round it down, and a string is a word for it.
Tensor tensorOf(DType dtype, const Dims &dims, const std::function<double()> &next)
{
    if (dtype == DType::Unknown || isHandle(dtype))
        throw Error("A value of the dtype " + dtypeName(dtype) + " cannot be made up.",
                    Remedy("Cut the graph after it with {}.", Setting::Inputs));
    if (dtype == DType::String) {
        Tensor words = Tensor::uninitialized(dtype, dims);
        for (std::string &word : words.mutableValues<std::string>())
            word = std::string(1, static_cast<char>('a' + static_cast<int64_t>(std::abs(next())) % 26));
        return words;
    }
    Tensor numbers = Tensor::uninitialized(DType::Float64, dims);
    for (double &number : numbers.mutableValues<double>()) {
        number = isFloat(dtype) || isComplex(dtype) ? next() : std::floor(next());
        number = dtype == DType::Bool ? std::fmod(number, 2) : isUnsigned(dtype) ? std::abs(number) : number;
    }
    return math::cast(numbers, dtype);
}

Tensor tameValue(DType dtype, const Dims &dims, RandomBits bits)
{
    // A lone integer is most often a count, and a loop of no iterations shows little.
    if (isInteger(dtype) && dims.empty())
        return math::scalarOf(dtype, 3);
    // Others are lengths or indices, and 1 and 2 do for both.
    const double lowest = isInteger(dtype) ? 1 : 0;
    const double width = isFloat(dtype) ? 1 : 2;
    return tensorOf(dtype, dims, [&] { return lowest + width * bits.nextFloat(); });
}

Tensor variedValue(DType dtype, const Dims &dims, RandomBits bits, std::span<const double> thresholds)
{
    constexpr std::pair<double, double> floatRanges[] = {{0, 1}, {-1, 1}, {-1, 0}, {-4, 4}, {0, 40}, {-40, 40}};
    constexpr std::pair<double, double> integerRanges[] = {{0, 2}, {1, 2}, {0, 4}, {1, 8}, {-4, 4}, {0, 32}};
    if (dtype == DType::Bool)
        return tameValue(dtype, dims, bits);
    if (!thresholds.empty() && bits.next() % 3 == 0) {
        const double centre = thresholds[bits.next() % thresholds.size()];
        return tensorOf(dtype, dims, [&] { return centre + bits.next() % 3 - 1; });
    }
    const auto range = (isFloat(dtype) ? floatRanges : integerRanges)[bits.next() % std::size(floatRanges)];
    return tensorOf(dtype, dims, [&] { return range.first + (range.second - range.first) * bits.nextFloat(); });
}

/// Integers of 8 or 16 bits are pixels and samples, which take up their whole range.
Tensor wholeRangeValue(DType dtype, const Dims &dims, RandomBits bits)
{
    const double count = std::ldexp(1, 8 * static_cast<int>(elementSize(dtype)));
    const double lowest = isUnsigned(dtype) ? 0 : -count / 2;
    return tensorOf(dtype, dims, [&] { return lowest + count * bits.nextFloat(); });
}

Tensor usualValue(DType dtype, const Dims &dims, RandomBits bits, NumberRange range)
{
    const double width = range.highest - range.lowest + (isFloat(dtype) ? 0 : 1);
    return tensorOf(dtype, dims, [&] { return range.lowest + width * bits.nextFloat(); });
}

Tensor indexValue(DType dtype, const InputPlan &plan, RandomBits bits, bool isTame)
{
    const Dims &limits = plan.indexLimits;
    const int64_t width = std::ssize(limits);
    int64_t place = 0;
    if (plan.isOrdered) {
        // The rows are spread evenly over all the coordinates, in row-major order.
        const double step =
            roughElementCount(limits) / std::max(roughElementCount(plan.dims) / static_cast<double>(width), 1.0);
        return tensorOf(dtype, plan.dims, [&] {
            const int64_t row = place / width;
            const int64_t axis = place++ % width;
            const double inner = roughElementCount(Dims(limits.begin() + axis + 1, limits.end()));
            return std::fmod(std::floor(static_cast<double>(row) * step / inner), static_cast<double>(limits[axis]));
        });
    }
    // A lone integer may also count a loop's iterations, and a narrow dtype holds only so much.
    const int64_t most = plan.dims.empty() ? 32 : elementSize(dtype) <= 2 ? INT8_MAX : 1 << 24;
    return tensorOf(dtype, plan.dims, [&] {
        const int64_t limit = std::min(limits[place++ % width], most);
        // It may be a length, and a length of 0 shows little.
        const int64_t lowest = isTame && limit > 1 ? 1 : 0;
        return static_cast<double>(lowest + bits.next() % (limit - lowest));
    });
}

/// The scalar constants that comparisons take, other than huge ones, which would make loops long.
std::vector<double> thresholdsOf(const Graph &graph)
{
    constexpr double largest = 100'000;
    std::set<double> found;
    for (const Node *node : nodesWithin(graph.root())) {
        if (!isComparison(meaningOf(*node)))
            continue;
        for (const Value &input : node->inputs) {
            const Tensor *constant = input ? constantOf(*sourceOf(input).node) : nullptr;
            const bool isNumber =
                constant && constant->size() == 1 && (isFloat(constant->dtype()) || isInteger(constant->dtype()));
            if (isNumber && std::abs(constant->toDouble()) <= largest)
                found.insert(constant->toDouble());
        }
    }
    return {found.begin(), found.end()};
}

/// What a graph's types foretell of its tensors, if open dimensions are small.
struct Forecast {
    double largestBytes = 0;
    double computedElements = 0;
};

Forecast forecastOf(const Graph &graph)
{
    Forecast forecast;
    for (const Node *node : nodesWithin(graph.root())) {
        for (const ValueType &type : node->outputs) {
            const double elements = roughElementCount(closedDims(type.shape, allSizes[0]));
            forecast.largestBytes =
                std::max(forecast.largestBytes, elements * static_cast<double>(elementSize(type.dtype)));
            forecast.computedElements += node->inputs.empty() ? 0 : elements;
        }
    }
    return forecast;
}

} // namespace

Tensor fillInput(const ValueType &type, Filler filler, uint64_t seed)
{
    const Dims dims = closedDims(type.shape, allSizes[0]);
    if (filler == Filler::Zeros && !isHandle(type.dtype))
        return Tensor::zeros(type.dtype, dims);
    RandomBits bits(seed);
    const double limit = isFloat(type.dtype) ? 1 : type.dtype == DType::Bool ? 2 : 3;
    double count = 0;
    return tensorOf(type.dtype, dims, [&] { return filler == Filler::Range ? count++ : limit * bits.nextFloat(); });
}

InputMaker::InputMaker(const Graph &graph, Feeds given, uint64_t seed)
    : m_graph(graph), m_given(std::move(given)), m_seed(seed), m_thresholds(thresholdsOf(graph))
{
    constexpr int64_t maxIterations = 1024;
    constexpr size_t largestTensor = size_t{128} << 20;
    constexpr double manyElements = 16e6;
    const Forecast forecast = forecastOf(graph);
    m_isLarge = forecast.computedElements > manyElements;
    // A graph that is known to have large tensors runs under the user's limit alone.
    m_limits = {maxWork, maxIterations, 4 * forecast.largestBytes > largestTensor ? 0 : largestTensor};
    const Liveness needs(graph, m_given);
    for (const GraphInput &input : graph.inputs) {
        if (needs.isLive(*input.node) && !input.pinned && !m_given.contains(input.name))
            m_open.push_back(&input);
    }
}

InputMaker::Choice InputMaker::choiceOf(int trial) const
{
    constexpr int triesOthersEvery = 4;
    if (!m_working) {
        const int sumCount = static_cast<int>(plannerFor(0).sumCandidates().size());
        return trial <= sumCount ? Choice(0, trial - 1) : Choice((trial - sumCount) % std::size(allSizes), -1);
    }
    // Only the small ones are worth the time now.
    constexpr size_t smallSizes[] = {1, 3, 4, 9};
    return trial % triesOthersEvery
               ? *m_working
               : Choice(smallSizes[trial / triesOthersEvery % std::size(smallSizes)], m_working->second);
}

const InputPlanner &InputMaker::plannerFor(int rank) const
{
    std::map<std::string, int> ranks = m_ranks;
    for (const GraphInput *input : m_open) {
        if (!input->node->outputs[0].shape.hasRank())
            ranks.try_emplace(input->name, rank);
    }
    return m_planners.try_emplace(ranks.size() == m_ranks.size() ? 0 : rank, m_graph, m_given, ranks).first->second;
}

const InputPlans &InputMaker::plansFor(Choice choice) const
{
    if (const auto made = m_plans.find(choice); made != m_plans.end())
        return made->second;
    constexpr double maxElements = 1 << 25;
    OpenSizes sizes = allSizes[choice.first];
    sizes.firstAxis = m_isLarge ? 1 : sizes.firstAxis;
    InputPlanner::Wishes wishes = {
        .variesNamedSizes = choice.first == 0, .sum = choice.second, .heedsBranches = choice.first % 2 == 0};
    for (const GraphInput *input : m_open) {
        Shape shape = input->node->outputs[0].shape;
        if (const auto rank = m_ranks.find(input->name); rank != m_ranks.end() && !shape.hasRank())
            shape = Shape::ofRank(rank->second);
        const Dims dims = closedDims(shape, sizes);
        wishes.dims[input->name] = roughElementCount(dims) > maxElements ? closedDims(shape, allSizes[1]) : dims;
    }
    return m_plans[choice] = plannerFor(sizes.rank).plan(wishes);
}

void InputMaker::noteSuccess(int trial, int64_t work)
{
    constexpr int64_t minWork = 100'000;
    constexpr int64_t longestOverFirst = 20;
    constexpr int64_t maxIterations = 256;
    m_working = choiceOf(trial);
    m_limits.work = minWork + longestOverFirst * work;
    m_limits.iterations = maxIterations;
}

Feeds InputMaker::make(int trial) const
{
    const InputPlans &plans = plansFor(choiceOf(trial));
    Feeds feeds = m_given;
    // Until some dimensions are known to work, wild numbers would only hide which do.
    const bool isTame = !m_working && trial < std::ssize(allSizes) + std::ssize(plannerFor(0).sumCandidates());
    for (size_t index = 0; index < m_open.size(); ++index) {
        const GraphInput &input = *m_open[index];
        const InputPlan &plan = plans.at(input.name);
        ValueType type = input.node->outputs[0];
        if (const auto rank = m_ranks.find(input.name); rank != m_ranks.end() && !type.shape.hasRank())
            type.shape = Shape::ofRank(rank->second);
        RandomBits bits(mixKey(m_seed, trial), 0, index);
        const bool hasDefault = !input.node->inputs.empty()
                                && (isHandle(type.dtype) || meetShapes(type.shape, input.node->inputs[0].type().shape));
        if (hasDefault && (isTame || type.shape.rank() != 0 || bits.next() % 4 == 0))
            continue;
        try {
            const Dims &dims = plan.dims;
            // A branch may test an index before it is used, so now and then one lies outside.
            const bool keepsToLimits = isTame || plan.isOrdered || trial % 4 != 2;
            const bool spansRange = isInteger(type.dtype) && elementSize(type.dtype) <= 2 && trial % 2 == 1;
            feeds[input.name] =
                plan.usualValues         ? usualValue(type.dtype, dims, bits, *plan.usualValues)
                : !plan.elements.empty() ? math::cast(Tensor::ofInts(DType::Int64, dims, plan.elements), type.dtype)
                : !plan.indexLimits.empty() && keepsToLimits ? indexValue(type.dtype, plan, bits, isTame)
                : isTame                                     ? tameValue(type.dtype, dims, bits)
                : spansRange                                 ? wholeRangeValue(type.dtype, dims, bits)
                                                             : variedValue(type.dtype, dims, bits, m_thresholds);
        } catch (const Error &error) {
            throw error.atNode(input.name);
        }
    }
    return feeds;
}

MadeFeeds makeWorkingFeeds(const Graph &graph, const Feeds &given, uint64_t seed)
{
    constexpr int maxTrials = 40;
    constexpr int maxCutShort = 8;
    const InputMaker maker(graph, given, seed);
    if (!maker.hasChoices())
        return {given};
    for (int trial = 0, cutShort = 0; trial < maxTrials && cutShort < maxCutShort; ++trial) {
        Feeds feeds = maker.make(trial);
        const Trial::Ending ending = runTrial(graph, feeds, {.seed = seed}, maker.limits()).ending;
        if (ending == Trial::Ending::Finished || ending == Trial::Ending::LackedKernel)
            return {std::move(feeds)};
        cutShort += ending == Trial::Ending::CutShort || ending == Trial::Ending::WasUnable ? 1 : 0;
    }
    return {maker.make(0), false};
}

Remedy adviceToFeed(const Graph &graph)
{
    std::vector<std::string> names;
    for (const GraphInput *input : Liveness(graph, Feeds()).unfedInputs())
        names.push_back(input->name);
    return Remedy("Give real inputs with {}, an .npz or a JSON file", {Setting::FeedFile, {}, "FILE"})
           + (names.empty() ? "" : " that holds " + quotedList(names))
           + Remedy(", or with {}.", {Setting::Feed, {"NAME"}, "VALUE"});
}

} // namespace switchyard
