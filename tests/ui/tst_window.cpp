#include "core/support/atomic_file.h"
#include "core/support/file_bytes.h"
#include "core/workspace/lineage.h"
#include "core/workspace/search.h"
#include "tests/support/qtest_support.h"
#include "tests/ui/window_driver.h"
#include "ui/base/theme.h"

#include <QClipboard>
#include <QDropEvent>
#include <QInputDialog>
#include <QMessageBox>
#include <QMimeData>
#include <QProcess>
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

ui::OpenRequest openCase(const std::string &name)
{
    return {.path = casePath(name) / "model.pb"};
}

QStringList rowsOf(const QAbstractItemView &view)
{
    QStringList rows;
    const QAbstractItemModel &model = *view.model();
    for (const QModelIndex &index :
         model.match(model.index(0, 0), Qt::DisplayRole, "", -1, Qt::MatchContains | Qt::MatchRecursive))
        rows << index.data().toString();
    return rows;
}

int64_t countOps(const Graph &graph, const std::string &op)
{
    int64_t count = 0;
    for (NodeId id = 0; id < graph.idLimit(); ++id)
        count += graph.find(id) && graph.find(id)->op.name().ends_with(op);
    return count;
}

std::string contentOf(const std::filesystem::path &path)
{
    return std::string(FileBytes::open(path)->view());
}

