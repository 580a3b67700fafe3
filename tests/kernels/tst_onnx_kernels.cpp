#include "core/exec/run.h"
#include "core/formats/model_file.h"
#include "core/formats/onnx_value_file.h"
#include "core/graph/walk.h"
#include "core/ops/state/tensor_list.h"
#include "core/passes/infer_types.h"
#include "core/tensor/cast.h"
#include "tests/kernels/op_checks.h"
#include "tests/support/qtest_support.h"

#include <set>

using namespace switchyard;
using namespace switchyard::test;
namespace fs = std::filesystem;

namespace {

/// From the package libonnx-testdata.
const fs::path testData = "/usr/share/libonnx-testdata/data";

/// Why we do not give the recorded answer of one of ONNX's tests, or "".
std::string excuseFor(const std::string &test)
{
    if (test.starts_with("test_bernoulli")
        || (test.starts_with("test_training_dropout") && test.find("zero_ratio") == std::string::npos))
        return "Its answer comes from NumPy's random numbers.";
    if (test == "test_castlike_FLOAT_to_BFLOAT16" || test == "test_castlike_BFLOAT16_to_FLOAT")
        return "Its data does not have the shape that its model declares.";
    if (test == "test_scan_sum")
        return "We do not claim the Scan of opset 8.";
    return {};
}

bool hasEveryOp(const Graph &graph)
{
    return std::ranges::all_of(nodesWithin(graph.root()), [](const Node *node) { return isKnown(*node); });
}

/// A file does not say whether it holds a sequence or an optional, and it stores bfloat16 as uint16.
Tensor readValue(const fs::path &file, DType dtype, bool isOptional)
{
    if (dtype == DType::Variant)
        return readOnnxValue(file, isOptional ? OnnxValueKind::Optional : OnnxValueKind::Sequence);
    return dtype == DType::BFloat16 ? math::bitcast(readOnnxValue(file), dtype) : readOnnxValue(file);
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
    return alone && roleOf(*node) == Role::Plain && std::ranges::all_of(node->inputs, isPlain) ? node : nullptr;
}

} // namespace

class TestOnnxKernels : public QObject {
    Q_OBJECT

private slots:
    void passesOnnxTests_data();
    void passesOnnxTests();
    void matchesOnnxRuntime_data();
    void matchesOnnxRuntime();
    void everyOperatorIsTested();

private:
    std::set<std::string> m_tested;
    int m_nodeTests = 0;
    int m_nodeTestsPassed = 0;
};

void TestOnnxKernels::passesOnnxTests_data()
{
    QTest::addColumn<QString>("folder");
    QVERIFY2(fs::exists(testData), "Install libonnx-testdata.");
    for (const char *group : {"node", "simple", "pytorch-converted", "pytorch-operator"}) {
        for (const fs::path &folder : std::set<fs::path>(fs::directory_iterator(testData / group), {}))
            QTest::newRow((group / folder.filename()).c_str()) << QString(folder.c_str());
    }
}

void TestOnnxKernels::passesOnnxTests()
{
    QFETCH(QString, folder);
    const fs::path path = folder.toStdString();
    const std::string test = path.filename();
    const bool isNodeTest = path.parent_path().filename() == "node";
    m_nodeTests += isNodeTest ? 1 : 0;
    if (!excuseFor(test).empty())
        QSKIP(excuseFor(test).c_str());
    Graph graph;
    QCOMPARE(errorOf([&] { graph = readModelFile(path / "model.onnx").graph; }), std::string());
    if (!hasEveryOp(graph))
        QSKIP("It has an operator that we do not claim.");

    const auto file = [&](const char *kind, size_t index) {
        return path / "test_data_set_0" / (kind + std::to_string(index) + ".pb");
    };
    Feeds feeds;
    for (const GraphInput &input : graph.inputs) {
        const ValueType &type = input.node->outputs[0];
        if (const fs::path next = file("input_", feeds.size()); fs::exists(next))
            feeds[input.name] =
                readValue(next, type.dtype, type.elementDType == DType::Variant || test.starts_with("test_optional"));
    }
    inferTypes(graph);
    Tensors outputs;
    QCOMPARE(errorOf([&] { outputs = runGraph(graph, feeds); }), std::string());
    for (size_t i = 0; i < outputs.size(); ++i) {
        const ValueType &type = graph.root().results[i].type();
        QCOMPARE(dtypeName(type.dtype), dtypeName(outputs[i].dtype()));
        QVERIFY(type.shape.admits(outputs[i].dims()));
        const DType held = outputs[i].handle() ? listOf(outputs[i]).elementDType : DType::Unknown;
        const Tensor expected =
            readValue(file("output_", i), type.dtype, held == DType::Variant || held == DType::Unknown);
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
    m_nodeTestsPassed += isNodeTest ? 1 : 0;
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

void TestOnnxKernels::everyOperatorIsTested()
{
    qInfo("%d of ONNX's %d node tests pass.", m_nodeTestsPassed, m_nodeTests);
    OpRegistry onnx;
    addOnnxOps(onnx);
    std::string missing;
    for (const Op &op : onnx.all())
        missing += m_tested.contains(op.id.name()) ? "" : op.id.name() + " ";
    QCOMPARE(missing, std::string());
}

QTEST_APPLESS_MAIN(TestOnnxKernels)
#include "tst_onnx_kernels.moc"
