// The form of lowered graphs, and what is said about them. The conformance cases check their values.

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/tensorflow/builder/graph_builder.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/exec/run.h"
#include "core/graph/graph_edit.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
#include "core/pipeline/op_support.h"
#include "core/pipeline/save_model.h"
#include "tests/support/conversions.h"
#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>

#include <fstream>

using namespace switchyard;
using namespace switchyard::test;

namespace {

/// Recurrent layers stay loops, which is what these tests look at.
std::shared_ptr<const Conversion> lowerCase(const QString &name, ModelOptions options = {})
{
    options.fit.fuse = false;
    const std::filesystem::path folder = casePath(name.toStdString());
    const std::filesystem::path file = folder / "model.pb";
    return convert(loadModel(exists(file) ? file : folder / "saved_model"), options,
                   {.stages = {Stage::Onnx}, .verifiesPasses = true});
}

std::vector<Node *> nodesOf(const Graph &graph, const std::string &op)
{
    std::vector<Node *> nodes = nodesWithin(graph.root());
    std::erase_if(nodes, [&op](const Node *node) { return node->op.name() != op; });
    return nodes;
}

std::string textOf(const Diagnostics &warnings)
{
    std::string text;
    for (const Diagnostic &warning : warnings)
        text += warning.text(spellAsFlag) + "\n";
    return text;
}

/// Ifs inside one another's then branches.
Graph nestedIfs(int depth)
{
    Graph graph(tensorFlowDialect());
    Node &flag =
        makeTensorFlowNode(graph, "Placeholder", "p", {}, {{"dtype", DType::Bool}, {"shape", Shape::scalar()}});
    graph.root().append(flag);
    graph.inputs = {{"p", &flag}};
    graph.outputNames = {"out"};
    Region *region = &graph.root();
    for (int level = 0; level < depth; ++level) {
        Node &cond = makeControlNode(graph, "If", "cond" + std::to_string(level));
        cond.inputs = {flag.output()};
        cond.outputs = flag.outputs;
        region->append(cond);
        region->results = {cond.output()};
        region = &graph.addRegion(cond, RegionKind::Then);
        region->results = graph.addRegion(cond, RegionKind::Else).results = {flag.output()};
    }
    return graph;
}

} // namespace

class TestLowering : public QObject {
    Q_OBJECT

private slots:
    void choosesOps_data();
    void choosesOps();
    void countsTripsWhereItCan_data();
    void countsTripsWhereItCan();
    void padsNoArrayThatIsFull();
    void balancesCases();
    void keepsDropoutMasksBelowTwo();
    void keepsPadsOutOfPools();
    void seedsAllDrawsButOneFarApart();
    void isTidyAndKeepsOrigins();
    void warns_data();
    void warns();
    void refusesInOneMessage();
    void refusesAnOpWhoseAttributesOnnxCannotHold();
    void advisesAnElementShape();
    void refusesDeepNesting();
    void namesInputsAndOutputs_data();
    void namesInputsAndOutputs();
    void listsOps();
};

void TestLowering::choosesOps_data()
{
    QTest::addColumn<QString>("name");
    QTest::addColumn<QString>("op");
    QTest::addColumn<int>("count");
    QTest::newRow("a list written in order is a scan output") << "functional/keras_lstm" << "ScatterND" << 0;
    QTest::newRow("and needs no loop of its own") << "functional/keras_lstm" << "Loop" << 1;
    QTest::newRow("nor does a list of one") << "functional/keras_gru" << "Loop" << 1;
    QTest::newRow("nor TensorFlow 1's arrays") << "rnn/lstm" << "Loop" << 1;
    QTest::newRow("a list left short is padded") << "lowering/list_left_short" << "SequenceInsert" << 0;
    QTest::newRow("a decoder's list is no sequence") << "lowering/decoder_lists" << "SequenceInsert" << 0;
    QTest::newRow("nor is it copied in each iteration") << "lowering/decoder_lists" << "ScatterND" << 0;
    QTest::newRow("rows of one shape go in a buffer") << "reported/list_in_nested_loops" << "ScatterND" << 2;
    QTest::newRow("rows of many go in a sequence") << "lowering/ragged_list" << "SequenceEmpty" << 1;
    QTest::newRow("a random condition is not copied") << "lowering/busy_conditions" << "RandomUniformLike" << 1;
    QTest::newRow("computed defaults are optional") << "lowering/lazy_defaults" << "OptionalHasElement" << 2;
    QTest::newRow("no mean of a power invites a fusion") << "lowering/near_fusions" << "ReduceMean" << 0;
    QTest::newRow("nor a Clip of integers or float64") << "lowering/near_fusions" << "Clip" << 0;
    QTest::newRow("a sigmoid under a logarithm is precise") << "lowering/small_tails" << "Sigmoid" << 0;
    QTest::newRow("however far the op is") << "lowering/far_from_sigmoids" << "Sigmoid" << 0;
    QTest::newRow("the gates of an LSTM stay plain") << "functional/keras_lstm" << "Sigmoid" << 3;
    QTest::newRow("images are transposed only in and out") << "lowering/open_images" << "Transpose" << 2;
}