/// A GraphDef in text of the input "x" and a Cos for each name, one after another.
std::string chainOf(const std::vector<std::string> &names)
{
    std::string text = R"(node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } })";
    for (size_t index = 0; index < names.size(); ++index)
        text += "\nnode { name: '" + names[index] + "' op: 'Cos' input: '" + (index > 0 ? names[index - 1] : "x")
                + "' attr { key: 'T' value { type: DT_FLOAT } } }";
    return text;
}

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

    void firstViewIsReadable_data()
    {
        QTest::addColumn<QString>("name");
        for (const char *name : {"cond/nested_2", "cond/nested_4", "fold/batch_norm_dropout", "rnn/beam_decoder"})
            QTest::newRow(name) << name;
    }

    void firstViewIsReadable()
    {
        QFETCH(QString, name);
        WindowDriver driver({.path = casePath(name.toStdString()) / "model.pb"});
        QCOMPARE(driver.banner(), "");
        for (const ui::GraphPane *pane : {&driver.left(), &driver.right()}) {
            const ui::Canvas &canvas = pane->canvas();
            QVERIFY(canvas.zoom() >= 0.57);
            int cardsInSight = 0;
            for (int index = 0; index < canvas.scene().count(); ++index) {
                cardsInSight += canvas.scene().element(index).kind != diagram::ElementKind::Edge
                                && QRectF(canvas.rect()).contains(canvas.onScreen(index));
            }
            QVERIFY(cardsInSight >= 3);
        }
    }

    void aWidePictureGetsTheRoom()
    {
        WindowDriver driver(openCase("cond/nested_2"));
        QVERIFY(driver.left().width() > driver.right().width());
        for (const ui::GraphPane *pane : {&driver.left(), &driver.right()}) {
            for (int index = 0; index < pane->canvas().scene().count(); ++index)
                QVERIFY(QRectF(pane->canvas().rect()).contains(pane->canvas().onScreen(index)));
        }
    }

    void selectionIsLinked()
    {
        WindowDriver driver(openCase("loop/collatz"));
        driver.clickNode(driver.left(), "while/cond/Merge");
        QCOMPARE(driver.selectedIn(driver.right()), {"while/cond"});
        QVERIFY(driver.inspector().startsWith("Merge while/cond/Merge"));
        QVERIFY(driver.inspector().contains("WHAT CHANGED"));
        QCOMPARE(driver.find<QAbstractItemView>("outline").currentIndex().data(), "If cond");

        driver.clickNode(driver.right(), "while/cond/mul");
        QCOMPARE(driver.selectedIn(driver.left()), {"while/cond/mul"});
        driver.clickLink("cond/add");
        QCOMPARE(driver.selectedIn(driver.right()), {"while/cond/add"});
        driver.press(Qt::ALT | Qt::Key_Left);
        QCOMPARE(driver.selectedIn(driver.right()), {"while/cond/mul"});
        driver.press(Qt::ALT | Qt::Key_Right);
        QCOMPARE(driver.selectedIn(driver.right()), {"while/cond/add"});

        driver.right().setFocus();
        driver.press(Qt::Key_Up);
        QCOMPARE(driver.selectedIn(driver.left()), {"while/cond/mul"});
        driver.press(Qt::Key_Escape);
        QCOMPARE(driver.selectedIn(driver.left()), QStringList());
        QVERIFY(driver.inspector().contains("While 0 → 1"));
    }

    void pansAndZooms()
    {
        WindowDriver driver(openCase("loop/collatz"));
        ui::Canvas &canvas = driver.right().canvas();
        const int input = driver.elementOf(driver.right(), "n");
        const QRectF before = canvas.onScreen(input);
        QTest::mousePress(&canvas, Qt::LeftButton, {}, {100, 100});
        QTest::mouseMove(&canvas, {130, 150});
        QTest::mouseRelease(&canvas, Qt::LeftButton, {}, {130, 150});
        const QRectF moved = canvas.onScreen(input);
        QCOMPARE(moved, before.translated(30, 50));
        QVERIFY(canvas.selected().empty());

        QWheelEvent wheel(moved.center(), {}, {}, {0, 240}, {}, Qt::ControlModifier, Qt::NoScrollPhase, false);
        QApplication::sendEvent(&canvas, &wheel);
        QCOMPARE(canvas.onScreen(input).width(), moved.width() * 1.44);
        QVERIFY((canvas.onScreen(input).center() - moved.center()).manhattanLength() < 1.5);

        const QRectF zoomed = canvas.onScreen(input);
        QNativeGestureEvent pinch(Qt::ZoomNativeGesture, QPointingDevice::primaryPointingDevice(), 2, zoomed.center(),
                                  {}, {}, -0.25, {});
        QApplication::sendEvent(&canvas, &pinch);
        const QRectF pinched = canvas.onScreen(input);
        QCOMPARE(pinched.width(), zoomed.width() * 0.75);
        QVERIFY((pinched.center() - zoomed.center()).manhattanLength() < 1.5);
        QWheelEvent twoFingers({50, 50}, {}, {-7, 11}, {-14, 22}, {}, {}, Qt::ScrollUpdate, false);
        QApplication::sendEvent(&canvas, &twoFingers);
        QVERIFY((canvas.onScreen(input).center() - pinched.center() - QPointF(-7, 11)).manhattanLength() < 0.01);

        driver.press(Qt::CTRL | Qt::Key_0);
        QVERIFY(canvas.scene().bounds().height() * canvas.zoom() <= canvas.height() + 0.5);
    }

    void followsAnEdgeToItsFarEnd()
    {
        WindowDriver driver(openCase("loop/collatz"));
        ui::GraphPane &pane = driver.right();
        const auto clickEdge = [&](double along) {
            const QRectF from = pane.canvas().onScreen(driver.elementOf(pane, "while/cond/mul"));
            const QRectF to = pane.canvas().onScreen(driver.elementOf(pane, "while/cond/add"));
            driver.click(pane.canvas(),
                         QPointF(from.center().x(), std::lerp(from.bottom(), to.top(), along)).toPoint());
            return driver.selectedIn(pane);
        };
        driver.pointAt(pane, "while/cond");
        QCOMPARE(clickEdge(0.25), {"while/cond/add"});
        QCOMPARE(clickEdge(0.75), {"while/cond/mul"});
        QTest::mouseClick(&pane.canvas(), Qt::BackButton);
        QCOMPARE(driver.selectedIn(pane), {"while/cond/add"});
    }

    void findsItsWayByKeysAlone()
    {
        WindowDriver driver(openCase("loop/collatz"));
        const auto after = [&](const QKeySequence &keys) {
            driver.press(keys);
            return driver.selectedIn(driver.right()).join(' ');
        };
        driver.press(Qt::CTRL | Qt::Key_BracketLeft);
        QCOMPARE(after(Qt::CTRL | Qt::Key_L), "while");
        QCOMPARE(after(Qt::CTRL | Qt::Key_L), "while/cond");
        QVERIFY(driver.elementOf(driver.right(), "while/cond/mul") != driver.elementOf(driver.right(), "while/cond"));
        QCOMPARE(after(Qt::CTRL | Qt::Key_Up), "while/Equal");
        QCOMPARE(after(Qt::CTRL | Qt::Key_Left), "while/cond/add");
        QCOMPARE(after(Qt::CTRL | Qt::Key_Up), "while/cond/mul");
        QCOMPARE(after(Qt::CTRL | Qt::Key_Down), "while/cond/add");
        driver.press(Qt::SHIFT | Qt::Key_F10);
        driver.chooseFromMenu("Toggle Breakpoint");
        QVERIFY(driver.window.isWindowModified());
        driver.press(Qt::Key_F6);
        QVERIFY(driver.left().hasFocus());
    }

    void dimsWhatIsUnrelated()
    {
        WindowDriver driver(openCase("loop/collatz"));
        const auto isDim = [&](ui::GraphPane &pane, const char *name) {
            return pane.canvas().overlay().fades(driver.elementOf(pane, name));
        };
        driver.clickNode(driver.right(), "while/cond/mul");
        driver.press(Qt::CTRL | Qt::Key_D);
        for (ui::GraphPane *pane : {&driver.left(), &driver.right()})
            QVERIFY(!isDim(*pane, "n") && !isDim(*pane, "while/cond/add"));
        QVERIFY(isDim(driver.right(), "while/add"));
        driver.press(Qt::Key_Escape);
        QVERIFY(!isDim(driver.right(), "while/add"));
    }

    void keepsTheHeadingOfAWideBoxInSight()
    {
        WindowDriver driver(openCase("cond/nested_2"));
        ui::Canvas &canvas = driver.right().canvas();
        const int cond = driver.elementOf(driver.right(), "cond");
        canvas.zoomBy(3 / canvas.zoom());
        canvas.panBy(
            QPointF(canvas.width() / 2.0 - canvas.onScreen(cond).center().x(), 10 - canvas.onScreen(cond).top()));
        QVERIFY(canvas.onScreen(cond).left() < -300);
        const QImage header = canvas.grab({0, 20, 120, 50}).toImage();
        int lettered = 0;
        for (int x = 0; x < header.width(); ++x)
            lettered += header.pixelColor(x, header.height() / 2).lightness() > 200;
        QVERIFY(lettered > 0 && lettered < header.width() / 2);
    }

    void aPannedViewLooksFreshlyPainted()
    {
        WindowDriver driver(openCase("cond/nested_4"));
        ui::Canvas &canvas = driver.left().canvas();
        canvas.zoomBy(1.7);
        for (const QPointF step : {QPointF(0, -40), {-70, -90}, {130, 35}, {-20, -150}}) {
            canvas.panBy(step);
            driver.settle();
        }
        const QImage panned = canvas.grab().toImage();
        QEvent restyled(QEvent::StyleChange);
        QApplication::sendEvent(&canvas, &restyled);
        const QImage fresh = canvas.grab().toImage();
        int inked = 0;
        int different = 0;
        for (int y = 0; y < fresh.height(); ++y) {
            for (int x = 0; x < fresh.width(); ++x) {
                inked += qGray(fresh.pixel(x, y)) < 200;
                different += std::abs(qGray(fresh.pixel(x, y)) - qGray(panned.pixel(x, y))) > 40;
            }
        }
        QVERIFY(inked > 2000);
        QCOMPARE(different, 0);
    }

    void paintsOnlyWhatIsOnScreen()
    {
        WindowDriver driver(openCase("cond/nested_4"));
        const ui::Scene &scene = driver.left().canvas().scene();
        const QRectF area(0, scene.bounds().height() / 2, scene.bounds().width(), 80);
        const std::vector<int> painted = scene.elementsIn(area, 1);
        QVERIFY(std::ssize(painted) < scene.count() / 2);
        for (int index = 0; index < scene.count(); ++index)
            QVERIFY(!ui::toQt(scene.element(index).bounds).intersects(area)
                    || std::ranges::binary_search(painted, index));
    }

    void boxesOpenAndCloseInPlace()
    {
        WindowDriver driver(openCase("loop/collatz"));
        ui::GraphPane &pane = driver.right();
        const auto toggle = [&] {
            QTest::mouseDClick(&pane.canvas(), Qt::LeftButton, {}, driver.pointAt(pane, "while/cond"));
            driver.settle();
            return pane.canvas().onScreen(driver.elementOf(pane, "while/cond"));
        };
        driver.pointAt(pane, "while/cond");
        const QRectF open = pane.canvas().onScreen(driver.elementOf(pane, "while/cond"));
        const QRectF closed = toggle();
        QCOMPARE(driver.elementOf(pane, "while/cond/mul"), driver.elementOf(pane, "while/cond"));
        QVERIFY(closed.height() < open.height() / 2);
        QVERIFY(std::abs(closed.top() - open.top()) <= 1 && std::abs(closed.center().x() - open.center().x()) <= 1);
        driver.click(pane.canvas(), (closed.topRight() + QPointF(-10, 10)).toPoint());
        QCOMPARE(pane.canvas().onScreen(driver.elementOf(pane, "while/cond")).size(), open.size());
    }

    void entersRegionsWithABreadcrumb()
    {
        WindowDriver driver(openCase("loop/collatz"));
        QCOMPARE(rowsOf(driver.find<QAbstractItemView>("outline")),
                 QStringList({"collatz/model.pb", "While while", "condition", "body", "If cond", "then", "else"}));
        const auto isShown = [&](const char *name) {
            const NodeId node = findNodeNamed(driver.conversion().after(), name)->id;
            return driver.right().canvas().scene().picture().find(node) != diagram::noElement;
        };
        driver.clickRow("outline", "else");
        QVERIFY(driver.selectedIn(driver.left()).contains("while/cond/mul"));
        driver.press(Qt::ALT | Qt::Key_Down);
        QVERIFY(isShown("while/cond/mul") && !isShown("while/cond/floordiv"));
        driver.clickButton("while: body", &driver.right());
        QVERIFY(isShown("while/cond/floordiv") && !isShown("n"));
        driver.press(Qt::ALT | Qt::Key_Up);
        QVERIFY(isShown("n"));
    }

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
        driver.trigger("&Undo Pin or Cut");
        driver.settle();
        QVERIFY(driver.conversion().after().outputNames == serving);
    }

    void showsAFrameWithoutOpeningItsEnters()
    {
        WindowDriver driver(openCase("rnn/beam_decoder"));
        driver.press(Qt::CTRL | Qt::Key_L);
        const ui::Canvas &canvas = driver.left().canvas();
        const diagram::Element &first = canvas.scene().element(canvas.selected().front());
        QVERIFY(first.key.starts_with("bank") && !first.open);
        QVERIFY(QRectF(canvas.rect()).contains(canvas.onScreen(canvas.selected().front())));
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

    void searchesThroughClosedBoxes()
    {
        WindowDriver driver(openCase("loop/collatz"));
        driver.press(Qt::CTRL | Qt::Key_BracketLeft);
        QCOMPARE(driver.elementOf(driver.right(), "while/cond/floordiv"), driver.elementOf(driver.right(), "while"));
        driver.press(QKeySequence::Find);
        QTest::keyClicks(QApplication::focusWidget(), "floordiv");
        driver.settle();
        QVERIFY(driver.find("searchHits").isVisible());
        driver.press(Qt::Key_Return);
        QCOMPARE(driver.selectedIn(driver.right()), {"while/cond/floordiv"});
        const ui::Canvas &canvas = driver.right().canvas();
        QVERIFY(QRectF(canvas.rect()).contains(canvas.onScreen(canvas.selected().front())));
    }

    void searchMatches_data()
    {
        QTest::addColumn<QString>("query");
        QTest::addColumn<QString>("first");
        QTest::newRow("a whole name before a part") << "n" << "n";
        QTest::newRow("an op, in any case") << "GREATER" << "while/Greater";
        QTest::newRow("every word, one a dtype") << "bool /equal" << "while/Equal";
        QTest::newRow("a node that conversion removed") << "loopcond" << "while/LoopCond";
        QTest::newRow("a regular expression") << "/^while.*/m.l$/" << "while/cond/mul";
        QTest::newRow("nothing") << "float64" << "";
    }

    void searchMatches()
    {
        QFETCH(QString, query);
        QFETCH(QString, first);
        const auto conversion = convert(loadModel(casePath("loop/collatz") / "model.pb"), {});
        const SearchResult result = searchNodes(*conversion, Stage::After, query.toStdString());
        QCOMPARE(result.hits.empty() ? "" : result.hits[0].name, first.toStdString());
        VERIFY_CONTAINS(errorOf([&] { searchNodes(*conversion, Stage::After, "/(/"); }), "regular expression");
    }

    void lineageLeavesOutWhatIsUnrelated()
    {
        const auto conversion = convert(loadModel(casePath("loop/collatz") / "model.pb"), {});
        const auto idOf = [&](const char *name) { return findNodeNamed(conversion->after(), name)->id; };
        const std::vector<bool> lineage = lineageOf(conversion->after(), std::vector{idOf("while/add")});
        QVERIFY(lineage[idOf("while")] && !lineage[idOf("while/cond/mul")]);
        const std::vector<bool> ofMul = lineageOf(conversion->after(), std::vector{idOf("while/cond/mul")});
        QVERIFY(ofMul[idOf("n")] && ofMul[idOf("while/Maximum")] && !ofMul[idOf("while/add")]);
    }

    void warningsLeadToTheirNode()
    {
        const std::filesystem::path path = scratch("race.pbtxt");
        writeFileAtomically(path, R"(
            node { name: "a" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
            node { name: "b" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
            node { name: "race" op: "Merge" input: "a" input: "b" })");
        WindowDriver driver(openCase("cond/nested_2"));
        QVERIFY(!driver.find("problems").isVisible());
        driver.answerFileDialog(QKeySequence::Open, path);
        driver.clickRow("problems", "race");
        QCOMPARE(driver.selectedIn(driver.left()), {"race"});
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
        QDragEnterEvent enter({600, 20}, Qt::CopyAction, &data, Qt::LeftButton, {});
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

    void marksChangesBetweenStagesAndFiles()
    {
        WindowDriver driver(openCase("loop/collatz"));
        driver.press(Qt::CTRL | Qt::Key_K);
        QCOMPARE(signOf(driver, driver.left(), "while/cond/Merge"), "−");
        QCOMPARE(signOf(driver, driver.right(), "while/cond"), "+");
        driver.press(Qt::CTRL | Qt::Key_K);

        driver.answerFileDialog(Qt::CTRL | Qt::SHIFT | Qt::Key_K, sourcePath("samples/collatz.pbtxt"));
        QCOMPARE(signOf(driver, driver.left(), "while/cond/half"), "−");
        QCOMPARE(signOf(driver, driver.right(), "while/Maximum"), "+");
        driver.clickNode(driver.left(), "while/cond/mul");
        QCOMPARE(driver.selectedIn(driver.right()), {"while/cond/mul"});
        driver.clickButton("Stop comparing");
        QCOMPARE(driver.left().title(), "Before");
        QVERIFY(signOf(driver, driver.right(), "while/Maximum") != "+");
    }

    void marksACardWhoseConstantDiffers()
    {
        for (const std::string factor : {"2", "3"})
            writeFileAtomically(scratch(QString("times%1.pbtxt").arg(factor.c_str())), chainOf({"a"}) + R"(
                node { name: "k" op: "Const" attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: )"
                                                                                           + factor + R"( } } } }
                node { name: "product" op: "Mul" input: ["a", "k"] attr { key: "T" value { type: DT_FLOAT } } })");
        WindowDriver driver({.path = scratch("times2.pbtxt")});
        driver.answerFileDialog(Qt::CTRL | Qt::SHIFT | Qt::Key_K, scratch("times3.pbtxt"));
        QCOMPARE(signOf(driver, driver.right(), "product"), "~");
        QCOMPARE(driver.right().subtitle(), "~ 1 changed");
        // The other model has no such stage.
        driver.press(Qt::ALT | Qt::Key_5);
        QCOMPARE(driver.left().title(), "After");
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
        const auto view = [&](const QString &pin) {
            return QProcess::execute(fromPath(programPath("switchyard")),
                                     {"view", fromPath(casePath("cond/nested_2") / "model.pb"), "--set", pin, "--theme",
                                      "dark", "--screenshot", fromPath(scratch("shot.png"))});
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
