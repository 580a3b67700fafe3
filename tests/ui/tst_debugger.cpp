#include "core/io/npy.h"
#include "core/support/atomic_file.h"
#include "core/support/file_bytes.h"
#include "core/views/run_overlay.h"
#include "core/views/tensor_summary.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"
#include "tests/ui/window_driver.h"
#include "ui/base/grid_view.h"
#include "ui/debugger/beams_view.h"
#include "ui/debugger/debugger.h"

#include <QClipboard>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QMimeData>
#include <QSlider>
#include <QTabBar>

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

ui::OpenRequest collatzFrom(int n)
{
    return {.path = sourcePath("samples/collatz.pbtxt"), .feeds = {"n=" + std::to_string(n)}};
}

ui::OpenRequest sample(const std::string &name)
{
    return {.path = sourcePath("samples/" + name + ".switchyard.json")};
}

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

class DebugDriver : public WindowDriver {
public:
    using WindowDriver::WindowDriver;

    ui::Debugger &debugger() { return find<ui::Debugger>(); }
    QString current() { return debugger().moment()->node ? toQt(debugger().moment()->node->name) : QString(); }
    QString stack() { return right().findChild<QLabel *>("paneNote")->text(); }
    QString stopBanner() { return find<ui::Banner>("stopBanner").text(); }
    QString label(const QString &name) { return find<QLabel>(name).text(); }
    ui::GridView &grid(const QString &name) { return find<ui::GridView>(name); }

    QString cell(const QString &name, int row, int column)
    {
        return grid(name).model()->index(row, column).data().toString();
    }

    QStringList column(const QString &name, const QString &title)
    {
        const QAbstractItemModel &model = *grid(name).model();
        QStringList texts;
        for (int column = 0; column < model.columnCount(); ++column) {
            for (int row = 0; model.headerData(column, Qt::Horizontal) == title && row < model.rowCount(); ++row)
                texts << cell(name, row, column);
        }
        return texts;
    }

    /// The words that the run has written on a pane.
    QStringList marks(ui::GraphPane &pane)
    {
        QStringList texts;
        for (const diagram::Element &mark : pane.canvas().overlay().marks) {
            if (const auto *text = std::get_if<diagram::TextRun>(&mark.primitives.back()))
                texts << toQt(text->text);
        }
        return texts;
    }

    bool isFaded(ui::GraphPane &pane, const std::string &name)
    {
        return pane.canvas().overlay().fades(elementOf(pane, name));
    }

    void openTab(const QString &title)
    {
        auto &bar = find<QTabBar>();
        for (int index = 0; index < bar.count(); ++index) {
            if (bar.tabText(index) == title && bar.isTabVisible(index))
                return click(bar, bar.tabRect(index).center());
        }
        qFatal("No tab says %s.", qPrintable(title));
    }

    void addBreakpoint(const QString &text)
    {
        press(Qt::CTRL | Qt::Key_B);
        enter("newBreakpoint", text);
    }

    /// The final beams as the lattice has them, by step and then by beam.
    QStringList reorderedBeams(const QString &view = "beams")
    {
        const BeamLattice *lattice = find<ui::BeamsView>(view).lattice();
        QStringList texts;
        for (int step = 0; lattice && step < lattice->stepCount(); ++step) {
            for (int beam = 0; beam < lattice->beamCount(); ++beam)
                texts << toQt(lattice->reordered({step, beam}).text);
        }
        return texts;
    }
};

void fillIn(QDialog &dialog, const QStringList &texts)
{
    const QList<QLineEdit *> fields = dialog.findChildren<QLineEdit *>();
    for (int index = 0; index < texts.size(); ++index)
        fields[index]->setText(texts[index]);
    QTest::keyClick(fields.front(), Qt::Key_Return);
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
        driver.clickNode(driver.right(), "rnn/while/lstm_cell/add");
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
