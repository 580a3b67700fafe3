#include "core/diagram/hierarchy.h"
#include "tests/support/qtest_support.h"
#include "tests/ui/debug_driver.h"

#include <QMenuBar>
#include <QTabBar>

using namespace switchyard;
using namespace switchyard::test;

class TestSpace : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { setUpWindowTests(); }

    /// That is 1600 by 1000 pixels at a scale of 2.
    void fitsASmallScreen_data()
    {
        QTest::addColumn<QString>("name");
        for (const char *name : {"collatz", "decoder", "beam_decoder"})
            QTest::newRow(name) << name;
    }

    void fitsASmallScreen()
    {
        QFETCH(QString, name);
        const QSize room(800, 500);
        WindowDriver driver;
        driver.window.fitInto(room);
        driver.window.document().open(sample(name.toStdString()));
        driver.settle();
        driver.press(Qt::Key_F8);
        QCOMPARE(driver.window.size(), room);
        const auto &tabs = driver.find<ui::Tabs>();
        QVERIFY(tabs.height() >= 120);
        QCOMPARE(tabs.mapTo(&driver.window, tabs.rect().bottomRight()), driver.window.rect().bottomRight());
        QVERIFY(driver.right().canvas().width() >= 380 && driver.right().canvas().height() >= 100);
        for (const QAbstractButton *button : driver.window.findChildren<QAbstractButton *>()) {
            if (button->isVisible()
                && QStringList{"Continue", "Next iteration", "Stop", "after"}.contains(button->text()))
                QVERIFY2(button->visibleRegion().boundingRect().width()
                             >= std::min(button->minimumSizeHint().width(), button->maximumWidth()),
                         qPrintable(button->text()));
        }
    }

    void theToolsOfATabAreNeverCut()
    {
        WindowDriver driver(sample("beam_decoder"));
        driver.press(Qt::Key_F5);
        for (const int width : {800, 1600, 1000}) {
            driver.window.resize(width, 700);
            driver.settle();
            QStringList whole;
            for (const QToolButton *button : driver.find<ui::Tabs>().findChildren<QToolButton *>()) {
                if (button->visibleRegion().boundingRect().width() >= button->sizeHint().width())
                    whole << button->text();
            }
            for (const char *text : {"Previous cell", "Next cell", "Whole walk", "Export…", "Vocabulary…", "Tensors…"})
                QVERIFY2(whole.contains(text), qPrintable(QString("%1 at %2").arg(text).arg(width)));
            const auto &form = *driver.right().findChild<ui::Segments *>();
            QCOMPARE(form.visibleRegion().boundingRect().width(), form.sizeHint().width());
        }
    }

    void opensATransformerFromItsEmbeddingToItsHead_data()
    {
        QTest::addColumn<QString>("name");
        for (const char *name : {"trace_llama_step", "script_gpt2_greedy", "ort_beam_search"})
            QTest::newRow(name) << name;
    }

    void opensATransformerFromItsEmbeddingToItsHead()
    {
        QFETCH(QString, name);
        WindowDriver driver({casePath("exported/" + name.toStdString()) / "model.onnx"});
        driver.window.resize(1440, 900);
        driver.settle();
        const ui::Canvas &canvas = driver.right().canvas();
        int ends = 0;
        for (int index = 0; index < canvas.scene().count(); ++index) {
            const int box = canvas.scene().element(index).box;
            const std::string title = box < 0 ? "" : canvas.scene().picture().hierarchy->boxes[box].title;
            if (title == "wte" || title == "embed_tokens" || title == "lm_head")
                ends += QRectF(canvas.rect()).contains(canvas.onScreen(index));
        }
        QCOMPARE(ends, 2);
    }

    void theBottomPanelGivesItsRoomBack()
    {
        WindowDriver driver(sample("beam_decoder"));
        driver.press(Qt::Key_F5);
        auto &tabs = driver.find<ui::Tabs>();
        QTabBar &bar = *tabs.findChild<QTabBar *>();
        const auto clickTab = [&](const QString &title) {
            for (int index = 0; index < bar.count(); ++index) {
                if (bar.tabText(index).startsWith(title))
                    driver.click(bar, bar.tabRect(index).center());
            }
        };
        const int tall = tabs.height();
        QVERIFY(tall > tabs.usualHeight());
        clickTab("Iterations");
        QCOMPARE(tabs.height(), tabs.usualHeight());
        clickTab("Iterations");
        QVERIFY(tabs.height() < 2 * bar.height());
        clickTab("Beams");
        QCOMPARE(tabs.height(), tall);
        driver.press(Qt::CTRL | Qt::Key_QuoteLeft);
        QVERIFY(tabs.isFolded());
    }

    void showsOnePaneIfLittleChanged_data()
    {
        QTest::addColumn<QString>("path");
        QTest::addColumn<bool>("hasTwo");
        for (const char *name : {"trace_bert", "script_gpt2_greedy", "qdq_cnn"})
            QTest::newRow(name) << QString("tests/cases/exported/%1/model.onnx").arg(name) << false;
        QTest::newRow("Switches became an If") << "samples/cond.pb" << true;
    }

    void showsOnePaneIfLittleChanged()
    {
        QFETCH(QString, path);
        QFETCH(bool, hasTwo);
        WindowDriver driver({sourcePath(path.toStdString())});
        QCOMPARE(driver.left().isVisible(), hasTwo);
    }

    void noTwoActionsShareAKey()
    {
        WindowDriver driver(sample("collatz"));
        QMap<QKeySequence, QString> owners;
        const auto claim = [](QMap<QKeySequence, QString> &taken, const QKeySequence &keys, const QAction *action) {
            QVERIFY2(keys.isEmpty() || !taken.contains(keys),
                     qPrintable(keys.toString() + ": " + taken.value(keys) + " and " + action->text()));
            taken[keys] = action->text();
        };
        for (const QAction *action : driver.window.findChildren<QAction *>()) {
            for (const QKeySequence &keys : action->shortcuts())
                claim(owners, keys, action);
        }
        QVERIFY(owners.size() > 60);
        for (const QAction *title : driver.find<QMenuBar>().actions())
            claim(owners, QKeySequence::mnemonic(title->text()), title);
        for (const QMenu *menu : driver.window.findChildren<QMenu *>()) {
            QMap<QKeySequence, QString> letters;
            for (const QAction *action : menu->actions())
                claim(letters, QKeySequence::mnemonic(action->text()), action);
        }
    }

    void aKeyThatCannotActSaysWhy_data()
    {
        QTest::addColumn<bool>("isOpen");
        QTest::addColumn<QString>("keys");
        QTest::addColumn<QString>("reason");
        for (const char *keys : {"F5", "Ctrl+S", "Ctrl+2"})
            QTest::addRow("%s with no model", keys) << false << keys << "Open a model";
        for (const auto &[keys, reason] : {std::pair("Ctrl+F11", "needs a run"),
                                           {"F7", "needs a run"},
                                           {"Ctrl+Z", "left to undo"},
                                           {"Ctrl+Up", "Select a node"},
                                           {"Ctrl+Right", "Go along an edge"},
                                           {"Alt+Down", "Select a loop"},
                                           {"Alt+Left", "history"},
                                           {"F3", "Search for something"},
                                           {"Ctrl+6", "no stage"}})
            QTest::newRow(keys) << true << keys << reason;
    }

    void aKeyThatCannotActSaysWhy()
    {
        QFETCH(bool, isOpen);
        QFETCH(QString, keys);
        QFETCH(QString, reason);
        WindowDriver driver(isOpen ? sample("collatz") : ui::OpenRequest());
        QVERIFY(!driver.window.findChild<QLabel *>("whyNot"));
        driver.press(QKeySequence(keys));
        VERIFY_CONTAINS(driver.find<QLabel>("whyNot").text().toStdString(), reason.toStdString());
    }
};

QTEST_MAIN(TestSpace)
#include "tst_space.moc"
