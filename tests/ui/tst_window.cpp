#include "core/support/atomic_file.h"
#include "core/support/file_bytes.h"
#include "tests/support/qtest_support.h"
#include "tests/ui/child_process.h"
#include "tests/ui/window_models.h"

#include <QClipboard>
#include <QDropEvent>
#include <QMessageBox>
#include <QMimeData>
#include <QPushButton>
#include <QSemaphore>
#include <QSplitter>
#include <QTextDocumentFragment>
#include <QThreadPool>
#include <QToolTip>

using namespace switchyard;
using namespace switchyard::test;
using ui::fromPath;
using ui::toPath;

namespace {

std::string contentOf(const std::filesystem::path &path)
{
    return std::string(FileBytes::open(path)->view());
}

void pressButton(QDialog &dialog, QMessageBox::StandardButton button)
{
    QTest::mouseClick(static_cast<QMessageBox &>(dialog).button(button), Qt::LeftButton);
}

} // namespace

class TestWindow : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;
    std::filesystem::path scratch(const QString &name) const { return toPath(m_folder.filePath(name)); }

private slots:
    void initTestCase() { setUpWindowTests(); }
    void cleanup() { QSettings().clear(); }

    void namesStayText()
    {
        const QString name = "<b>x<img src=y>&amp;";
        writeFileAtomically(scratch("<i>markup.pbtxt"), chainOf({name.toStdString()}) + R"(
            node { name: "<img src=z>" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
            node { name: "<h1>race" op: "Merge" input: ["<img src=z>", "<b>x<img src=y>&amp;"] })");
        WindowDriver driver({.path = scratch("<i>markup.pbtxt")});
        QVERIFY(driver.inspector().contains("<i>markup.pbtxt"));
        driver.enter("search", "src=y");
        QVERIFY(driver.inspector().contains(name) && driver.inspector().contains("<h1>race"));

        const auto asShown = [](const QString &toolTip) {
            return Qt::mightBeRichText(toolTip) ? QTextDocumentFragment::fromHtml(toolTip).toPlainText() : toolTip;
        };
        const QPoint point = driver.pointAt(driver.right(), name.toStdString());
        QHelpEvent help(QEvent::ToolTip, point, driver.right().canvas().mapToGlobal(point));
        QApplication::sendEvent(&driver.right().canvas(), &help);
        QVERIFY(asShown(QToolTip::text()).contains(name));
        for (const auto &[view, text] :
             {std::pair("searchHits", "<img src=y>"), {"problems", "<h1>race"}, {"outline", "<i>markup"}})
            QVERIFY2(asShown(driver.find<QAbstractItemView>(view).model()->index(0, 0).data(Qt::ToolTipRole).toString())
                         .contains(text),
                     view);
        int labels = 0;
        for (const QLabel *label : driver.window.findChildren<QLabel *>()) {
            if (label->text().contains("<img src=z>") && label->objectName() != "qtooltip_label") {
                QVERIFY(label->textFormat() == Qt::PlainText && asShown(label->toolTip()).contains("<img src=z>"));
                ++labels;
            }
        }
        QCOMPARE(labels, 1);
        driver.answerFileDialog(Qt::CTRL | Qt::Key_E, scratch("markup.svg"));
        const std::string svg = contentOf(scratch("markup.svg"));
        QVERIFY(svg.find("<img") == std::string::npos && svg.find("&lt;img src=z&gt;") != std::string::npos);
    }

    void failedOpenKeepsTheModel()
    {
        writeFileAtomically(scratch("notes.pb"), "These are not the bytes of a graph.");
        WindowDriver driver({.path = scratch("missing.pb")});
        QVERIFY(driver.banner().contains("missing.pb"));
        QVERIFY(driver.find("sample:cond").isVisible());

        driver.click(driver.find("sample:cond"));
        QCOMPARE(driver.banner(), "");
        driver.answerFileDialog(QKeySequence::Open, scratch("notes.pb"));
        QVERIFY(driver.banner().contains("notes.pb"));
        QCOMPARE(driver.window.document().title(), "cond.pb");

        driver.press(Qt::CTRL | Qt::Key_W);
        driver.clickRow("recentFiles", "cond.switchyard.json");
        QVERIFY(driver.right().isVisible());
    }

    void newestRequestWinsAndCanBeCancelled()
    {
        WindowDriver driver(openCase("cond/simple"));
        ui::Document &document = driver.window.document();
        document.open({.path = casePath("rnn/beam_decoder") / "model.pb"});
        document.open(openCase("loop/counter"));
        driver.settle();
        QCOMPARE(document.title(), "counter/model.pb");

        document.open(openCase("cond/simple"));
        document.cancel();
        ui::Job::threads().waitForDone();
        driver.settle();
        QCOMPARE(document.title(), "counter/model.pb");
    }

    void showsProgressThatCanBeCancelled()
    {
        WindowDriver driver(openCase("loop/counter"));
        // With every thread taken, the work is slow for as long as we like.
        QThreadPool &pool = ui::Job::threads();
        QSemaphore gate;
        const int threads = pool.maxThreadCount();
        for (int thread = 0; thread < threads; ++thread)
            pool.start([&gate] { gate.acquire(); });
        driver.window.document().open(openCase("cond/simple"));
        QWidget &strip = driver.find("activity");
        const bool isShown = QTest::qWaitFor([&] { return strip.isVisible(); }, 30'000);
        const QString said = strip.findChild<QLabel *>()->text();
        QTest::mouseClick(strip.findChild<QAbstractButton *>(), Qt::LeftButton);
        gate.release(threads);
        pool.waitForDone();
        driver.settle();
        QVERIFY(isShown && !strip.isVisible());
        QCOMPARE(said, "Opening model.pb: reading…");
        QCOMPARE(driver.window.document().title(), "counter/model.pb");
    }

    void opensADroppedFileAndReloadsIt()
    {
        const std::filesystem::path path = scratch("dropped.pb");
        writeFileAtomically(path, contentOf(casePath("cond/simple") / "model.pb"));
        WindowDriver driver;
        QMimeData data;
        data.setUrls({QUrl::fromLocalFile(fromPath(path))});
        QDragEnterEvent enter(QPoint(600, 20), Qt::CopyAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(&driver.window, &enter);
        QDropEvent drop({600, 20}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(&driver.window, &drop);
        driver.settle();
        QCOMPARE(countOps(driver.conversion().after(), "If"), 1);

        writeFileAtomically(path, contentOf(casePath("cond/nested_2") / "model.pb"));
        QTRY_COMPARE_WITH_TIMEOUT(countOps(driver.conversion().after(), "If"), 3, 60'000);
    }

    void keepsTheWeightsOfAFileThatIsCutShort()
    {
        const std::string weights(20 << 20, 'w');
        writeFileAtomically(scratch("weights"), weights);
        const WindowDriver driver;
        const auto open = FileBytes::open(scratch("weights"));
        resize_file(scratch("weights"), 0);
        QVERIFY(open->view() == weights);
    }

    void reloadsASavedModelThatIsReplaced()
    {
        const auto put = [&](const char *name) {
            remove_all(scratch("exported"));
            copy(casePath(name) / "saved_model", scratch("exported"), std::filesystem::copy_options::recursive);
        };
        put("format/saved_model_nested_dict");
        WindowDriver driver({.path = scratch("exported")});
        put("format/saved_model_two_signatures");
        QTRY_COMPARE_WITH_TIMEOUT(driver.conversion().model->file.signatures.size(), 2, 60'000);
    }

    void savesTheConvertedModel()
    {
        WindowDriver driver(openCase("cond/nested_2"));
        driver.answerFileDialog(Qt::CTRL | Qt::Key_M, scratch("converted"));
        const auto saved = loadModel(scratch("converted.pb"));
        QCOMPARE(countOps(saved->file.graph, "Switch"), 0);
        QCOMPARE(countOps(saved->file.graph, "If"), 3);
    }

    void showsAnInvalidModel()
    {
        WindowDriver driver({.path = sourcePath("tests/app/data/invalid/half_loop_mismatch.onnx")});
        const Fault &fault = driver.conversion().faults().back();
        const QString cause = ui::toQt(fault.diagnostic.cause);
        QVERIFY(driver.banner().startsWith("This model is invalid"));
        QCOMPARE(driver.right().title(), "As read");
        QVERIFY(driver.left().isHidden());

        driver.clickRow("problems", cause);
        QCOMPARE(driver.selectedIn(driver.right()), QStringList{ui::toQt(fault.diagnostic.node)});
        QVERIFY(driver.inspector().contains("FAULT " + cause));
        const diagram::DisplayList &picture = driver.right().canvas().scene().picture();
        QVERIFY(picture.elements[picture.find(fault.node)].tooltip.ends_with(fault.diagnostic.cause));

        driver.press(Qt::Key_F5);
        QVERIFY(driver.banner().contains(ui::toQt(driver.conversion().faults().front().diagnostic.cause)));
        driver.press(Qt::CTRL | Qt::Key_M);
        QVERIFY(driver.banner().contains("cannot be converted, saved or run"));
    }

    void exportsPictures_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("holds");
        QTest::newRow("SVG") << "picture.svg" << ">FloorMod<";
        QTest::newRow("PNG") << "picture.png" << "IHDR";
        QTest::newRow("PDF") << "picture.pdf" << "%PDF";
    }

    void exportsPictures()
    {
        QFETCH(QString, name);
        QFETCH(QString, holds);
        WindowDriver driver(openCase("loop/collatz"));
        driver.answerFileDialog(Qt::CTRL | Qt::Key_E, scratch(name));
        QVERIFY(contentOf(scratch(name)).find(holds.toStdString()) != std::string::npos);
    }

    void exportsTheSelection()
    {
        WindowDriver driver(openCase("loop/collatz"));
        driver.clickRow("outline", "else");
        driver.answer([&] { driver.trigger("Export Selec&tion…"); },
                      [&](QDialog &dialog) { WindowDriver::typeFileName(dialog, scratch("else.svg")); });
        const std::string svg = contentOf(scratch("else.svg"));
        QVERIFY(svg.find(">Mul<") != std::string::npos && svg.find(">FloorDiv<") == std::string::npos);

        driver.right().setFocus();
        driver.press(QKeySequence::Copy);
        QCOMPARE(QGuiApplication::clipboard()->mimeData()->data("image/svg+xml").toStdString(), svg);
        const QSize part = QGuiApplication::clipboard()->image().size();
        driver.press(Qt::CTRL | Qt::SHIFT | Qt::Key_C);
        QVERIFY(!part.isEmpty() && QGuiApplication::clipboard()->image().height() > part.height());
    }

    void asksAboutUnsavedChanges()
    {
        WindowDriver driver(openCase("cond/nested_2"));
        driver.enter("value:p", "true");
        driver.click(driver.find("pin:p"));
        QVERIFY(driver.window.isWindowModified());
        driver.answer([&] { driver.window.close(); },
                      [](QDialog &dialog) { pressButton(dialog, QMessageBox::Cancel); });
        QVERIFY(driver.window.isVisible());

        driver.answerFileDialog(QKeySequence::Save, scratch("pinned"));
        QVERIFY(driver.window.close());
        WindowDriver reopened({.path = scratch("pinned.switchyard.json")});
        QCOMPARE(countOps(reopened.conversion().after(), "If"), 1);
    }

    void switchesTheme()
    {
        WindowDriver driver(openCase("cond/simple"));
        const auto lightness = [&] { return driver.right().canvas().grab().toImage().pixelColor(1, 1).lightness(); };
        driver.press(Qt::CTRL | Qt::SHIFT | Qt::Key_D);
        QVERIFY(lightness() < 60);
        driver.press(Qt::CTRL | Qt::SHIFT | Qt::Key_D);
        QVERIFY(lightness() > 240);
    }

    void remembersItsLayout()
    {
        int dragged = 0;
        {
            WindowDriver first(openCase("cond/simple"));
            auto &columns = *qobject_cast<QSplitter *>(first.find("inspector").parentWidget());
            QTest::mousePress(columns.handle(1), Qt::LeftButton, {}, {1, 100});
            QTest::mouseMove(columns.handle(1), {51, 100});
            QTest::mouseRelease(columns.handle(1), Qt::LeftButton, {}, {1, 100});
            first.press(Qt::CTRL | Qt::Key_I);
            first.press(Qt::CTRL | Qt::Key_Backslash);
            dragged = first.find("outline").width();
            QVERIFY(dragged > ui::WindowLayout().sideBarWidth + 40);
            QVERIFY(first.window.close());
        }
        QCOMPARE(QSettings().allKeys().join(' '),
                 "files/recent version window/geometry window/inspector window/inspector_width window/side_bar "
                 "window/side_bar_width window/side_by_side window/tabs_height");
        WindowDriver second(openCase("cond/simple"));
        QVERIFY(!second.find("inspector").isVisible() && !second.left().isVisible());
        QCOMPARE(second.find("outline").width(), dragged);

        QSettings().setValue("version", 2);
        QVERIFY(ui::rememberedLayout().showsInspector);
        QVERIFY(second.window.close());
        QCOMPARE(QSettings().value("version").toInt(), 2);
    }

    void viewCommandTakesAScreenshot()
    {
        const auto view = [&](const std::string &pin) {
            const std::string model = casePath("cond/nested_2") / "model.pb";
            return runSwitchyard({"view", model, "--set", pin, "--theme", "dark", "--screenshot", scratch("shot.png")})
                .status;
        };
        QCOMPARE(view("nobody=1"), 1);
        QVERIFY(!exists(scratch("shot.png")));
        QCOMPARE(view("p=true"), 0);
        const QImage shot(fromPath(scratch("shot.png")));
        QVERIFY(shot.width() >= 800 && shot.pixelColor(1, 1).lightness() < 60);

        qputenv("QT_SCALE_FACTOR", "2");
        const int status = view("p=true");
        qunsetenv("QT_SCALE_FACTOR");
        QCOMPARE(status, 0);
        const QImage sharp(fromPath(scratch("shot.png")));
        QCOMPARE(sharp.size(), shot.size() * 2);
        QVERIFY(sharp != shot.scaled(sharp.size()));
    }
};

QTEST_MAIN(TestWindow)
#include "tst_window.moc"
