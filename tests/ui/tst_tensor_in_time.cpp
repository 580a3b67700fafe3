// Following one tensor through the iterations of its loop.

#include "core/io/npy.h"
#include "core/support/atomic_file.h"
#include "core/support/file_bytes.h"
#include "tests/support/qtest_support.h"
#include "tests/ui/child_process.h"
#include "tests/ui/debug_driver.h"
#include "tests/ui/window_models.h"
#include "ui/debugger/charts.h"
#include "ui/debugger/heat_map_view.h"

#include <QSlider>

using namespace switchyard;
using namespace switchyard::test;

namespace {

constexpr auto nextIteration = Qt::Key_F8;

/// One row of the Tensor tab's table, without its empty cells.
QStringList rowOf(DebugDriver &driver, int row)
{
    QStringList texts;
    for (int column = 0; column < driver.grid("tensorTable").model()->columnCount(); ++column)
        texts << driver.cell("tensorTable", row, column);
    texts.removeAll("");
    return texts;
}

QPoint middleOf(const ui::HeatMapView &map, int row, int column)
{
    return map.placeOf({column, row, 1, 1}).center().toPoint();
}

void pointAt(ui::HeatMapView &map, int row, int column)
{
    const QPointF place = middleOf(map, row, column);
    QMouseEvent move(QEvent::MouseMove, place, map.mapToGlobal(place), Qt::NoButton, {}, {});
    QApplication::sendEvent(&map, &move);
}

} // namespace

class TestTensorInTime : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;
    std::filesystem::path scratch(const QString &name) const { return ui::toPath(m_folder.filePath(name)); }

