#include "core/views/code_breakpoints.h"
#include "tests/support/qtest_support.h"
#include "tests/ui/window_driver.h"
#include "ui/base/theme.h"
#include "ui/code/stage_code_view.h"
#include "ui/debugger/debugger.h"

#include <QClipboard>
#include <QMimeData>

using namespace switchyard;
using namespace switchyard::test;
using ui::toQt;

namespace {

constexpr auto run = Qt::Key_F5;
constexpr auto stepOver = Qt::Key_F10;
constexpr auto stepInto = Qt::Key_F11;

ui::OpenRequest collatz()
{
    return {.path = sourcePath("samples/collatz.pbtxt"), .feeds = {"n=6"}};
}

ui::OpenRequest decoder()
{
    return {.path = sourcePath("samples/decoder.switchyard.json")};
}

/// The window with a graph on the left and its code on the right. A line goes by how its code begins.
class CodeDriver : public WindowDriver {
public:
    explicit CodeDriver(const ui::OpenRequest &request) : WindowDriver(request)
    {
        press(Qt::CTRL | Qt::SHIFT | Qt::Key_U);
    }

    ui::CodeView &view() { return right().codeView(); }
    const Code &code() { return *view().code(); }
    ui::Debugger &debugger() { return find<ui::Debugger>(); }

    int lineOf(const std::string &start)
    {
        const auto found =
            std::ranges::find_if(code().lines, [&](const auto &line) { return line.code.starts_with(start); });
        if (found == code().lines.end())
            qFatal("No line begins with %s.", start.c_str());
        return static_cast<int>(found - code().lines.begin());
    }

    QString current() { return view().markedLine() ? toQt(code().lines[*view().markedLine()].code) : QString(); }
    QString note(const std::string &start) { return toQt(view().runMarks().noteOn(lineOf(start), 60, false).text); }
    bool isSkipped(const std::string &start) { return view().runMarks().isSkipped(lineOf(start)); }
    bool isShown(const std::string &start) { return view().document()->findBlockByNumber(lineOf(start)).isVisible(); }

    QStringList selectedLines()
    {
        QStringList texts;
        for (const int line : view().selectedLines())
            texts << toQt(code().lines[line].code);
        return texts;
    }

    /// On the first character of `part`.
    QPoint pointOn(const std::string &start, const std::string &part = {})
    {
        const int line = lineOf(start);
        const std::vector<ui::CodeView::Row> rows = view().rows();
        const auto row = std::ranges::find(rows, line, &ui::CodeView::Row::line);
        if (row == rows.end())
            qFatal("The line %s is not in sight.", start.c_str());
        const size_t byte = code().lines[line].code.find(part);
        return view().areasOf(*row, byte, byte + 1).front().center().toPoint();
    }

    void clickCode(const std::string &start, const std::string &part = {})
    {
        click(*view().viewport(), pointOn(start, part));
    }
    QWidget &margin() { return *view().findChild<QWidget *>("codeMargin"); }
    void clickMargin(const std::string &start) { click(margin(), {8, pointOn(start).y()}); }
    void clickHandle(const std::string &start) { click(margin(), {margin().width() - 6, pointOn(start).y()}); }

    void chooseForCode(const std::string &start, const std::string &part, const QString &text)
    {
        const QPoint point = pointOn(start, part);
        QContextMenuEvent event(QContextMenuEvent::Mouse, point, view().viewport()->mapToGlobal(point));
        QApplication::sendEvent(view().viewport(), &event);
        chooseFromMenu(text);
    }

    void breakIf(const std::string &start, const QString &condition)
    {
        view().goToLine(lineOf(start));
        answer([this] { press(Qt::SHIFT | Qt::Key_F9); },
               [&](QDialog &dialog) {
                   QTest::keyClicks(dialog.findChild<QLineEdit *>(), condition);
                   dialog.accept();
               });
    }
};

} // namespace

class TestCode : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { setUpWindowTests(); }
    void showsTheListingInEitherPane();
    void linksTheSelectionBothWays();
    void foldsAndReveals();
    void stepsByLinesWithValues();
    void stepsToAConditionalBreakpoint();
    void takesTheCodesNamesInACondition();
    void refusesAConditionThatCannotWork();
    void followsARunOfAnotherStage();
    void offersTheNodesMenuAndCopies();
    void findsText();
    void copiesItsCodeAsAPicture();
    void stepsOverAFoldedModule();
    void showsAnExpansionWithItsValues();
};

