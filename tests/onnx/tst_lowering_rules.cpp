// Puts every call that TensorFlow's kernels were recorded on through the lowering. If SWITCHYARD_KEEP_MODELS names a
// folder, the models stay there for check_rules.py, which has ONNX Runtime run them.

#include "core/dialects/onnx/file/onnx_writer.h"
#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/exec/run.h"
#include "core/graph/graph_edit.h"
#include "core/ops/node_factory.h"
#include "core/ops/verifier.h"
#include "core/passes/boundary/interface.h"
#include "core/tensor/axes.h"
#include "core/tensor/cast.h"
#include "tests/support/conversions.h"
#include "tests/support/kernel_rows.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>

#include <ranges>
#include <set>

using namespace switchyard;
using namespace switchyard::test;

namespace {

enum class Shapes { Static, FirstOpen, AllOpen, NoRank };

/// How much is known before the run.
struct Knowledge {
    std::string name;
    /// Whether axes, sizes and their kin are constants.
    bool pinsSettings;
    Shapes shapes;
};

const Knowledge allKnowledge[] = {{"static", true, Shapes::Static},
                                  {"fed", false, Shapes::Static},
                                  {"open", true, Shapes::FirstOpen},
                                  {"unknown", false, Shapes::AllOpen},
                                  {"rankless", true, Shapes::NoRank}};

/// Any other refusal is a fault, and so is one of these that never happens.
struct ExpectedRefusal {
    /// How the cause begins.
    std::string_view cause;
    /// Both are lists of words. Each op must be refused for this cause under some of this knowledge.
    std::string_view knowledge;
    std::string_view ops;
};

constexpr std::string_view always = "static fed open unknown rankless";

constexpr ExpectedRefusal expectedRefusals[] = {
    {"ONNX can reinterpret only an integer as one of the same size", always, "Bitcast"},
    {"ONNX cannot pad text", always, "AsString"},
    {"ONNX cannot reinterpret floats", "fed unknown", "ConjugateTranspose"},
    {"ONNX cannot reinterpret floats", "rankless", "FFT IFFT FFT2D IFFT2D FFT3D IFFT3D RFFT RFFT2D RFFT3D"},
    {"ONNX changes the case of one letter at a time", always, "StringLower StringUpper"},
    {"ONNX has no Add of string values", always, "Add"},
    {"ONNX has no Pad of string values", always, "PadV2"},
    {"ONNX has no soft suppression", "static open rankless", "NonMaxSuppressionV5"},
    {"ONNX writes a float with other digits", always, "AsString"},
    {"its input 'axis' is not constant", "fed unknown",
     "Cumprod ConcatV2 ReverseV2 Roll GatherV2 UniqueV2 UniqueWithCountsV2"},
    {"its input 'block_shape' is not constant", "fed unknown", "SpaceToBatchND BatchToSpaceND"},
    {"its input 'concat_dim' is not constant", "fed unknown", "Concat"},
    {"its input 'dimension' is not constant", "fed unknown", "ArgMax ArgMin"},
    {"its input 'dims' is not constant", "fed unknown", "Reverse"},
    {"its input 'perm' is not constant", "fed unknown", "Transpose ConjugateTranspose"},
    {"its input 'reduction_indices' is not constant", always, "Prod Min Max"},
    {"its input 'soft_nms_sigma' is not constant", "fed unknown", "NonMaxSuppressionV5"},
    {"its input 'split_dim' is not constant", "fed unknown", "Split SplitV"},
    {"its input 'strides' is not constant", "fed unknown", "MaxPoolV2"},
    {"the last dimension of its indices is not known", "unknown",
     "TensorScatterAdd TensorScatterSub TensorScatterMin TensorScatterMax ScatterNdNonAliasingAdd ScatterNd "
     "SparseTensorDenseAdd TensorScatterUpdate"},
    {"the last dimension of its indices is not known", "open unknown rankless", "GatherNd"},
    {"the number of its dimensions is not known", "open unknown rankless", "UnravelIndex"},
    {"the number of its indices is not known", "unknown", "StridedSlice StridedSliceGrad TensorStridedSliceUpdate"},
    {"the rank of an input is not known", "rankless",
     "Cumprod ReverseSequence SpaceToBatchND BatchToSpaceND GatherV2 OneHot Where InplaceAdd InplaceSub DynamicStitch "
     "UniqueV2 UniqueWithCountsV2 DenseBincount UnsortedSegmentSum UnsortedSegmentProd SparseToDense "
     "QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 "
     "BatchMatMulV2 BiasAdd BiasAddGrad Einsum DiagPart FusedBatchNormGrad FusedBatchNormGradV2 "
     "FusedBatchNormGradV3 FFT IFFT FFT2D IFFT2D FFT3D IFFT3D RFFT IRFFT RFFT2D RFFT3D IRFFT2D IRFFT3D GatherTree "
     "Addons>GatherTree"},
    {"the size of its filter is not known", "unknown rankless", "Conv2D DepthwiseConv2dNative Conv3D"},
    {"the size of its filter is not known", "open unknown rankless",
     "Conv2DBackpropInput DepthwiseConv2dNativeBackpropInput Conv3DBackpropInputV2"},
    {"there is no rule for a complex", always,
     "Reciprocal Inv Sqrt Rsqrt Expm1 Log Log1p Sin Cos Tan Sinh Cosh Tanh Sigmoid Sign Pow Equal SquaredDifference "
     "DivNoNan Prod MatMul BatchMatMulV2"},
};

std::vector<std::string> wordsOf(std::string_view list)
{
    std::vector<std::string> words;
    for (const auto word : std::views::split(list, ' '))
        words.emplace_back(word.begin(), word.end());
    return words;
}

const ExpectedRefusal *findExpected(const Refusal &refusal, const KernelRow &row, const Knowledge &knowledge)
{
    const auto *found = std::ranges::find_if(expectedRefusals, [&](const ExpectedRefusal &expected) {
        return refusal.cause.starts_with(expected.cause) && std::ranges::count(wordsOf(expected.ops), row.op) > 0
               && std::ranges::count(wordsOf(expected.knowledge), knowledge.name) > 0;
    });
    return found == std::end(expectedRefusals) ? nullptr : found;
}

Tensor asPairs(const Tensor &tensor)
{
    if (!isComplex(tensor.dtype()))
        return tensor;
    return math::bitcast(tensor, tensor.dtype() == DType::Complex64 ? DType::Float32 : DType::Float64);
}

/// The input that the op works on: the first that holds floats, or else the largest.
size_t mainInputOf(const KernelRow &row)
{
    const auto weight = [](const Tensor &input) { return isFloat(asPairs(input).dtype()) ? INT64_MAX : input.size(); };
    return std::ranges::max_element(row.inputs, {}, weight) - row.inputs.begin();
}

/// No input or output of a lowered graph is complex.
void passComplexAsPairs(Graph &graph)
{
    GraphEdit edit(graph);
    for (GraphInput &input : graph.inputs) {
        const Node &old = *input.node;
        const DType dtype = old.outputs[0].dtype;
        if (!isComplex(dtype))
            continue;
        const auto &shape = old.attribute<Shape>("shape");
        input.node = &edit.insertBefore(
            old, makeTensorFlowNode(graph, "Placeholder", input.name, {},
                                    {{"dtype", asPairs(Tensor::zeros(dtype, {})).dtype()},
                                     {"shape", shape.hasRank() ? math::joinDims(shape.dims(), {2}) : Shape()}}));
        Node &cast = makeTensorFlowNode(graph, "Bitcast", "complex", {input.node->output()}, {{"type", dtype}});
        edit.replace(old.output(), edit.insertBefore(old, cast).output());
    }
    edit.commit();
    for (Value &result : graph.root().results) {
        if (const DType dtype = result.type().dtype; isComplex(dtype)) {
            graph.root().append(makeTensorFlowNode(graph, "Bitcast", "pairs", {result},
                                                   {{"type", asPairs(Tensor::zeros(dtype, {})).dtype()}}));
            result = graph.root().nodes.back()->output();
        }
    }
}

Graph graphWith(const KernelRow &row, const Knowledge &knowledge)
{
    Graph graph = graphOf(row);
    for (size_t i = 0; i < row.inputs.size(); ++i) {
        const Tensor &value = row.inputs[i];
        const bool isMain = i == mainInputOf(row);
        Attributes &attributes = graph.inputs[i].node->attributes;
        if (knowledge.pinsSettings && !isMain && (!isFloat(value.dtype()) || value.rank() == 0))
            graph.inputs[i].pinned = value;
        else if (knowledge.shapes == Shapes::NoRank)
            attributes.set("shape", Shape());
        else if (knowledge.shapes == Shapes::AllOpen || (knowledge.shapes == Shapes::FirstOpen && isMain))
            attributes.set("shape", Shape::ofRank(value.rank()));
    }
    PassContext ignored;
    applyPins(graph, ignored);
    passComplexAsPairs(graph);
    return graph;
}

bool warnsOf(const OnnxLowering &lowered, std::string_view words)
{
    return std::ranges::any_of(lowered.report.warnings, [words](const Diagnostic &warning) {
        return warning.cause.find(words) != std::string::npos;
    });
}

} // namespace

