#include "tests/support/qtest_support.h"
#include "tests/ui/debug_driver.h"

using namespace switchyard;
using namespace switchyard::test;

class TestTfliteLoop : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { setUpWindowTests(); }

    void stepsThroughAWhile_data()
    {
        QTest::addColumn<QString>("stage");
        QTest::newRow("after") << "after";
        QTest::newRow("before") << "before";
    }

    void stepsThroughAWhile()
    {
        QFETCH(QString, stage);
        DebugDriver driver(sample("page_rank"));
        driver.clickButton(stage);
        for (const int iteration : {0, 1, 2}) {
            driver.press(Qt::Key_F8);
            QCOMPARE(driver.stack(), QString("settle[%1]").arg(iteration));
            QCOMPARE(driver.column("iterations", "steps").value(iteration), QString::number(iteration));
        }
        // The first page gives 0.425 to each of two others, and keeps only its share of 0.0375.
        QCOMPARE(driver.column("iterations", "change").value(1), "0.9625");

        QStringList ops;
        for (int step = 0; step < 20 && !ops.contains("REDUCE_MAX"); ++step) {
            driver.press(Qt::Key_F11);
            ops << ui::toQt(driver.debugger().moment()->node->op.name());
        }
        QVERIFY2(ops.contains("FULLY_CONNECTED") && ops.contains("REDUCE_MAX"), qPrintable(ops.join(' ')));

        driver.press(Qt::CTRL | Qt::Key_F8);
        driver.press(Qt::Key_F5);
        QCOMPARE(driver.column("iterations", "steps").last(), "6");
    }
};

QTEST_MAIN(TestTfliteLoop)
#include "tst_tflite_loop.moc"
