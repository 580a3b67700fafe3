#include "core/debug/beam_lattice.h"
#include "core/exec/run.h"
#include "core/graph/walk.h"
#include "core/io/tensor_json.h"
#include "core/ops/op.h"
#include "core/support/file_bytes.h"
#include "core/views/pictures.h"
#include "core/workspace/workspace_file.h"
#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <QDir>
#include <QJsonDocument>
#include <QJsonObject>

#include <cmath>

using namespace switchyard;

namespace {

Workspace loadSample(const QString &name)
{
    return loadWorkspace(test::sourcePath("samples") / (name.toStdString() + ".switchyard.json"));
}

std::shared_ptr<const Conversion> convertSample(const Workspace &workspace)
{
    return convert(loadModel(workspace.model, workspace.options), workspace.options, {.verifiesPasses = true});
}

/// TensorFlow's or ONNX Runtime's. Collatz is typed by hand, and goes 6 3 10 5 16 8 4 2 1.
QJsonObject answersOf(const QString &name)
{
    if (name == "collatz")
        return QJsonDocument::fromJson(R"({"out:0": {"dtype": "int32", "shape": [], "data": [8]}})").object();
    const auto file = FileBytes::open(test::sourcePath("tests/samples/answers.json"));
    return QJsonDocument::fromJson(QByteArray::fromStdString(std::string(file->view())))[name].toObject();
}

bool areClose(const Tensor &a, const Tensor &b)
{
    for (int64_t i = 0; a.dims() == b.dims() && i < a.size(); ++i) {
        const bool bothNan = std::isnan(a.toDouble(i)) && std::isnan(b.toDouble(i));
        if (!bothNan && !(std::abs(a.toDouble(i) - b.toDouble(i)) < 1e-5))
            return false;
    }
    return a.dims() == b.dims() && a.dtype() == b.dtype();
}

} // namespace

class TestSamples : public QObject {
    Q_OBJECT

private slots:
    void opensAndRuns_data()
    {
        QTest::addColumn<QString>("name");
        const QStringList files = QDir(test::sourcePath("samples")).entryList({"*.switchyard.json"});
        QVERIFY(files.size() >= 11);
        for (const QString &file : files)
            QTest::newRow(qPrintable(file)) << file.section('.', 0, 0);
    }

    void opensAndRuns()
    {
        QFETCH(QString, name);
        const Workspace workspace = loadSample(name);
        QVERIFY(!workspace.about.empty());
        const auto conversion = convertSample(workspace);
        QVERIFY(conversion->warnings.empty());
        const Feeds feeds = parseFeeds(workspace.feed, conversion->before());
        const Tensors before = runGraph(conversion->before(), feeds);
        const Tensors after = runGraph(conversion->after(), feeds);
        QVERIFY(!after.empty() && std::ranges::equal(before, after, areClose));

        const QJsonObject answers = answersOf(name);
        QCOMPARE(answers.size(), std::ssize(after));
        for (size_t i = 0; i < after.size(); ++i) {
            const QJsonDocument answer(answers[conversion->after().outputNames[i].c_str()].toObject());
            QVERIFY2(areClose(after[i], parseTensorText(answer.toJson().toStdString())),
                     tensorJsonText(after[i]).c_str());
        }

        const std::vector<Node *> nodes = nodesWithin(conversion->after().root());
        for (const auto &[owner, prototype] : workspace.structure) {
            const auto found = std::ranges::find(nodes, owner, &Node::name);
            QVERIFY2(found != nodes.end(), owner.c_str());
            QCOMPARE((*found)->outputs.size(), flatten(prototype).size());
        }
    }

    void theDecoderSaysASentence()
    {
        const Workspace workspace = loadSample("beam_decoder");
        const auto conversion = convertSample(workspace);
        Graph graph = conversion->after().clone();
        const auto gather =
            std::ranges::find_if(graph.root().nodes, [](const Node *node) { return isGatherTree(*node); });
        QVERIFY(gather != graph.root().nodes.end());
        graph.root().results.assign((*gather)->inputs.begin(), (*gather)->inputs.end());
        graph.outputNames.resize(graph.root().results.size());

        BeamSearch search = beamSearchOfGatherTree(runGraph(graph, parseFeeds(workspace.feed, graph)));
        search.vocabulary = readVocabulary(workspace.vocabulary);
        const BeamLattice lattice(search);
        QCOMPARE(lattice.sentence(0), std::string("the night train leaves on time"));
        QCOMPARE(lattice.sentence(1), std::string("a signal turns green"));
    }
};

QTEST_GUILESS_MAIN(TestSamples)
#include "tst_samples.moc"