private slots:
    void initTestCase() { setUpWindowTests(); }

    void watchesAttentionAsOnePicture()
    {
        // The prompt has three tokens, and each of five more iterations adds one.
        DebugDriver driver(sample("decoder"));
        driver.enter("search", "attention/Softmax");
        driver.press(nextIteration);
        driver.openTab("Tensor");
        QCOMPARE(driver.label("tensorType"), "float32[1,2,3,3]");
        QTest::keyClick(&driver.find<QSlider>("axis:1"), Qt::Key_Right);
        driver.settle();
        QList<QStringList> rows = {rowOf(driver, 0), rowOf(driver, 1), rowOf(driver, 2)};
        for (int iteration = 1; iteration < 6; ++iteration) {
            driver.press(nextIteration);
            QCOMPARE(driver.stack(), QString("generate[%1]").arg(iteration));
            QCOMPARE(driver.selectedIn(driver.right()), {"attention/Softmax"});
            rows << rowOf(driver, 0);
            QCOMPARE(rows.last().size(), 3 + iteration);
        }

        driver.clickButton("Over iterations");
        QCOMPARE(driver.label("tensorType"), "float32[1,2,8,8]: 6 iterations joined along axis 2, and padded");
        QTest::keyClick(&driver.find<QSlider>("axis:1"), Qt::Key_Right);
        driver.settle();
        for (int row = 0; row < 8; ++row)
            QCOMPARE(rowOf(driver, row), rows[row]);

        auto &map = driver.find<ui::HeatMapView>();
        const QRectF cell = map.placeOf({0, 0, 1, 1});
        QCOMPARE(cell.width(), cell.height());
        QCOMPARE(map.marked(), QRect(0, 7, 8, 1));
        pointAt(map, 4, 2);
        QCOMPARE(map.readout(), "iteration 2  [0,1,4,2] = " + rows[4][2]);
        pointAt(map, 4, 7);
        QCOMPARE(map.readout(), "");

        QTest::mouseDClick(&map, Qt::LeftButton, {}, middleOf(map, 3, 0));
        driver.settle();
        QCOMPARE(driver.stack(), "generate[1]");
        driver.press(Qt::CTRL | nextIteration);
        QCOMPARE(map.marked(), QRect(0, 0, 8, 3));
        driver.enter("rangeHigh", "0.25");
        QCOMPARE(map.picture().range.high, 0.25);

        driver.answer([&] { driver.clickButton("Save .npy…"); },
                      [&](QDialog &dialog) { WindowDriver::typeFileName(dialog, scratch("window.npy")); });
        const CommandResult trace = runSwitchyard(
            {"trace", sample("decoder").path, "--watch", "attention/Softmax", "-o", scratch("trace.npz")});
        QCOMPARE(trace.status, 0);
        QVERIFY(parseNpz(FileBytes::open(scratch("trace.npz"))->view()).at(0).second
                == parseNpy(FileBytes::open(scratch("window.npy"))->view()));
    }

    void followsAValueInABranch_data()
    {
        QTest::addColumn<QString>("stage");
        QTest::addColumn<QString>("absence");
        QTest::newRow("after") << "after" << "not taken";
        QTest::newRow("before") << "before" << "dead";
    }

    void followsAValueInABranch()
    {
        QFETCH(QString, stage);
        QFETCH(QString, absence);
        DebugDriver driver(collatzFrom(6));
        driver.clickButton(stage);
        driver.clickNode(driver.right(), "while/cond/half");
        driver.press(nextIteration);
        driver.openTab("Tensor");
        QCOMPARE(driver.cell("tensorTable", 0, 0), "3");
        driver.press(nextIteration);
        QCOMPARE(driver.grid("iterations").currentStep(), 1);
        QCOMPARE(driver.label("tensorType"), absence);
        driver.press(nextIteration);
        QCOMPARE(driver.cell("tensorTable", 0, 0), "5");
        driver.clickButton("Over iterations");
        QCOMPARE(rowOf(driver, 0).join(' '), "3 5 8 4 2 1");
    }

    void plotsATensorsSpread()
    {
        DebugDriver driver(sample("decoder"));
        driver.press(Qt::Key_F5);
        driver.enter("newWatch", "prompt");
        // The prompt is 3, 1 and 4.
        const Spread first = driver.find<ui::Plot>().samples().at(0).spread.value();
        QCOMPARE((std::array{first.minimum, first.lowerQuartile, first.median, first.upperQuartile, first.maximum}),
                 (std::array{1.0, 2.0, 3.0, 3.5, 4.0}));
    }

    void showsAnImage_data()
    {
        QTest::addColumn<bool>("channelsFirst");
        QTest::newRow("channels first") << true;
        QTest::newRow("channels last") << false;
    }

    void showsAnImage()
    {
        QFETCH(bool, channelsFirst);
        // It is black, but for one orange pixel in row 1 and column 2.
        Tensor image = Tensor::zeros(DType::Float32, channelsFirst ? Dims{1, 3, 16, 20} : Dims{1, 16, 20, 3});
        image.mutableValues<float>()[channelsFirst ? 22 : 66] = 1;
        image.mutableValues<float>()[channelsFirst ? 342 : 67] = 0.5F;
        writeFileAtomically(scratch("image.npy"), npyBytes(image));
        writeFileAtomically(scratch("image.pbtxt"), chainOf({"out"}));
        DebugDriver driver({.path = scratch("image.pbtxt"), .feeds = {"x=" + scratch("image.npy").string()}});
        driver.press(Qt::Key_F11);
        const ui::HeatMapView::Picture &picture = driver.find<ui::HeatMapView>().picture();
        QCOMPARE(picture.pixels.size(), 16U * 20);
        QCOMPARE(picture.pixels[22], 0xff8000U);
        QCOMPARE(std::ranges::count(picture.pixels, 0U), 16 * 20 - 1);
        pointAt(driver.find<ui::HeatMapView>(), 1, 2);
        QVERIFY(driver.find<ui::HeatMapView>().readout().endsWith("= 1, 0.5, 0"));
        driver.clickButton("Image");
        QVERIFY(picture.pixels.empty());
    }

    void doesNotTintALargeImage()
    {
        // Every fourth column is red, and the rest is black. Two or three columns share a pixel of the view.
        Tensor image = Tensor::zeros(DType::Float32, {16, 1200, 3});
        for (int64_t index = 0; index < image.size(); index += 12)
            image.mutableValues<float>()[index] = 1;
        writeFileAtomically(scratch("image.npy"), npyBytes(image));
        writeFileAtomically(scratch("image.pbtxt"), chainOf({"out"}));
        DebugDriver driver({.path = scratch("image.pbtxt"), .feeds = {"x=" + scratch("image.npy").string()}});
        driver.press(Qt::Key_F11);
        const std::vector<uint32_t> &pixels = driver.find<ui::HeatMapView>().picture().pixels;
        QCOMPARE(std::ranges::count(pixels, 0xff0000U) * 4, std::ssize(pixels));
        QVERIFY(!pixels.empty());
    }
};

QTEST_MAIN(TestTensorInTime)
#include "tst_tensor_in_time.moc"
