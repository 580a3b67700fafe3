#include "core/io/npy.h"
#include "core/support/atomic_file.h"
#include "core/support/file_bytes.h"
#include "core/views/run_overlay.h"
#include "core/views/tensor_summary.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"
#include "tests/ui/debug_driver.h"

#include <QClipboard>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QMimeData>
#include <QSlider>

#include <numeric>

using namespace switchyard;
using namespace switchyard::test;
using ui::toPath;
using ui::toQt;

namespace {

constexpr auto run = Qt::Key_F5;
constexpr auto stepInto = Qt::Key_F11;
constexpr auto stepOver = Qt::Key_F10;
constexpr auto nextIteration = Qt::Key_F8;

/// The first run of a conformance case, or with -1 its last.
QJsonObject runOfCase(const std::string &name, int index)
{
    const auto text = QByteArray::fromStdString(std::string(FileBytes::open(casePath(name) / "case.json")->view()));
    const QJsonArray runs = QJsonDocument::fromJson(text)["runs"].toArray();
    return (index < 0 ? runs.last() : runs.first()).toObject();
}

ui::OpenRequest openCase(const std::string &name, int index = 0)
{
    ui::OpenRequest request{.path = casePath(name) / "model.pb"};
    const QJsonObject feed = runOfCase(name, index)["feed"].toObject();
    for (const QString &input : feed.keys())
        request.feeds.push_back(input.toStdString() + "="
                                + QJsonDocument(feed[input].toObject()).toJson(QJsonDocument::Compact).toStdString());
    return request;
}

QStringList numbersOf(const QJsonValue &tensor)
{
    QStringList numbers;
    for (const QJsonValue &number : tensor["data"].toArray())
        numbers << QString::number(number.toDouble());
    return numbers;
}

} // namespace

class TestDebugger : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;
    std::filesystem::path scratch(const QString &name) const { return toPath(m_folder.filePath(name)); }

