// The values and shapes on which ONNX Runtime fails an op.

#include "core/dialects/onnx/idioms/onnx_idioms.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/ops/sizes/value_sizes.h"

namespace switchyard {
namespace {

using enum Hazard::Kind;

/// These take any values, and any sizes that their type rules take.
constexpr std::string_view harmlessOps =
    "Abs Acos Acosh Asin Asinh Atan Atanh Bernoulli BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CastLike Ceil "
    "Celu Clip Cos Cosh DynamicQuantizeLinear Elu Erf Exp EyeLike Flatten Floor Gelu Gemm HardSigmoid HardSwish "
    "Hardmax "
    "IsInf IsNaN LeakyRelu Log LogSoftmax MatMulInteger Mean Mish NonZero PRelu QLinearMatMul RandomNormal "
    "RandomNormalLike "
    "RandomUniform RandomUniformLike Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softmax Softplus Softsign "
    "Sqrt StringConcat Sum Swish Tan Tanh ThresholdedRelu Transpose Trilu Unique Xor";
constexpr std::string_view harmlessContribOps = "FastGelu Gelu QuickGelu";
/// The same, if their second input is a constant.
constexpr std::string_view opsOnAxes =
    "CumSum ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceSumSquare Unsqueeze";
constexpr std::string_view layers = "GlobalAveragePool GlobalLpPool GlobalMaxPool GroupNormalization "
                                    "InstanceNormalization LRN LpNormalization MeanVarianceNormalization";
/// These take any values, but not even any batch.
constexpr std::string_view fussyLayers = "Det Einsum GridSample";

bool hasInput(const Node &node, size_t index)
{
    return index < node.inputs.size() && node.inputs[index];
}

std::optional<Hazards> hazardsOfSlice(const Node &node)
{
    if (!hasInput(node, 2))
        return Hazards();
    const int64_t count = node.inputs[1].type().shape.rank() == 1 ? node.inputs[1].type().shape.dim(0) : 0;
    const Tensor *axes = hasInput(node, 3) ? constantOf(*node.inputs[3].node) : nullptr;
    const Tensor *steps = hasInput(node, 4) ? constantOf(*node.inputs[4].node) : nullptr;
    if ((hasInput(node, 3) && (!axes || axes->size() < count)) || (steps && steps->size() < count))
        return std::nullopt;
    if (hasInput(node, 4) && !steps)
        return Hazards{{Divisor, 4}};
    Hazards hazards;
    for (int element = 0; element < count; ++element) {
        if (!steps || steps->toInts()[element] == 1)
            hazards.push_back({Window, 1, axes ? axes->toInts()[element] : element, element});
    }
    return hazards;
}

bool isComputed(const Node &node, size_t index)
{
    return hasInput(node, index) && !constantOf(*node.inputs[index].node);
}

/// Along the other axes, the indices must not reach past the data.
Hazards hazardsOfElements(const Node &node, int64_t axis, bool writes)
{
    Hazards hazards = {{.kind = Index, .input = 1, .axis = axis, .writes = writes, .wraps = true}};
    const Sizes data = sizesOf(node.inputs[0]).dims;
    const Sizes indices = sizesOf(node.inputs[1]).dims;
    const int64_t rank = std::min(std::ssize(data), std::ssize(indices));
    for (int64_t other = 0; other < rank; ++other) {
        if (other != axis && other != axis + rank && !isAtMost(indices[other], data[other]))
            hazards.insert(hazards.end(), {{Extent, 0, other}, {Extent, 1, other}});
    }
    return hazards;
}

/// A size of -1 cannot be worked out if another is 0, and a computed 0 may copy a dimension that was not meant.
Hazards hazardsOfReshape(const Node &node)
{
    Hazards hazards = {{Target, 1}};
    const Sizes wanted = hasInput(node, 1) ? sizesOf(node.inputs[1]).elements : Sizes();
    const Sizes dims = sizesOf(node.inputs[0]).dims;
    const bool hasRest = std::ranges::count(wanted, switchyard::Size(-1)) > 0;
    const bool copies = node.attributeOr<int64_t>("allowzero", 0) == 0;
    for (int axis = 0; axis < std::ssize(wanted); ++axis) {
        const bool isAxis = axis < std::ssize(dims);
        if (hasRest && wanted[axis] == 0 && isAxis && !isAtMost(1, dims[axis]))
            hazards.push_back({Extent, 0, axis});
        else if (!wanted[axis].number() && (hasRest || (copies && !(isAxis && wanted[axis] == dims[axis]))))
            hazards.push_back({.kind = Positive, .input = 1, .element = axis});
    }
    return hazards;
}

Hazards hazardsOfPad(const Node &node)
{
    const Tensor *pads = hasInput(node, 1) ? constantOf(*node.inputs[1].node) : nullptr;
    const auto isNegative = [](int64_t amount) { return amount < 0; };
    const bool crops = pads ? std::ranges::any_of(pads->toInts(), isNegative)
                            : std::ranges::any_of(node.attributeOr<Ints>("pads", {}), isNegative);
    Hazards hazards;
    if (isComputed(node, 1))
        hazards.push_back({Hazard::Kind::Size, 1});
    if (crops || node.attributeOr<std::string>("mode", "constant") != "constant")
        hazards.push_back(
            {.kind = Dimensions, .least = 1 + (pads && pads->size() > 0 ? std::ranges::max(pads->toInts()) : 0)});
    return hazards;
}

/// The axes that are normalized must suit the weights.
Hazards hazardsOfNormalization(const Node &node)
{
    const int64_t first = node.attributeOr<int64_t>("axis", -1);
    Hazards hazards;
    for (int64_t axis = first; axis < (first < 0 ? 0 : node.inputs[0].type().shape.rank()); ++axis)
        hazards.push_back({Extent, 0, axis});
    for (int input = 1; input < std::ssize(node.inputs); ++input)
        hazards.push_back({Extent, input, -1});
    return hazards;
}

/// The other inputs hold one number, or one for each channel.
Hazards hazardsOfChannels(const Node &node)
{
    Hazards hazards = hazardsOfLayer(node);
    std::erase_if(hazards, [](const Hazard &hazard) { return hazard.input == 0; });
    if (hasInput(node, 1) && node.inputs[1].type().shape.rank() != 0)
        hazards.push_back({Extent, 0, node.attributeOr<int64_t>("axis", 1)});
    return hazards;
}

} // namespace

std::optional<Hazards> onnxHazardsOf(const Node &node)
{
    if (node.op.domain() == "com.microsoft" && isAmong(node.op.name(), harmlessContribOps))
        return Hazards();
    if (node.op.domain() != onnxDomain)
        return std::nullopt;
    const auto is = [&node](std::initializer_list<std::string_view> names) {
        return std::ranges::count(names, node.op.name()) > 0;
    };
    const auto axis = [&node] { return node.attributeOr<int64_t>("axis", 0); };
    const DType dtype = hasInput(node, 0) ? node.inputs[0].type().dtype : DType::Unknown;
    if (is({"Div", "Mod"}))
        return isInteger(dtype) ? Hazards{{Divisor, 1}} : Hazards();
    if (is({"Gather"}))
        return Hazards{{.kind = Index, .input = 1, .axis = axis(), .wraps = true}};
    if (is({"GatherElements", "Scatter", "ScatterElements"}))
        return hazardsOfElements(node, axis(), !is({"GatherElements"}));
    if (is({"GatherND"}))
        return Hazards{{Coordinates, 1, node.attributeOr<int64_t>("batch_dims", 0)}};
    if (is({"ScatterND"}))
        return Hazards{{.kind = Coordinates, .input = 1, .writes = true}};
    if (is({"Slice"}))
        return hazardsOfSlice(node);
    if (is({"ConstantOfShape"}))
        return Hazards{{Hazard::Kind::Size, 0}};
    if (is({"Tile"}))
        return Hazards{{Hazard::Kind::Size, 1}};
    if (is({"Expand"}))
        return Hazards{{Hazard::Kind::Size, 1}, {Broadcast, 1}};
    // An empty input to these two ends ONNX Runtime's process.
    if (is({"OneHot"}))
        return Hazards{{Hazard::Kind::Size, 1}, {Positive, 1}, {Extents, 0}, {Extents, 2}};
    if (is({"TopK"}))
        return hazardsOfLayer(node, 0);
    if (is({"LayerNormalization", "RMSNormalization"}))
        return hazardsOfNormalization(node);
    if (is({"BatchNormalization", "QuantizeLinear", "DequantizeLinear"}))
        return hazardsOfChannels(node);
    if (is({"Resize", "Upsample"}) && !isComputed(node, 1) && !isComputed(node, 2))
        return hazardsOfLayer(node, hasInput(node, 3) ? 0 : 1);
    if (is({"Dropout"}))
        return isComputed(node, 1) ? Hazards{{Operand, 1}} : Hazards();
    if (is({"Range"}))
        return Hazards{{Divisor, 2}, {.kind = Limit, .input = 1, .mayPrecede = true}};
    if (is({"Reshape"}))
        return hazardsOfReshape(node);
    if (is({"ArgMax", "ArgMin"}))
        return Hazards{{NotEmpty, 0, axis()}};
    if (is({"NonMaxSuppression"}) && !isComputed(node, 3))
        return hazardsOfLayer(node, 0);
    if (is({"LSTM", "GRU", "RNN"}))
        return hazardsOfLayerWith(node, {Operand, 4});
    if (is({"ReverseSequence", "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"}))
        return hazardsOfLayerWith(node, {Operand, 1});
    if (is({"Pad"}))
        return hazardsOfPad(node);
    if (is({"Squeeze", "Split", "Conv", "ConvTranspose", "MaxPool", "AveragePool", "LpPool", "SpaceToDepth",
            "DepthToSpace", "STFT"}))
        return Hazards{{Dimensions}};
    if (is({"ConvInteger", "QLinearConv"}))
        return hazardsOfLayer(node);
    if (is({"Cast", "CastLike"}) && dtype == DType::String)
        return Hazards{{Unavoidable}};
    if (isAmong(node.op.name(), harmlessOps) || (isAmong(node.op.name(), opsOnAxes) && !isComputed(node, 1)))
        return Hazards();
    if (is({"Compress"})) {
        const Sizes kept = sizesOf(node.inputs[1]).dims;
        const Sizes dims = sizesOf(node.inputs[0]).dims;
        return kept.size() == 1 && std::ranges::count(dims, kept[0]) > 0 ? Hazards() : hazardsOfLayer(node, 0);
    }
    if (isAmong(node.op.name(), layers) || isAmong(node.op.name(), fussyLayers))
        return hazardsOfLayer(node, isAmong(node.op.name(), layers) ? 1 : 0);
    return std::nullopt;
}

} // namespace switchyard
