// TFLite's ops, against what its interpreter computed for the models of tests/generators/tflite_rows.py.

#include "core/dialects/tflite/tflite_dialect.h"
#include "core/graph/carried_names.h"
#include "core/io/tensor_json.h"
#include "core/ops/registry.h"
#include "core/pipeline/save_model.h"
#include "core/support/ranges.h"
#include "tests/formats/model_files.h"
#include "tests/support/conversions.h"
#include "tests/support/kernel_rows.h"

#include <nlohmann/json.hpp>

#include <fstream>
#include <set>

using namespace switchyard;
using namespace switchyard::test;

namespace {

struct Row {
    std::string name;
    std::string model;
    Tensors inputs;
    /// The outputs of each of some successive calls.
    std::vector<Tensors> calls;
    std::string refusal;
    /// For integers, in steps.
    double tolerance = 0;
    bool hasOnnx = true;
    bool isAlsoFlat = false;
};

const std::vector<Row> &allRows()
{
    static const std::vector<Row> rows = [] {
        const auto tensorsOf = [](const nlohmann::json &list) {
            return transformed(list, [](const nlohmann::json &item) { return tensorFromJson(item); });
        };
        std::vector<Row> read;
        std::ifstream file(sourcePath("tests/kernels/tflite.jsonl"));
        for (std::string line; std::getline(file, line);) {
            const auto json = nlohmann::json::parse(line);
            const auto packed = QByteArray::fromBase64(QByteArray::fromStdString(json.at("model")));
            read.push_back({json.at("name").get<std::string>() + " tflite.jsonl:" + std::to_string(read.size() + 1),
                            qUncompress(packed).toStdString(), tensorsOf(json.at("inputs")),
                            transformed(json.value("calls", nlohmann::json::array()), tensorsOf),
                            json.value("refused", ""), json.value("tolerance", 0.0), json.value("onnx", true),
                            json.value("flat", false)});
        }
        return read;
    }();
    return rows;
}

const Row &rowNamed(std::string_view name)
{
    return *std::ranges::find_if(allRows(), [name](const Row &row) { return row.name.starts_with(name); });
}

std::shared_ptr<const Conversion> convertRow(const Row &row)
{
    return convertChecked(loadModel(Scratch().write("model.tflite", row.model)),
                          {.keepInputs = true, .fit = {.stateAsIo = row.calls.size() > 1}});
}

Feeds feedsOf(const Row &row, const Graph &graph)
{
    Feeds feeds;
    for (size_t i = 0; i < row.inputs.size(); ++i)
        feeds[graph.inputs.at(i).name] = row.inputs[i];
    return feeds;
}

std::string differenceIn(const Row &row, const Tensor &expected, const Tensor &actual)
{
    const std::string difference = differenceFrom(expected, actual, row.tolerance > 0 ? row.tolerance : 1e-5);
    if (difference.empty() || !isInteger(expected.dtype()) || expected.dtype() != actual.dtype()
        || expected.dims() != actual.dims())
        return difference;
    for (int64_t i = 0; i < expected.size(); ++i) {
        if (std::abs(expected.toDouble(i) - actual.toDouble(i)) > row.tolerance)
            return difference;
    }
    return {};
}

/// What sets the first `count` calls of a graph apart from the recorded ones, or "".
std::string differenceOfCalls(const Row &row, const Graph &graph, Feeds feeds, size_t count)
{
    for (size_t call = 0; call < count; ++call) {
        const Tensors results = runGraph(graph, feeds);
        for (size_t i = 0; i < row.calls[call].size(); ++i) {
            if (const std::string difference = differenceIn(row, row.calls[call][i], results.at(i));
                !difference.empty())
                return difference;
            if (const Shape &claimed = graph.root().results[i].type().shape;
                (row.hasOnnx && !claimed.hasRank()) || !claimed.admits(results[i].dims()))
                return "inference claims " + toString(claimed);
        }
        for (size_t i = row.calls[call].size(); i < results.size(); ++i) {
            const std::string &name = graph.outputNames[i];
            feeds[name.substr(0, name.rfind(nextEnding))] = results[i];
        }
    }
    return {};
}

/// Only the lowered graph takes its state as inputs, and so can be called more than once.
std::string differenceAtAnyStage(const Row &row)
{
    auto conversion = convertRow(row);
    if (row.hasOnnx)
        requireNoRefusals(*(conversion = withStage(*conversion, Stage::Onnx)), Stage::Onnx);
    const Feeds feeds = feedsOf(row, conversion->before());
    for (const auto &[stage, graph] : conversion->stages) {
        const std::string difference =
            differenceOfCalls(row, *graph, feeds, stage == Stage::Onnx ? row.calls.size() : 1);
        if (!difference.empty())
            return std::string(definitionOf(stage).name) + ": " + difference;
    }
    return {};
}

} // namespace