private slots:
    void initTestCase() { setUpWindowTests(); }

    void stepsALoopBothWays_data()
    {
        QTest::addColumn<QString>("stage");
        QTest::newRow("after") << "after";
        QTest::newRow("before") << "before";
    }

    void stepsALoopBothWays()
    {
        QFETCH(QString, stage);
        DebugDriver driver(collatzFrom(6));
        driver.clickButton(stage);
        const auto standsAt = [&](int iteration, const QString &n) {
            QCOMPARE(driver.stack(), QString("while[%1]").arg(iteration));
            QCOMPARE(driver.grid("iterations").currentStep(), iteration);
            QCOMPARE(driver.cell("iterations", iteration, 1), n);
            QVERIFY(driver.marks(driver.right()).contains(n));
            QVERIFY(driver.marks(driver.right()).contains(QString("iteration %1").arg(iteration)));
        };
        driver.clickButton("Next iteration");
        standsAt(0, "6");
        for (int count = 0; count < 3; ++count)
            driver.press(nextIteration);
        standsAt(3, "5");
        for (int count = 0; count < 2; ++count)
            driver.press(Qt::CTRL | nextIteration);
        standsAt(1, "3");
    }

    void canvasFollowsTheStep()
    {
        DebugDriver driver(collatzFrom(5));
        driver.clickNode(driver.right(), "while/cond/mul");
        driver.press(Qt::Key_F4);
        QCOMPARE(driver.stack(), "while[0] › while/cond:else");
        QVERIFY(driver.marks(driver.right()).contains("15") && driver.marks(driver.right()).contains("not taken"));
        for (ui::GraphPane *pane : {&driver.left(), &driver.right()}) {
            QCOMPARE(driver.selectedIn(*pane), {"while/cond/mul"});
            QVERIFY(driver.isFaded(*pane, "while/cond/half") && !driver.isFaded(*pane, "while/cond/add"));
            QVERIFY(driver.marks(*pane).contains("iteration 0"));
        }
        driver.clickNode(driver.left(), "while/cond/add");
        QVERIFY2(driver.inspector().contains("while/cond/mul 15") && driver.inspector().contains("not yet"),
                 qPrintable(driver.inspector()));

        driver.chooseForNode(driver.right(), "while/cond/mul", "Copy Selection");
        QVERIFY(QGuiApplication::clipboard()->mimeData()->data("image/svg+xml").contains(">15<"));

        driver.press(stepInto);
        QVERIFY(driver.marks(driver.right()).contains("16"));
        driver.clickButton("Back");
        QVERIFY(!driver.marks(driver.right()).contains("16"));
        driver.clickButton("Out");
        QCOMPARE(driver.stack(), "while[0]");

        driver.answerFileDialog(Qt::CTRL | Qt::Key_E, scratch("paused.svg"));
        VERIFY_CONTAINS(std::string(FileBytes::open(scratch("paused.svg"))->view()), ">16<");
        driver.press(Qt::SHIFT | run);
        QVERIFY(driver.marks(driver.right()).isEmpty() && !driver.find("timeline").isVisible());
    }

    void stepsOverALoopAndChangesStageInPlace()
    {
        DebugDriver driver(collatzFrom(6));
        while (driver.press(stepOver), driver.current() != "while")
            QVERIFY(!driver.current().isEmpty());
        QVERIFY(driver.marks(driver.right()).contains("8"));

        driver.clickCell(driver.grid("iterations"), driver.grid("iterations").model()->index(4, 1));
        driver.clickNode(driver.right(), "while/mod");
        driver.press(Qt::Key_F4);
        driver.clickButton("before");
        QVERIFY(driver.debugger().moment()->stage == Stage::Before);
        QCOMPARE(driver.current(), "while/mod");
        QCOMPARE(driver.stack(), "while[4]");
    }

    void runsTheOnnxStage()
    {
        DebugDriver driver(collatzFrom(27));
        driver.clickButton("onnx");
        driver.press(run);
        QVERIFY(driver.debugger().moment()->stage == Stage::Onnx);
        QVERIFY(driver.marks(driver.right()).contains("111"));

        driver.answerFileDialog(QKeySequence::Save, scratch("lowered"));
        DebugDriver reopened({.path = scratch("lowered.switchyard.json")});
        QCOMPARE(reopened.right().title(), "ONNX");
        QVERIFY(reopened.marks(reopened.right()).contains("111"));
    }

    void listsIterationsAndWatches()
    {
        DebugDriver driver(collatzFrom(6));
        driver.clickButton("Run");
        QCOMPARE(driver.column("iterations", "n").join(' '), "6 3 10 5 16 8 4 2 1");
        QCOMPARE(driver.column("iterations", "while/cond").mid(0, 3).join(' '), "then else then");
        QVERIFY(driver.label("loopEnding").contains("8 iterations")
                && driver.label("loopEnding").contains("became false"));
        driver.enter("newWatch", "n * 2");
        QCOMPARE(driver.column("iterations", "n * 2").mid(0, 3).join(' '), "12 6 20");

        driver.enter("value:n", "4");
        QCOMPARE(driver.column("iterations", "n").join(' '), "4 2 1");
        QCOMPARE(driver.stack(), "finished");
    }

    void namesVariablesByTheStructure()
    {
        DebugDriver driver(sample("structured_loop"));
        driver.press(run);
        QCOMPARE(driver.column("iterations", "ball.height").value(0), "20");
    }

    void scrubsTheTimeline()
    {
        DebugDriver driver(collatzFrom(27));
        driver.press(stepInto);
        QWidget &timeline = driver.find("timeline");
        driver.click(timeline, timeline.rect().center());
        const int iteration = driver.grid("iterations").currentStep();
        QVERIFY(iteration > 45 && iteration < 65);
        QVERIFY(driver.stack().startsWith(QString("while[%1]").arg(iteration)));
        driver.press(Qt::Key_End);
        QVERIFY(driver.inspector().contains("111"));
    }

    void breakpointsStop_data()
    {
        QTest::addColumn<QString>("typed");
        QTest::addColumn<QString>("stack");
        QTest::newRow("a condition") << "n == 16" << "while[4]";
        QTest::newRow("an iteration") << "iteration 6" << "while[6]";
        QTest::newRow("a node") << "at while/cond/mul" << "while[1] › while/cond:else";
        QTest::newRow("a node with a condition") << "at while/cond/half if n < 5" << "while[6] › while/cond:then";
        QTest::newRow("a name that is not there never stops") << "nobody > 1" << "finished";
    }

    void breakpointsStop()
    {
        QFETCH(QString, typed);
        QFETCH(QString, stack);
        DebugDriver driver(collatzFrom(6));
        driver.addBreakpoint(typed);
        driver.press(run);
        QCOMPARE(driver.stack(), stack);
        QCOMPARE(driver.stopBanner().contains("breakpoint"), stack != "finished");

        driver.clickButton("Remove");
        driver.press(run);
        QCOMPARE(driver.stack(), "finished");
    }

    void findsTheNaN()
    {
        ui::OpenRequest request = openCase("loop/nan_in_iteration_4");
        request.feeds.emplace_back("n=7");
        DebugDriver driver(request);
        driver.press(run);
        driver.clickButton("Find where it came from");
        QCOMPARE(driver.current(), "while/root");
        QCOMPARE(driver.stack(), "while[4]");

        driver.press(Qt::CTRL | Qt::SHIFT | run);
        driver.addBreakpoint("nan");
        driver.press(run);
        QCOMPARE(driver.stopBanner(), "'while/root' made a NaN from inputs that have none, in while[4].");
        driver.clickButton("Ignore this node and continue");
        QCOMPARE(driver.stack(), "finished");
    }

    void findsANaNInAWeightThatNoOutputShows()
    {
        const std::filesystem::path path = scratch("weight.pbtxt");
        QString text =
            QString::fromStdString(graphDefText("x: float; w = 7.5; product = Mul x w; out = Less product x"));
        writeFileAtomically(path, text.replace("7.5", "nan").toStdString());
        DebugDriver driver({.path = path, .feeds = {"x=1"}});
        driver.press(run);
        driver.press(Qt::Key_F7);
        QCOMPARE(driver.current(), "product");
        QCOMPARE(driver.stopBanner(), "The first NaN of this run came in here. The constant 'w' holds a NaN.");

        driver.press(Qt::CTRL | Qt::SHIFT | run);
        driver.addBreakpoint("nan");
        driver.press(run);
        QCOMPARE(driver.stopBanner(), "The constant 'w' holds a NaN, which 'product' has read.");
        driver.clickButton("Ignore this node and continue");
        QCOMPARE(driver.stack(), "finished");
    }

    void showsNoIterationBesideALoopThatHasEnded()
    {
        DebugDriver driver(collatzFrom(6));
        driver.press(run);
        QStringList marks = driver.marks(driver.right());
        marks.sort();
        QCOMPARE(marks.join(' '), "6 8 8 ended"); // The input, and the loop's result on its way to the output.
        QCOMPARE(driver.marks(driver.left()), QStringList{"ended"});
    }

    void stopsAtAFailureWithItsInputs()
    {
        DebugDriver driver({.path = casePath("loop/error_in_iteration_3") / "model.pb", .feeds = {"x=[1,2,4]", "n=5"}});
        driver.press(run);
        QCOMPARE(driver.stack(), "while[3]");
        QVERIFY(driver.stopBanner().contains("iteration 3"));
        QVERIFY2(driver.inspector().contains("[1, 2, 4]"), qPrintable(driver.inspector()));
    }

    void takesOutputsByHand()
    {
        writeFileAtomically(scratch("custom.pbtxt"), R"(
            node { name: "x" op: "Const" attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 2 } } } }
            node { name: "custom" op: "NoSuchOp" input: "x" }
            node { name: "out" op: "Mul" input: ["x", "custom"] attr { key: "T" value { type: DT_FLOAT } } })");
        DebugDriver driver({.path = scratch("custom.pbtxt")});
        driver.press(run);
        QVERIFY(driver.stopBanner().contains("NoSuchOp"));
        driver.answer([&] { driver.clickButton("Give its outputs…"); },
                      [](QDialog &dialog) { fillIn(dialog, {"20.5"}); });
        driver.press(run);
        QVERIFY(driver.marks(driver.right()).contains("41"));

        driver.answerFileDialog(QKeySequence::Save, scratch("custom"));
        DebugDriver reopened({.path = scratch("custom.switchyard.json")});
        QVERIFY(reopened.marks(reopened.right()).contains("41"));
        QVERIFY(reopened.stopBanner().contains("given by hand for 'custom'"));
        reopened.trigger("Forget Given Outputs");
        reopened.settle();
        QVERIFY(reopened.stopBanner().contains("NoSuchOp"));
    }

    void pausesAnEndlessLoop()
    {
        DebugDriver driver(collatzFrom(0));
        QTest::keyClick(&driver.window, run);
        QTRY_VERIFY_WITH_TIMEOUT(driver.debugger().isRunning() && driver.debugger().moment(), 30'000);
        driver.clickButton("Pause");
        const int64_t paused = driver.debugger().moment()->step();
        QVERIFY(paused > 0 && driver.label("position").endsWith('+'));
        driver.clickButton("Back");
        QCOMPARE(driver.debugger().moment()->step(), paused - 1);
    }

    void givesInputsTheirValues()
    {
        DebugDriver driver({.path = casePath("cond/nested_2") / "model.pb"});
        driver.clickButton("Run");
        QVERIFY(driver.stopBanner().contains("made-up"));
        driver.enter("value:p", "true");
        driver.enter("value:q", "true");
        driver.click(driver.find("more:x"));
        driver.chooseFromMenu("Fill with a Range");
        QVERIFY2(driver.inspector().contains("[3, 6, 9]"), qPrintable(driver.inspector()));
        QCOMPARE(driver.stopBanner(), "");

        writeFileAtomically(scratch("x.npy"), npyBytes(Tensor::of<float>({3}, {1.5, -2, 0.25})));
        driver.click(driver.find("more:x"));
        driver.answer([&] { driver.chooseFromMenu("Load"); },
                      [&](QDialog &dialog) { WindowDriver::typeFileName(dialog, scratch("x.npy")); });
        QVERIFY(driver.inspector().contains("[7.5, -3, 3.75]"));
        driver.answerFileDialog(QKeySequence::Save, scratch("fed"));
        VERIFY_CONTAINS(std::string(FileBytes::open(scratch("fed.switchyard.json"))->view()), R"("x":"x.npy")");
        QCOMPARE(loadWorkspace(scratch("fed.switchyard.json")).feed.at("x"), scratch("x.npy").string());

        driver.enter("value:x", "[true");
        QVERIFY(driver.banner().contains("'x'"));
    }

    void slicesATensor()
    {
        DebugDriver driver(sample("gather_tree"));
        driver.press(run);
        driver.clickNode(driver.right(), "step_ids");
        driver.openTab("Tensor");
        QVERIFY(driver.label("tensorStatistics").contains("max 162"));
        QCOMPARE(driver.cell("tensorTable", 0, 2), "114");
        QTest::keyClick(&driver.find<QSlider>("axis:0"), Qt::Key_Right);
        driver.settle();
        driver.clickCell(driver.grid("tensorTable"), driver.grid("tensorTable").model()->index(0, 2));
        driver.press(QKeySequence::Copy);
        QCOMPARE(QApplication::clipboard()->text().trimmed(), "64");

        driver.answer([&] { driver.clickButton("Save .npy…"); },
                      [&](QDialog &dialog) { WindowDriver::typeFileName(dialog, scratch("ids")); });
        QCOMPARE(toString(parseNpy(FileBytes::open(scratch("ids.npy"))->view()).dims()), "[7,1,5]");
    }

    void showsWhatChangedAndTheSlotsOfAnArray()
    {
        DebugDriver driver(sample("lstm"));
        driver.addBreakpoint("iteration 2");
        driver.press(run);
        driver.enter("search", "rnn/while/lstm_cell/add");
        driver.press(Qt::Key_F4);
        driver.openTab("Tensor");
        QVERIFY2(driver.label("tensorStatistics").contains("4 changed"), qPrintable(driver.label("tensorStatistics")));

        driver.enter("search", "rnn/TensorArray");
        const QAbstractItemModel &items = *driver.find<QAbstractItemView>("tensorSlots").model();
        QCOMPARE(items.rowCount(), 6);
        QCOMPARE(items.index(1, 0).data(Qt::AccessibleDescriptionRole), "float32[1,4]");
        QCOMPARE(items.index(2, 0).data(Qt::AccessibleDescriptionRole), "not written");
    }

    void summarizesTenMillionElements()
    {
        Tensor large = Tensor::uninitialized(DType::Float64, {10'000'000});
        const std::span<double> values = large.mutableValues<double>();
        std::iota(values.begin(), values.end(), 0.0);
        values[5'000'000] = NAN;
        const Plane plane(large.dims(), 0, 0, {0});
        QCOMPARE(plane.indexOf(plane.rows() - 1, plane.columns() - 1), 9'999'999);
        const TensorStatistics statistics = statisticsOf(large);
        QVERIFY(statistics.nans == 1 && statistics.maximum == 9'999'999
                && std::abs(statistics.mean - 4'999'999.5) < 0.01);
        QCOMPARE(std::ranges::count_if(heatMapOf(large, plane, 50).cells, [](double cell) { return std::isnan(cell); }),
                 1);
        QCOMPARE(Plane({2, 3, 4}, 2, 0, {0, 1, 0}).indexOf(3, 1), 12 + 4 + 3);
        QCOMPARE(briefText(large), "10000000 values");
        QCOMPARE(briefText(large, 24), "10000000: 0, 1, 2, 3 …");
    }

    void walksTheBeamTrajectory()
    {
        const std::string name = "beam/array_complex_trajectory";
        ui::OpenRequest request = openCase(name);
        DebugDriver driver(request);
        driver.press(run);
        driver.answer([&] { driver.clickButton("Tensors…"); },
                      [](QDialog &dialog) { fillIn(dialog, {"array", "parent_ids", "lengths"}); });
        const BeamLattice &lattice = *driver.find<ui::BeamsView>("beams").lattice();
        for (int move = 0; move < std::ssize(lattice.walk()); ++move) {
            driver.clickButton("Next cell");
            QCOMPARE(driver.label("beamStory"), toQt(lattice.describeMove(move)));
        }
        QCOMPARE(driver.reorderedBeams(), numbersOf(runOfCase(name, 0).value("expect")["out:0"]));
    }

    void showsLattices_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("output");
        QTest::addColumn<int>("index");
        QTest::addColumn<int>("timeAxis");
        QTest::newRow("a GatherTree node") << "rnn/beam_decoder" << "out_0:0" << -1 << 1;
        QTest::newRow("inputs named as its arguments") << "beam/while_loop_tf2" << "Identity:0" << 0 << 0;
    }

    void showsLattices()
    {
        QFETCH(QString, name);
        QFETCH(QString, output);
        QFETCH(int, index);
        QFETCH(int, timeAxis);
        DebugDriver driver(openCase(name.toStdString(), index));
        driver.press(run);
        QVERIFY(driver.find("beams").isVisible());
        const QJsonValue expected = runOfCase(name.toStdString(), index).value("expect")[output];
        const int steps = expected["shape"][timeAxis].toInt();
        const int batches = expected["shape"][1 - timeAxis].toInt();
        const int beams = expected["shape"][2].toInt();
        for (int entry = 0; entry < batches; ++entry) {
            QStringList wanted;
            for (int step = 0; step < steps; ++step)
                wanted << numbersOf(expected).mid(
                    (timeAxis == 0 ? step * batches + entry : entry * steps + step) * beams, beams);
            QCOMPARE(driver.reorderedBeams(), wanted);
            QTest::keyClick(&driver.find("batchEntry"), Qt::Key_Right);
            driver.settle();
        }
    }

    void beamsFollowTheRun_data()
    {
        QTest::addColumn<QString>("path");
        QTest::addColumn<QStringList>("feeds");
        QTest::addColumn<QString>("stage");
        QTest::addColumn<QString>("loop");
        const QStringList start = {"start=[0]", "most_words=8"};
        QTest::newRow("a GatherTree") << "samples/beam_decoder.pb" << start << "after" << "decoder/while";
        QTest::newRow("among Switches") << "samples/beam_decoder.pb" << start << "before" << "decoder/while";
        QTest::newRow("ONNX Runtime's search")
            << "tests/cases/exported/ort_beam_search/model.onnx"
            << QStringList{"prompt=[[5,9,7]]", "max_length=[8]",           "min_length=[1]",
                           "num_beams=[3]",    "num_return_sequences=[2]", "length_penalty=[1]"}
            << "after" << "search";
    }

    void beamsFollowTheRun()
    {
        QFETCH(QString, path);
        QFETCH(QStringList, feeds);
        QFETCH(QString, stage);
        QFETCH(QString, loop);
        ui::OpenRequest request{.path = sourcePath(toPath(path))};
        for (const QString &feed : feeds)
            request.feeds.push_back(feed.toStdString());
        DebugDriver driver(request);
        driver.clickButton(stage);
        auto &beams = driver.find<ui::BeamsView>("beams");
        for (int step = 0; step < 2; ++step) {
            driver.press(nextIteration);
            QCOMPARE(beams.currentStep(), step);
        }
        QVERIFY(beams.lattice()->raw({0, 0}).score.value() < 0);
        driver.click(*beams.findChild<ui::Canvas *>(), beams.placeOf({3, 1}).center().toPoint());
        QVERIFY2(driver.stack().startsWith(loop + "[3]"), qPrintable(driver.stack()));
        QCOMPARE(beams.currentStep(), 3);
        driver.press(run);
        QVERIFY(!beams.currentStep());
    }

    void takesAVocabularyFromADialog()
    {
        writeFileAtomically(scratch("vocab.json"), R"({"<s>": 0, "</s>": 1, "Ġthe": 3, "Ġnight": 5, "train": 7})");
        DebugDriver driver({.path = sourcePath("samples/beam_decoder.pb"), .feeds = {"start=[0]", "most_words=8"}});
        driver.press(run);
        driver.answer([&] { driver.clickButton("Vocabulary…"); },
                      [&](QDialog &dialog) { WindowDriver::typeFileName(dialog, scratch("vocab.json")); });
        QVERIFY2(driver.label("beamStory").startsWith("Beam 0: the nighttrain"), qPrintable(driver.label("beamStory")));

        driver.clickNode(driver.right(), "decoder/GatherTree");
        driver.openTab("Tensor");
        QCOMPARE(driver.cell("tensorTable", 0, 0), "3");
        driver.clickButton("Words");
        QCOMPARE(driver.cell("tensorTable", 0, 0), " the");

        driver.answerFileDialog(QKeySequence::Save, scratch("worded"));
        DebugDriver reopened({.path = scratch("worded.switchyard.json")});
        QCOMPARE(reopened.reorderedBeams().front(), " the");
        reopened.trigger("Forget Vocabulary");
        reopened.settle();
        QCOMPARE(reopened.reorderedBeams().front(), "3");
    }

    void copiesAVocabularyFromElsewhereBesideTheWorkspace()
    {
        writeFileAtomically(scratch("elsewhere/vocab.json"), R"({"Ġthe": 3})");
        std::filesystem::create_directories(scratch("work"));
        DebugDriver driver({.path = sourcePath("samples/beam_decoder.pb"), .feeds = {"start=[0]", "most_words=8"}});
        driver.press(run);
        driver.answer([&] { driver.clickButton("Vocabulary…"); },
                      [&](QDialog &dialog) { WindowDriver::typeFileName(dialog, scratch("elsewhere/vocab.json")); });
        driver.answerFileDialog(QKeySequence::Save, scratch("work/far"));
        QVERIFY2(driver.banner().contains("far.vocabulary.json"), qPrintable(driver.banner()));
        DebugDriver reopened({.path = scratch("work/far.switchyard.json")});
        QCOMPARE(reopened.reorderedBeams().front(), " the");
    }

    void callsAFlowAnArray()
    {
        DebugDriver driver(sample("lstm"));
        driver.press(Qt::CTRL | Qt::Key_L);
        QVERIFY2(driver.inspector().contains("outputs array of float32[1,4]"), qPrintable(driver.inspector()));
        QVERIFY2(!driver.inspector().contains("float32 scalar"), qPrintable(driver.inspector()));
    }

    void saysWhyAKeyCannotAct_data()
    {
        QTest::addColumn<QString>("sampleName");
        QTest::addColumn<QStringList>("keys");
        QTest::addColumn<QString>("reason");
        QTest::newRow("back at the start") << "collatz" << QStringList{"F11", "Ctrl+F11", "Ctrl+F8"} << "at its start";
        QTest::newRow("on at the end") << "collatz" << QStringList{"F5", "F10"} << "has ended";
        QTest::newRow("out of nothing") << "collatz" << QStringList{"F11", "Shift+F11"} << "nothing to step out of";
        QTest::newRow("no loop") << "cond" << QStringList{"F8"} << "has no loop";
        QTest::newRow("to a node that is past") << "collatz" << QStringList{"F11", "F4"} << "without coming to 'n'";
        QTest::newRow("nothing selected") << "collatz" << QStringList{"F9"} << "Select a node";
    }

    void saysWhyAKeyCannotAct()
    {
        QFETCH(QString, sampleName);
        QFETCH(QStringList, keys);
        QFETCH(QString, reason);
        DebugDriver driver(sample(sampleName.toStdString()));
        for (const QString &key : keys)
            driver.press(QKeySequence(key));
        QVERIFY2(driver.stopBanner().contains(reason), qPrintable(driver.stopBanner()));
    }

    void collectsBeamsOverIterations()
    {
        DebugDriver driver(sample("beam_decoder"));
        driver.press(run);
        const QStringList fromNode = driver.reorderedBeams();
        QVERIFY(!fromNode.isEmpty() && fromNode.front().front().isLetter());
        driver.answer([&] { driver.clickButton("Tensors…"); },
                      [](QDialog &dialog) {
                          fillIn(dialog, {"decoder/while/BeamSearchDecoderStep/next_beam_word_ids",
                                          "decoder/while/BeamSearchDecoderStep/next_beam_parent_ids"});
                      });
        QCOMPARE(driver.reorderedBeams(), fromNode);
    }

    void pointsAtABadParent()
    {
        DebugDriver driver(openCase("beam/op_invalid_parent"));
        driver.press(run);
        QVERIFY(driver.stopBanner().contains("GatherTree"));
        QVERIFY(driver.label("beamStory").contains("-1"));
    }

    void opensBeamArrays()
    {
        writeFileAtomically(
            scratch("beams.json"),
            R"({"array": [[[1, 2]], [[3, 4]]], "parent_ids": [[[0, 0]], [[1, 0]]], "sequence_length": [[2, 2]]})");
        DebugDriver driver;
        driver.answer([&] { driver.trigger("Open Beam Arrays…"); },
                      [&](QDialog &dialog) { WindowDriver::typeFileName(dialog, scratch("beams.json")); });
        QCOMPARE(driver.reorderedBeams("openedBeams").join(' '), "2 1 3 4");
    }

    void seesATakeWhileStop()
    {
        DebugDriver driver(sample("take_while"));
        driver.press(run);
        QVERIFY(driver.find("stream").isVisible());
        QCOMPARE(driver.column("stream", "TakeWhile").join(' '), "0 1 4 9 16 25 36 49 stops here");
        QCOMPARE(driver.column("stream", "predicate").last(), "false");
        QVERIFY(driver.label("streamEnding").contains("8 elements: predicate false"));

        driver.clickCell(driver.grid("stream"), driver.grid("stream").model()->index(8, 2));
        driver.press(stepInto);
        QVERIFY(driver.stack().contains("TakeWhileDataset[8]"));
        QVERIFY(driver.marks(driver.right()).contains("64") && driver.marks(driver.right()).contains("false"));
    }

    void savesALoopBodyWithItsValues()
    {
        DebugDriver driver(collatzFrom(5));
        driver.press(nextIteration);
        driver.answer([&] { driver.chooseForNode(driver.right(), "while", "Save Region"); },
                      [&](QDialog &dialog) { WindowDriver::typeFileName(dialog, scratch("body.pb")); });
        const auto body = convert(loadModel(scratch("body.pb")), {.outputs = {"output_0", "output_1"}});
        const Tensors next = runGraph(body->after(), readFeedFile(scratch("body.feed.npz"), body->before()));
        QCOMPARE(next[0].toInt(), 16);
        QCOMPARE(next[1].toInt(), 1);
    }

    void reopensAtTheSameStep()
    {
        DebugDriver driver(collatzFrom(6));
        driver.clickButton("conds");
        driver.clickNode(driver.right(), "while/cond/add");
        driver.press(Qt::Key_F9);
        driver.press(run);
        driver.press(run);
        driver.openTab("Iterations");
        driver.enter("newWatch", "n + 1");
        QVERIFY(driver.window.isWindowModified());
        driver.answerFileDialog(QKeySequence::Save, scratch("paused"));
        QVERIFY(!driver.window.isWindowModified());

        DebugDriver reopened({.path = scratch("paused.switchyard.json")});
        QCOMPARE(reopened.right().title(), "Conds");
        QCOMPARE(reopened.stack(), "while[3] › while/cond:else");
        QCOMPARE(reopened.label("position"), driver.label("position"));
        QVERIFY(reopened.debugger().settings() == driver.debugger().settings());
        QCOMPARE(reopened.column("iterations", "n + 1").value(3), "6");
        QVERIFY(!reopened.window.isWindowModified());
    }

    void refusesMalformedSettings()
    {
        for (const auto &[key, json] : {std::pair("breakpoints", "[3]"),
                                        {"breakpoints", R"([{"on": "rain"}])"},
                                        {"watches", "{}"},
                                        {"position", R"({"within": "x"})"},
                                        {"beams", R"({"tokens": []})"}})
            QVERIFY2(!errorOf([&, key = key, json = json] { debugSettingsOf({.otherKeys = {{key, json}}}); }).empty(),
                     json);
    }

    void everySampleRunsAtOnce()
    {
        DebugDriver driver;
        int count = 0;
        for (const auto &file : std::filesystem::directory_iterator(sourcePath("samples"))) {
            if (!isWorkspaceFile(file))
                continue;
            driver.window.document().open({.path = file});
            driver.settle();
            driver.press(stepInto);
            driver.press(run);
            QVERIFY2(driver.stack() == "finished" && driver.banner().isEmpty(), file.path().c_str());
            ++count;
        }
        QVERIFY(count >= 11);
    }
};

QTEST_MAIN(TestDebugger)
#include "tst_debugger.moc"
