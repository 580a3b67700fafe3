// The symbolic sizes of those ONNX ops whose type rules do not give them away, or that are too common to probe.

#include "core/ops/sizes/size_rules.h"

#include "core/dialects/onnx/ops/onnx_ops.h"
#include "core/support/ranges.h"
#include "core/tensor/rearrange.h"

namespace switchyard::onnx_ops {
namespace {

void inferShapeSizes(SizeCall &call)
{
    const Sizes &dims = call.dims(0);
    const SliceRange range =
        pythonRange(std::ssize(dims), intOr(call.node, "start", 0), intOr(call.node, "end", INT64_MAX), 1);
    call.setElements(Sizes(dims.begin() + range.start, dims.begin() + range.start + range.count));
}

void inferSameSizes(SizeCall &call)
{
    call.setDims(call.dims(0));
    probeSizes(call); // For any further outputs.
}

void inferTransposeSizes(SizeCall &call)
{
    const Sizes &given = call.dims(0);
    // Where the type rule has refused the permutation, the output has no rank.
    if (given.size() != call.outputs[0].dims.size() || given.empty() || !call.node.findAttribute("perm"))
        return probeSizes(call);
    call.setDims(transformed(call.node.attribute<Ints>("perm"), [&given](int64_t axis) {
        return given[normalizeAxis(axis, static_cast<int>(given.size()))];
    }));
}

void inferFlattenSizes(SizeCall &call)
{
    const Sizes &dims = call.dims(0);
    const int64_t axis = intOr(call.node, "axis", 1);
    if (!call.hasRank(0) || axis < -std::ssize(dims) || axis > std::ssize(dims))
        return;
    const auto middle = axis < 0 ? dims.end() + axis : dims.begin() + axis;
    call.setDims({productOf(Sizes(dims.begin(), middle)), productOf(Sizes(middle, dims.end()))});
}

/// A part that adds nothing may have any other dimensions, so only one that is never empty speaks for the rest.
void inferConcatSizes(SizeCall &call)
{
    const size_t rank = call.outputs[0].dims.size();
    const auto lacksRank = [rank](const ValueSizes &part) { return part.dims.size() != rank; };
    if (rank == 0 || std::ranges::any_of(call.inputs, lacksRank))
        return;
    const size_t along = normalizeAxis(intOr(call.node, "axis", 0), static_cast<int>(rank));
    Sizes dims(rank);
    dims[along] = 0;
    for (const ValueSizes &part : call.inputs)
        dims[along] = dims[along] + part.dims[along];
    for (size_t axis = 0; axis < rank; ++axis) {
        if (axis == along)
            continue;
        Sizes candidates;
        Size sure;
        Size shown;
        for (const ValueSizes &part : call.inputs) {
            const Size &dim = part.dims[axis];
            if (part.dims[along] == 0)
                continue;
            call.demandEqual(candidates.empty() ? dim : candidates[0], dim);
            candidates.push_back(dim);
            sure = !sure.isKnown() && isAtMost(1, part.dims[along]) ? dim : sure;
            shown = !shown.isKnown() || !dim.text(Symbol::Kind::InputDimension).empty() ? dim : shown;
        }
        const bool allAgree = std::ranges::count(candidates, shown) == std::ssize(candidates);
        dims[axis] = allAgree || call.certainty == Certainty::ForShowing ? shown : sure;
    }
    call.setDims(std::move(dims));
}

/// Integers that are an attribute in older opsets and an input in newer ones.
Sizes sizesArgument(const SizeCall &call, int index, std::string_view name, Sizes fallback = {})
{
    if (!call.node.findAttribute(name))
        return call.hasInput(index) ? call.elements(index) : fallback;
    const Dims numbers = intsOr(call.node, name, {});
    return Sizes(numbers.begin(), numbers.end());
}

void inferSliceSizes(SizeCall &call)
{
    const Sizes starts = sizesArgument(call, 1, "starts");
    const Sizes ends = sizesArgument(call, 2, "ends");
    const Dims firstAxes = axisRange(0, std::ssize(starts));
    const std::optional<Dims> axes =
        numbersOf(sizesArgument(call, 3, "axes", Sizes(firstAxes.begin(), firstAxes.end())));
    const Sizes steps = sizesArgument(call, 4, "steps", Sizes(starts.size(), 1));
    if (starts.empty() || !axes || ends.size() != starts.size() || axes->size() != starts.size()
        || steps.size() != starts.size())
        return;
    Sizes dims = call.dims(0);
    for (size_t i = 0; i < starts.size(); ++i) {
        Size &dim = dims.at(normalizeAxis((*axes)[i], static_cast<int>(dims.size())));
        const bool reversesAll = isAtMost(steps[i], -1) && starts[i] == -1 && isAtMost(ends[i], -INT32_MAX);
        dim = reversesAll ? sliceLength(dim, {}, {}, steps[i]) : sliceLength(dim, starts[i], ends[i], steps[i]);
    }
    call.setDims(std::move(dims));
}

/// The lengths are input `index`, and the sequences lie along an axis of input 0.
void demandLengths(SizeCall &call, int index, int64_t axis)
{
    probeSizes(call);
    if (axis >= 0 && axis < std::ssize(call.dims(0)))
        call.demandIndices(index, {call.dims(0)[axis] + 1});
}

} // namespace

void addSizeRules(OpRegistry &ops)
{
    const auto add = [&ops](OpNames names, void (*rule)(SizeCall &)) { ops.describe(names, &Op::inferSizes, rule); };
    add({"Shape"}, inferShapeSizes);
    add({"Reshape"}, [](SizeCall &call) { inferReshapeSizes(call, intOr(call.node, "allowzero", 0) == 0); });
    add({"Cast", "Clip", "Erf", "Gelu", "LayerNormalization", "LeakyRelu", "Relu", "RMSNormalization", "Sigmoid",
         "Softmax", "Sqrt", "Tanh"},
        inferSameSizes);
    add({"Transpose"}, inferTransposeSizes);
    add({"Concat"}, inferConcatSizes);
    add({"Flatten"}, inferFlattenSizes);
    add({"Slice"}, inferSliceSizes);
    add({"Where"}, inferBroadcastSizes);
    add({"MatMul"}, inferMatMulSizes);
    add({"Range"}, inferRangeSizes);
    add({"ReduceProd"}, inferProductSizes);
    add({"Gather", "GatherElements", "ScatterElements"},
        [](SizeCall &call) { inferGatherSizes(call, intOr(call.node, "axis", 0)); });
    add({"GatherND", "ScatterND"},
        [](SizeCall &call) { inferCoordinateSizes(call, intOr(call.node, "batch_dims", 0)); });
    add({"LSTM", "GRU", "RNN"}, [](SizeCall &call) { demandLengths(call, 4, intOr(call.node, "layout", 0)); });
    add({"ReverseSequence"}, [](SizeCall &call) { demandLengths(call, 1, intOr(call.node, "time_axis", 0)); });
    add({"Conv", "ConvTranspose", "ConvInteger", "QLinearConv", "MaxPool", "AveragePool", "LpPool", "Pad", "Split",
         "Resize", "Upsample", "SpaceToDepth", "DepthToSpace", "STFT"},
        probeSteppedSizes);
}

} // namespace switchyard::onnx_ops