class TestTfliteOps : public QObject {
    Q_OBJECT

    static void addRows(bool areRefused)
    {
        QTest::addColumn<int>("index");
        for (int index = 0; index < std::ssize(allRows()); ++index) {
            if (allRows()[index].calls.empty() == areRefused)
                QTest::newRow(allRows()[index].name.c_str()) << index;
        }
    }

private slots:
    void agreesAtEveryStage_data() { addRows(false); }

    void agreesAtEveryStage()
    {
        QFETCH(int, index);
        const Row &row = allRows()[index];
        std::string difference;
        const std::string error = errorOf([&] { difference = differenceAtAnyStage(row); });
        QCOMPARE(error + difference, std::string());
    }

    void agreesWhenFlat()
    {
        const auto rows = filtered(allRows(), [](const Row &row) { return row.isAlsoFlat; });
        QVERIFY(!rows.empty());
        for (const Row &row : rows) {
            const auto conversion = withStage(
                *convertChecked(loadModel(Scratch().write("model.tflite", row.model)), {.fit = {.target = "flat"}}),
                Stage::Onnx);
            const Graph &flat = conversion->graph(Stage::Onnx);
            QCOMPARE(controlFlowOf(flat), controlFlowOf(Graph()));
            std::string difference;
            const std::string error =
                errorOf([&] { difference = differenceOfCalls(row, flat, feedsOf(row, flat), 1); });
            QCOMPARE(error + difference, std::string());
        }
    }

    void refusesWhatItLacks_data() { addRows(true); }

    void refusesWhatItLacks()
    {
        QFETCH(int, index);
        const Row &row = allRows()[index];
        const auto conversion = convertRow(row);
        VERIFY_CONTAINS(errorOf([&] { runGraph(conversion->before(), feedsOf(row, conversion->before())); }),
                        row.refusal);
        VERIFY_CONTAINS(errorOf([&] { saveModel(*conversion, Scratch() / "m.onnx", {.format = OutputFormat::Onnx}); }),
                        row.refusal);
    }

    void listsAllUnknownOpsAtOnce()
    {
        const auto conversion = convertRow(rowNamed("unknown ops"));
        VERIFY_CONTAINS(listingOf(conversion->before()), "depth=3");
        const std::string message =
            errorOf([&] { saveModel(*conversion, Scratch() / "m.onnx", {.format = OutputFormat::Onnx}); });
        // A custom op is not the built-in one whose name it has.
        for (const char *op : {"LSH_PROJECTION", "ADD", "Mystery"})
            VERIFY_CONTAINS(message, op);
    }

    void warnsOfAVariableThatAnotherSignatureWrites()
    {
        const Scratch scratch;
        const auto path = scratch.write("model.tflite", rowNamed("shared variable").model);
        const Diagnostics warnings = readModelFile(path).warnings;
        QCOMPARE(warnings.size(), 1U);
        VERIFY_CONTAINS(warnings[0].cause, "'tune' may write 'gain'");
        QVERIFY(readModelFile(path, {.signature = "tune"}).warnings.empty());
    }

    void everyOpHasARow()
    {
        std::set<std::string> used;
        for (const Row &row : allRows()) {
            const ModelFile file = readBytes(row.model);
            for (const Node *node : row.calls.empty() ? std::vector<Node *>() : nodesWithin(file.graph.root()))
                used.insert(node->op.name());
        }
        for (const Op &op : OpRegistry::instance().all())
            QVERIFY2(op.dialect != &tflite::dialect() || used.contains(op.id.name()), op.id.name().c_str());
    }
};

QTEST_GUILESS_MAIN(TestTfliteOps)
#include "tst_tflite_ops.moc"
