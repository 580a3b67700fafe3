// PyTorch's ops, against what it computed for them. tests/interop/pytorch_ops.py runs what is written here in ONNX
// Runtime.

#include "core/dialects/pytorch/pytorch_dialect.h"
#include "core/io/tensor_json.h"
#include "core/ops/op_domains.h"
#include "core/ops/registry.h"
#include "core/pipeline/save_model.h"
#include "tests/support/conversions.h"
#include "tests/support/kernel_rows.h"
#include "tests/support/pytorch_archives.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>
#include <fmt/ranges.h>

#include <fstream>
#include <ranges>
#include <set>

using namespace switchyard;
using namespace switchyard::test;
using Json = nlohmann::json;

namespace {

Tensor tensorOf(Json json)
{
    json.erase("number");
    json.erase("complex");
    return tensorFromJson(json);
}

Feeds feedsOf(const Json &row, const Graph &graph)
{
    Feeds feeds;
    for (const GraphInput &input : graph.inputs)
        feeds[input.name] = tensorOf(row["feed"].at(std::stoul(input.name.substr(1))));
    return feeds;
}

/// Whether two samples have about the same quartiles, and for integers the same values.
bool areAlike(const Tensor &expected, const Tensor &actual)
{
    const auto sorted = [](const Tensor &sample) {
        std::vector<double> values(sample.size());
        for (int64_t i = 0; i < sample.size(); ++i)
            values[i] = sample.toDouble(i);
        std::ranges::sort(values);
        return values;
    };
    if (expected.dtype() != actual.dtype() || expected.dims() != actual.dims())
        return false;
    const std::vector<double> a = sorted(expected);
    const std::vector<double> b = sorted(actual);
    if (isInteger(expected.dtype()))
        return std::set(a.begin(), a.end()) == std::set(b.begin(), b.end());
    const auto isNear = [&](size_t quartile) {
        return std::abs(a[a.size() * quartile / 4] - b[b.size() * quartile / 4]) < (a.back() - a.front()) / 4;
    };
    return (a[0] < 0) == (b[0] < 0) && isNear(1) && isNear(2) && isNear(3);
}

/// Of the values, and of the types that the graph claims for them.
std::string faultOf(const Graph &graph, const Json &row)
{
    std::string fault;
    const std::string error = errorOf([&] {
        const Tensors results = runGraph(graph, feedsOf(row, graph));
        for (size_t i = 0; i < row["expect"].size(); ++i) {
            const Tensor expected = tensorOf(row["expect"][i]);
            if (!row.contains("random") || !areAlike(expected, results.at(i)))
                fault += differenceFrom(expected, results.at(i));
            if (const Shape &claimed = graph.root().results[i].type().shape; !claimed.admits(expected.dims()))
                fault += "the shape is said to be " + toString(claimed);
        }
    });
    return fault + error;
}

/// What tests/generators/pytorch_op_sets.py recorded.
const std::vector<Json> &opSets()
{
    static const std::vector<Json> lines = jsonLinesOf("tests/kernels/pytorch_op_sets.jsonl");
    return lines;
}

OpId opNamed(const std::string &name)
{
    return {name.substr(0, name.find('.')), name.substr(name.find('.') + 1)};
}

std::vector<std::string> lackingAmong(std::vector<std::string> names)
{
    std::erase_if(names, [](const std::string &name) { return OpRegistry::instance().find(opNamed(name)); });
    return names;
}

} // namespace

class TestPyTorchOps : public QObject {
    Q_OBJECT

private slots:
    void matchesPyTorch_data()
    {
        QTest::addColumn<int>("index");
        QTest::addColumn<bool>("isOpen");
        for (int index = 0; const Json &row : pyTorchRows()) {
            for (const bool isOpen : {false, true})
                QTest::addRow("%s %d %s", row["target"].get<std::string>().c_str(), index + 1,
                              isOpen ? "open" : "fixed")
                    << index << isOpen;
            ++index;
        }
    }

    void matchesPyTorch()
    {
        QFETCH(int, index);
        QFETCH(bool, isOpen);
        const Json &row = pyTorchRows()[index];
        const std::string path = m_folder.filePath("row.pt2").toStdString();
        std::ofstream(path, std::ios::binary) << archiveOf(programOf(row, isOpen));
        std::shared_ptr<const Conversion> conversion;
        QCOMPARE(errorOf([&] { conversion = convert(loadModel(path), {}, {.verifiesPasses = true}); }), std::string());

        const QString kept = qEnvironmentVariable("SWITCHYARD_KEEP_MODELS");
        const std::string written =
            (kept.isEmpty() ? m_folder.filePath("row") : kept + "/" + QTest::currentDataTag()).toStdString() + ".onnx";
        const auto write = [&] { saveModel(*conversion, written); };
        if (row.contains("fails") || row.contains("refused")) {
            for (const Graph *graph : {&conversion->before(), &conversion->after()})
                QVERIFY(!errorOf([&] { runGraph(*graph, feedsOf(row, *graph)); }).empty());
        } else {
            QCOMPARE(faultOf(conversion->before(), row), std::string());
            QCOMPARE(faultOf(conversion->after(), row), std::string());
        }
        if (row.contains("refused") || row.contains("unwritten")) {
            QVERIFY(!errorOf(write).empty());
        } else if (!row.contains("fails") && !row.contains("differs_in_onnx")) {
            QCOMPARE(errorOf(write), std::string());
            QCOMPARE(faultOf(convert(loadModel(written), {})->before(), row), std::string());
        }
    }

    void everyOpHasARow()
    {
        std::set<std::string> missing;
        for (const Op &op : OpRegistry::instance().all()) {
            if (op.dialect == &pyTorchDialect() && op.role == Role::Plain)
                missing.insert(qualifiedName(op.id));
        }
        QVERIFY(missing.contains("aten.add_.Tensor"));
        for (const Json &row : pyTorchRows()) {
            const QString target = QString::fromStdString(row["target"]).remove("torch.ops.").remove(".default");
            if (!row.contains("fails") && !row.contains("refused"))
                missing.erase(target.toStdString());
        }
        QCOMPARE(fmt::format("{}", fmt::join(missing, " ")), std::string());
    }

    void coversTheCoreSet()
    {
        const Json core = opSets().at(0).at("core");
        QVERIFY(core.size() > 190);
        QCOMPARE(fmt::format("{}", fmt::join(lackingAmong(core), " ")), std::string());
    }

    void advisesDecomposingOnlyWhereThatWorks()
    {
        for (const Json &call : opSets() | std::views::drop(1)) {
            for (const std::string &name : lackingAmong(call["from"]))
                QVERIFY2(adviceOnDomain(opNamed(name)).empty() != lackingAmong(call["to"]).empty(), name.c_str());
        }
    }

private:
    QTemporaryDir m_folder;
};

QTEST_GUILESS_MAIN(TestPyTorchOps)
#include "tst_pytorch_ops.moc"