class TestLoweringRules : public QObject {
    Q_OBJECT

private slots:
    void matchesTensorFlow_data();
    void matchesTensorFlow();
    void everyRuleServesSomeRow();
    void everyExpectedRefusalHappens();

private:
    std::string faultOf(const KernelRow &row, const Knowledge &knowledge);

    QTemporaryDir m_scratch;
};

void TestLoweringRules::matchesTensorFlow_data()
{
    QTest::addColumn<int>("index");
    for (int index = 0; index < std::ssize(kernelRows()); ++index) {
        if (const KernelRow &row = kernelRows()[index]; !row.fails && hasOnnxLowering(tensorFlowOp(row.op)))
            QTest::newRow(row.name.c_str()) << index;
    }
}

/// An expected refusal is no fault, and nor are the two runs that the manual says will fail.
std::string TestLoweringRules::faultOf(const KernelRow &row, const Knowledge &knowledge)
{
    const OnnxLowering lowered = loweredCopy(graphWith(row, knowledge));
    checkWellFormed(lowered.graph);
    for (const Refusal &refusal : lowered.report.refusals) {
        if (!findExpected(refusal, row, knowledge))
            return "it is refused, because " + refusal.cause;
    }
    const bool isGrouped = row.op == "Conv2D" && row.inputs[0].dim(-1) != row.inputs[1].dim(2);
    const bool comparesUnlikeShapes = row.op.ends_with("Equal") && row.outputs[0].rank() < row.inputs[0].rank();
    if (!lowered.report.refusals.empty() || (comparesUnlikeShapes && knowledge.shapes != Shapes::Static)
        || (isGrouped && warnsOf(lowered, "runs will fail")))
        return {};
    const bool isLessPrecise = warnsOf(lowered, "less precise");
    const std::filesystem::path folder = qEnvironmentVariable("SWITCHYARD_KEEP_MODELS", m_scratch.path()).toStdString();
    const std::string precision = isLessPrecise ? "rough" : "exact";
    writeOnnx(lowered.graph, folder / (row.name + " " + knowledge.name + " " + precision + ".onnx"));

    Feeds feeds;
    for (size_t i = 0; i < row.inputs.size(); ++i)
        feeds["input" + std::to_string(i)] = asPairs(row.inputs[i]);
    const Tensors outputs = runGraph(lowered.graph, feeds);
    for (size_t i = 0; i < outputs.size(); ++i) {
        const bool isRough = isLessPrecise && outputs[i].dtype() == DType::Float64;
        if (std::string difference = differenceFrom(asPairs(row.outputs[i]), outputs[i], isRough ? 1e2 : 1e-5);
            !difference.empty())
            return difference;
        if (const Shape &declared = lowered.graph.root().results[i].type().shape; !declared.admits(outputs[i].dims()))
            return "the output is declared as " + toString(declared);
    }
    return {};
}