void TestCode::showsTheListingInEitherPane()
{
    CodeDriver app(collatz());
    QVERIFY(app.left().isVisible() && !app.left().showsCode() && app.left().stage() == Stage::After);
    QVERIFY(app.view().toPlainText().startsWith("def main(n: int32):\n    steps = 0\n    while n != 1:\n"));

    app.press(Qt::ALT | Qt::Key_1);
    app.clickButton("Code", &app.left());
    QVERIFY(app.left().codeView().toPlainText().contains("merge("));
    app.press(Qt::CTRL | Qt::Key_U);
    QVERIFY(app.left().canvas().isVisible() && app.view().isVisible());

    const auto keywordColor = [&app] {
        app.window.grab();
        return app.view().document()->begin().layout()->formats().value(0).format.foreground().color();
    };
    for (const ui::Theme theme : {ui::Theme::Dark, ui::Theme::Light}) {
        ui::applyTheme(theme);
        QCOMPARE(keywordColor(), ui::colorOf(ui::Color::Loop));
    }
}

void TestCode::linksTheSelectionBothWays()
{
    CodeDriver app(collatz());
    app.clickCode("n = 3 * n + 1");
    QCOMPARE(app.selectedIn(app.left()), {"while/cond/add"});
    app.clickCode("n = 3 * n + 1", "*");
    QCOMPARE(app.selectedIn(app.left()), {"while/cond/mul"});
    app.press(Qt::Key_Up);
    QCOMPARE(app.selectedLines(), {"else:"});

    app.clickNode(app.left(), "while/cond/half");
    QCOMPARE(app.selectedLines(), {"n = n // 2"});
}

void TestCode::foldsAndReveals()
{
    CodeDriver app(collatz());
    app.clickHandle("if");
    app.clickHandle("while");
    QVERIFY(!app.isShown("else") && app.isShown("return"));
    app.clickHandle("while");
    QVERIFY(app.isShown("else") && !app.isShown("n = n // 2"));

    app.press(Qt::CTRL | Qt::Key_BracketLeft);
    QVERIFY(app.isShown("while") && !app.isShown("if"));
    app.press(QKeySequence::Find);
    QTest::keyClicks(QApplication::focusWidget(), "cond/half");
    app.press(Qt::Key_Return);
    QVERIFY(app.isShown("n = n // 2") && !app.isShown("n = 3 * n + 1"));
    QCOMPARE(app.view().cursorLine(), app.lineOf("n = n // 2"));

    app.clickRow("outline", "else");
    QCOMPARE(app.view().cursorLine(), app.lineOf("else"));
}

void TestCode::stepsByLinesWithValues()
{
    CodeDriver app(collatz());
    QStringList visited;
    for (int step = 0; step < 7; ++step) {
        app.press(stepOver);
        visited << app.current();
    }
    QCOMPARE(visited, QStringList({"while n != 1:", "if n % 2 == 0:", "n = n // 2", "steps = steps + 1",
                                   "while n != 1:", "else:", "n = 3 * n + 1"}));
    QCOMPARE(app.note("n = 3 * n + 1"), "10");
    QCOMPARE(app.note("if"), "false");
    QCOMPARE(app.note("while"), "iteration 1, n = 3, steps = 1");
    // What the last iteration left behind must not show.
    QCOMPARE(app.note("n = n // 2"), "");
    QCOMPARE(app.note("steps = steps + 1"), "");
    QVERIFY(app.isSkipped("n = n // 2") && !app.isSkipped("if") && !app.isSkipped("else"));

    app.press(Qt::CTRL | stepOver);
    QCOMPARE(app.current(), "else:");
    app.press(stepInto);
    QCOMPARE(app.view().runMarks().currentNode->name, "while/cond/mul");

    app.clickHandle("while");
    app.press(stepOver);
    QCOMPARE(app.current(), "while n != 1:");
    QCOMPARE(app.note("while"), "n = 1, steps = 8");
    app.press(run);
    QCOMPARE(app.note("return"), "8");
}

void TestCode::stepsToAConditionalBreakpoint()
{
    CodeDriver app(collatz());
    app.clickMargin("n = 3 * n + 1");
    app.press(run);
    QCOMPARE(app.note("n = 3 * n + 1"), "10");
    app.clickMargin("n = 3 * n + 1");
    QVERIFY(app.debugger().settings().breakpoints.empty());

    // The run stands after a line, so `n` is what the line gave.
    app.breakIf("n = n // 2", "n == 4");
    QCOMPARE(app.view().breakpointMarks().at(app.lineOf("n = n // 2")).condition, "if n == 4");
    app.press(stepOver);
    app.press(run);
    QCOMPARE(app.current(), "n = n // 2");
    QCOMPARE(app.note("n = n // 2"), "4");
    QCOMPARE(app.note("while"), "iteration 5, n = 8, steps = 5");
    app.press(run);
    QCOMPARE(app.debugger().moment()->stop.reason, Stop::Reason::Finished);
}

void TestCode::takesTheCodesNamesInACondition()
{
    CodeDriver app(decoder());
    // The cache has 2 heads of 8 numbers for each token. After three given tokens, the third iteration makes it five.
    app.breakIf("attention =", "size(past_keys) == 80 and i > 0");
    app.press(run);
    QVERIFY(app.current().startsWith("attention ="));
    QVERIFY(app.note("for").startsWith("i = 2, "));
    QVERIFY(app.note("attention =").startsWith("1×2×1×5: "));
    QCOMPARE(app.note("output ="), "");
}

