#include "core/support/file_bytes.h"
#include "tests/support/qtest_support.h"
#include "tests/ui/window_driver.h"
#include "ui/base/grid_view.h"
#include "ui/debugger/debugger.h"

#include <QClipboard>
#include <QDialogButtonBox>
#include <QPushButton>

using namespace switchyard;
using namespace switchyard::test;
using ui::toQt;

namespace {

constexpr auto run = Qt::Key_F5;
constexpr auto nextIteration = Qt::Key_F8;

ui::OpenRequest plainLstm()
{
    return {.path = sourcePath("samples/lstm.pb"), .feeds = {"sequence=[[[1, 2, 3], [0, 1, 0], [2, 0, 1]]]"}};
}

class NamingDriver : public WindowDriver {
public:
    using WindowDriver::WindowDriver;

    const DebugSettings &settings() { return find<ui::Debugger>().settings(); }
    QString stack() { return right().findChild<QLabel *>("paneNote")->text(); }
    const QAbstractItemModel &table() { return *find<ui::GridView>("iterations").model(); }

    QStringList headings()
    {
        QStringList titles;
        for (int column = 1; column < table().columnCount(); ++column)
            titles << table().headerData(column, Qt::Horizontal).toString();
        return titles;
    }

    QString cell(int row, const QString &heading)
    {
        const auto column = static_cast<int>(headings().indexOf(heading));
        return column < 0 ? "no such column" : table().index(row, column + 1).data().toString();
    }

    void openColumnMenu(const QString &heading)
    {
        auto &grid = find<ui::GridView>("iterations");
        const QModelIndex index = table().index(0, static_cast<int>(headings().indexOf(heading)) + 1);
        grid.scrollTo(index);
        Q_EMIT grid.customContextMenuRequested(grid.visualRect(index).center());
    }

    void rename(const QString &heading, const QString &name)
    {
        openColumnMenu(heading);
        answer([&] { triggerInMenu("Rename Variable…"); }, [&](QDialog &dialog) { fillIn(dialog, {name}); });
        settle();
    }

    static void triggerInMenu(const QString &text)
    {
        auto *menu = qobject_cast<QMenu *>(QApplication::activePopupWidget());
        for (QAction *action : menu->actions()) {
            if (action->text() == text)
                action->trigger();
        }
        menu->close();
    }

    static void fillIn(QDialog &dialog, const QStringList &texts)
    {
        const QList<QLineEdit *> fields = dialog.findChildren<QLineEdit *>();
        for (int index = 0; index < texts.size(); ++index)
            fields[index]->setText(texts[index]);
        dialog.findChild<QDialogButtonBox *>()->button(QDialogButtonBox::Ok)->click();
    }

    /// Types on, and gives what is then offered.
    QStringList type(QLineEdit &field, const QString &text)
    {
        QTest::keyClicks(&field, text);
        settle();
        QStringList labels;
        const auto *list = qobject_cast<QAbstractItemView *>(QApplication::activePopupWidget());
        for (int row = 0; list && row < list->model()->rowCount(); ++row)
            labels << list->model()->index(row, 0).data().toString();
        return labels;
    }
};

} // namespace

