// Attention, and most of ONNX Runtime's own ops, have no rule here: they are counted through their expansions.

#include "core/dialects/onnx/ops/arithmetic.h"

#include "core/ops/arithmetic_rules.h"

namespace switchyard::onnx_ops {
namespace {

using namespace arithmetic;

/// An addition to each element of the result, if the node has this input.
double ofBias(const Node &node, size_t bias, Shapes outputs)
{
    return bias < node.inputs.size() && node.inputs[bias] ? elementsOf(outputs, 0) : 0;
}

/// The depth is read off the right factor, which as a weight has a known shape.
template <size_t right>
double ofMatMul(const Node &, Shapes inputs, Shapes outputs)
{
    const bool isVector = right < inputs.size() && inputs[right].size() == 1;
    return 2 * elementsOf(outputs, 0) * dimOf(inputs, right, isVector ? 0 : -2);
}

double ofGemm(const Node &node, Shapes inputs, Shapes outputs)
{
    const double depth = dimOf(inputs, 1, node.attributeOr<int64_t>("transB", 0) != 0 ? 1 : 0);
    return 2 * elementsOf(outputs, 0) * depth + ofBias(node, 2, outputs);
}

/// The expansion would also count decoding the weights, which a runtime does within the product.
double ofPackedProduct(const Node &node, Shapes, Shapes outputs)
{
    return 2 * elementsOf(outputs, 0) * static_cast<double>(node.attribute<int64_t>("K")) + ofBias(node, 5, outputs);
}

template <size_t weights, size_t bias>
double ofConvolution(const Node &node, Shapes inputs, Shapes outputs)
{
    return 2 * elementsOf(outputs, 0) * elementsOf(inputs, weights, 1) + ofBias(node, bias, outputs);
}

double ofTransposedConvolution(const Node &node, Shapes inputs, Shapes outputs)
{
    return 2 * elementsOf(inputs, 0) * elementsOf(inputs, 1, 1) + ofBias(node, 2, outputs);
}

double ofPool(const Node &node, Shapes, Shapes outputs)
{
    return elementsOf(outputs, 0) * windowOf(node, "kernel_shape");
}

double ofRecurrentLayer(const Node &, Shapes inputs, Shapes)
{
    return ofRecurrence(inputs, 0, {1, 2});
}

} // namespace

void addArithmeticRules(OpRegistry &ops)
{
    constexpr size_t noBias = SIZE_MAX;
    const auto set = [&ops](OpNames names, decltype(Op::arithmetic) rule) {
        ops.describe(names, &Op::arithmetic, rule);
    };
    set({"MatMul", "MatMulInteger"}, ofMatMul<1>);
    set({"QLinearMatMul"}, ofMatMul<3>);
    set({"Gemm"}, ofGemm);
    set({"MatMulNBits", "MatMulBnb4"}, ofPackedProduct);
    set({"Einsum"}, ofEinsum);
    set({"Conv"}, ofConvolution<1, 2>);
    set({"ConvInteger"}, ofConvolution<1, noBias>);
    set({"QLinearConv"}, ofConvolution<3, 8>);
    set({"ConvTranspose"}, ofTransposedConvolution);
    set({"AveragePool", "LpPool", "MaxPool"}, ofPool);
    set({"LSTM", "GRU", "RNN", "DynamicQuantizeLSTM"}, ofRecurrentLayer);
    set({"GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool", "ReduceL1", "ReduceL2", "ReduceLogSum",
         "ReduceLogSumExp", "ReduceSumSquare"},
        onePerInputElement);
    set({"DFT", "STFT", "Det", "LinearClassifier", "LinearRegressor", "SVMClassifier", "SVMRegressor", "TreeEnsemble",
         "TreeEnsembleClassifier", "TreeEnsembleRegressor"},
        unknown);
    // clang-format off
    set({"ArrayFeatureExtractor", "CastLike", "CenterCropPad", "Compress", "DepthToSpace", "Dropout", "Expand",
         "EyeLike", "Flatten", "GatherElements", "GatherND", "MaxUnpool", "OneHot", "OptionalGetElement", "Pad",
         "Range", "Reshape", "ReverseSequence", "Scatter", "ScatterElements", "ScatterND", "Slice", "SpaceToDepth",
         "Split", "Squeeze", "TensorScatter", "Tile", "TopK", "Transpose", "Trilu", "Unique", "Unsqueeze"}, none);
    // clang-format on
}

} // namespace switchyard::onnx_ops
