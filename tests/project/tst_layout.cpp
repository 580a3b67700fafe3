#include "tests/project/source_rules.h"
#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <QDirIterator>
#include <QRegularExpression>

using namespace switchyard;
using namespace switchyard::test;

namespace {

const QStringList coreFolders = {"support", "tensor",    "graph", "ops",     "analysis", "exec",    "passes",
                                 "io",      "dialects",  "costs", "compare", "pipeline", "listing", "diagram",
                                 "debug",   "workspace", "batch", "views",   "api"};

/// Each source under a folder, by its path from the top, with its text.
QMap<QString, QString> sourcesUnder(const char *folder)
{
    const QDir top(QString::fromStdString(test::sourcePath("").string()));
    QMap<QString, QString> found;
    for (QDirIterator entry(top.filePath(folder), {"*.h", "*.cpp"}, QDir::Files, QDirIterator::Subdirectories);
         entry.hasNext();) {
        QFile file(entry.next());
        if (!file.open(QIODevice::ReadOnly))
            qFatal("cannot read %s", qPrintable(file.fileName()));
        found[top.relativeFilePath(file.fileName())] = QString::fromUtf8(file.readAll());
    }
    return found;
}

/// The same, with what each includes.
QMap<QString, QStringList> includesUnder(const char *folder)
{
    static const QRegularExpression include("^#include [\"<]([^\">]+)", QRegularExpression::MultilineOption);
    QMap<QString, QStringList> found;
    for (const auto &[source, text] : sourcesUnder(folder).toStdMap()) {
        QStringList &includes = found[source];
        for (const QRegularExpressionMatch &match : include.globalMatch(text))
            includes << match.captured(1);
    }
    return found;
}

} // namespace

class TestLayout : public QObject {
    Q_OBJECT

private slots:
    void coreFoldersIncludeOnlyThoseBeforeThem()
    {
        const auto sources = includesUnder("core");
        QVERIFY(sources.size() > coreFolders.size());
        for (const auto &[source, includes] : sources.toStdMap()) {
            const qsizetype rank = coreFolders.indexOf(source.section('/', 1, 1));
            QVERIFY2(rank >= 0, qPrintable(source + " lies in no known folder"));
            for (const QString &header : includes) {
                const QByteArray message = (source + " includes " + header).toUtf8();
                const bool isInternal = header.startsWith("core/");
                QVERIFY2(!isInternal || coreFolders.indexOf(header.section('/', 1, 1)) <= rank, message);
                QVERIFY2(!header.startsWith('Q') && !header.startsWith("ui/") && !header.startsWith("app/"), message);
            }
        }
    }

    void installedHeadersNeedOnlyTheStandardLibrary()
    {
        auto headers = includesUnder("core/api/include");
        headers.insert(includesUnder("core/support/include"));
        const QString names = headers.keys().join(' ') + ' ';
        QVERIFY(!headers.isEmpty());
        for (const auto &[source, includes] : headers.toStdMap()) {
            for (const QString &header : includes) {
                const bool isStandard = !header.contains('.') && !header.contains('/');
                QVERIFY2(isStandard || names.contains("/include/switchyard/" + header.section('/', -1) + ' '),
                         qPrintable(source + " includes " + header));
            }
        }
    }

    void onlyDialectsNameOps()
    {
        for (const char *folder : {"core", "ui", "app"}) {
            for (const auto &[source, text] : sourcesUnder(folder).toStdMap()) {
                const QString found = source.startsWith("core/dialects/") ? "" : findKnowledgeOfDialects(text);
                QVERIFY2(found.isEmpty(), qPrintable(source + " has " + found));
            }
        }
    }

    void thatTestSeesEachKindOfFault()
    {
        for (const char *code : {"if (node.op.name() == \"x\")", "names = {\"AddV2\"};", "isOnnxOp(node, name)",
                                 "graph.dialect != &onnxDialect()", "op.category == Category::Random"})
            QVERIFY2(!findKnowledgeOfDialects(code).isEmpty(), code);
    }

    void coreSpellsNoFlag()
    {
        for (const auto &[source, text] : sourcesUnder("core").toStdMap()) {
            const QString found = source.startsWith("core/api/") ? "" : findCommandLine(text);
            QVERIFY2(found.isEmpty(), qPrintable(source + " has " + found + "; give the Remedy a Hint"));
        }
    }

    void onlyOurFlagsInStringsAreFaults()
    {
        for (const char *code : {"f(\"Raise --max-steps.\");", "f('\"', \"with --{}s\");", "\"See switchyard info.\""})
            QVERIFY2(!findCommandLine(code).isEmpty(), code);
        for (const char *code :
             {"\"tensorflowjs_converter --output_format x\"", "f(\"a\", --inputs, \"b\"); // \"--set\""})
            QCOMPARE(findCommandLine(code), "");
    }

    void onlyDialectsAndIoSeeProtobuf()
    {
        for (const char *folder : {"core", "ui", "app"}) {
            for (const auto &[source, includes] : includesUnder(folder).toStdMap()) {
                const bool usesProtobuf = includes.join(' ').contains(QRegularExpression(R"(google/protobuf|\.pb\.h)"));
                QVERIFY2(!usesProtobuf || source.startsWith("core/dialects/") || source.startsWith("core/io/"),
                         qPrintable(source));
            }
        }
    }
};

QTEST_APPLESS_MAIN(TestLayout)
#include "tst_layout.moc"
