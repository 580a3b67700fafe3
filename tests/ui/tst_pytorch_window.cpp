#include "tests/support/qtest_support.h"
#include "tests/ui/debug_driver.h"

using namespace switchyard;
using namespace switchyard::test;

class TestPyTorchWindow : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { setUpWindowTests(); }

    void stepsThroughAWhileLoopWithItsSourceLines()
    {
        DebugDriver driver(sample("square_roots"));
        const auto stepTo = [&driver](const QString &node) {
            constexpr int maxSteps = 40;
            for (int step = 0; step < maxSteps && (step == 0 || driver.current() != node); ++step)
                driver.press(Qt::Key_F11);
            return driver.current() == node;
        };
        // The inspector marks where a line may break with spaces of no width.
        const auto shown = [&driver] { return driver.inspector().remove(QChar(0x200B)).toStdString(); };
        QVERIFY(stepTo("while_loop/condition/sub"));
        VERIFY_CONTAINS(shown(), "error = (roots * roots - squares).abs().max()");
        VERIFY_CONTAINS(shown(), "in is_rough");

        QVERIFY(stepTo("while_loop/body/div"));
        QCOMPARE(driver.stack(), "while_loop[0]");
        VERIFY_CONTAINS(shown(), "quotients = squares / roots");

        QVERIFY(stepTo("while_loop/body/div"));
        QCOMPARE(driver.stack(), "while_loop[1]");
        VERIFY_CONTAINS(shown(), "[1.5, 5, 50.5]");
    }
};

QTEST_MAIN(TestPyTorchWindow)
#include "tst_pytorch_window.moc"
