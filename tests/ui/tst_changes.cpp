#include "core/support/atomic_file.h"
#include "tests/support/qtest_support.h"
#include "tests/ui/window_models.h"

#include <QInputDialog>

using namespace switchyard;
using namespace switchyard::test;
using ui::toPath;

namespace {

/// The sign of the change that is marked on a node, or some other text of its own.
std::string signOf(WindowDriver &driver, ui::GraphPane &pane, const char *name)
{
    const auto *text =
        std::get_if<diagram::TextRun>(&pane.canvas().scene().element(driver.elementOf(pane, name)).primitives.back());
    return text ? text->text : "";
}

void typeInto(QDialog &dialog, const QString &text)
{
    static_cast<QInputDialog &>(dialog).setTextValue(text);
    dialog.accept();
}

} // namespace

class TestChanges : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;
    std::filesystem::path scratch(const QString &name) const { return toPath(m_folder.filePath(name)); }

private slots:
    void initTestCase() { setUpWindowTests(); }
    void cleanup() { QSettings().clear(); }

    void picksStages()
    {
        WindowDriver driver(openCase("loop/collatz"));
        driver.clickButton("loops");
        QCOMPARE(driver.right().title(), "Loops");
        QVERIFY(driver.right().subtitle().contains("Switch") && driver.right().subtitle().contains("While"));
        driver.press(Qt::CTRL | Qt::Key_1);
        QVERIFY(!driver.left().isVisible());
        driver.press(Qt::CTRL | Qt::Key_4);
        driver.clickButton("Before");
        driver.chooseFromMenu("conds");
        QCOMPARE(driver.left().title(), "Conds");
        QVERIFY(driver.left().isVisible() && driver.left().isDrawn());
    }

    void makesTheStagesOfALargeModelWhenChosen()
    {
        std::vector<std::string> names;
        for (int index = 0; index < 5200; ++index)
            names.push_back("block" + std::to_string(index / 400) + "/n" + std::to_string(index));
        writeFileAtomically(scratch("large.pbtxt"), chainOf(names));
        WindowDriver driver({.path = scratch("large.pbtxt")});
        QCOMPARE(driver.conversion().stages.size(), 2);
        const Graph *after = &driver.conversion().after();
        driver.enter("search", "n2345");
        QTest::keySequence(&driver.window, Qt::ALT | Qt::Key_2);
        driver.press(Qt::CTRL | Qt::Key_5);
        QCOMPARE(driver.left().title() + ' ' + driver.right().title(), "Loops ONNX");
        QCOMPARE(&driver.conversion().after(), after);
        QCOMPARE(driver.selectedIn(driver.left()), {"block5/n2345"});
        QCOMPARE(driver.selectedIn(driver.right()).size(), 1);

        driver.chooseForNode(driver.left(), "block5/n2345", "Make It the Only Output");
        QCOMPARE(driver.right().title(), "ONNX");
        QCOMPARE(countOps(driver.conversion().graph(Stage::Onnx), "Cos"), 2346);
    }

    void choosesASignature()
    {
        WindowDriver driver({.path = casePath("format/saved_model_two_signatures") / "saved_model"});
        const std::vector<std::string> serving = driver.conversion().after().outputNames;
        driver.press(Qt::ALT | Qt::Key_F);
        driver.trigger("encode");
        QApplication::activePopupWidget()->close();
        driver.settle();
        QCOMPARE(driver.window.document().workspace().options.signature, "encode");
        QVERIFY(driver.conversion().after().outputNames != serving);
        driver.trigger("&Undo Change of Options");
        driver.settle();
        QVERIFY(driver.conversion().after().outputNames == serving);
    }

    void showsARewriteInBothPanes()
    {
        WindowDriver driver(openCase("loop/collatz"));
        driver.clickRow("rewrites", "Switch and Merge to If");
        QVERIFY(driver.selectedIn(driver.left()).contains("while/cond/Merge"));
        QCOMPARE(driver.selectedIn(driver.right()), {"while/cond"});
        driver.press(Qt::CTRL | Qt::Key_Comma);
        QVERIFY(driver.inspector().startsWith("Frame to While"));
        QCOMPARE(driver.selectedIn(driver.right()), {"while"});
    }

    void pinsAndUndoes()
    {
        WindowDriver driver(openCase("cond/nested_2"));
        const auto ifs = [&] { return countOps(driver.conversion().after(), "If"); };
        QCOMPARE(ifs(), 3);
        driver.click(driver.find("pin:p"));
        driver.chooseFromMenu("false");
        QCOMPARE(ifs(), 1);
        QVERIFY(driver.left().subtitle().contains("removed"));
        driver.chooseForNode(driver.left(), "q", "Pin to true");
        QCOMPARE(ifs(), 0);
        driver.right().setFocus();
        driver.press(QKeySequence::Undo);
        QCOMPARE(ifs(), 1);

        // An undo that is cancelled leaves the history where it was.
        ui::Document &document = driver.window.document();
        document.undo();
        document.cancel();
        document.redo();
        driver.settle();
        QCOMPARE(ifs(), 0);
        QVERIFY(!document.canRedo());
        driver.press(QKeySequence::Undo);
        QCOMPARE(ifs(), 1);

        driver.enter("value:p", "[1, 2]");
        QVERIFY2(driver.banner().contains("'p'"), qPrintable(driver.banner()));
        QCOMPARE(driver.find<QLineEdit>("value:p").text(), "false");
        driver.clickButton("Unpin");
        QCOMPARE(ifs(), 3);
        QCOMPARE(driver.banner(), "");
    }

    void cutsOnTheCanvas()
    {
        WindowDriver driver({.path = casePath("loop/collatz") / "model.pb"});
        QCOMPARE(driver.conversion().after().outputNames.size(), 2);
        driver.chooseForNode(driver.left(), "out_1", "Make It the Only Output");
        QCOMPARE(driver.conversion().after().outputNames.size(), 1);
        driver.chooseForNode(driver.left(), "out_1", "Cut Here");
        QCOMPARE(countOps(driver.conversion().after(), "While"), 0);
    }

    void asksWhatIfOnTheCanvas()
    {
        writeFileAtomically(scratch("chain.pbtxt"), chainOf({"a", "b", "c"}));
        WindowDriver driver({.path = scratch("chain.pbtxt")});
        driver.press(Qt::CTRL | Qt::Key_Backslash);
        const auto cosines = [&] { return countOps(driver.conversion().after(), "Cos"); };
        const auto answer = [&](const char *node, const QString &item, const QString &text) {
            driver.answer([&] { driver.chooseForNode(driver.left(), node, item); },
                          [&](QDialog &dialog) { typeInto(dialog, text); });
        };
        driver.chooseForNode(driver.right(), "a", "Add to the Outputs");
        QCOMPARE(driver.conversion().after().outputNames.size(), 2);
        driver.chooseForNode(driver.right(), "c", "Remove from the Outputs");
        QCOMPARE(cosines(), 1);
        driver.press(QKeySequence::Undo);
        QCOMPARE(cosines(), 3);

        answer("x", "Pin Shape", "2x3");
        QVERIFY(driver.banner().contains("'2x3' is not a shape"));
        answer("x", "Pin Shape", "2,3");
        QCOMPARE(toString(driver.conversion().after().root().results[0].type().shape), "[2,3]");
        driver.chooseForNode(driver.right(), "x", "Unpin");
        answer("x", "Pin Value", "0");
        QCOMPARE(cosines(), 0);
        driver.trigger("Clear Pins, Cuts and &Outputs");
        driver.settle();
        driver.chooseForNode(driver.right(), "b", "Cut Here");
        QCOMPARE(cosines(), 1);
        driver.chooseForNode(driver.right(), driver.conversion().after().inputs.back().node->name, "Remove the Cut");
        QCOMPARE(cosines(), 3);
    }

    void marksChangesBetweenStages()
    {
        WindowDriver driver(openCase("loop/collatz"));
        driver.press(Qt::CTRL | Qt::Key_K);
        QCOMPARE(signOf(driver, driver.left(), "while/cond/Merge"), "−");
        QCOMPARE(signOf(driver, driver.right(), "while/cond"), "+");
    }

    void showsOnePaneUntilSomethingChanges()
    {
        writeFileAtomically(scratch("chain.pbtxt"), chainOf({"a", "b", "c"}));
        WindowDriver driver({.path = scratch("chain.pbtxt")});
        QVERIFY(!driver.left().isVisible());
        driver.chooseForNode(driver.right(), "a", "Make It the Only Output");
        QVERIFY(driver.left().isVisible());
        driver.press(QKeySequence::Undo);
        QVERIFY(!driver.left().isVisible());
        driver.press(Qt::CTRL | Qt::Key_Backslash);
        QVERIFY(driver.left().isVisible());

        driver.window.document().open(openCase("loop/collatz"));
        driver.settle();
        QVERIFY(driver.left().isVisible());
    }

    void refitsAfterTheOutputsChange()
    {
        std::vector<std::string> names;
        for (int index = 0; index < 40; ++index)
            names.push_back("n" + std::to_string(index));
        writeFileAtomically(scratch("long.pbtxt"), chainOf(names));
        WindowDriver driver({.path = scratch("long.pbtxt")});
        driver.press(Qt::CTRL | Qt::Key_BracketRight);
        ui::Canvas &canvas = driver.right().canvas();
        canvas.zoomBy(3);
        driver.chooseForNode(driver.right(), "n3", "Make It the Only Output");
        for (const char *name : {"x", "n3"})
            QVERIFY(QRectF(canvas.rect()).contains(canvas.onScreen(driver.elementOf(driver.right(), name))));
    }
};

QTEST_MAIN(TestChanges)
#include "tst_changes.moc"