void TestLoweringRules::matchesTensorFlow()
{
    QFETCH(int, index);
    for (const Knowledge &knowledge : allKnowledge) {
        std::string fault;
        const std::string error = errorOf([&] { fault = faultOf(kernelRows()[index], knowledge); });
        QVERIFY2(fault.empty() && error.empty(), (knowledge.name + ": " + fault + error).c_str());
    }
}

void TestLoweringRules::everyRuleServesSomeRow()
{
    std::map<std::string, std::string> causes;
    // These are recorded only on strings and on floats, for which they have no rule.
    std::set<std::string> served = {"PadV2", "Bitcast"};
    for (const KernelRow &row : kernelRows()) {
        if (row.fails || !hasOnnxLowering(tensorFlowOp(row.op)) || served.contains(row.op))
            continue;
        const OnnxLowering lowered = loweredCopy(graphWith(row, allKnowledge[0]));
        if (lowered.report.refusals.empty())
            served.insert(row.op);
        else
            causes[row.op] = lowered.report.refusals[0].cause;
    }
    std::string refused;
    for (const auto &[op, cause] : causes)
        refused += served.contains(op) ? "" : op + ": " + cause + "\n";
    QVERIFY2(refused.empty(), refused.c_str());
}

void TestLoweringRules::everyExpectedRefusalHappens()
{
    std::set<std::pair<const ExpectedRefusal *, std::string>> happened;
    for (const KernelRow &row : kernelRows()) {
        if (row.fails || !hasOnnxLowering(tensorFlowOp(row.op)))
            continue;
        for (const Knowledge &knowledge : allKnowledge) {
            for (const Refusal &refusal : loweredCopy(graphWith(row, knowledge)).report.refusals)
                happened.emplace(findExpected(refusal, row, knowledge), row.op);
        }
    }
    std::string stale;
    for (const ExpectedRefusal &expected : expectedRefusals) {
        for (const std::string &op : wordsOf(expected.ops))
            stale += happened.contains({&expected, op}) ? "" : op + ": " + std::string(expected.cause) + "\n";
    }
    QVERIFY2(stale.empty(), stale.c_str());
}

QTEST_APPLESS_MAIN(TestLoweringRules)
#include "tst_lowering_rules.moc"
