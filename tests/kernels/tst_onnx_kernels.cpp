#include "core/analysis/infer_types.h"
#include "core/dialects/model_file.h"
#include "core/dialects/onnx/contrib/contrib_ops.h"
#include "core/dialects/onnx/file/onnx_value_file.h"
#include "core/dialects/onnx/file/optional_inputs.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/exec/run.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
#include "core/ops/values/tensor_list.h"
#include "core/tensor/cast.h"
#include "tests/kernels/op_checks.h"
#include "tests/support/qtest_support.h"

#include <cmath>
#include <map>
#include <set>

using namespace switchyard;
using namespace switchyard::test;
namespace fs = std::filesystem;

namespace {

const fs::path testData = SWITCHYARD_ONNX_TESTS;

/// How many tests of each group ONNX 1.12 has. Later releases add to them.
const std::pair<const char *, size_t> groups[] = {
    {"node", 932}, {"simple", 23}, {"pytorch-converted", 82}, {"pytorch-operator", 35}};

/// The operators of those tests that we do not claim. Before opset 7, arithmetic broadcast by other rules.
const std::set<std::string> unclaimedOps = {"Adagrad 1",  "Adam 1", "Add 6",   "Div 6", "Gradient 1",
                                            "Momentum 1", "Mul 6",  "PRelu 6", "Pow 6", "Sub 6"};

/// The tests that we refuse although we know their operators, and what the refusal says.
const std::map<std::string, std::string> refusals = {
    {"test_maxunpool_export_with_output_shape", "Runtimes disagree on unpooling to the shape [1,1,5,5]"},
    {"test_scan_sum", "The Scan of opset 8 is not supported"},
    {"test_training_dropout", "Dropout in training mode is not supported"},
    {"test_training_dropout_default", "Dropout in training mode is not supported"},
    {"test_training_dropout_default_mask", "Dropout in training mode is not supported"},
    {"test_training_dropout_mask", "Dropout in training mode is not supported"}};

/// Those that only the tests of later releases have, besides all that are past lastCheckedOpset.
const std::set<std::string> laterUnclaimedOps = {"FlexAttention 1", "ImageDecoder 20"};

/// How the names of the tests that we leave out begin.
constexpr std::string_view leftOut[] = {
    // In ONNX 1.12, the data does not have the shape that the model declares.
    "test_castlike_FLOAT_to_BFLOAT16", "test_castlike_BFLOAT16_to_FLOAT",
    // ONNX 1.17 has answers that later releases correct.
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True", "test_cast_FLOAT16_to_INT4",
    "test_cast_FLOAT16_to_UINT4", "test_cast_FLOAT_to_INT4", "test_cast_FLOAT_to_UINT4",
    // The answers wrap around where the specification saturates.
    "test_qlinearmatmul_2D_int8", "test_qlinearmatmul_3D_int8",
    // The newest releases cap the scores before the mask is added. We add it first, as ONNX Runtime 1.24 does.
    "test_attention_3d_with_past_and_present_qk_matmul_softcap", "test_attention_4d_softcap_neginf_mask",
    "test_attention_4d_with_qk_matmul_softcap",
    // Only a run tells the output's type, and we refuse the one-sided inverse.
    "test_optional_get_element_sequence", "test_dft_irfft"};

/// Their answers come from NumPy's random numbers, so only the types are compared.
const std::set<std::string> randomTests = {
    "test_bernoulli",          "test_bernoulli_double",          "test_bernoulli_seed",
    "test_bernoulli_expanded", "test_bernoulli_double_expanded", "test_bernoulli_seed_expanded"};

std::set<std::string> unknownOpsOf(const Graph &graph)
{
    std::set<std::string> ops;
    for (const Node *node : nodesWithin(graph.root())) {
        if (!isKnown(*node))
            ops.insert(node->op.name() + " " + std::to_string(node->op.version()));
    }
    return ops;
}

std::string joined(const std::set<std::string> &names)
{
    std::string text;
    for (const std::string &name : names)
        text += name + "; ";
    return text;
}

fs::path valueFile(const fs::path &folder, const char *kind, size_t index)
{
    return folder / "test_data_set_0" / (kind + std::to_string(index) + ".pb");
}

/// A file does not say whether it holds a sequence or an optional, and it stores bfloat16 as uint16.
Tensor readValue(const fs::path &file, DType dtype, bool isOptional)
{
    if (dtype == DType::Variant)
        return readOnnxValue(file, isOptional ? OnnxValueKind::Optional : OnnxValueKind::Sequence);
    return dtype == DType::BFloat16 ? math::bitcast(readOnnxValue(file), dtype) : readOnnxValue(file);
}

/// Inputs that have an initializer come last, and have no file.
Feeds feedsOf(const Graph &graph, const fs::path &folder)
{
    Feeds feeds;
    for (size_t index = 0; index < graph.inputs.size(); ++index) {
        const GraphInput &input = graph.inputs[index];
        const ValueType &type = input.node->outputs[0];
        const fs::path file = valueFile(folder, "input_", index);
        if (isOptionalInput(*input.node)) {
            if (const Tensor held = readOnnxValue(file, OnnxValueKind::Optional); listOf(held).items.size() > 0)
                feeds[input.name] = listOf(held).items[0];
        } else if (input.node->inputs.empty() || fs::exists(file)) {
            feeds[input.name] = readValue(file, type.dtype, type.elementDType == DType::Variant);
        }
    }
    return feeds;
}

std::string differenceOfValues(const Tensor &expected, const Tensor &actual)
{
    if (!expected.handle() || !actual.handle())
        return differenceFrom(expected, actual, 1e-4);
    const TensorSlots &wanted = listOf(expected).items;
    const TensorSlots &found = listOf(actual).items;
    std::string difference = wanted.size() == found.size() ? "" : "the lists differ in length";
    for (int64_t i = 0; i < wanted.size() && difference.empty(); ++i)
        difference = differenceOfValues(wanted[i], found[i]);
    return difference;
}

/// The graph's only node, if it has a kernel and takes just the graph's inputs, all plain tensors.
Node *soleNode(const Graph &graph)
{
    Node *node = graph.root().nodes.back();
    const auto isPlain = [](const Value &input) { return !input || !isHandle(input.type().dtype); };
    const bool alone = graph.root().nodes.size() == graph.inputs.size() + 1;
    return alone && roleOf(*node) == Role::Plain && !isStateful(*node) && std::ranges::all_of(node->inputs, isPlain)
               ? node
               : nullptr;
}

} // namespace

