#include "core/dialects/onnx/opsets/changes.h"

#include "core/support/ranges.h"
#include "core/tensor/axes.h"

#include <fmt/format.h>

#include <ranges>

namespace switchyard::opsets {
namespace {

constexpr std::string_view carriers = "Constant Identity If Loop Reshape Scan Shape Size";
constexpr std::string_view reshapers = "ConstantOfShape Flatten Pad Squeeze Transpose Unsqueeze";
constexpr std::string_view reductions = "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin "
                                        "ReduceProd ReduceSumSquare";

/// These only allow more: other dtypes, negative axes, or an attribute or an input whose absence means what it did.
std::vector<Change> widenings()
{
    return {
        {8, "Max MaxPool Mean Min Sum"},
        {9, "Cast Constant Flatten Gemm Greater Less MatMul PRelu"},
        {10, "AveragePool MaxPool"},
        {11, "ArgMax ArgMin AveragePool Compress Concat Constant Conv ConvTranspose DepthToSpace Equal Flatten Gather "
             "Gemm Hardmax If LogSoftmax Loop LpPool MaxPool MaxUnpool NonMaxSuppression OneHot ReduceSum Scan Slice "
             "Softmax Split Squeeze TopK Unsqueeze"},
        {11, reductions},
        {12, "Constant MaxPool ReduceMax ReduceMin"},
        {13, "Abs Add ArgMax ArgMin Cast Ceil Clip Concat Constant DepthToSpace Div Dropout Equal Erf Exp Expand "
             "Flatten Floor Gather GatherElements GatherND Gemm Greater Identity If IsNaN LRN Less Log Loop MatMul Max "
             "Mean MeanVarianceNormalization Min Mod Mul Neg NegativeLogLikelihoodLoss NonZero Pad Pow Reciprocal Relu "
             "Reshape ScatterElements ScatterND Shape Sigmoid Sign Size Slice SoftmaxCrossEntropyLoss SpaceToDepth "
             "Sqrt Sub Sum Tanh Tile Transpose"},
        {13, reductions},
        {14, "Add CumSum Div Identity Mul Sub"},
        {15, "Pow"},
        {16, "GreaterOrEqual Identity If LeakyRelu LessOrEqual Loop PRelu Scan Where"},
        {18, "OptionalGetElement OptionalHasElement"},
        {19, "DequantizeLinear Equal"},
        {19, carriers},
        {20, "ConstantOfShape IsInf IsNaN ReduceMax ReduceMin"},
        {21, "Cast CastLike QLinearMatMul"},
        {21, carriers},
        {21, reshapers},
        {22, "Acos Acosh Asin Asinh Atan Atanh Bernoulli Conv ConvTranspose Cos Cosh DeformConv Det Dropout Elu "
             "EyeLike GRU GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample HardSigmoid HardSwish "
             "InstanceNormalization LSTM LpNormalization LpPool MaxRoiPool MaxUnpool Mish Multinomial "
             "NegativeLogLikelihoodLoss RNN RandomNormal RandomNormalLike RandomUniform RandomUniformLike RoiAlign "
             "Round Selu Sin Sinh Softplus Softsign Tan ThresholdedRelu"},
        {23, "Cast CastLike"},
        {23, carriers},
        {23, reshapers},
        {24, "DequantizeLinear QuantizeLinear SplitToSequence TopK"},
        {24, carriers},
        {24, reshapers},
        {25, "Cast CastLike DequantizeLinear QuantizeLinear"},
        {25, carriers},
        {25, reshapers}};
}

} // namespace

const Change *findChange(std::string_view op, int opset)
{
    static const auto all = [] {
        std::map<std::pair<std::string_view, int>, Change> byOp;
        for (const auto family : {widenings, shapeChanges, mathChanges, layerChanges}) {
            for (const Change &change : family()) {
                for (const auto name : std::views::split(change.ops, ' '))
                    byOp[{std::string_view(name.begin(), name.end()), change.opset}] = change;
            }
        }
        return byOp;
    }();
    const auto found = all.find({op, opset});
    return found == all.end() ? nullptr : &found->second;
}

void attributeToInput(Restatement &step, std::string_view name, int index)
{
    const Ints values = step.node.attributeOr<Ints>(name, {});
    step.node.attributes.erase(name);
    if (!values.empty())
        step.setInput(index, step[0].ints({values.begin(), values.end()}));
}

void inputToAttribute(Restatement &step, std::string_view name, int index)
{
    if (const Dims values = step.constantInts(index, name); !values.empty())
        step.node.attributes.set(name, Ints(values.begin(), values.end()));
    step.setInput(index, {});
}

void refuseValue(const Restatement &step, std::string_view name, std::string_view value)
{
    if (step.node.attributeOr<std::string>(name, "") == value)
        throw Error(fmt::format("its {} is '{}'", name, value));
}

Term forEveryAxis(Term given, const Dims &axes, Term defaults, int rank, int times)
{
    Dims sources = math::axisRange(0, rank * times);
    int64_t next = std::ssize(sources);
    for (int64_t time = 0; time < times; ++time) {
        for (const int64_t axis : axes)
            sources[time * rank + math::normalizeAxis(axis, rank)] = next++;
    }
    return gather(concat({cast(defaults, given.dtype()), given}, 0), given.ints(sources));
}

Term atLeastInt32(Term x)
{
    return isInteger(x.dtype()) && elementSize(x.dtype()) < 4 ? cast(x, DType::Int32) : x;
}

} // namespace switchyard::opsets