class TestNaming : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { setUpWindowTests(); }

    void reopensWorkspacesOfTheFirstRelease_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("loop");
        QTest::addColumn<QString>("column");
        QTest::addColumn<int>("stop");
        QTest::newRow("with a structure") << "lstm" << "rnn/while" << "state.h" << 4;
        QTest::newRow("with numbered variables") << "beam_decoder" << "decoder/while" << "lengths" << 3;
    }

    /// The files in released/ are laid out as release 0.1.0 writes them.
    void reopensWorkspacesOfTheFirstRelease()
    {
        QFETCH(QString, name);
        QFETCH(QString, loop);
        QFETCH(QString, column);
        QFETCH(int, stop);
        const std::filesystem::path path = sourcePath("tests/ui/released/" + name.toStdString() + ".switchyard.json");
        NamingDriver driver({.path = path});
        QCOMPARE(driver.banner(), "");
        QCOMPARE(driver.stack(), loop + "[2]");
        const RunMoment &moment = *driver.find<ui::Debugger>().moment();
        QCOMPARE(moment.node->name, driver.settings().position->place.node);
        QVERIFY(moment.breakpointProblems == std::vector<std::string>(2));
        QVERIFY(driver.headings().contains(column));
        // Each file's first watch is twice the iteration, and its second always holds.
        QCOMPARE(driver.cell(3, toQt(driver.settings().watches.at(0))), "6");
        QCOMPARE(driver.cell(3, toQt(driver.settings().watches.at(1))), "true");
        QVERIFY(!driver.window.isWindowModified());
        QCOMPARE(workspaceText(driver.window.document().workspace(), path), std::string(FileBytes::open(path)->view()));

        driver.press(run);
        QCOMPARE(driver.stack(), QString("%1[%2]").arg(loop).arg(stop));
        QVERIFY(driver.find<ui::Banner>("stopBanner").text().contains("breakpoint"));
    }

    void showsAnArrayAsItsRows()
    {
        for (const char *stage : {"after", "before"}) {
            NamingDriver driver(plainLstm());
            driver.clickButton(stage);
            driver.press(nextIteration);
            QCOMPARE(driver.headings().mid(0, 5).join(' '), "counter time h_rows c h");
            QCOMPARE(driver.cell(0, "h_rows"), "0 of 3 rows");
            QCOMPARE(driver.cell(2, "h_rows"), "2 of 3 rows, 1×4");
            driver.enter("newWatch", "all(h_rows[-1] == h)");
            QCOMPARE(driver.cell(3, "all(h_rows[-1] == h)"), "true");
        }
    }

    void renamesAVariable()
    {
        NamingDriver driver(plainLstm());
        driver.press(nextIteration);
        driver.press(nextIteration);
        driver.enter("newWatch", "sum(c)");
        const QString sum = driver.cell(2, "sum(c)");
        driver.rename("c", "memory");
        QCOMPARE(driver.headings().mid(3, 2).join(' '), "memory h");
        QCOMPARE(driver.stack(), "rnn/while[1]");
        QCOMPARE(driver.cell(2, "sum(c)"), sum);
        QVERIFY(driver.window.isWindowModified());

        for (const char *taken : {"h", "v4", "sequence", "a b"}) {
            driver.rename("memory", taken);
            QVERIFY2(driver.banner().contains(taken), taken);
        }
        driver.press(QKeySequence::Undo);
        QCOMPARE(driver.headings().value(3), "c");
        driver.press(QKeySequence::Redo);

        const QTemporaryDir folder;
        const std::filesystem::path saved = ui::toPath(folder.filePath("renamed.switchyard.json"));
        driver.window.document().saveAs(saved);
        VERIFY_CONTAINS(FileBytes::open(saved)->view(), "\"names\": {\"rnn/while/Merge_3\":\"memory\"}");
        NamingDriver reopened({.path = saved});
        QCOMPARE(reopened.headings().value(3), "memory");
        reopened.rename("memory", "");
        QCOMPARE(reopened.headings().value(3), "c");
    }

    void renamesAllOfALoopsVariables()
    {
        NamingDriver driver(plainLstm());
        driver.clickRow("outline", "While");
        driver.answer([&] { driver.press(Qt::Key_F2); },
                      [](QDialog &dialog) { NamingDriver::fillIn(dialog, {"counter", "t", "ys"}); });
        driver.press(nextIteration);
        QCOMPARE(driver.headings().mid(0, 5).join(' '), "counter t ys c h");
    }

    void completesNames()
    {
        NamingDriver driver(plainLstm());
        driver.press(Qt::CTRL | Qt::Key_B);
        auto &field = driver.find<QLineEdit>("newBreakpoint");
        QCOMPARE(driver.type(field, "at matm").value(0), "rnn/while/lstm_cell/MatMul");
        QTest::keyClick(QApplication::activePopupWidget(), Qt::Key_Tab);
        QCOMPARE(driver.type(field, " if ti").value(0), "time");
        for (const Qt::Key key : {Qt::Key_Down, Qt::Key_Return})
            QTest::keyClick(QApplication::activePopupWidget(), key);
        QCOMPARE(field.text(), "at rnn/while/lstm_cell/MatMul if time");
        QVERIFY(driver.settings().breakpoints.empty());

        // With no row marked, Return is for the field.
        QVERIFY(!driver.type(field, " > c").isEmpty());
        QTest::keyClick(QApplication::activePopupWidget(), Qt::Key_Return);
        QCOMPARE(driver.settings().breakpoints.at(0).condition, std::string("time > c"));
        QVERIFY(field.text().isEmpty() && !QApplication::activePopupWidget());
    }

    void editsABreakpoint()
    {
        NamingDriver driver({.path = sourcePath("samples/collatz.switchyard.json")});
        driver.press(Qt::CTRL | Qt::Key_B);
        driver.enter("newBreakpoint", "at add");
        QVERIFY2(driver.banner().contains("'while/cond/add'"), qPrintable(driver.banner()));
        QVERIFY(driver.settings().breakpoints.empty());
        driver.enter("newBreakpoint", "at cond/add");
        QCOMPARE(driver.settings().breakpoints.at(0).node, std::string("while/cond/add"));

        driver.answer([&] { driver.clickButton("Edit…"); },
                      [](QDialog &dialog) { NamingDriver::fillIn(dialog, {"half", "", "n == 16"}); });
        QCOMPARE(driver.settings().breakpoints.size(), 1U);
        driver.press(run);
        QCOMPARE(driver.stack(), "while[4] › while/cond:then");
    }

    void copiesNames()
    {
        NamingDriver driver({.path = sourcePath("samples/collatz.switchyard.json")});
        driver.chooseForNode(driver.right(), "while/cond/mul", "Copy Name");
        QCOMPARE(QGuiApplication::clipboard()->text(), "while/cond/mul");
        driver.clickRow("outline", "If cond");
        driver.press(QKeySequence::Copy);
        QCOMPARE(QGuiApplication::clipboard()->text(), "while/cond");
    }

    void inputsShowTheirNamedDimensions()
    {
        NamingDriver driver({.path = casePath("exported/script_while_list") / "model.onnx"});
        QCOMPARE(driver.find<QLabel>("type:x").text(), "float32[batch,4]");
    }
};

QTEST_MAIN(TestNaming)
#include "tst_naming.moc"
