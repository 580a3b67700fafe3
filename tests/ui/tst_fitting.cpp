#include "core/pipeline/fitted_stage.h"
#include "core/support/atomic_file.h"
#include "core/views/hint_actions.h"
#include "tests/support/qtest_support.h"
#include "tests/ui/window_models.h"
#include "ui/debugger/debugger.h"

using namespace switchyard;
using namespace switchyard::test;

namespace {

ui::OpenRequest collatz(FitOptions fit = {})
{
    return {.path = sourcePath("samples/collatz.pbtxt"), .options = {.fit = std::move(fit)}, .feeds = {"n=6"}};
}

class FitDriver : public WindowDriver {
public:
    using WindowDriver::WindowDriver;

    const FitOptions &fit() { return window.document().workspace().options.fit; }
    int64_t written(const std::string &op) { return countOps(conversion().graph(resultStage(conversion())), op); }
    const RunMoment &moment() { return *find<ui::Debugger>().moment(); }

    QString stages()
    {
        QStringList names;
        for (const QAbstractButton *button : find("stagePicker").findChildren<QAbstractButton *>())
            names << button->text();
        return names.join(' ');
    }

    void chooseForTarget(const QString &item)
    {
        click(find("target"));
        chooseFromMenu(item);
    }

    void fillIn(const std::function<void()> &cause, const QString &text)
    {
        answer(cause, [&text](QDialog &dialog) {
            dialog.findChild<QLineEdit *>()->setText(text);
            dialog.accept();
        });
    }
};

} // namespace

class TestFitting : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;
    std::filesystem::path scratch(const QString &name) const { return ui::toPath(m_folder.filePath(name)); }

