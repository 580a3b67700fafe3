#include "core/pipeline/phase.h"
#include "core/pipeline/save_model.h"
#include "core/support/context.h"
#include "core/views/debug_settings.h"
#include "tests/support/conversions.h"
#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <QDirIterator>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>
#include <QTemporaryDir>

using namespace switchyard;
using namespace switchyard::test;

namespace {

QString text(const std::filesystem::path &path)
{
    return QString::fromStdString(path.string());
}

QByteArray contentOf(const QString &path)
{
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

QByteArray graph(const char *shorthand)
{
    return QByteArray::fromStdString(graphDefText(shorthand));
}

const char *const cond = "x: float; p: bool; s = Switch x p; a = Neg s; out = Merge a s:1";

} // namespace

class TestCommandLine : public QObject {
    Q_OBJECT

private slots:
    void init() { m_folder = std::make_unique<QTemporaryDir>(); }

    void refusesAndWritesNothing_data()
    {
        QTest::addColumn<QString>("words");
        QTest::addColumn<int>("status");
        QTest::addColumn<QString>("message");
        QTest::newRow("a missing file") << "convert none.pb -o out.pb" << 1 << "none.pb";
        QTest::newRow("a truncated file") << "convert cut.pb -o out.pb" << 1 << "cut.pb";
        QTest::newRow("a foreign file") << "convert page.pb -o out.pb" << 1 << "page.pb";
        QTest::newRow("an unknown output") << "convert m.pbtxt --outputs outt -o out.pb" << 1 << "Did you mean 'out'?";
        QTest::newRow("a pin of the wrong type") << "convert m.pbtxt --set p=0.5 -o out.pb" << 1 << "node 'p'";
        QTest::newRow("the model as its own output") << "convert m.pbtxt -o ./m.pbtxt" << 1 << "replace";
        QTest::newRow("a result that cannot be run")
            << "convert odd.pbtxt --verify -o out.pb" << 1 << "Nothing was written";
        QTest::newRow("no output") << "convert m.pbtxt" << 2 << "--output";
        QTest::newRow("an ending that is no format") << "convert m.pbtxt -o out.bin" << 2 << "--to";
        QTest::newRow("a pin with no value") << "info m.pbtxt --set p" << 2 << "is_training=false";
        QTest::newRow("a misspelled command") << "covert m.pbtxt" << 2 << "Did you mean 'convert'?";
    }

    void refusesAndWritesNothing()
    {
        QFETCH(QString, words);
        QFETCH(int, status);
        QFETCH(QString, message);
        write("m.pbtxt", graph(cond));
        write("odd.pbtxt", graph("x: float; out = Mystery x"));
        write("cut.pb", contentOf(text(casePath("cond/nested_2/model.pb"))).chopped(90));
        write("page.pb", "<!DOCTYPE html><html></html>");
        const QStringList before = files();
        QCOMPARE(run(words), status);
        VERIFY_CONTAINS(m_errors.toStdString(), message.toStdString());
        QCOMPARE(files(), before);
        QCOMPARE(contentOf(m_folder->filePath("m.pbtxt")), graph(cond));
    }

    void writesEachEncodingRepeatably()
    {
        write("m.pbtxt", graph(cond));
        for (const QString ending : {"pb", "pbtxt", "json"}) {
            QCOMPARE(run("convert m.pbtxt --verify -o a." + ending), 0);
            QCOMPARE(run("convert m.pbtxt -o b --to " + ending), 0);
            QCOMPARE(contentOf(m_folder->filePath("a." + ending)), contentOf(m_folder->filePath("b")));
            QCOMPARE(run("info b --json"), 0);
            QCOMPARE(printed()["before"]["ops"]["StatelessIf"].toInt(), 1);
        }
    }

