#include "core/debug/beam_picture.h"
#include "core/io/npy.h"
#include "core/io/tensor_json.h"
#include "core/support/atomic_file.h"
#include "core/support/file_bytes.h"
#include "core/tensor/gather_tree.h"

#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>
#include <QTemporaryDir>

using namespace switchyard;

namespace {

Tensor tensorOf(const QJsonValue &json)
{
    return parseTensorText(QJsonDocument(json.toObject()).toJson().toStdString());
}

/// Three beams, of which one ends early and one falls out, and a step of padding.
BeamSearch smallSearch()
{
    return {.tokens = parseTensorText("[[1, 2, 3], [4, 0, 5], [6, 7, 1], [9, 9, 9]]"),
            .parents = parseTensorText("[[0, 0, 0], [1, 0, 2], [1, 0, 0], [-1, -1, -1]]"),
            .lengths = parseTensorText("3"),
            .scores = parseTensorText("[[-1, -2, -3], [-4, -5, -6], [-7, -8, -9.5], [0, 0, 0]]"),
            .endToken = 0,
            .vocabulary = {"<end>", "a", "the", "one", "train", "bus", "x", "leaves"}};
}

/// The text of a cell, or "" if it is blank.
std::string shownAt(const BeamPicture &drawn, BeamPart part, CellPlace place)
{
    for (size_t i = 0; i < drawn.cells.size(); ++i) {
        if (!drawn.cells[i] || drawn.cells[i]->part != part || drawn.cells[i]->place != place)
            continue;
        for (const diagram::Primitive &primitive : drawn.picture.elements[i].primitives) {
            if (const auto *run = std::get_if<diagram::TextRun>(&primitive))
                return run->text;
        }
    }
    return {};
}

} // namespace

class TestBeams : public QObject {
    Q_OBJECT

    struct Outcome {
        int status;
        QByteArray out;
        std::string error;
    };

    std::string inFolder(const QString &name) const { return m_folder.filePath(name).toStdString(); }

    Outcome runBeams(std::string_view content, const QStringList &flags) const
    {
        writeFileAtomically(inFolder("beams.json"), content);
        QProcess process;
        process.start(test::programPath("switchyard").c_str(),
                      QStringList{"beams", m_folder.filePath("beams.json")} + flags);
        process.waitForFinished();
        return {process.exitCode(), process.readAllStandardOutput(), process.readAllStandardError().toStdString()};
    }

    QTemporaryDir m_folder;

private slots:
    void agreesWithTensorFlow_data()
    {
        QTest::addColumn<QJsonObject>("run");
        const QDir cases(test::casePath("beam"));
        for (const QString &name : cases.entryList(QDir::Dirs | QDir::NoDotAndDotDot)) {
            QFile file(cases.filePath(name + "/case.json"));
            QVERIFY(file.open(QIODevice::ReadOnly));
            const QJsonArray runs = QJsonDocument::fromJson(file.readAll())["runs"].toArray();
            for (int i = 0; i < runs.size(); ++i)
                QTest::addRow("%s %d", qPrintable(name), i) << runs[i].toObject();
        }
    }

