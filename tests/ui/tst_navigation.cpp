#include "core/support/atomic_file.h"
#include "core/views/lineage.h"
#include "core/views/search.h"
#include "tests/support/qtest_support.h"
#include "tests/ui/window_models.h"

using namespace switchyard;
using namespace switchyard::test;
using ui::toPath;

namespace {

QStringList rowsOf(const QAbstractItemView &view)
{
    QStringList rows;
    const QAbstractItemModel &model = *view.model();
    for (const QModelIndex &index :
         model.match(model.index(0, 0), Qt::DisplayRole, "", -1, Qt::MatchContains | Qt::MatchRecursive))
        rows << index.data().toString();
    return rows;
}

} // namespace

class TestNavigation : public QObject {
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

    void showsAFrameWithoutOpeningItsEnters()
    {
        WindowDriver driver(openCase("rnn/beam_decoder"));
        driver.press(Qt::CTRL | Qt::Key_L);
        const ui::Canvas &canvas = driver.left().canvas();
        const diagram::Element &first = canvas.scene().element(canvas.selected().front());
        QVERIFY(first.key.starts_with("bank") && !first.open);
        QVERIFY(QRectF(canvas.rect()).contains(canvas.onScreen(canvas.selected().front())));
    }

    void describesAModuleAndGoesFlat()
    {
        WindowDriver driver({.path = casePath("exported/dynamo_llama_step") / "model.onnx"});
        ui::Canvas &canvas = driver.right().canvas();
        canvas.zoomToFit();
        driver.click(canvas, canvas.onScreen(driver.elementOf(driver.right(), "node_silu")).center().toPoint());
        QVERIFY2(driver.inspector().startsWith("mlp layers.0/mlp"), qPrintable(driver.inspector()));
        QVERIFY(driver.inspector().contains("LlamaMLP") && driver.inspector().contains("gate_proj"));

        const auto countGroups = [&] {
            return std::ranges::count(canvas.scene().picture().elements, diagram::ElementKind::Group,
                                      &diagram::Element::kind);
        };
        driver.press(Qt::CTRL | Qt::Key_G);
        QCOMPARE(countGroups(), 0);
        driver.press(Qt::CTRL | Qt::Key_G);
        QVERIFY(countGroups() > 0);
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
        QCOMPARE(driver.selectedIn(driver.right()), {"race"});

        // A hidden pane is not laid out, but has caught up once it is shown.
        QVERIFY(driver.left().isHidden() && !driver.left().isDrawn());
        driver.press(Qt::CTRL | Qt::Key_Backslash);
        QCOMPARE(driver.selectedIn(driver.left()), {"race"});
    }
};

QTEST_MAIN(TestNavigation)
#include "tst_navigation.moc"
