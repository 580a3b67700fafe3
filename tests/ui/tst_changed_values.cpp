// Changing a value while a run is paused, and running on from there.

#include "core/support/atomic_file.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"
#include "tests/ui/child_process.h"
#include "tests/ui/debug_driver.h"

using namespace switchyard;
using namespace switchyard::test;

namespace {

void typeOverCell(DebugDriver &driver, int row, int column, const QString &text)
{
    ui::GridView &table = driver.grid("tensorTable");
    const QModelIndex index = table.model()->index(row, column);
    driver.clickCell(table, index);
    QTest::mouseDClick(table.viewport(), Qt::LeftButton, {}, table.visualRect(index).center());
    auto *field = qobject_cast<QLineEdit *>(QApplication::focusWidget());
    QVERIFY(field);
    field->setText(text);
    QTest::keyClick(field, Qt::Key_Return);
    driver.settle();
}

} // namespace

class TestChangedValues : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { setUpWindowTests(); }

    void takesAnotherBranch_data()
    {
        QTest::addColumn<QString>("stage");
        QTest::newRow("after") << "after";
        QTest::newRow("before") << "before";
    }

    void takesAnotherBranch()
    {
        QFETCH(QString, stage);
        DebugDriver driver(collatzFrom(6));
        driver.clickButton(stage);
        const auto numbers = [&] { return driver.column("iterations", "n").join(' '); };
        driver.clickNode(driver.right(), "while/cond/mul");
        driver.press(Qt::Key_F4);
        QCOMPARE(driver.stack(), "while[1] › while/cond:else");
        QCOMPARE(numbers(), "6 3 10 5 16 8 4 2 1");

        // The branch was chosen already, so the run has to go back to its predicate.
        driver.answer([&] { driver.chooseForNode(driver.right(), "while/Equal", "Change Value"); },
                      [](QDialog &dialog) { fillIn(dialog, {"true"}); });
        QCOMPARE(driver.current(), "while/Equal");
        QVERIFY2(driver.stopBanner().contains("from false to true, in while[1]"), qPrintable(driver.stopBanner()));
        QCOMPARE(numbers(), "6 3 1");
        QCOMPARE(driver.column("iterations", "while/cond").mid(0, 2).join(' '), "then then");

        driver.clickButton("Back");
        QCOMPARE(driver.label("tensorType"), "not yet");
        driver.clickButton("Into");
        QCOMPARE(driver.label("tensorType"), "bool, changed by hand");
        driver.clickNode(driver.right(), "while/cond/half");
        driver.press(Qt::Key_F4);
        QCOMPARE(driver.stack(), "while[1] › while/cond:then");

        driver.press(Qt::Key_F5);
        QVERIFY(driver.debugger().moment()->machine.results().at(0).toInt() == 2);
        QVERIFY(driver.stopBanner().contains("1 value changed by hand"));
        driver.clickButton("Undo");
        QCOMPARE(numbers(), "6 3 10 5 16 8 4 2 1");
    }

    void typesOverAToken()
    {
        DebugDriver driver(sample("decoder"));
        driver.enter("search", "token");
        driver.press(Qt::Key_F8);
        driver.openTab("Tensor");
        typeOverCell(driver, 0, 0, "seven");
        QVERIFY2(driver.banner().contains("token"), qPrintable(driver.banner()));
        typeOverCell(driver, 0, 0, "7");
        driver.press(Qt::Key_F5);
        const auto fourthToken = [&] { return driver.debugger().moment()->machine.results().at(0).toInts().at(3); };
        QCOMPARE(fourthToken(), 7);
        driver.press(Qt::Key_F5);
        QVERIFY(fourthToken() != 7 && driver.stopBanner().isEmpty());
    }

    void traceChangesAValueToo_data()
    {
        QTest::addColumn<QString>("change");
        QTest::addColumn<int>("status");
        QTest::addColumn<QString>("expected");
        QTest::newRow("a predicate") << "while/Equal@1=true" << 0 << "out:0 = 2";
        QTest::newRow("a loop variable") << "n@2=2" << 0 << "out:0 = 3";
        QTest::newRow("in every iteration") << "while/cond/add=2" << 0 << "out:0 = 3";
        QTest::newRow("an iteration that never comes") << "n@99=2" << 1 << "never made 'n'";
        QTest::newRow("another shape") << "n@1=[1,2]" << 1 << "int32";
        QTest::newRow("a constant") << "while/mod/y=3" << 1 << "constant";
        QTest::newRow("no value") << "n" << 2 << "n@3=6";
    }

    void traceChangesAValueToo()
    {
        QFETCH(QString, change);
        QFETCH(int, status);
        QFETCH(QString, expected);
        const CommandResult trace = runSwitchyard({"trace", sample("collatz").path, "--change", change.toStdString()});
        VERIFY_CONTAINS(trace.printed, expected.toStdString());
        QCOMPARE(trace.status, status);
    }

    /// Conversion merges `twin` into `first`, but the file's own `twin` does not change with it.
    void traceChangesOnlyWhatTheFileWould()
    {
        const QTemporaryDir folder;
        const QString model = folder.filePath("twins.pbtxt");
        writeFileAtomically(model.toStdString(),
                            graphDefText("x: float; first = Neg x; twin = Neg x; out = Sub first twin"));
        const CommandResult trace =
            runSwitchyard({"trace", model.toStdString(), "--feed", "x=1", "--change", "first=5"});
        VERIFY_CONTAINS(trace.printed, "out:0 = 6");
    }
};

QTEST_MAIN(TestChangedValues)
#include "tst_changed_values.moc"