    void agreesWithTensorFlow()
    {
        QFETCH(const QJsonObject, run);
        QJsonObject file = run["feed"].toObject();
        const bool isArray = file.contains("array");
        const QJsonValue lengths = file.take(isArray ? "lengths" : "max_lengths");
        file[isArray ? "sequence_length" : "max_sequence_lengths"] = lengths;
        const Outcome outcome = runBeams(QJsonDocument(file).toJson().toStdString(), {"--json"});
        const BeamSearch search = readBeamSearch(inFolder("beams.json"));
        std::vector<BeamLattice> lattices;
        for (int64_t entry = 0; entry < search.parents.dim(1); ++entry)
            lattices.emplace_back(search, entry);

        const bool fails = run.contains("error");
        QCOMPARE(outcome.status, fails ? 1 : 0);
        QCOMPARE(std::ranges::any_of(lattices, [](const BeamLattice &lattice) { return lattice.fault().has_value(); }),
                 fails);
        if (fails)
            return;
        const Tensor expected = tensorOf(*run["expect"].toObject().constBegin());
        QVERIFY(tensorOf(QJsonDocument::fromJson(outcome.out)["beams"]) == expected);
        QVERIFY(!isArray || gatherTreeFromArray(search.tokens, search.parents, search.lengths) == expected);

        // The walk is written apart from the kernels, and must end at the same values.
        for (const BeamLattice &lattice : lattices) {
            const BeamLattice answer({.tokens = expected, .parents = search.parents}, lattice.batchEntry());
            for (int step = 0; step < lattice.stepCount(); ++step) {
                for (int beam = 0; beam < lattice.beamCount(); ++beam)
                    QCOMPARE(lattice.reordered({step, beam}).text, answer.raw({step, beam}).text);
            }
        }
    }

    void tellsCellsApart()
    {
        const BeamLattice lattice(smallSearch());
        QCOMPARE(lattice.sentence(0), std::string("a"));
        QCOMPARE(lattice.sentence(1), std::string("the train leaves"));
        QCOMPARE(lattice.raw({2, 2}).score, -9.5);
        QCOMPARE(lattice.raw({1, 0}).state, CellState::Live);
        QCOMPARE(lattice.raw({2, 0}).state, CellState::Finished);
        QCOMPARE(lattice.raw({3, 0}).state, CellState::Padded);
        QVERIFY(lattice.raw({1, 2}).fellOut && !lattice.raw({1, 2}).survives);
        QVERIFY(!lattice.raw({0, 2}).fellOut && !lattice.raw({0, 2}).survives);
        QVERIFY(!lattice.fault());
    }

    void walksOneCellAtATime()
    {
        const BeamLattice lattice(smallSearch());
        QCOMPARE(lattice.walk().size(), 9U);
        QCOMPARE(lattice.describeMove(4), std::string("Beam 1, step 1: takes train from beam 0, whose parent is 1."));
        const BeamPicture drawn = drawBeams(lattice, {.moves = 5});
        QVERIFY(drawn.cells.at(drawn.current)->place == (CellPlace{1, 0}));
        QCOMPARE(shownAt(drawn, BeamPart::Reordered, {1, 1}), std::string("train"));
        QCOMPARE(shownAt(drawn, BeamPart::Reordered, {0, 1}), std::string());
        QCOMPARE(shownAt(drawBeams(lattice), BeamPart::Reordered, {0, 1}), std::string("the"));
        QCOMPARE(shownAt(drawn, BeamPart::Raw, {1, 1}), std::string("<end>"));
    }

