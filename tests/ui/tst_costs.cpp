#include "core/views/heat_overlay.h"
#include "tests/support/qtest_support.h"
#include "tests/ui/window_models.h"

#include <QTreeWidget>

using namespace switchyard;
using namespace switchyard::test;

namespace {

constexpr QKeyCombination costsKeys = Qt::CTRL | Qt::SHIFT | Qt::Key_I;

QStringList textsOf(const diagram::Element &element)
{
    QStringList texts;
    for (const diagram::Primitive &primitive : element.primitives) {
        if (const auto *run = std::get_if<diagram::TextRun>(&primitive))
            texts << ui::toQt(run->text);
    }
    return texts;
}

QString legendOf(ui::GraphPane &pane)
{
    const std::optional<diagram::Element> &legend = pane.canvas().overlay().legend;
    return legend ? textsOf(*legend).join('|') : QString();
}

} // namespace

class TestCosts : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { setUpWindowTests(); }
    void cleanup() { QSettings().clear(); }

    void scalesHeatByTheClosedBoxes()
    {
        diagram::DisplayList picture{.size = {100, 100}, .elementOfNode = {1, 1, 2, 3}};
        picture.elements = {{.kind = diagram::ElementKind::Group, .open = true}, {.parent = 0}, {.parent = 0}, {}};
        const std::vector<std::optional<double>> errors = {1, 100, 10, qQNaN()};
        Overlay overlay;
        addHeat({.title = "Error",
                 .valuesOf = [&](const diagram::DisplayList &shown) { return largestInBoxes(shown, errors); },
                 .spell = [](double value) { return QString::number(value).toStdString(); },
                 .isLogarithmic = true},
                picture, overlay);
        QStringList badges;
        std::vector<float> tints;
        for (const diagram::Element &mark : overlay.marks) {
            badges << textsOf(mark);
            if (textsOf(mark).isEmpty())
                tints.push_back(std::get<diagram::RoundedBox>(mark.primitives[0]).fill.opacity);
        }
        QCOMPARE(badges.join(' '), "100 100 10 nan");
        QVERIFY(tints.size() == 3 && tints[0] > tints[1] && tints[2] == tints[0]);
        QCOMPARE(textsOf(*overlay.legend).join('|'), "Error, log scale|10|100");
        const diagram::DisplayList exported = flattened(picture, overlay);
        QVERIFY(exported.elements.back().bounds.y >= 100);
        QVERIFY(exported.elements.back().bounds.bottom() < exported.size.height);
    }

    void coloursAndSelectsBoxes()
    {
        WindowDriver driver({casePath("exported/trace_gru") / "model.onnx"});
        QVERIFY2(driver.inspector().contains("parameters 216") && driver.inspector().contains("producer pytorch"),
                 qPrintable(driver.inspector()));
        QCOMPARE(legendOf(driver.right()), "");
        driver.press(costsKeys);
        QCOMPARE(legendOf(driver.right()), "Parameters|0|216");
        driver.clickButton("Arithmetic");
        QCOMPARE(legendOf(driver.right()), "Arithmetic per batch·seq|0|360");
        driver.clickRow("boxCosts", "GRU");
        QVERIFY2(driver.inspector().startsWith("GRU"), qPrintable(driver.inspector()));
        QVERIFY2(driver.inspector().contains("WEIGHT W float32[1,18,4] 72 range"), qPrintable(driver.inspector()));
        QCOMPARE(driver.right().canvas().selected().size(), size_t{1});
        driver.press(costsKeys);
        QCOMPARE(legendOf(driver.right()), "");
    }

    void coloursTheGraphBesideTheCode()
    {
        WindowDriver driver({casePath("exported/trace_gru") / "model.onnx"});
        driver.press(costsKeys);
        driver.press(Qt::CTRL | Qt::SHIFT | Qt::Key_U);
        QCOMPARE(legendOf(driver.left()), "Parameters|0|216");
        driver.clickRow("boxCosts", "GRU");
        QVERIFY2(driver.inspector().startsWith("GRU"), qPrintable(driver.inspector()));
        driver.clickButton("Graph", &driver.right());
        QCOMPARE(legendOf(driver.right()), "Parameters|0|216");
        QCOMPARE(legendOf(driver.left()), "");
    }

    void measuresEachIteration()
    {
        WindowDriver driver({sourcePath("samples/lstm.switchyard.json")});
        driver.press(costsKeys);
        driver.clickButton("Memory");
        QVERIFY(legendOf(driver.right()).startsWith("Memory|0 B|"));
        const auto total = [&driver] { return driver.find<QTreeWidget>("boxCosts").topLevelItem(0); };
        const QString whole = total()->text(5);
        driver.clickRow("iterationCosts", "[1]");
        const QTreeWidgetItem *iteration = driver.find<QTreeWidget>("iterationCosts").currentItem();
        QCOMPARE(total()->text(0), iteration->text(0));
        QCOMPARE(total()->text(5), iteration->text(5));
        QVERIFY(total()->text(5) != whole);
    }

    void sumsUpALargeWeightInAJob()
    {
        const QTemporaryDir folder;
        QFile file(folder.filePath("large.pbtxt"));
        QVERIFY(file.open(QIODevice::WriteOnly));
        file.write("node { name: 'w' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_FLOAT "
                   "tensor_shape { dim { size: 100000 } } float_val: [-2, 0] } } } }");
        file.close();
        WindowDriver driver({ui::toPath(file.fileName())});
        const NodeId weight = findNodeNamed(driver.conversion().after(), "w")->id;
        Q_EMIT driver.right().canvas().picked(driver.right().canvas().scene().picture().find(weight));
        QVERIFY(driver.inspector().contains("WEIGHT") && !driver.inspector().contains("range"));
        driver.settle();
        QVERIFY2(driver.inspector().contains("range -2 … 0") && driver.inspector().contains("zeros 99,999"),
                 qPrintable(driver.inspector()));
    }
};

QTEST_MAIN(TestCosts)
#include "tst_costs.moc"
