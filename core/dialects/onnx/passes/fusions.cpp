// Ops that a convolution or a product can take in.

#include "core/dialects/onnx/passes/patterns.h"
#include "core/tensor/axes.h"
#include "core/tensor/cast.h"
#include "core/tensor/elementwise.h"
#include "core/tensor/rearrange.h"

#include <fmt/format.h>

namespace switchyard::onnx_rules {
namespace {

using namespace math;

constexpr int firstOpsetWithBroadcastingGemm = 7;
/// Weights up to this size may be copied, if something else still needs them as they are.
constexpr size_t smallBytes = 1024;

/// In a 16-bit float, rounding at another step would show in the result.
const Tensor *floatsOf(Value value)
{
    const Tensor *constant = constantOf(value);
    return constant && constant->dtype() == DType::Float32 && constant->size() > 0 ? constant : nullptr;
}

bool isFinite(const Tensor &tensor)
{
    const Tensor tests = apply(Unary::IsFinite, tensor);
    return std::ranges::count(tests.values<bool>(), false) == 0;
}

/// y = (x - mean) * scale + shift, with a float64 of each for each channel.
struct ChannelMap {
    Tensor mean;
    Tensor scale;
    Tensor shift;
};

std::optional<ChannelMap> mapOfBatchNorm(const Peephole &at, int64_t channels)
{
    Tensors given;
    for (int index = 1; index <= 4; ++index) {
        const Tensor *vector = floatsOf(at.input(index));
        if (!vector || vector->dims() != Dims{channels})
            return std::nullopt;
        given.push_back(cast(*vector, DType::Float64));
    }
    if (at.node().attributeOr<int64_t>("training_mode", 0) != 0)
        return std::nullopt;
    const Tensor deviation = apply(Unary::Sqrt, given[3] + at.node().attributeOr("epsilon", 1e-5F));
    return ChannelMap{.mean = given[2], .scale = given[0] / deviation, .shift = given[1]};
}

/// For an Add or a Mul whose operand varies along the channels at most.
std::optional<ChannelMap> mapOfArithmetic(const Node &node, Value operand, int64_t channels, int rank)
{
    const Tensor *constant = floatsOf(operand);
    if (!constant || constant->rank() > rank)
        return std::nullopt;
    const int channelAxis = constant->rank() - rank + 1;
    if (constant->size() != 1
        && (constant->size() != channels || channelAxis < 0 || constant->dim(channelAxis) != channels))
        return std::nullopt;
    const Tensor given = broadcastTo(cast(*constant, DType::Float64).reshaped({constant->size()}), {channels});
    const Tensor zeros = Tensor::zeros(DType::Float64, {channels});
    return isOnnxOp(node, "Mul") ? ChannelMap{zeros, given, zeros} : ChannelMap{zeros, zeros + 1, given};
}

/// The op that computes the value for this node alone, and with no quantiser beside it.
const Node *fusibleSource(const Peephole &at, Value value, std::initializer_list<std::string_view> ops)
{
    const Node *source = madeBy(value, ops);
    return source && at.isSoleUserOf(value) && !isDequantized(source->inputs[0]) && !isQuantizedNext(at) ? source
                                                                                                         : nullptr;
}

bool fuse(Peephole &at, const Node &convolution, Value operand)
{
    const Tensor *weights = floatsOf(inputOf(convolution, 1));
    const Value oldBias = inputOf(convolution, 2);
    const bool isTransposed = isOnnxOp(convolution, "ConvTranspose");
    if (!weights || weights->rank() < 3 || (isTransposed && convolution.attributeOr<int64_t>("group", 1) != 1))
        return false;
    const int channelAxis = isTransposed ? 1 : 0;
    const int64_t channels = weights->dim(channelAxis);
    const std::optional<ChannelMap> map = isOnnxOp(at.node(), "BatchNormalization")
                                              ? mapOfBatchNorm(at, channels)
                                              : mapOfArithmetic(at.node(), operand, channels, weights->rank());
    const bool scales = !isOnnxOp(at.node(), "Add");
    if (!map || (oldBias && (!floatsOf(oldBias) || floatsOf(oldBias)->dims() != Dims{channels}))
        || (scales && weights->byteSize() > smallBytes && at.usersOf(convolution.inputs[1]).size() > 1))
        return false;

    const Tensor start = oldBias ? cast(*floatsOf(oldBias), DType::Float64) : Tensor::zeros(DType::Float64, {channels});
    const Tensor bias = cast((start - map->mean) * map->scale + map->shift, DType::Float32);
    const Tensor factors =
        cast(map->scale, DType::Float32).reshaped(withDim(Dims(weights->rank(), 1), channelAxis, channels));
    const Tensor scaled = scales ? *weights * factors : *weights;
    // An infinite weight would turn each 0 of the input into a NaN.
    if (!isFinite(bias) || (scales && !isFinite(scaled)))
        return false;
    Values inputs = {convolution.inputs[0], scales ? at.constant("weights", scaled) : convolution.inputs[1]};
    if (oldBias || !isOnnxOp(at.node(), "Mul"))
        inputs.push_back(at.constant("bias", bias));
    return at.restate(
        convolution.op, inputs, convolution.attributes,
        fmt::format("The weights and the bias of '{}' can take in this {}, which changes only the rounding.",
                    convolution.name, at.node().op.name()));
}

} // namespace

bool fuseIntoConvolution(Peephole &at)
{
    for (int side = 0; side < (isOnnxOp(at.node(), "BatchNormalization") ? 1 : 2); ++side) {
        if (const Node *convolution = fusibleSource(at, at.input(side), {"Conv", "ConvTranspose"}))
            return fuse(at, *convolution, at.input(1 - side));
    }
    return false;
}

bool fuseIntoGemm(Peephole &at)
{
    for (int side = 0; side < 2 && at.node().op.version() >= firstOpsetWithBroadcastingGemm; ++side) {
        const Node *product = fusibleSource(at, at.input(side), {"MatMul"});
        const Tensor *weights = product ? floatsOf(inputOf(*product, 1)) : nullptr;
        const Value bias = at.input(1 - side);
        if (weights && weights->rank() == 2 && product->inputs[0].type().shape.rank() == 2 && floatsOf(bias)
            && broadcastsInto(bias, product->output()))
            return at.restate(opBeside(at, "Gemm"), {product->inputs[0], product->inputs[1], bias}, {},
                              fmt::format("A Gemm adds a bias to the product '{}' of two matrices.", product->name));
    }
    return false;
}

bool fusePadding(Peephole &at)
{
    const Node *pad = fusibleSource(at, at.input(0), {"Pad"});
    const Tensor *weights = floatsOf(at.input(1));
    if (!pad || !weights || weights->rank() < 3 || inputOf(*pad, 3)
        || pad->attributeOr<std::string>("mode", "constant") != "constant" || pad->attributeOr("value", 0.0F) != 0
        || (inputOf(*pad, 2) && !isFilledWith(pad->inputs[2], 0))
        || at.node().attributeOr<std::string>("auto_pad", "NOTSET") != "NOTSET")
        return false;
    const size_t rank = weights->rank();
    const std::optional<Dims> counts = integersOf(*pad, 1, "pads");
    Ints pads = at.node().attributeOr("pads", Ints(2 * (rank - 2), 0));
    if (!counts || counts->size() != 2 * rank || pads.size() != 2 * (rank - 2))
        return false;
    for (size_t i = 0, next = 0; i < counts->size(); ++i) {
        const bool isSpatial = i % rank >= 2;
        if ((*counts)[i] < 0 || (isSpatial ? pads[next] < 0 : (*counts)[i] != 0))
            return false;
        if (isSpatial) {
            pads[next] = addDims(pads[next], (*counts)[i]);
            ++next;
        }
    }
    // A convolution may skip its own padding, where a zero times an infinite weight would be a NaN.
    if (!isFinite(*weights))
        return false;
    Attributes attributes = at.node().attributes;
    attributes.set("pads", pads);
    Values inputs(at.node().inputs.begin(), at.node().inputs.end());
    inputs[0] = pad->inputs[0];
    return at.restate(at.node().op, inputs, attributes, fmt::format("It can add the zeros of '{}' itself.", pad->name));
}

} // namespace switchyard::onnx_rules
