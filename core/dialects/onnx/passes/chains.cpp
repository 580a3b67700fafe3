// Two ops in a row that one can do. The first goes if nothing else uses it.

#include "core/dialects/onnx/passes/patterns.h"
#include "core/tensor/axes.h"
#include "core/tensor/limits.h"

#include <fmt/format.h>

namespace switchyard::onnx_rules {
namespace {

constexpr int firstOpsetWithShapeInput = 5;
constexpr int firstOpsetWithSliceInputs = 10;
constexpr int firstOpsetWithAxesInput = 13;
/// Joining a chain of Concats would otherwise take quadratic time.
constexpr size_t maxConcatInputs = 64;

std::string alsoDoes(const Node &first)
{
    return fmt::format("It can also do the work of the {} '{}' before it.", first.op.name(), first.name);
}

/// For each axis of a tensor, the axis of an earlier one that it is, or `newAxis`.
using AxisSources = Dims;
constexpr int64_t newAxis = -1;

/// Nothing unless they are constant, distinct and in range. A Squeeze that names none takes every axis of size 1.
std::optional<math::AxisSet> axesOf(const Node &node, int inputRank)
{
    std::optional<Dims> axes = integersOf(node, 1, "axes");
    const bool adds = isOnnxOp(node, "Unsqueeze");
    const Shape &shape = node.inputs[0].type().shape;
    if (axes && axes->empty() && !adds && !inputOf(node, 1) && shape.isFullyKnown()) {
        for (int axis = 0; axis < shape.rank(); ++axis)
            axes->insert(axes->end(), shape.dim(axis) == 1 ? 1 : 0, axis);
    }
    if (!axes || axes->empty())
        return std::nullopt;
    // Only axes that count from the front mean the same at any rank.
    if (inputRank != shape.rank() && std::ranges::min(*axes) < 0)
        return std::nullopt;
    const math::AxisSet set = math::axisSet(*axes, inputRank + (adds ? math::rankOf(*axes) : 0));
    return std::ranges::count(set, true) == std::ssize(*axes) ? std::optional(set) : std::nullopt;
}

std::optional<AxisSources> sourcesAfter(const Node &node, const AxisSources &before)
{
    const std::optional<math::AxisSet> axes = axesOf(node, math::rankOf(before));
    if (!axes)
        return std::nullopt;
    const bool adds = isOnnxOp(node, "Unsqueeze");
    AxisSources after;
    for (size_t next = 0; const bool isNamed : *axes) {
        if (!isNamed)
            after.push_back(before[next++]);
        else if (adds)
            after.push_back(newAxis);
        else
            ++next;
    }
    return after;
}

struct AxisChange {
    /// Axes of the first tensor, and of the last.
    Dims removed;
    Dims added;
};

/// Between two axes that stay, an axis of size 1 that was removed and one that was added cancel out.
AxisChange netChange(AxisSources sources, int rank)
{
    AxisChange change;
    sources.push_back(rank);
    int64_t expected = 0;
    for (int64_t place = 0, gapStart = 0; place < std::ssize(sources); ++place) {
        if (sources[place] == newAxis)
            continue;
        const int64_t cancelled = std::min(sources[place] - expected, place - gapStart);
        change.removed = math::joinDims(change.removed, math::axisRange(expected + cancelled, sources[place]));
        change.added = math::joinDims(change.added, math::axisRange(gapStart + cancelled, place));
        expected = sources[place] + 1;
        gapStart = place + 1;
    }
    return change;
}

bool restateWithAxes(Peephole &at, std::string_view op, Value x, const Dims &axes, std::string reason)
{
    if (at.node().op.version() < firstOpsetWithAxesInput)
        return at.restate(opBeside(at, op), {x}, {{"axes", Ints(axes.begin(), axes.end())}}, std::move(reason));
    return at.restate(opBeside(at, op), {x, integers(at, "axes", axes)}, {}, std::move(reason));
}

/// A 0 in a Reshape's target copies a dimension of its input, unless it allows zeros.
bool ignoresInputDims(const Node &reshape)
{
    const Tensor *target = constantOf(inputOf(reshape, 1));
    return reshape.attributeOr<int64_t>("allowzero", 0) != 0
           || (target && std::ranges::count(target->toInts(), 0) == 0);
}

bool isEmptyAlong(Value part, int64_t axis)
{
    const Shape &shape = part.type().shape;
    return shape.hasRank() && shape.dim(math::normalizeAxis(axis, shape.rank())) == 0;
}

} // namespace

bool joinCasts(Peephole &at)
{
    const Node *first = madeBy(at.input(0), {"Cast"});
    if (!first)
        return false;
    const Value x = first->inputs[0];
    const DType from = x.type().dtype;
    const DType via = at.input(0).type().dtype;
    const DType to = at.output().type().dtype;
    if (!castsExactly(from, via) || !castsExactly(to, to))
        return false;
    if (from == to)
        return bypassIfSafe(at, x, "It undoes a Cast that lost nothing.");
    // An integer that does not fit another wraps around, which it need not do by way of a float.
    const bool mayWrap = isInteger(from) && isFloat(via) && isInteger(to) && !castsExactly(from, to);
    return !mayWrap && !isLossyCast(x) && at.restate(at.node().op, {x}, at.node().attributes, alsoDoes(*first));
}

bool joinConcats(Peephole &at)
{
    const int rank = at.output().type().shape.rank();
    const auto axisOf = [rank](const Node &concat) {
        const auto axis = concat.attribute<int64_t>("axis");
        return rank < 0 ? axis : math::normalizeAxis(axis, rank);
    };
    const auto &inputs = at.node().inputs;
    if (std::ranges::count(inputs, Value()) > 0)
        return false;
    const int64_t axis = axisOf(at.node());
    Values parts;
    const Node *joined = nullptr;
    for (const Value &input : inputs) {
        const Node *inner = madeBy(input, {"Concat"});
        if (inner && at.isSoleUserOf(input) && axisOf(*inner) == axis
            && parts.size() + inner->inputs.size() + inputs.size() <= maxConcatInputs)
            std::ranges::copy((joined = inner)->inputs, std::back_inserter(parts));
        else if (!isEmptyAlong(input, axis))
            parts.push_back(input);
    }
    if (parts.empty() || (!joined && parts.size() == inputs.size()))
        return false;
    return at.restate(at.node().op, parts, at.node().attributes,
                      joined ? alsoDoes(*joined) : "Its empty parts add nothing.");
}

bool joinReshapes(Peephole &at)
{
    const Node *first = madeBy(at.input(0), {"Reshape", "Flatten", "Squeeze", "Unsqueeze"});
    if (!first || at.node().op.version() < firstOpsetWithShapeInput)
        return false;
    const Value x = first->inputs[0];
    if (haveSameDims(x, at.output()))
        return bypassIfSafe(at, x, "It undoes the op before it.");
    if (isOnnxOp(at.node(), "Reshape") && at.input(1) && ignoresInputDims(at.node()))
        return at.restate(at.node().op, {x, at.input(1)}, at.node().attributes, alsoDoes(*first));
    const Shape &shape = at.output().type().shape;
    if (!at.isSoleUserOf(at.input(0)) || !shape.hasRank() || std::ranges::count(shape.dims(), unknownDim) > 1
        || std::ranges::count(shape.dims(), 0) > 0)
        return false;
    return at.restate(opBeside(at, "Reshape"), {x, integers(at, "shape", shape.dims())}, {}, alsoDoes(*first));
}

bool joinSlices(Peephole &at)
{
    const Node *first = madeBy(at.input(0), {"Slice"});
    if (!first || !at.isSoleUserOf(at.input(0)) || at.node().op.version() < firstOpsetWithSliceInputs)
        return false;
    const std::optional<Slicing> a = slicingOf(*first);
    const std::optional<Slicing> b = slicingOf(at.node());
    if (!a || !b)
        return false;
    const Dims axes = math::joinDims(a->axes, b->axes);
    const int rank = at.output().type().shape.rank();
    if ((rank < 0 && std::ranges::min(axes) < 0)
        || std::ranges::count(math::axisSet(axes, rank < 0 ? highestRank : rank), true) != std::ssize(axes))
        return false;
    const auto both = [&](std::string_view purpose, Dims Slicing::*numbers) {
        return integers(at, purpose, math::joinDims((*a).*numbers, (*b).*numbers));
    };
    return at.restate(at.node().op,
                      {first->inputs[0], both("starts", &Slicing::starts), both("ends", &Slicing::ends),
                       both("axes", &Slicing::axes), both("steps", &Slicing::steps)},
                      {}, alsoDoes(*first));
}

bool joinSqueezes(Peephole &at)
{
    const Node *first = madeBy(at.input(0), {"Squeeze", "Unsqueeze"});
    if (!first)
        return false;
    const Value x = first->inputs[0];
    // An open rank is taken to be ample.
    const int rank = x.type().shape.hasRank() ? x.type().shape.rank() : highestRank;
    std::optional<AxisSources> sources = sourcesAfter(*first, math::axisRange(0, rank));
    if (!sources || !(sources = sourcesAfter(at.node(), *sources)))
        return false;
    const auto [removed, added] = netChange(*sources, rank);
    if (removed.empty() && added.empty())
        return bypassIfSafe(at, x, "It undoes the op before it.");
    return (removed.empty() || added.empty())
           && restateWithAxes(at, added.empty() ? "Squeeze" : "Unsqueeze", x, added.empty() ? removed : added,
                              alsoDoes(*first));
}

bool joinTransposes(Peephole &at)
{
    const Node *first = madeBy(at.input(0), {"Transpose"});
    const std::optional<Dims> before = first ? permutationOf(*first) : std::nullopt;
    const std::optional<Dims> after = permutationOf(at.node());
    if (!before || !after || before->size() != after->size())
        return false;
    Ints both;
    for (const int64_t axis : *after)
        both.push_back((*before)[axis]);
    if (std::ranges::is_sorted(both))
        return bypassIfSafe(at, first->inputs[0], "It undoes the op before it.");
    return at.restate(at.node().op, {first->inputs[0]}, {{"perm", both}}, alsoDoes(*first));
}

bool keepGatheredAxis(Peephole &at)
{
    const Node *gather = madeBy(at.input(0), {"Gather"});
    const Tensor *index = gather ? constantOf(inputOf(*gather, 1)) : nullptr;
    const std::optional<Dims> axes = integersOf(at.node(), 1, "axes");
    const int rank = gather ? gather->inputs[0].type().shape.rank() : -1;
    if (!index || index->rank() != 0 || !axes || axes->size() != 1 || rank < 1 || !at.isSoleUserOf(at.input(0))
        || math::normalizeAxis(axes->front(), rank)
               != math::normalizeAxis(gather->attributeOr<int64_t>("axis", 0), rank))
        return false;
    return at.restate(gather->op, {gather->inputs[0], at.constant("indices", index->reshaped({1}))}, gather->attributes,
                      fmt::format("The Gather '{}' before it can keep the axis itself.", gather->name));
}

bool keepReducedAxes(Peephole &at)
{
    const Node *reduction =
        madeBy(at.input(0), {"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean",
                             "ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare"});
    if (!reduction || reduction->attributeOr<int64_t>("keepdims", 1) != 0 || !at.isSoleUserOf(at.input(0)))
        return false;
    const std::optional<Dims> reduced = integersOf(*reduction, 1, "axes");
    const std::optional<Dims> added = integersOf(at.node(), 1, "axes");
    const int rank = reduction->inputs[0].type().shape.rank();
    if (!reduced || !added || reduced->empty() || reduced->size() != added->size() || rank < 0
        || math::axisSet(*reduced, rank) != math::axisSet(*added, rank))
        return false;
    Attributes attributes = reduction->attributes;
    attributes.set("keepdims", int64_t{1});
    return at.restate(
        reduction->op, Values(reduction->inputs.begin(), reduction->inputs.end()), attributes,
        fmt::format("The {} '{}' before it can keep its axes itself.", reduction->op.name(), reduction->name));
}

} // namespace switchyard::onnx_rules
