#include "core/support/atomic_file.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"
#include "tests/ui/window_models.h"
#include "ui/base/row_list.h"
#include "ui/debugger/debugger.h"

using namespace switchyard;
using namespace switchyard::test;

namespace {

/// The window on the second of two models, compared with the first.
struct ComparingDriver : WindowDriver {
    ComparingDriver(const std::filesystem::path &first, const ui::OpenRequest &second) : WindowDriver(second)
    {
        answerFileDialog(Qt::CTRL | Qt::SHIFT | Qt::Key_K, first);
    }

    QStringList differences()
    {
        QStringList titles;
        const QAbstractItemModel &model = *find<ui::RowView>("differences").model();
        for (int row = 0; row < model.rowCount(); ++row)
            titles << model.index(row, 0).data().toString();
        return titles;
    }

    QString verdict() { return find<QLabel>("verdict").text(); }
    QRectF onScreen(ui::GraphPane &pane, const std::string &name)
    {
        return pane.canvas().onScreen(elementOf(pane, name));
    }

    /// The number that the colouring writes on a node; "" if there is none.
    std::string errorOn(ui::GraphPane &pane, const std::string &name)
    {
        const diagram::Rect bounds = pane.canvas().scene().element(elementOf(pane, name)).bounds;
        for (const diagram::Element &mark : pane.canvas().overlay().marks) {
            const auto *text = std::get_if<diagram::TextRun>(&mark.primitives.back());
            if (text && text->text.ends_with('%') && mark.bounds.overlaps(bounds))
                return text->text;
        }
        return {};
    }
};

/// A frame that doubles x five times, but never beyond the limit.
std::string loopWith(const std::string &limit)
{
    return "x: float; zero = 0; five = 5; k = Enter zero @loop; e = Enter x @loop; n = Enter five @@loop;"
           "i = Merge k ni; v = Merge e nv; less = Less i n; c = LoopCond less; si = Switch i c; sv = Switch v c;"
           "b = Identity si:1; one = 1 ^b; add = AddV2 b one; ni = NextIteration add T=DT_INT32; limit = "
           + limit
           + " ^b; twice = AddV2 sv:1 sv:1; capped = Minimum twice limit; nv = NextIteration capped T=DT_FLOAT;"
             "out = Exit sv";
}

} // namespace

class TestComparing : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;

    std::filesystem::path written(const QString &name, const std::string &text) const
    {
        std::filesystem::path path = ui::toPath(m_folder.filePath(name));
        writeFileAtomically(path, text);
        return path;
    }

