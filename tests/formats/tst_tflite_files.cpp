#include "core/pipeline/problems.h"
#include "core/pipeline/save_model.h"
#include "core/support/ranges.h"
#include "core/views/pictures.h"
#include "tests/formats/model_files.h"
#include "tests/support/conversions.h"

#include <set>

using namespace switchyard;
using namespace switchyard::test;

namespace {

std::filesystem::path modelOf(const std::string &name)
{
    return casePath("tflite/" + name) / "model.tflite";
}

Graph loweredGraph(const std::string &name, const FitOptions &fit = {})
{
    return withStage(*convertChecked(loadModel(modelOf(name)), {.fit = fit}), Stage::Onnx)->graph(Stage::Onnx).clone();
}

int64_t countOf(const Graph &graph, std::string_view op)
{
    return std::ranges::count_if(nodesWithin(graph.root()), [op](const Node *node) { return node->op.name() == op; });
}

} // namespace

class TestTfliteFiles : public QObject {
    Q_OBJECT

private slots:
    void choosesASignature()
    {
        const ModelFile file = readModelFile(modelOf("two_signatures"));
        QCOMPARE(file.format, std::string("TFLite"));
        QCOMPARE(file.signatures.size(), 2U);
        QVERIFY(file.graph.outputNames == (std::vector<std::string>{"best", "scores"}));
        const std::string other = file.signatures[file.signatures[0] == "serving_default" ? 1 : 0];
        QVERIFY(readModelFile(modelOf("two_signatures"), {.signature = other}).graph.outputNames
                != file.graph.outputNames);
        VERIFY_CONTAINS(errorOf([] { readModelFile(modelOf("two_signatures"), {.signature = "none"}); }), other);
    }

    void writesTheNamesOfTensorsAsTheyAre()
    {
        const Scratch scratch;
        saveModel(*convertChecked(loadModel(modelOf("no_signature"))), scratch / "m.onnx",
                  {.format = OutputFormat::Onnx});
        const Graph written = readModelFile(scratch / "m.onnx").graph;
        QVERIFY(transformed(written.inputs, &GraphInput::name) == (std::vector<std::string>{"x", "n"}));
        QVERIFY(written.outputNames == (std::vector<std::string>{"Identity", "Identity_1"}));
    }

    void showsTheFilesOwnOps()
    {
        const Graph graph = readModelFile(modelOf("variables")).graph;
        QCOMPARE(countOf(graph, "CALL_ONCE"), 1);
        QCOMPARE(countOf(graph, "READ_VARIABLE"), 4);
        QCOMPARE(countOf(readModelFile(modelOf("flex_tensor_list")).graph, "TensorListReserve"), 1);
        VERIFY_CONTAINS(listingOf(readModelFile(modelOf("cnn_int8")).graph), "output_zero_point=");
    }

    void advisesExposingWrittenVariables()
    {
        const std::vector<Problem> problems = findProblems(*convertChecked(loadModel(modelOf("variables"))));
        QCOMPARE(problems.size(), 1U);
        VERIFY_CONTAINS(problems[0].diagnostic.text(spellAsFlag), "--state-as-io");
    }

    void drawsAFusedActivation()
    {
        const auto conversion = convertChecked(loadModel(modelOf("fused_activations")));
        VERIFY_CONTAINS(toSvg(std::vector{drawStage(conversion, Stage::Before)}, diagram::Theme::Light), "then RELU6");
    }

    void keepsWeightsNarrow_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<int>("dtype");
        QTest::newRow("int8") << "cnn_int8" << static_cast<int>(DType::Int8);
        QTest::newRow("dynamic range") << "cnn_dynamic_range" << static_cast<int>(DType::Int8);
        QTest::newRow("float16") << "cnn_float16" << static_cast<int>(DType::Float16);
    }

    void keepsWeightsNarrow()
    {
        QFETCH(QString, name);
        QFETCH(int, dtype);
        const Graph graph = loweredGraph(name.toStdString());
        Tensor largest = Tensor::scalar(0);
        for (const Node *node : nodesWithin(graph.root())) {
            if (constantOf(*node) && constantOf(*node)->size() > largest.size())
                largest = *constantOf(*node);
        }
        QCOMPARE(static_cast<int>(largest.dtype()), dtype);
        // Images change their layout once on the way in, and at most once on the way out.
        QVERIFY(countOf(graph, "Transpose") <= 2);
    }

    void flattensALoop()
    {
        QCOMPARE(countOf(loweredGraph("lstm_while"), "Loop"), 1);
        for (const char *name : {"lstm_while", "lstm_fused"})
            QCOMPARE(controlFlowOf(loweredGraph(name, {.target = "flat"})), controlFlowOf(Graph()));
    }

    void refusesAFileThatIsCutShort()
    {
        const std::string whole = bytesOf(modelOf("while_nested"));
        for (const size_t size : {size_t{8}, whole.size() / 2, whole.size() - 8})
            VERIFY_CONTAINS(errorOf([&] { readBytes(whole.substr(0, size)); }), "cut short");
    }

    /// Any exception but Error fails the test.
    void survivesDamageToEachWord()
    {
        const std::string whole = bytesOf(modelOf("while_halve"));
        const Scratch scratch;
        std::set<std::string> messages;
        for (size_t at = 8; at < whole.size(); at += 4) {
            std::string bytes = whole;
            bytes[at] = static_cast<char>(bytes[at] == 0 ? 1 : at % 8 == 0 ? 0 : 100);
            messages.insert(errorOf([&] { convertChecked(loadModel(scratch.write("model.tflite", bytes))); }));
        }
        for (const char *part : {"cut short or damaged", "it names tensor 100", "it names buffer 100"})
            QVERIFY2(std::ranges::any_of(messages, [part](const std::string &text) { return text.find(part) + 1; }),
                     part);
    }
};

QTEST_GUILESS_MAIN(TestTfliteFiles)
#include "tst_tflite_files.moc"