void TestLowering::choosesOps()
{
    QFETCH(QString, name);
    QFETCH(QString, op);
    QFETCH(int, count);
    QCOMPARE(std::ssize(nodesOf(lowerCase(name)->graph(Stage::Onnx), op.toStdString())), count);
}

void TestLowering::countsTripsWhereItCan_data()
{
    QTest::addColumn<QString>("name");
    QTest::addColumn<std::string>("forms");
    QTest::newRow("a counter") << "loop/counter" << std::string("count,");
    QTest::newRow("two counters") << "functional/keras_lstm" << std::string("count,");
    QTest::newRow("no counter") << "loop/collatz" << std::string("test,");
    QTest::newRow("a limit that changes") << "lowering/stacked_counter" << std::string("count,test,");
    QTest::newRow("a counter and a test") << "lowering/counters" << std::string("count,count,count,counttest,");
}

void TestLowering::countsTripsWhereItCan()
{
    QFETCH(QString, name);
    QFETCH(std::string, forms);
    const auto conversion = lowerCase(name);
    std::string found;
    for (const Node *loop : nodesOf(conversion->graph(Stage::Onnx), "Loop"))
        found += std::string(loop->inputs[0] ? "count" : "") + (loop->inputs[1] ? "test," : ",");
    QCOMPARE(found, forms);
}

void TestLowering::padsNoArrayThatIsFull()
{
    const auto conversion =
        convert(loadModel(sourcePath("samples/lstm.pb")), {.fit = {.fuse = false}}, {.stages = {Stage::Onnx}});
    QCOMPARE(std::ssize(nodesOf(conversion->graph(Stage::Onnx), "Loop")), 1);
    QCOMPARE(std::ssize(nodesOf(conversion->graph(Stage::Onnx), "Expand")), 0);
}

void TestLowering::balancesCases()
{
    const auto conversion = lowerCase("lowering/wide_case");
    const std::vector<Node *> tests = nodesOf(conversion->graph(Stage::Onnx), "If");
    int deepest = 0;
    for (const Node *node : tests) {
        int depth = 0;
        for (; node; node = node->parent->owner)
            ++depth;
        deepest = std::max(deepest, depth);
    }
    QCOMPARE(std::ssize(tests), 6);
    QCOMPARE(deepest, 3);
}

void TestLowering::keepsDropoutMasksBelowTwo()
{
    GraphBuilder b;
    const Value noise = b.op("RandomUniform", {b.constant(Tensor::of<int32_t>({1}, {1}))}, {{"dtype", DType::Float32}});
    const Value mask = b.op("Floor", {b.op("AddV2", {b.scalar(1.0F), noise})});
    Graph lowered = convert(modelOf(b.finish(mask)), {}, {.stages = {Stage::Onnx}})->graph(Stage::Onnx).clone();

    // The largest number that a runtime may draw.
    GraphEdit edit(lowered);
    edit.replaceNode(*nodesOf(lowered, "RandomUniformLike").at(0),
                     makeConstant(lowered, "drawn", Tensor::of<float>({1}, {1 - 0x1p-24F})));
    edit.commit();
    QCOMPARE(runGraph(lowered, {})[0].toDouble(), 1.0);
}

