#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <QProcess>
#include <QTemporaryDir>

using namespace switchyard::test;

class TestRunCommands : public QObject {
    Q_OBJECT

private slots:
    void answers_data()
    {
        QTest::addColumn<QString>("commands");
        QTest::addColumn<int>("status");
        QTest::addColumn<QString>("printed");
        const auto row = [](const char *commands, int status, const char *printed) {
            QTest::newRow(commands) << commands << status << printed;
        };
        row("run @loop/collatz --feed n=27 --outputs out_0", 0,
            R"({"out_0": {"dtype": "int32", "shape": [], "data": [111]}})");
        row("run @loop/collatz", 1, "'n', which wants a scalar int32");
        row("run @loop/collatz --feed n=2.5", 1, "model.pb: node 'n': The input wants a scalar int32");
        row("run @loop/collatz --feed n=27 --max-steps 50", 1, "raise --max-steps");
        row("run @loop/collatz --feed n=27 --max-steps -1", 2, "negative");
        row("run @loop/counter --random-inputs", 0, "[3]");
        row("run @loop/counter --feed n=9 --outputs n -o saved.npz; run @loop/counter --feed saved.npz", 0, "[9]");
        row("run @loop/counter --set n=2 --feed n=5", 0, "[2]");
        row("run @dataset/range --feed n=9 --outputs TakeWhileDataset", 0, R"([3]}]], "ended": "predicate false")");
        row("run @dataset/range --feed n=9 --outputs TakeWhileDataset --max-elements 2", 0, "stopped after 2 elements");
        row("trace $nan_loop --stage before", 0, "1: step = 1, x = 0.30791977");
        row("trace $nan_loop --feed rate=0 --watch x*10", 0, "after 10 iterations: step = 10, x = 0.4");
        row("trace $nan_loop --json --stop-on-nan", 0, "\"descend/Log\", \"within\": [5]}\nStopped at the first NaN.");
        row("trace $nan_loop --json --max-data 1", 0, R"("step": {"dtype": "int32", "shape": [], "data": [1]})");
        row("trace $nan_loop --json --max-data 0", 0, R"("step": {"dtype": "int32", "shape": []}, )");
        row("trace $nan_loop --max-data 1", 2, "Give --json too");
        row("trace $nan_loop --watch nothing", 1, "no loop variable or tensor 'nothing'");
        row("verify @cond/nested_2", 0, "branches were reached");
        row("verify @fold/const_predicate", 0, "reached 2 branches: 'cond:else' and 'cond_1:then'");
        row("convert @loop/collatz -o c.pb; verify @loop/collatz c.pb", 0, "model.pb and c.pb agree");
        row("convert $batch_norm --set is_training=true -o dropout.onnx --verify", 0, "");
        row("verify @loop/counter @loop/nested_2", 1, "it is 3 in the first but 5 in the second");
        row("verify @loop/counter @loop/nested_2 --save-feed bad.npz; run @loop/nested_2 --feed bad.npz", 0, "[5]");
        row("verify @loop/counter @loop/nested_2 --feed n=0", 0, "agree on 1 set");
        row("verify @loop/error_in_iteration_3 --feed x=[1] --feed n=4", 1, "cannot be compared, since before fails");
    }

    /// In a command, @ stands for a case's model and $ for a sample's workspace. Only the last command is judged.
    void answers()
    {
        QFETCH(QString, commands);
        QFETCH(int, status);
        QFETCH(QString, printed);
        const QTemporaryDir folder;
        QProcess process;
        process.setWorkingDirectory(folder.path());
        for (const QString &command : commands.split("; ")) {
            QStringList words = command.split(' ');
            for (QString &word : words) {
                const std::string name = word.mid(1).toStdString();
                if (word.startsWith('@'))
                    word = (casePath(name) / "model.pb").c_str();
                else if (word.startsWith('$'))
                    word = sourcePath("samples/" + name + ".switchyard.json").c_str();
            }
            process.start(programPath("switchyard").c_str(), words);
            QVERIFY(process.waitForFinished());
        }
        VERIFY_CONTAINS((process.readAllStandardOutput() + process.readAllStandardError()).toStdString(),
                        printed.toStdString());
        QCOMPARE(process.exitCode(), status);
    }
};

QTEST_GUILESS_MAIN(TestRunCommands)
#include "tst_run_commands.moc"
