#include "core/dialects/tensorflow/ops/arithmetic.h"

#include "core/dialects/tensorflow/ops/cudnn_ops.h"
#include "core/ops/arithmetic_rules.h"

namespace switchyard::tensorflow_ops {
namespace {

using namespace arithmetic;

/// The depth is read off the right factor, which as a weight has a known shape.
double ofMatMul(const Node &node, Shapes inputs, Shapes outputs)
{
    const bool isTransposed = node.attributeOr("transpose_b", false) || node.attributeOr("adj_y", false);
    return 2 * elementsOf(outputs, 0) * dimOf(inputs, 1, isTransposed ? -1 : -2);
}

// In these three, `skipped` counts the filter's last axes that one element of the convolution's result does not sum
// over: that of the output channels, and in a depthwise convolution that of the input channels too.
template <size_t skipped>
double ofConvolution(const Node &, Shapes inputs, Shapes outputs)
{
    return 2 * elementsOf(outputs, 0) * elementsOf(inputs, 1, 0, skipped);
}

template <size_t skipped>
double ofInputGradient(const Node &, Shapes inputs, Shapes)
{
    return 2 * elementsOf(inputs, 2) * elementsOf(inputs, 1, 0, skipped);
}

template <size_t skipped>
double ofFilterGradient(const Node &, Shapes inputs, Shapes outputs)
{
    return 2 * elementsOf(inputs, 2) * elementsOf(outputs, 0, 0, skipped);
}

double ofPool(const Node &node, Shapes, Shapes outputs)
{
    return elementsOf(outputs, 0) * windowOf(node, "ksize");
}

double ofLstmCell(const Node &, Shapes inputs, Shapes)
{
    return 2 * dimOf(inputs, 0, 0) * elementsOf(inputs, 3);
}

double ofGruCell(const Node &, Shapes inputs, Shapes)
{
    return 2 * dimOf(inputs, 0, 0) * (elementsOf(inputs, 2) + elementsOf(inputs, 3));
}

/// Its weights lie in one vector with the biases, so their number is worked out from the sizes of the layers.
double ofCudnnRnn(const Node &node, Shapes inputs, Shapes)
{
    const auto &mode = node.attribute<std::string>("rnn_mode");
    const double gates = mode == "lstm" ? 4 : mode == "gru" ? 3 : 1;
    const double directions = cudnnDirections(node);
    const double cells = dimOf(inputs, 1, isTimeMajor(node) ? 0 : 1);
    const double units = dimOf(inputs, 1, 2);
    const double depths = directions * dimOf(inputs, 0, 2) + (cells - directions) * directions * units + cells * units;
    return 2 * dimOf(inputs, 0, 0) * dimOf(inputs, 0, 1) * gates * units * depths;
}

} // namespace

void addArithmeticRules(OpRegistry &ops)
{
    const auto set = [&ops](OpNames names, decltype(Op::arithmetic) rule) {
        ops.describe(names, &Op::arithmetic, rule);
    };
    set({"MatMul", "SparseMatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}, ofMatMul);
    set({"Einsum"}, ofEinsum);
    set({"Conv2D", "Conv3D"}, ofConvolution<1>);
    set({"Conv2DBackpropInput", "Conv3DBackpropInputV2"}, ofInputGradient<1>);
    set({"Conv2DBackpropFilter", "Conv3DBackpropFilterV2"}, ofFilterGradient<1>);
    set({"DepthwiseConv2dNative"}, ofConvolution<2>);
    set({"DepthwiseConv2dNativeBackpropInput"}, ofInputGradient<2>);
    set({"DepthwiseConv2dNativeBackpropFilter"}, ofFilterGradient<2>);
    set({"AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D", "MaxPoolWithArgmax"}, ofPool);
    set({"LSTMBlockCell"}, ofLstmCell);
    set({"GRUBlockCell"}, ofGruCell);
    set({"BlockLSTM", "BlockLSTMV2"}, [](const Node &, Shapes inputs, Shapes) { return ofRecurrence(inputs, 1, {4}); });
    set({"Recurrence"}, [](const Node &, Shapes inputs, Shapes) { return ofRecurrence(inputs, 0, {1, 2}); });
    set({"CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"}, ofCudnnRnn);
    // clang-format off
    set({"BiasAddGrad", "EuclideanNorm", "L2Loss", "SegmentMax", "SegmentMean", "SegmentMin", "SegmentProd",
         "SegmentSum", "SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits", "UnsortedSegmentMax",
         "UnsortedSegmentMin", "UnsortedSegmentProd", "UnsortedSegmentSum"}, onePerInputElement);
    set({"Cholesky", "FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D", "IRFFT", "IRFFT2D", "IRFFT3D",
         "LogMatrixDeterminant", "MatrixDeterminant", "MatrixInverse", "MatrixSolve", "MatrixTriangularSolve",
         "MaxPoolV2", "RFFT", "RFFT2D", "RFFT3D", "SparseTensorDenseMatMul"}, unknown);
    set({"BatchToSpace", "BatchToSpaceND", "Bitcast", "BroadcastTo", "CheckNumerics", "CheckNumericsV2",
         "CombinedNonMaxSuppression", "CudnnRNNCanonicalToParams", "CudnnRNNCanonicalToParamsV2",
         "DebugGradientIdentity", "DeepCopy", "DepthToSpace", "Diag", "DiagPart", "DynamicPartition", "DynamicStitch",
         "EnsureShape", "ExpandDims", "ExtractImagePatches", "Fill", "GatherNd", "GatherV2", "GuaranteeConst",
         "InplaceUpdate", "MatrixBandPart", "MatrixDiag", "MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3",
         "MatrixDiagV2", "MatrixDiagV3", "MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3", "MirrorPad", "OneHot",
         "OnesLike", "Pack", "Pad", "PadV2", "ParallelDynamicStitch", "PreventGradient", "RaggedTensorToTensor",
         "Range", "Reshape", "ResizeNearestNeighbor", "Reverse", "ReverseSequence", "ReverseV2", "Roll", "ScatterNd",
         "Slice", "Snapshot", "SpaceToBatch", "SpaceToBatchND", "SpaceToDepth", "SparseToDense", "Split", "SplitV",
         "Squeeze", "StopGradient", "StridedSlice", "StridedSliceGrad", "TensorScatterUpdate",
         "TensorStridedSliceUpdate", "Tile", "TopK", "TopKV2", "Transpose", "Unique", "UniqueV2", "Unpack",
         "ZerosLike"}, none);
    // clang-format on
}

} // namespace switchyard::tensorflow_ops