void TestLowering::keepsPadsOutOfPools()
{
    const auto conversion = lowerCase("lowering/padded_pools");
    for (const char *op : {"MaxPool", "AveragePool"}) {
        const std::vector<Node *> pools = nodesOf(conversion->graph(Stage::Onnx), op);
        QVERIFY(!pools.empty());
        for (const Node *pool : pools)
            QVERIFY2(pool->findAttribute("auto_pad") && !pool->findAttribute("pads"), pool->name.c_str());
    }
}

void TestLowering::seedsAllDrawsButOneFarApart()
{
    const auto conversion = lowerCase("lowering/separate_draws");
    std::vector<float> seeds;
    for (const Node *draw : nodesOf(conversion->graph(Stage::Onnx), "RandomUniformLike"))
        seeds.push_back(draw->attributeOr("seed", 0.0F));
    std::ranges::sort(seeds);
    QCOMPARE(seeds.size(), 3U);
    QCOMPARE(seeds[0], 0.0F);
    QVERIFY(seeds[1] > 1e6F && seeds[2] - seeds[1] > 1e3F);
}

void TestLowering::isTidyAndKeepsOrigins()
{
    for (const char *name : {"rnn/beam_decoder", "lowering/masked_rnn", "lowering/open_images", "cond/dtypes"}) {
        const auto conversion = lowerCase(name);
        for (const Node *node : nodesAndParametersWithin(conversion->graph(Stage::Onnx).root())) {
            QVERIFY2(!isTensorFlowOp(*node) && !isOnnxOp(*node, "Identity"), node->name.c_str());
            QVERIFY2(!node->origins.empty() && conversion->before().find(node->origins[0]), node->name.c_str());
            QVERIFY(node->id >= conversion->after().idLimit());
            QVERIFY2(!isOnnxOp(*node, "Transpose") || node->inputs[0].node->op != node->op, node->name.c_str());
            if (isOnnxOp(*node, "Cast") && node->inputs[0].node->op == node->op)
                QVERIFY2(node->inputs[0].node->inputs[0].type().dtype != node->outputs[0].dtype, node->name.c_str());
        }
    }
}

void TestLowering::warns_data()
{
    QTest::addColumn<QString>("name");
    QTest::addColumn<std::string>("words");
    QTest::newRow("Assert") << "cond/assert_in_branch" << std::string("ONNX has no Assert, so one is dropped");
    QTest::newRow("predicate") << "lowering/rankless_switches" << std::string("--shape p=");
    QTest::newRow("loop bound") << "lowering/rankless_switches" << std::string("--shape n=");
}

void TestLowering::warns()
{
    QFETCH(QString, name);
    QFETCH(std::string, words);
    VERIFY_CONTAINS(textOf(lowerCase(name)->warnings), words);
}

void TestLowering::refusesInOneMessage()
{
    const QTemporaryDir folder;
    const std::filesystem::path path = folder.filePath("model.onnx").toStdString();
    const auto conversion = lowerCase("dataset/map_filter");
    const std::string message = errorOf([&] { saveModel(*conversion, path); });
    for (const char *part : {"MapDataset", "FilterDataset", "ONNX has no datasets", "--outputs", "--partial"})
        VERIFY_CONTAINS(message, part);
    QVERIFY(!exists(path));

    VERIFY_CONTAINS(textOf(saveModel(*conversion, path, {.partial = true})), "kept in their own domain");
    QCOMPARE(std::ssize(nodesOf(loadModel(path)->file.graph, "MapDatasetStub")), 1);
}