class TestOnnxKernels : public QObject {
    Q_OBJECT

private slots:
    void passesOnnxTests_data();
    void passesOnnxTests();
    void matchesOnnxRuntime_data();
    void matchesOnnxRuntime();
    void drawsFromTheDistribution_data();
    void drawsFromTheDistribution();
    void everyOperatorIsTested();
    void everyExceptionIsNeeded();

private:
    std::set<std::string> m_tested;
    std::set<std::string> m_unclaimedMet;
    size_t m_exceptionsMet = 0;
};

void TestOnnxKernels::passesOnnxTests_data()
{
    QTest::addColumn<QString>("folder");
    for (const auto &[group, count] : groups) {
        const std::set<fs::path> folders(fs::directory_iterator(testData / group), {});
        QVERIFY(folders.size() >= count);
        for (const fs::path &folder : folders)
            QTest::newRow((group / folder.filename()).c_str()) << QString(folder.c_str());
    }
}

void TestOnnxKernels::passesOnnxTests()
{
    QFETCH(QString, folder);
    const fs::path path = folder.toStdString();
    const std::string test = path.filename();
    if (std::ranges::any_of(leftOut, [&test](std::string_view start) { return test.starts_with(start); }))
        QSKIP("It is left out.");
    Graph graph;
    if (refusals.contains(test)) {
        ++m_exceptionsMet;
        VERIFY_CONTAINS(errorOf([&] {
                            graph = readModelFile(path / "model.onnx").graph;
                            runGraph(graph, feedsOf(graph, path));
                        }),
                        refusals.at(test));
        return;
    }
    Feeds feeds;
    QCOMPARE(errorOf([&] {
                 graph = readModelFile(path / "model.onnx").graph;
                 feeds = feedsOf(graph, path);
             }),
             std::string());
    if (const std::set<std::string> unknown = unknownOpsOf(graph); !unknown.empty()) {
        if (graph.opset <= lastCheckedOpset)
            std::ranges::set_difference(unknown, laterUnclaimedOps,
                                        std::inserter(m_unclaimedMet, m_unclaimedMet.end()));
        VERIFY_CONTAINS(errorOf([&] { runGraph(graph, feeds); }), "cannot run the op");
        return;
    }
    m_exceptionsMet += randomTests.count(test);

    inferTypes(graph);
    Tensors outputs;
    QCOMPARE(errorOf([&] { outputs = runGraph(graph, feeds); }), std::string());
    for (size_t i = 0; i < outputs.size(); ++i) {
        const ValueType &type = graph.root().results[i].type();
        QCOMPARE(dtypeName(type.dtype), dtypeName(outputs[i].dtype()));
        QVERIFY(type.shape.admits(outputs[i].dims()));
        const DType held = outputs[i].handle() ? listOf(outputs[i]).elementDType : DType::Unknown;
        const Tensor expected =
            readValue(valueFile(path, "output_", i), type.dtype, held == DType::Variant || held == DType::Unknown);
        QCOMPARE(toString(outputs[i].dims()), toString(expected.dims()));
        if (!randomTests.contains(test))
            QCOMPARE(differenceOfValues(expected, outputs[i]), std::string());
    }
    if (Node *node = soleNode(graph)) {
        Tensors inputs;
        for (const Value &input : node->inputs)
            inputs.push_back(input ? feeds.at(input.name()) : Tensor());
        QCOMPARE(faultOfOp(*node, inputs), std::string());
    }
    for (const Node *node : nodesWithin(graph.root()))
        m_tested.insert(node->op.name());
}