private slots:
    void initTestCase() { setUpWindowTests(); }
    void cleanup() { QSettings().clear(); }

    void aHintAsksOnlyWhatItLeavesOpen_data()
    {
        QTest::addColumn<Remedy>("remedy");
        QTest::addColumn<std::string>("title");
        QTest::addColumn<QStringList>("answers");
        QTest::addColumn<std::string>("key");
        const auto row = [](const char *name, const Hint &hint, const std::string &title, const QStringList &answers,
                            const std::string &key) {
            QTest::newRow(name) << Remedy("{}", hint) << title << answers << key;
        };
        row("a whole pin", {Setting::Pin, {"X"}, "false"}, "Pin X to false", {}, "\"set\": {\"X\":false}");
        row("a value in capitals", {Setting::Pin, {"p"}, "VALUE"}, "Pin p", {"3"}, "\"set\": {\"p\":3}");
        row("a name in capitals", {Setting::Shape, {"NAME"}, "?,3"}, "Pin a Shape", {"x", "2"}, "{\"x\":\"2\"}");
        row("a range", {Setting::Dimension, {"t"}, "1..N"}, "Pin or Bound t", {"1..8"}, "{\"t\":\"1..8\"}");
        row("a cut", {Setting::Inputs, {"a", "b"}}, "Cut at a, b", {}, "\"inputs\": [\"a\",\"b\"]");
        row("outputs", Setting::Outputs, "Choose Outputs", {"a, b"}, "\"outputs\": [\"a\",\"b\"]");
        row("every loop", {Setting::MaxTrips, {}, "N"}, "Bound Every Loop", {"5"}, "\"max_trips\": 5");
        row("one loop", {Setting::MaxTrips, {"w"}, "7"}, "Bound w to 7", {}, "\"max_trips\": {\"w\":7}");
        row("a branch", {Setting::Take, {"c"}, "BRANCH"}, "Take a Branch of c", {"else"}, "{\"c\":\"else\"}");
        row("a switch", Setting::StateAsIo, "Make State Inputs and Outputs", {}, "\"state_as_io\": true");
        row("an opset", {Setting::Opset, {}, "13"}, "Set the Opset to 13", {}, "\"opset\": 13");
    }

    void aHintAsksOnlyWhatItLeavesOpen()
    {
        QFETCH(Remedy, remedy);
        QFETCH(QStringList, answers);
        QFETCH(std::string, key);
        const HintAction action = actionsFor(remedy + Remedy("{}", Setting::Partial) + remedy).at(0);
        QTEST(action.title, "title");
        QCOMPARE(std::ssize(action.questions), answers.size());
        std::vector<std::string> texts;
        for (const QString &answer : answers)
            texts.push_back(answer.toStdString());
        Workspace workspace = {.model = "model.pb"};
        action.apply(workspace.options, texts);
        VERIFY_CONTAINS(workspaceText(workspace, "a.switchyard.json"), key);
    }

    void aProblemAppliesItsRemedy()
    {
        FitDriver driver({.path = sourcePath("samples/batch_norm.switchyard.json")});
        const QModelIndex first = driver.find<QAbstractItemView>("problems").model()->index(0, 0);
        QVERIFY(!first.data(Qt::AccessibleDescriptionRole).toString().contains("--"));
        driver.clickButton("Pin is_training to false");
        QCOMPARE(driver.written("If"), 0);
        QVERIFY(!driver.find("problems").isVisible());
        driver.press(QKeySequence::Undo);
        QVERIFY(driver.written("If") > 0);
    }

    void theTargetMenuHasEveryOption()
    {
        FitDriver driver(collatz());
        driver.chooseForTarget("TensorRT");
        driver.chooseForTarget("State as");
        driver.chooseForTarget("Fuse");
        driver.fillIn([&] { driver.chooseForTarget("ONNX Opset"); }, "13");
        driver.fillIn([&] { driver.chooseForTarget("Bound Every Loop"); }, "many");
        QVERIFY(driver.banner().contains("'many' is no count"));
        driver.fillIn([&] { driver.chooseForTarget("Bound Every Loop"); }, "2");
        driver.chooseForNode(driver.left(), "while/cond/Merge", "Take else");
        const FitOptions all = {"tensorrt", {{"", 2}}, {{"while/cond", "else"}}, true, false, 13};
        QVERIFY(driver.fit() == all);
        QVERIFY(driver.find<QAbstractButton>("target").text().contains("tensorrt"));

        driver.answerFileDialog(QKeySequence::Save, scratch("all"));
        QVERIFY(loadWorkspace(scratch("all.switchyard.json")).options.fit == all);
        driver.chooseForTarget("Assume Every Loop Ends Within 2 Trips");
        driver.chooseForTarget("Assume while/cond Takes else");
        QVERIFY(driver.fit().maxTrips.empty() && driver.fit().takes.empty());
    }

    void aTargetFileIsSavedByItsRelativePath()
    {
        create_directories(scratch("runtimes"));
        writeFileAtomically(scratch("runtimes/npu.json"), "{\"ops\": [\"Add\"]}");
        FitDriver driver(collatz());
        driver.answer([&] { driver.chooseForTarget("Described in a File"); },
                      [&](QDialog &dialog) { WindowDriver::typeFileName(dialog, scratch("runtimes/npu.json")); });
        QVERIFY(driver.find<QAbstractButton>("target").text().contains("npu"));
        VERIFY_CONTAINS(workspaceText(driver.window.document().workspace(), scratch("npu.switchyard.json")),
                        "\"target\": \"runtimes/npu.json\"");
    }

    void savingWhatCannotBeVerifiedTakesASecondClick()
    {
        writeFileAtomically(scratch("odd.pbtxt"), chainOf({"a"})
                                                      + "node { name: 'b' op: 'Mystery' input: ['a', 'a'] "
                                                        "attr { key: 'T' value { type: DT_FLOAT } } }");
        FitDriver driver({.path = scratch("odd.pbtxt")});
        driver.answerFileDialog(Qt::CTRL | Qt::Key_M, scratch("odd.pb"));
        QVERIFY2(driver.banner().contains("Mystery") && !exists(scratch("odd.pb")), qPrintable(driver.banner()));
        driver.clickButton("Save Without Verifying");
        QVERIFY(driver.banner().contains("unverified") && exists(scratch("odd.pb")));
    }

    void flattensFromTheToolBarAndTheProblems()
    {
        FitDriver driver(collatz());
        QCOMPARE(driver.stages(), "before loops conds after onnx");
        driver.chooseForTarget("Flat");
        QCOMPARE(driver.stages(), "before loops conds after fitted onnx");
        QCOMPARE(driver.right().title(), "Fitted");
        QCOMPARE(driver.written("If"), 0);
        QCOMPARE(driver.written("While"), 1);
        QVERIFY(driver.window.minimumSizeHint().width() <= 1280);

        driver.answerFileDialog(Qt::CTRL | Qt::Key_M, scratch("flat.pb"));
        QVERIFY(!exists(scratch("flat.pb")));
        driver.fillIn([&] { driver.clickButton("Bound while…", &driver.find("problems")); }, "8");
        QCOMPARE(driver.written("While"), 0);
        QVERIFY(!driver.find("problems").isVisible());
        QVERIFY(driver.inspector().contains("assumptions_hold"));
        driver.answerFileDialog(Qt::CTRL | Qt::Key_M, scratch("flat.pb"));
        QVERIFY2(driver.banner().contains("verified it"), qPrintable(driver.banner()));
        QCOMPARE(countOps(loadModel(scratch("flat.pb"))->file.graph, "While"), 0);

        driver.right().setFocus();
        driver.press(QKeySequence::Undo);
        driver.press(QKeySequence::Undo);
        QCOMPARE(driver.stages(), "before loops conds after onnx");
        QCOMPARE(driver.right().title(), "After");
    }

    void copiesLeadBackToTheirLoop()
    {
        FitDriver driver(collatz());
        driver.fillIn([&] { driver.chooseForNode(driver.right(), "while", "Bound the Trips"); }, "3");
        QCOMPARE(driver.right().title(), "Fitted");
        driver.press(Qt::CTRL | Qt::Key_BracketRight);
        driver.clickNode(driver.left(), "while/mod");
        QVERIFY2(driver.inspector().contains("Unrolled with while"), qPrintable(driver.inspector()));
        const QStringList copies = driver.selectedIn(driver.right());
        QCOMPARE(copies.size(), 3);

        driver.clickNode(driver.right(), copies[2].toStdString());
        QCOMPARE(driver.selectedIn(driver.left()), {"while/mod"});
        QVERIFY2(driver.inspector().contains("UNROLLED FROM while iteration 2"), qPrintable(driver.inspector()));

        // Lowering makes new nodes too, and none may be taken for a copy.
        driver.press(Qt::ALT | Qt::Key_5);
        const Graph &fitted = driver.conversion().graph(Stage::Fitted);
        for (auto id = static_cast<NodeId>(driver.conversion().after().idLimit()); id < fitted.idLimit(); ++id)
            QVERIFY(!driver.conversion().graph(Stage::Onnx).find(id));

        driver.press(Qt::ALT | Qt::Key_1);
        driver.clickRow("rewrites", "Unrolled");
        QVERIFY(!driver.selectedIn(driver.left()).isEmpty() && !driver.selectedIn(driver.right()).isEmpty());
        driver.chooseForNode(driver.right(), copies[0].toStdString(), "Remove the Bound");
        QCOMPARE(driver.right().title(), "After");
    }

    void aBoundThatCannotBeAppliedIsAProblem()
    {
        FitDriver driver(collatz({.maxTrips = {{"while", 1'000'000'000}}}));
        QCOMPARE(driver.right().title(), "After");
        QCOMPARE(driver.find<QAbstractItemView>("problems").model()->rowCount(), 1);
        driver.fillIn([&] { driver.clickButton("Bound while…"); }, "2");
        QCOMPARE(driver.right().title(), "Fitted");
    }

    void aPlaceInNestedLoopsSurvivesUnrollingEither_data()
    {
        QTest::addColumn<QStringList>("loops");
        QTest::newRow("outer") << QStringList{"outer"};
        QTest::newRow("inner") << QStringList{"inner"};
        QTest::newRow("both") << QStringList{"outer", "inner"};
    }

    void aPlaceInNestedLoopsSurvivesUnrollingEither()
    {
        QFETCH(QStringList, loops);
        ui::OpenRequest request = {.path = casePath("flat/nested_bounds") / "model.onnx",
                                   .feeds = {"x=[1,2,3]", "rounds=3", "repeats=[1,2,2,0]"}};
        for (const QString &loop : loops)
            request.options.fit.maxTrips[loop.toStdString()] = 3;
        FitDriver driver(request);
        driver.clickButton("after");
        const Node &product = *findNodeNamed(driver.conversion().after(), "inner")->regions[0]->nodes.back();
        driver.find<ui::Debugger>().changeSettings(
            [&](DebugSettings &settings) { settings.breakpoints = {{.node = product.name, .iteration = 1}}; });
        driver.press(Qt::Key_F5);
        driver.press(Qt::Key_F5);
        const Place place = {product.name, {2, 1}};
        QVERIFY(driver.moment().place == place);
        const Tensor value = driver.moment().valueOf(product.output());

        driver.clickButton("fitted");
        QVERIFY(driver.moment().node);
        QCOMPARE(driver.moment().valueOf(driver.moment().node->output()), value);
        driver.clickButton("after");
        QVERIFY(driver.moment().place == place);
    }

    void anAssumedBranchSaysWhyTheOtherIsGone()
    {
        FitDriver driver(collatz());
        driver.chooseForNode(driver.right(), "while/cond", "Take then");
        QCOMPARE(driver.written("If"), 0);
        driver.clickNode(driver.left(), "while/cond/mul");
        QVERIFY2(driver.inspector().contains("Went with while/cond"), qPrintable(driver.inspector()));
        QVERIFY(driver.selectedIn(driver.right()).isEmpty());
        QVERIFY(driver.left().subtitle().contains("removed"));
    }

    void theDebuggerKeepsItsPlaceAmongCopies()
    {
        FitDriver driver(collatz({.maxTrips = {{"while", 8}}}));
        QCOMPARE(driver.right().title(), "Fitted");
        driver.find<ui::Debugger>().changeSettings(
            [](DebugSettings &settings) { settings.breakpoints = {{.node = "while/mod", .iteration = 3}}; });
        driver.press(Qt::Key_F5);
        QCOMPARE(driver.moment().stage, Stage::Fitted);
        QCOMPARE(driver.moment().node->trips.at(0).iteration, 3);
        // 6, 3, 10 and then 5, which is odd.
        const Value original = findNodeNamed(driver.conversion().before(), "while/mod")->output();
        QCOMPARE(driver.moment().valueOf(driver.moment().own(original, driver.window.document().provenance())).toInt(),
                 1);

        driver.clickButton("after");
        QVERIFY(driver.moment().place == (Place{"while/mod", {3}}));
        driver.press(Qt::CTRL | Qt::Key_6);
        QCOMPARE(driver.moment().node->trips.at(0).iteration, 3);
    }
};

QTEST_MAIN(TestFitting)
#include "tst_fitting.moc"