void TestLowering::refusesAnOpWhoseAttributesOnnxCannotHold()
{
    const QTemporaryDir folder;
    const std::filesystem::path source = folder.filePath("model.pbtxt").toStdString();
    std::ofstream(source) << R"(
        node { name: "bytes" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
        node { name: "fill" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
        node {
          name: "parse" op: "ParseSingleExample" input: ["bytes", "fill"]
          attr { key: "num_sparse" value { i: 0 } }
          attr { key: "sparse_keys" value { list {} } }
          attr { key: "sparse_types" value { list {} } }
          attr { key: "dense_keys" value { list { s: "a" } } }
          attr { key: "dense_shapes" value { list { shape {} } } }
        }
        node { name: "z" op: "PlaceholderWithDefault" input: "parse" attr { key: "shape" value { shape {} } } }
        node { name: "out" op: "Neg" input: "z" })";
    const auto conversion = convert(loadModel(source), {}, {.stages = {Stage::Onnx}});
    const std::filesystem::path path = folder.filePath("model.onnx").toStdString();
    VERIFY_CONTAINS(errorOf([&] { saveModel(*conversion, path); }), "cannot be lowered to ONNX: ParseSingleExample");
    saveModel(*conversion, path, {.partial = true});
    QCOMPARE(std::ssize(nodesOf(loadModel(path)->file.graph, "ParseSingleExample")), 1);
}

void TestLowering::advisesAnElementShape()
{
    const QTemporaryDir folder;
    const auto refusalWith = [&folder](std::string_view elementShape) {
        const std::filesystem::path source = folder.filePath("model.pbtxt").toStdString();
        std::ofstream(source) << R"(
            node {
              name: "n" op: "Placeholder"
              attr { key: "dtype" value { type: DT_INT32 } } attr { key: "shape" value { shape {} } }
            }
            node {
              name: "array" op: "TensorArrayV3" input: "n" attr { key: "dtype" value { type: DT_FLOAT } }
              attr { key: "dynamic_size" value { b: true } }
              attr { key: "element_shape" value { shape { )"
                              << elementShape << R"( } } }
            }
            node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
            node { name: "write" op: "TensorArrayWriteV3" input: ["array", "n", "x", "array:1"] }
            node {
              name: "read" op: "TensorArrayReadV3" input: ["array", "n", "write"]
              attr { key: "dtype" value { type: DT_FLOAT } }
            }
            node { name: "negated" op: "Neg" input: "read" }
            node { name: "out" op: "Where" input: "negated" }
            versions { producer: 27 })";
        const auto conversion = convert(loadModel(source), {}, {.stages = {Stage::Onnx}});
        return errorOf([&] { saveModel(*conversion, folder.filePath("model.onnx").toStdString()); });
    };
    VERIFY_CONTAINS(refusalWith("unknown_rank: true"), "element_shape");
    QCOMPARE(refusalWith("dim { size: 2 }"), std::string());
}

void TestLowering::refusesDeepNesting()
{
    QCOMPARE(errorOf([] { loweredCopy(nestedIfs(30)); }), std::string());
    VERIFY_CONTAINS(errorOf([] { loweredCopy(nestedIfs(5000)); }),
                    "'cond30': Control flow is nested more than 30 deep");
}

void TestLowering::namesInputsAndOutputs_data()
{
    QTest::addColumn<QString>("name");
    QTest::addColumn<std::string>("output");
    QTest::addColumn<std::string>("names");
    QTest::newRow("tensors") << "cond/simple" << std::string("out") << std::string("x:0 out:0");
    QTest::newRow("a signature's keys") << "format/saved_model_v1" << std::string() << std::string("n p x result");
}

void TestLowering::namesInputsAndOutputs()
{
    QFETCH(QString, name);
    QFETCH(std::string, output);
    QFETCH(std::string, names);
    const QTemporaryDir folder;
    const std::filesystem::path path = folder.filePath("model.onnx").toStdString();
    saveModel(*lowerCase(name, {.outputs = output.empty() ? std::vector<std::string>() : std::vector{output}}), path,
              {.verify = true});
    const auto written = loadModel(path);
    std::string found;
    for (const GraphInput &input : written->file.graph.inputs)
        found += input.name + " ";
    QCOMPARE(found + written->file.graph.outputNames[0], names);
}

void TestLowering::listsOps()
{
    std::string found;
    for (const OpSupport &op : listOpSupport()) {
        if (op.name == "Conv2D" || op.name == "MapDataset" || op.name == "Scan" || op.name == "While")
            found += op.domain + " " + op.name + (op.runs ? " runs" : "") + (op.lowers ? " lowers; " : "; ");
    }
    QCOMPARE(found, std::string("ai.onnx Scan runs lowers; tensorflow Conv2D runs lowers; tensorflow MapDataset runs; "
                                "tensorflow While runs lowers; "));
}

QTEST_APPLESS_MAIN(TestLowering)
#include "tst_lowering.moc"