    void pointsAtABadParent()
    {
        const Outcome outcome = runBeams(R"({"step_ids": [[[1, 2]], [[3, 4]]], "parent_ids": [[[0, 0]], [[1, 7]]],
                                             "max_sequence_lengths": [2], "end_token": 9})",
                                         {"--svg", m_folder.filePath("bad.svg")});
        QCOMPARE(outcome.status, 1);
        VERIFY_CONTAINS(std::string(FileBytes::open(inFolder("bad.svg"))->view()),
                        "The parent of beam 1 at step 1 is 7, but the beams are 0 to 1.");
    }

    void printsATable()
    {
        const Outcome outcome =
            runBeams(R"({"step_ids": [[1, 2], [0, 1], [5, 5]], "parent_ids": [[0, 0], [1, 0], [0, 0]],
            "max_sequence_lengths": [2], "end_token": 0, "vocabulary": [".", "go", "stop"]})",
                     {});
        QCOMPARE(outcome.out, "step    0     1   2\nbeam 0  stop  .*  (.)\nbeam 1  go    go  (.)\n");
    }

    void readsVocabularies_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("words");
        QTest::newRow("lines, the first in brackets") << "[PAD]\nthe\t7\r\n##s" << "[PAD]|the|##s";
        QTest::newRow("a list") << R"(["a", "b"])" << "a|b";
        QTest::newRow("by word, with a gap") << R"({"b": 2, "model": 0})" << "model|1|b";
        QTest::newRow("by token") << R"({"1": "b", "0": "a"})" << "a|b";
        QTest::newRow("words that are numbers") << R"({"1": 0, "0": 1})" << "1|0";
        QTest::newRow("spelled in bytes") << R"({"Ġthe": 0, "Ġcaf": 1, "Ã©": 2, "Ċ": 3})" << " the| caf|é|\n";
        QTest::newRow("a tokenizer")
            << R"({"added_tokens": [{"id": 2, "content": "<eos>"}], "model": {"vocab": {"a": 0, "b": 1}}})"
            << "a|b|<eos>";
        QTest::newRow("a Unigram tokenizer")
            << R"({"model": {"vocab": [["<unk>", 0], ["▁the", -3.5]]}})" << "<unk>| the";
        QTest::newRow("other JSON") << R"({"model_type": "gpt2"})" << "error";
        QTest::newRow("a configuration") << R"({"n_head": 12, "n_layer": 12})" << "error";
        QTest::newRow("a token that would fill the memory") << R"({"a": 1e12})" << "error";
        QTest::newRow("JSON that is cut short") << R"({"a": 0, "b")" << "error";
    }

    void readsVocabularies()
    {
        QFETCH(QString, text);
        QFETCH(QString, words);
        writeFileAtomically(inFolder("words"), text.toStdString());
        QStringList read;
        const std::string error = test::errorOf([&] {
            for (const std::string &word : readVocabulary(inFolder("words")))
                read << QString::fromStdString(word);
        });
        QCOMPARE(error.empty() ? read.join('|') : "error", words);
    }

    void readsNpz()
    {
        const BeamSearch search = smallSearch();
        const Outcome outcome = runBeams(npzBytes({{"array", search.tokens},
                                                   {"parent_ids", search.parents},
                                                   {"sequence_length", parseTensorText("[3, 3, 2]")}}),
                                         {"--json"});
        QVERIFY(tensorOf(QJsonDocument::fromJson(outcome.out)["beams"])
                == parseTensorText("[[1, 2, 2], [0, 4, 4], [6, 7, 1], [9, 9, 9]]"));
    }

    void refusesBadFiles_data()
    {
        QTest::addColumn<QString>("content");
        QTest::addColumn<QString>("message");
        const QString rest = R"("parent_ids": [[[0, 0]]], "sequence_length": [[1, 1]]})";
        QTest::newRow("not JSON") << "hello" << ":1:1: The JSON is malformed";
        QTest::newRow("a list") << "[1]" << "neither a JSON object nor";
        QTest::newRow("a misspelled key") << R"({"arrays": [[[1, 2]]], )" + rest << "Is 'arrays' meant to be it?";
        QTest::newRow("too few beams") << R"({"array": [[[1]]], )" + rest << "The tokens must be of shape [1,1,2,...]";
        QTest::newRow("ragged") << R"({"array": [[[1, 2], [1]]], )" + rest << "In 'array'";
        QTest::newRow("too few scores") << R"({"array": [[[1, 2]]], "scores": [1], )" + rest << "The scores must be";
        QTest::newRow("parents that are floats") << R"({"array": [[1]], "parent_ids": [[0.5]], "sequence_length": [1]})"
                                                 << "The parents must be integers";
    }

    void refusesBadFiles()
    {
        QFETCH(QString, content);
        QFETCH(QString, message);
        const Outcome outcome = runBeams(content.toStdString(), {});
        QCOMPARE(outcome.status, 1);
        VERIFY_CONTAINS(outcome.error, message.toStdString());
        VERIFY_CONTAINS(outcome.error, "beams.json");
    }
};

QTEST_GUILESS_MAIN(TestBeams)
#include "tst_beams.moc"
