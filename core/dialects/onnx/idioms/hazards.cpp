// The values and shapes on which ONNX Runtime fails an op.

#include "core/dialects/onnx/idioms/onnx_idioms.h"
#include "core/dialects/onnx/onnx_dialect.h"

namespace switchyard {
namespace {

using enum Hazard::Kind;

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

} // namespace

std::optional<Hazards> onnxHazardsOf(const Node &node)
{
    if (node.op.domain() != onnxDomain)
        return std::nullopt;
    const auto is = [&node](std::initializer_list<std::string_view> names) {
        return std::ranges::count(names, node.op.name()) > 0;
    };
    const auto axis = [&node] { return node.attributeOr<int64_t>("axis", 0); };
    const DType dtype = hasInput(node, 0) ? node.inputs[0].type().dtype : DType::Unknown;
    if (is({"Div", "Mod"}))
        return isInteger(dtype) ? Hazards{{Divisor, 1}} : Hazards();
    if (is({"Gather", "GatherElements"}))
        return Hazards{{.kind = Index, .input = 1, .axis = axis(), .wraps = true}};
    if (is({"Scatter", "ScatterElements"}))
        return Hazards{{.kind = Index, .input = 1, .axis = axis(), .writes = true, .wraps = true}};
    if (is({"GatherND"}))
        return Hazards{{Coordinates, 1, node.attributeOr<int64_t>("batch_dims", 0)}};
    if (is({"ScatterND"}))
        return Hazards{{.kind = Coordinates, .input = 1, .writes = true}};
    if (is({"Slice"}))
        return hazardsOfSlice(node);
    if (is({"ConstantOfShape"}))
        return Hazards{{Size, 0}};
    if (is({"Expand", "Tile", "OneHot"}))
        return Hazards{{Size, 1}};
    if (is({"Range"}))
        return Hazards{{Divisor, 2}, {.kind = Limit, .input = 1, .mayPrecede = true}};
    if (is({"Reshape"}))
        return Hazards{{Target, 1}};
    if (is({"ArgMax", "ArgMin"}))
        return Hazards{{NotEmpty, 0, axis()}};
    if (is({"TopK"}) && hasInput(node, 1) && !constantOf(*node.inputs[1].node))
        return Hazards{{Operand, 1}};
    if (is({"LSTM", "GRU", "RNN"}))
        return Hazards{{Operand, 4}};
    if (is({"ReverseSequence", "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"}))
        return Hazards{{Operand, 1}};
    if (is({"Pad"})) {
        Hazards hazards;
        if (hasInput(node, 1) && !constantOf(*node.inputs[1].node))
            hazards.push_back({Size, 1});
        if (node.attributeOr<std::string>("mode", "constant") != "constant")
            hazards.push_back({Dimensions});
        return hazards;
    }
    if (is({"Squeeze", "Split", "TopK", "Conv", "ConvTranspose", "MaxPool", "AveragePool", "LpPool", "SpaceToDepth",
            "DepthToSpace", "STFT"}))
        return Hazards{{Dimensions}};
    if (is({"Cast", "CastLike"}) && dtype == DType::String)
        return Hazards{{Unavoidable}};
    if (is({"Xor",
            "Sum",
            "Mean",
            "Clip",
            "PRelu",
            "Gemm",
            "Einsum",
            "BitShift",
            "BitwiseAnd",
            "BitwiseOr",
            "BitwiseXor",
            "CastLike",
            "Trilu",
            "MatMulInteger",
            "ConvInteger",
            "QLinearConv",
            "QLinearMatMul",
            "QuantizeLinear",
            "DequantizeLinear",
            "NonMaxSuppression",
            "StringConcat"}))
        return Hazards();
    return std::nullopt;
}

} // namespace switchyard