private slots:
    void initTestCase() { setUpWindowTests(); }
    void cleanup() { QSettings().clear(); }

    void goesFromAFlippedWeightToItsNodeAndIteration()
    {
        const std::filesystem::path pair = sourcePath("tests/app/data/pairs/flipped_weight_in_loop");
        const std::string gemm = "/model/model/transformer/h.1/mlp/c_fc/Gemm";
        ComparingDriver driver(pair / "a.onnx", {.path = pair / "b.onnx", .feeds = {pair / "feed.npz"}});
        QCOMPARE(driver.differences().first(), "~ model.model.transformer.h.1.mlp.c_fc.weight");
        driver.clickButton("Run both");

        const RunMoment *moment = driver.find<ui::Debugger>().moment();
        QVERIFY(moment);
        QCOMPARE(moment->place.node, gemm);
        QVERIFY(moment->place.within == Iterations{0});
        QVERIFY2(driver.verdict().contains("first to differ, in iteration 0"), qPrintable(driver.verdict()));
        QVERIFY2(driver.inspector().contains("each in its sign"), qPrintable(driver.inspector()));
        for (ui::GraphPane *pane : {&driver.left(), &driver.right()}) {
            QCOMPARE(driver.selectedIn(*pane), {ui::toQt(gemm)});
            QVERIFY(QRectF(pane->canvas().rect()).contains(driver.onScreen(*pane, gemm)));
            QCOMPARE(driver.errorOn(*pane, gemm), "200%");
            QCOMPARE(driver.errorOn(*pane, "/model/model/transformer/h.1/ln_2/LayerNormalization"), "");
        }
    }

    void stopsInALaterIteration()
    {
        ComparingDriver driver(written("a.pbtxt", graphDefText(loopWith("100.0"))),
                               {.path = written("b.pbtxt", graphDefText(loopWith("10.0"))), .feeds = {"x=1"}});
        QCOMPARE(driver.differences(), {"~ limit"});
        driver.press(Qt::SHIFT | Qt::Key_F7);
        const RunMoment *moment = driver.find<ui::Debugger>().moment();
        QVERIFY(moment);
        QCOMPARE(moment->place.node, "capped");
        QVERIFY(moment->place.within == Iterations{3});
        QCOMPARE(moment->valueOf(moment->node->output()).toDouble(), 10);

        // What was measured holds for one feed only.
        driver.enter("value:x", "0.125");
        QCOMPARE(driver.errorOn(driver.right(), "capped"), "");
        driver.press(Qt::SHIFT | Qt::Key_F7);
        QVERIFY2(driver.verdict().startsWith("The outputs agree."), qPrintable(driver.verdict()));
    }

    void stepsThroughTheDifferences()
    {
        const auto first =
            written("a.pbtxt", graphDefText("x: float; a = Cos x; k = 2.0; b = Mul a k; c = Sin b; out = Neg c"));
        const auto second =
            written("b.pbtxt", graphDefText("x: float; k = 3.0; b = Mul x k; c = Sin b; d = Exp c; out = Neg d"));
        ComparingDriver driver(first, {.path = second});
        QCOMPARE(driver.differences(), QStringList({"− a", "~ k", "+ d"}));
        driver.press(Qt::CTRL | Qt::Key_J);
        QCOMPARE(driver.selectedIn(driver.left()), {"a"});
        QVERIFY2(driver.inspector().contains("only in a.pbtxt"), qPrintable(driver.inspector()));
        driver.clickButton("Next");
        QVERIFY(driver.inspector().contains("value 2 → 3"));
        driver.clickNode(driver.left(), "b");
        QCOMPARE(driver.selectedIn(driver.right()), {"b"});
        QVERIFY(driver.inspector().contains("value 2 → 3"));
        driver.clickNode(driver.left(), "a");
        driver.press(Qt::CTRL | Qt::SHIFT | Qt::Key_J);
        QCOMPARE(driver.selectedIn(driver.right()), {"d"});
        QVERIFY(driver.selectedIn(driver.left()).isEmpty());

        driver.press(Qt::ALT | Qt::Key_5);
        QCOMPARE(driver.left().title() + ' ' + driver.right().title(), "ONNX ONNX");
        QCOMPARE(driver.differences().size(), 3);
        written("b.pbtxt", graphDefText("x: float; a = Cos x; k = 2.0; b = Mul a k; c = Sin b; out = Neg c"));
        driver.press(Qt::CTRL | Qt::Key_R);
        QCOMPARE(driver.differences(), QStringList());
        QCOMPARE(driver.right().subtitle(), "no changes");

        driver.clickButton("Stop comparing");
        QCOMPARE(driver.right().title(), "After");
        QVERIFY(!driver.find("differences").isVisible() && driver.left().conversion() == driver.right().conversion());
    }

    void movesThePanesTogether()
    {
        std::vector<std::string> names;
        for (int index = 0; index < 24; ++index)
            names.push_back("n" + std::to_string(index));
        const auto first = written("a.pbtxt", chainOf(names));
        names.insert(names.begin() + 1, {"p", "q"});
        const QString longer = QString::fromStdString(chainOf(names))
                                   .replace("'q' op: 'Cos'", "'q' op: 'Sin'")
                                   .replace("'p' op: 'Cos'", "'p' op: 'Sin'");
        ComparingDriver driver(first, {.path = written("b.pbtxt", longer.toStdString())});
        driver.press(Qt::CTRL | Qt::Key_BracketRight);
        ui::Canvas &canvas = driver.right().canvas();
        canvas.zoomBy(1.5);
        canvas.panBy(QRectF(canvas.rect()).center() - driver.onScreen(driver.right(), "n15").center());
        driver.settle();
        QCOMPARE(driver.left().canvas().zoom(), canvas.zoom());
        QVERIFY(std::abs(driver.onScreen(driver.left(), "n15").y() - driver.onScreen(driver.right(), "n15").y()) < 2);
    }

    void showsWhereALoneNodeWouldBe_data()
    {
        QTest::addColumn<bool>("isRemoved");
        QTest::newRow("removed") << true;
        QTest::newRow("added") << false;
    }

    void showsWhereALoneNodeWouldBe()
    {
        QFETCH(bool, isRemoved);
        std::vector<std::string> names;
        for (int index = 0; index < 36; ++index)
            names.push_back("n" + std::to_string(index));
        const auto shorter = written("shorter.pbtxt", chainOf(names));
        names.insert(names.begin() + 33, "lone");
        const auto longer = written(
            "longer.pbtxt",
            QString::fromStdString(chainOf(names)).replace("'lone' op: 'Cos'", "'lone' op: 'Sin'").toStdString());
        ComparingDriver driver(isRemoved ? longer : shorter, {.path = isRemoved ? shorter : longer});
        ui::GraphPane &without = isRemoved ? driver.right() : driver.left();
        QVERIFY(!QRectF(without.canvas().rect()).contains(driver.onScreen(without, "n33")));
        driver.press(Qt::CTRL | Qt::Key_J);
        QVERIFY(QRectF(without.canvas().rect()).contains(driver.onScreen(without, "n33")));
        QVERIFY(driver.selectedIn(without).isEmpty());
    }

    void opensABoxInBothPanes()
    {
        const std::filesystem::path model = sourcePath("samples/collatz.pbtxt");
        ComparingDriver driver(model, {.path = model});
        driver.press(Qt::CTRL | Qt::Key_4);
        const auto isOpen = [&](ui::GraphPane &pane) {
            return pane.canvas().scene().element(driver.elementOf(pane, "while")).open;
        };
        for (ui::GraphPane *pane : {&driver.left(), &driver.right()}) {
            const bool wasOpen = isOpen(*pane);
            driver.clickNode(*pane, "while");
            driver.press(Qt::Key_Return);
            QVERIFY(isOpen(driver.left()) != wasOpen && isOpen(driver.right()) != wasOpen);
        }
    }

    void saysWhyAFileCannotBeCompared()
    {
        ComparingDriver driver(written("notes.pb", "no model"), openCase("loop/collatz"));
        QVERIFY(driver.banner().contains("notes.pb"));
        QVERIFY(!driver.find("differences").isVisible());
    }
};

QTEST_MAIN(TestComparing)
#include "tst_comparing.moc"
