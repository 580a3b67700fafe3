// The values and shapes on which TensorFlow fails an op.

#include "core/dialects/tensorflow/expanded_dialect.h"
#include "core/dialects/tensorflow/idioms/tensorflow_idioms.h"
#include "core/dialects/tensorflow/ops/strided_slice.h"
#include "core/dialects/tensorflow/recurrent/recurrence_op.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/sizes/value_sizes.h"

namespace switchyard {
namespace {

using enum Hazard::Kind;

/// These take any values, and any sizes that their type rules take.
constexpr std::string_view harmlessOps =
    "Abs AccumulateNV2 Acos Acosh AddN Angle ApproximateEqual AsString Asin Asinh Atan Atan2 Atanh BiasAddV1 Bitcast "
    "BitwiseAnd BitwiseOr BitwiseXor Bucketize Ceil Complex ComplexAbs Conj Cos Cosh DeepCopy Digamma "
    "DisableCopyOnRead DivNoNan Einsum Elu Erf Erfc Erfinv Exp Expm1 FakeParam FakeQuantWithMinMaxArgs Floor "
    "GuaranteeConst Imag Inv Invert IsFinite IsInf IsNan IsVariableInitialized L2Loss LeakyRelu LeftShift Lgamma Log "
    "Log1p MulNoNan Ndtri OnesLike Pack PopulationCount PreventGradient RandomShuffle Real Reciprocal Relu "
    "Relu6 RightShift Rint Round Rsqrt Selu Sigmoid Sign Sin Sinh Snapshot Softplus Softsign Sqrt Square "
    "SquaredDifference StatelessRandomGetAlg StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg "
    "StopGradient StringJoin StringLength StringLower StringStrip StringToHashBucketFast StringUpper Tan Tanh ToBool "
    "Unique UniqueWithCounts VarIsInitializedOp VariableShape Where Xdivy Xlog1py Xlogy ZerosLike _ReadVariablesOp";
/// The same, if their second input is a constant.
constexpr std::string_view opsOnAxes = "ConjugateTranspose Cumprod Cumsum EuclideanNorm ExpandDims ReverseV2 Transpose";
/// These take any floats, and any batch. AdjustHue does not: it never ends if its delta is infinite.
constexpr std::string_view layers = "AdjustContrastv2 AdjustSaturation DepthToSpace FusedBatchNorm "
                                    "FusedBatchNormV2 FusedBatchNormV3 HSVToRGB "
                                    "LRN RGBToHSV ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor";
/// The same, but not any batch.
constexpr std::string_view fussyLayers =
    "BatchToSpaceND Conv2DBackpropInput ExtractImagePatches FFT GRUBlockCell IFFT IRFFT LSTMBlockCell MatrixBandPart "
    "MatrixDeterminant Multinomial RFFT Roll SoftmaxCrossEntropyWithLogits";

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

/// TensorFlow works out a size of -1 even if another is 0, but what it is lowered to does not.
Hazards hazardsOfReshape(const Node &node)
{
    Hazards hazards = {{Target, 1}};
    const Sizes wanted = sizesOf(node.inputs[1]).elements;
    for (int axis = 0; axis < std::ssize(wanted) && std::ranges::count(wanted, switchyard::Size(-1)) > 0; ++axis) {
        if (!wanted[axis].number())
            hazards.push_back({.kind = Positive, .input = 1, .element = axis});
    }
    return hazards;
}

} // namespace

std::optional<Hazards> tensorFlowHazardsOf(const Node &node)
{
    if (const auto *other = dynamic_cast<const ExpandedDialect *>(opOf(node).dialect))
        return other->hazardsOf(node);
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
    if (is({"Fill", "Empty", "RandomUniform", "RandomStandardNormal", "TruncatedNormal", "StatelessRandomUniform",
            "StatelessRandomUniformV2", "StatelessRandomNormal", "StatelessRandomNormalV2", "StatelessTruncatedNormal",
            "StatelessTruncatedNormalV2"}))
        return Hazards{{Hazard::Kind::Size, 0}};
    if (is({"Tile", "OneHot", "Pad", "PadV2"}))
        return Hazards{{Hazard::Kind::Size, 1}};
    if (is({"Range"}))
        return Hazards{{Divisor, 2}, {Limit, 1}};
    if (is({"Reshape"}))
        return hazardsOfReshape(node);
    if (is({"ClipByValue"}))
        return node.inputs[1].type().shape.rank() == 0 && node.inputs[2].type().shape.rank() == 0
                   ? Hazards()
                   : hazardsOfLayer(node, 0);
    if (is({"BroadcastTo"}))
        return Hazards{{Target, 1}, {Broadcast, 1}};
    if (is({"ArgMax", "ArgMin"}) && numberIn(node, 1))
        return Hazards{{NotEmpty, 0, *numberIn(node, 1)}};
    if (is({"CheckNumerics", "CheckNumericsV2"}))
        return Hazards{{Operand, 0}};
    if (is({"ScatterNd"}) && constantOf(*node.inputs[2].node))
        return hazardsOfLayerWith(node, {.kind = Operand, .writes = true});
    if (is({"TopKV2"}) && !numberIn(node, 1))
        return Hazards{{Operand, 1}};
    if (is({"ReverseSequence", "SparseSoftmaxCrossEntropyWithLogits"})
        || (is({"UnsortedSegmentSum", "UnsortedSegmentMax", "UnsortedSegmentMin"}) && numberIn(node, 2)))
        return hazardsOfLayerWith(node, {Operand, 1});
    if (is({"Softmax", "LogSoftmax", "Squeeze", "Unpack", "SplitV", "TopKV2", "MirrorPad", "EnsureShape", "Conv2D",
            "Conv3D", "DepthwiseConv2dNative", "MaxPool", "MaxPool3D", "AvgPool", "AvgPool3D", "SpaceToDepth",
            "SpaceToBatchND"}))
        return Hazards{{Dimensions}};
    if (is({"Split"}))
        return Hazards{{Dimensions, 1}};
    const std::string_view name = isTensorFlowOp(node) ? std::string_view(node.op.name()) : "";
    if (isAmong(name, harmlessOps) || (isAmong(name, opsOnAxes) && constantOf(*node.inputs[1].node))
        || node.op == recurrent::recurrenceOp())
        return Hazards();
    if (isAmong(name, layers) || isAmong(name, fussyLayers))
        return hazardsOfLayer(node, isAmong(name, layers) ? 1 : 0);
    return std::nullopt;
}

} // namespace switchyard
