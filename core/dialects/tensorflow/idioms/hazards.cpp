// The values and shapes on which TensorFlow fails an op.

#include "core/dialects/tensorflow/idioms/tensorflow_idioms.h"
#include "core/dialects/tensorflow/ops/strided_slice.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"

namespace switchyard {
namespace {

using enum Hazard::Kind;

std::optional<int64_t> numberIn(const Node &node, size_t input)
{
    const Tensor *constant = constantOf(*node.inputs.at(input).node);
    return constant && constant->size() == 1 ? std::optional(constant->toInt()) : std::nullopt;
}

std::optional<Hazards> hazardsOfStridedSlice(const Node &node)
{
    const Tensor *strides = constantOf(*node.inputs[3].node);
    const Shape &shape = node.inputs[0].type().shape;
    if (!strides || (!shape.hasRank() && node.attributeOr<int64_t>("ellipsis_mask", 0) != 0))
        return std::nullopt;
    // Without an ellipsis, the axes past the entries are taken whole.
    const auto count = static_cast<int>(strides->size());
    const StridedSliceForm form = stridedSliceForm(node, shape.hasRank() ? shape.rank() : count, count);
    Hazards hazards;
    for (int index = 0; index < std::ssize(form.axes); ++index) {
        const StridedSliceForm::Axis &axis = form.axes[index];
        if (axis.shrinks)
            hazards.push_back({.kind = Index, .input = 1, .axis = index, .element = axis.entry, .wraps = true});
        else if (axis.entry >= 0 && !axis.fromStart && !axis.toEnd && strides->toInts()[axis.entry] == 1)
            hazards.push_back({Window, 1, index, axis.entry});
    }
    // A window's axis is counted in the result, which other entries may have shifted.
    for (Hazard &hazard : hazards) {
        if (hazard.kind == Window)
            hazard.axis = std::ranges::find(form.resultAxes, hazard.axis) - form.resultAxes.begin();
    }
    return hazards;
}

} // namespace

std::optional<Hazards> tensorFlowHazardsOf(const Node &node)
{
    const auto is = [&node](std::initializer_list<std::string_view> names) { return isOneOf(node, names); };
    const bool isOnIntegers = !node.inputs.empty() && isInteger(node.inputs[0].type().dtype);
    if (is({"Div", "RealDiv", "FloorDiv", "TruncateDiv", "Mod", "FloorMod", "TruncateMod"}))
        return isOnIntegers ? Hazards{{Divisor, 1}} : Hazards();
    if (is({"Pow"}))
        return isOnIntegers ? Hazards{{Operand, 1}} : Hazards();
    if (is({"Gather", "ResourceGather"}))
        return Hazards{{Index, 1, node.attributeOr<int64_t>("batch_dims", 0)}};
    if (is({"GatherV2"}) && numberIn(node, 2))
        return Hazards{{Index, 1, *numberIn(node, 2)}};
    if (is({"GatherNd", "ResourceGatherNd"}))
        return Hazards{{Coordinates, 1}};
    if (is({"TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub", "TensorScatterMin", "TensorScatterMax"}))
        return Hazards{{.kind = Coordinates, .input = 1, .writes = true}};
    if (is({"StridedSlice"}))
        return hazardsOfStridedSlice(node);
    if (is({"Slice"}))
        return Hazards{{Span, 1}};
    if (is({"Fill", "Empty", "RandomUniform", "RandomStandardNormal", "TruncatedNormal"}))
        return Hazards{{Size, 0}};
    if (is({"Tile", "OneHot", "Pad", "PadV2"}))
        return Hazards{{Size, 1}};
    if (is({"Range"}))
        return Hazards{{Divisor, 2}, {Limit, 1}};
    if (is({"Reshape"}))
        return Hazards{{Target, 1}};
    if (is({"BroadcastTo"}))
        return Hazards{{Target, 1}, {Broadcast, 1}};
    if (is({"ArgMax", "ArgMin"}) && numberIn(node, 1))
        return Hazards{{NotEmpty, 0, *numberIn(node, 1)}};
    if (is({"CheckNumerics", "CheckNumericsV2"}))
        return Hazards{{Operand, 0}};
    if (is({"ScatterNd"}) && constantOf(*node.inputs[2].node))
        return Hazards{{Operand, 0}};
    if (is({"ReverseSequence", "SparseSoftmaxCrossEntropyWithLogits"}) || (is({"TopKV2"}) && !numberIn(node, 1))
        || (is({"UnsortedSegmentSum", "UnsortedSegmentMax", "UnsortedSegmentMin"}) && numberIn(node, 2)))
        return Hazards{{Operand, 1}};
    if (is({"Squeeze", "Unpack", "SplitV", "TopKV2", "MirrorPad", "EnsureShape", "Conv2D", "Conv3D",
            "DepthwiseConv2dNative", "MaxPool", "MaxPool3D", "AvgPool", "AvgPool3D", "SpaceToDepth", "SpaceToBatchND"}))
        return Hazards{{Dimensions}};
    if (is({"Split"}))
        return Hazards{{Dimensions, 1}};
    if (is({"Cholesky", "MatrixInverse", "MatrixSolve", "MatrixTriangularSolve", "RandomUniformInt", "Bincount",
            "DenseBincount", "InvertPermutation", "UnravelIndex", "SparseToDense", "ScatterNd", "DynamicStitch"}))
        return Hazards{{Unavoidable}};
    if (is({"Pack", "Where", "Softmax", "LogSoftmax", "Unique"})
        || (is({"Transpose", "ExpandDims", "Cumsum", "Cumprod", "ReverseV2"}) && constantOf(*node.inputs[1].node)))
        return Hazards();
    if (is({"AddN", "SquaredDifference", "ClipByValue", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift",
            "RightShift", "Einsum", "StringJoin", "StringLength", "StringLower", "StringUpper",
            "StringToHashBucketFast"}))
        return Hazards();
    return std::nullopt;
}

} // namespace switchyard