void TestCode::refusesAConditionThatCannotWork()
{
    CodeDriver app(decoder());
    const int line = app.lineOf("scores =");
    QVERIFY_THROWS_EXCEPTION(Error, conditionForRun(app.code(), line, "nothing > 1"));
    QVERIFY_THROWS_EXCEPTION(Error, conditionForRun(app.code(), line, "scores >"));
    app.clickMargin("def");
    QVERIFY(app.view().breakpointMarks().contains(app.lineOf("past_keys =")));
    app.clickMargin("past_keys =");
    app.view().goToLine(app.lineOf("return"));
    app.clickMargin("return");
    QVERIFY(app.debugger().settings().breakpoints.empty());
}

void TestCode::followsARunOfAnotherStage()
{
    CodeDriver app(collatz());
    app.press(Qt::ALT | Qt::Key_1);
    app.clickButton("Code", &app.left());
    app.clickMargin("n = 3 * n + 1");
    app.press(run);
    const ui::CodeView &before = app.left().codeView();
    const int line = before.markedLine().value();
    QCOMPARE(before.code()->lines[line].step->name, "while/cond/add");
    QVERIFY(before.breakpointMarks().contains(line));
}

void TestCode::offersTheNodesMenuAndCopies()
{
    CodeDriver app(collatz());
    app.chooseForCode("n = 3 * n + 1", "*", "Run to Here");
    QCOMPARE(app.debugger().moment()->node->name, "while/cond/mul");

    app.clickCode("return");
    app.press(Qt::Key_Home);
    app.press(Qt::SHIFT | Qt::Key_End);
    app.press(QKeySequence::Copy);
    QCOMPARE(QApplication::clipboard()->text(), "    return steps");

    // The view keeps a list of numbers from being wrapped, but what is copied has plain spaces.
    CodeDriver other(decoder());
    other.view().selectAll();
    other.press(QKeySequence::Copy);
    QVERIFY(QApplication::clipboard()->text().contains("perm=[0, 2, 1, 3]"));
}

void TestCode::copiesItsCodeAsAPicture()
{
    CodeDriver app(collatz());
    const auto copied = [&app] {
        app.press(Qt::CTRL | Qt::SHIFT | Qt::Key_C);
        return QApplication::clipboard()->mimeData()->data("image/svg+xml").toStdString();
    };
    app.press(Qt::Key_F8);
    const std::string svg = copied();
    for (const char *text : {">While<", ">def<", ">else<", "iteration 0, n = 6"})
        VERIFY_CONTAINS(svg, text);
    app.clickButton("Code", &app.left());
    QVERIFY(copied().find(">While<") == std::string::npos);
}

void TestCode::findsText()
{
    CodeDriver app(decoder());
    app.clickHandle("for");
    app.press(Qt::CTRL | Qt::SHIFT | Qt::Key_F);
    QTest::keyClicks(QApplication::focusWidget(), "[0, 0, 2, 8]");
    QCOMPARE(app.view().cursorLine(), app.lineOf("query ="));
    app.press(Qt::Key_Return);
    QCOMPARE(app.view().cursorLine(), app.lineOf("key ="));
    QVERIFY(app.isShown("key ="));
    app.press(Qt::Key_Escape);
    QVERIFY(app.view().hasFocus());
}

void TestCode::stepsOverAFoldedModule()
{
    CodeDriver app({.path = casePath("exported/script_gpt2_greedy") / "model.onnx"});
    const int second = app.lineOf("with module(\"h.1\")");
    QVERIFY(app.view().folds()[second]);
    int last = second - 1;
    while (!app.code().lines[last].step)
        --last;
    app.view().goToLine(last);
    app.press(Qt::Key_F9);
    app.press(run);
    app.press(stepOver);
    QCOMPARE(app.view().markedLine(), second);
    QVERIFY(app.view().folds()[second]);
    QVERIFY(!app.view().runMarks().noteOn(second, 40, true).text.empty());
}

void TestCode::showsAnExpansionWithItsValues()
{
    CodeDriver app({.path = casePath("exported/ortopt_bert") / "model.onnx"});
    app.press(run);
    const auto line = std::ranges::find_if(app.code().lines, [](const listing::Line &candidate) {
        return candidate.step && candidate.step->op.name() == "SkipLayerNormalization";
    });
    QVERIFY(line != app.code().lines.end());
    app.view().goToLine(app.lineOf(line->code));
    app.chooseForCode(line->code, "", "Show Expansion");

    const ui::CodeView &expansion = *app.find("expansion").findChild<ui::CodeView *>();
    QVERIFY(expansion.code()->lineCount() > 1);
    QCOMPARE(expansion.runMarks().describe(expansion.code()->graph->root().results[0]),
             app.view().runMarks().describe(line->step->output()));
}

QTEST_MAIN(TestCode)
#include "tst_code.moc"