void TestOnnxKernels::matchesOnnxRuntime_data()
{
    QTest::addColumn<int>("index");
    for (int index = 0; const KernelRow &row : onnxKernelRows())
        QTest::newRow(row.name.c_str()) << index++;
}

void TestOnnxKernels::matchesOnnxRuntime()
{
    QFETCH(int, index);
    const KernelRow &row = onnxKernelRows()[index];
    QCOMPARE(faultOfRow(row), std::string());
    if (!row.fails)
        m_tested.insert(row.op);
}

void TestOnnxKernels::drawsFromTheDistribution_data()
{
    QTest::addColumn<double>("mean");
    QTest::addColumn<double>("variance");
    for (const char *op : {"RandomUniform", "RandomUniformLike"})
        QTest::newRow(op) << 5.0 << 3.0;
    for (const char *op : {"RandomNormal", "RandomNormalLike"})
        QTest::newRow(op) << -1.0 << 4.0;
    for (const char *op : {"Multinomial", "Bernoulli"})
        QTest::newRow(op) << 0.75 << 0.1875;
}

/// No runtime's random numbers can be recorded, so the first two moments stand in for them.
void TestOnnxKernels::drawsFromTheDistribution()
{
    QFETCH(double, mean);
    QFETCH(double, variance);
    constexpr int64_t count = 100'000;
    const std::string op = QTest::currentDataTag();
    Graph graph(onnxDialect());
    graph.opset = 18;
    Node &node = graph.makeNode(onnxOp(op, graph.opset), "draw");
    node.attributes = {{"low", 2.0F},   {"high", 8.0F},         {"mean", -1.0F},       {"scale", 2.0F},
                       {"seed", 11.0F}, {"shape", Ints{count}}, {"sample_size", count}};
    if (!op.starts_with("Random") || op.ends_with("Like")) {
        const Tensor logits = Tensor::of<float>({1, 2}, {0, std::log(3.0F)});
        Node &input =
            makeConstant(graph, "x", op == "Multinomial" ? logits : math::fill({count}, Tensor::scalar(0.75F)));
        graph.root().append(input);
        node.inputs = {input.output()};
    }
    node.outputs.resize(1);
    graph.root().append(node);
    graph.root().results = {node.output()};
    graph.outputNames = {"y"};
    inferTypes(graph);

    const Tensor drawn = math::cast(runGraph(graph, {})[0], DType::Float64);
    QCOMPARE(drawn.size(), count);
    double sum = 0;
    double squares = 0;
    for (const double value : drawn.values<double>()) {
        sum += value;
        squares += (value - mean) * (value - mean);
    }
    // Both bounds lie more than six standard errors out.
    QVERIFY(std::abs(sum / count - mean) < 0.02 * std::sqrt(variance));
    QVERIFY(std::abs(squares / count / variance - 1) < 0.03);
    m_tested.insert(op);
}

void TestOnnxKernels::everyOperatorIsTested()
{
    OpRegistry onnx;
    onnxDialect().addOps(onnx);
    std::string missing;
    // ONNX Runtime's own ops have tst_contrib_ops and tst_search.
    for (const Op &op : onnx.all())
        missing += m_tested.contains(op.id.name()) || isContribOp(op.id) || op.id.name().ends_with("Search")
                       ? ""
                       : op.id.name() + " ";
    QCOMPARE(missing, std::string());
}

void TestOnnxKernels::everyExceptionIsNeeded()
{
    QCOMPARE(joined(m_unclaimedMet), joined(unclaimedOps));
    QCOMPARE(m_exceptionsMet, refusals.size() + randomTests.size());
}

QTEST_APPLESS_MAIN(TestOnnxKernels)
#include "tst_onnx_kernels.moc"