    void listsProblems_data()
    {
        QTest::addColumn<QByteArray>("model");
        QTest::addColumn<QString>("kinds");
        QTest::addColumn<QString>("remedy");
        const auto ofCase = [](const char *name) { return contentOf(text(casePath(name) / "model.pb")); };
        QTest::newRow("none") << graph(cond) << "" << "";
        QTest::newRow("ranks that differ") << ofCase("cond/different_ranks") << "branch_shapes" << "--set p=VALUE";
        QTest::newRow("a dimension decides") << graph("v: float[?,3]; y: float; n = Size v; k = 3; p = Less n k; s = "
                                                      "Switch v p; t = Switch y p; out = Merge s t:1")
                                             << "branch_shapes" << "--dim v_dim0=N";
        QTest::newRow("a growing variable") << ofCase("loop/growing_concat") << "loop_shape" << "TensorArray";
        QTest::newRow("dropout behind a flag") << graph(
            "x: float; p: bool; s = Switch x p; d = Shape s:1; r = RandomUniform d dtype=DT_FLOAT; out = Merge s r")
                                               << "training_switch" << "--set p=false";
        QTest::newRow("a race") << graph("x: float; y: float; out = Merge x y") << "unstructured" << "warnings";
        QTest::newRow("an unknown op") << graph("x: float; out = Mystery x") << "no_kernel no_lowering" << "--outputs";
        QTest::newRow("an unknown op with a user")
            << graph("x: float; m = Mystery x; out = Neg m") << "no_kernel no_lowering" << "--op-defs";
    }

    void listsProblems()
    {
        QFETCH(QByteArray, model);
        write("model", model);
        QCOMPARE(run("info model --json"), 0);
        QStringList kinds;
        for (const QJsonValue problem : printed()["problems"].toArray())
            kinds << problem["kind"].toString();
        QTEST(kinds.join(' '), "kinds");
        QFETCH(QString, remedy);
        VERIFY_CONTAINS(printed()["problems"][0]["remedy"].toString().toStdString(), remedy.toStdString());
    }

    void announcesEachPhase()
    {
        write("m.pbtxt", graph(cond));
        const std::filesystem::path folder = m_folder->path().toStdString();
        std::string heard;
        ScopedContext context;
        context.onPhase = [&heard](Phase phase) { heard.append(describePhase(phase)).append("; "); };
        saveModel(*convert(loadModel(folder / "m.pbtxt"), {}), folder / "m.onnx", {.verify = true});
        QCOMPARE(
            heard,
            "reading; pruning; structuring loops; structuring conds; folding; lowering to ONNX; writing; verifying; ");
    }

    void savingAWorkspaceLosesNothing()
    {
        const std::filesystem::path path = m_folder->filePath("copy.switchyard.json").toStdString();
        const QByteArray stored = contentOf(text(sourcePath("tests/app/data/version_1.switchyard.json")));
        write("copy.switchyard.json", stored);
        Workspace workspace = loadWorkspace(path);
        QCOMPARE(findMisspeltKeys(workspace).size(), 0U);

        const DebugSettings settings = debugSettingsOf(workspace);
        QCOMPARE(settings.breakpoints.size(), 5U);
        workspace.otherKeys = {*workspace.otherKeys.find("from_a_later_release")};
        storeDebugSettings(settings, workspace);
        saveWorkspace(workspace, path);
        QCOMPARE(QJsonDocument::fromJson(contentOf(text(path))), QJsonDocument::fromJson(stored));
    }

private:
    void write(const QString &name, const QByteArray &content) const
    {
        QFile file(m_folder->filePath(name));
        QVERIFY(QFileInfo(file).dir().mkpath(".") && file.open(QIODevice::WriteOnly));
        file.write(content);
    }

    QStringList files() const
    {
        const QDir top(m_folder->path());
        QStringList names;
        for (QDirIterator entry(top.path(), QDir::Files | QDir::Hidden, QDirIterator::Subdirectories); entry.hasNext();)
            names << top.relativeFilePath(entry.next());
        names.sort();
        return names;
    }

    int run(const QString &words)
    {
        QProcess process;
        process.setWorkingDirectory(m_folder->path());
        process.start(text(programPath("switchyard")), words.split(' '));
        process.waitForFinished(-1);
        m_output = process.readAllStandardOutput();
        m_errors = process.readAllStandardError();
        return process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1;
    }

    QJsonDocument printed() const { return QJsonDocument::fromJson(m_output); }

    std::unique_ptr<QTemporaryDir> m_folder;
    QByteArray m_output;
    QByteArray m_errors;
};

QTEST_GUILESS_MAIN(TestCommandLine)
#include "tst_command_line.moc"
