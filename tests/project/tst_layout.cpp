#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <QDirIterator>
#include <QRegularExpression>

using namespace switchyard;

namespace {

const QStringList coreFolders = {"support", "tensor", "graph",     "ops",     "analysis", "exec",
                                 "passes",  "io",     "dialects",  "compare", "pipeline", "listing",
                                 "diagram", "debug",  "workspace", "batch",   "views",    "api"};

/// These still include a later folder.
const QStringList exemptions = {"core/analysis/liveness.h",
                                "core/compare/made_inputs.cpp",
                                "core/exec/control_map.cpp",
                                "core/exec/control_map.h",
                                "core/exec/program.cpp",
                                "core/exec/run.h",
                                "core/graph/nest.h",
                                "core/io/foreign_feed.cpp",
                                "core/io/test_data_set.cpp",
                                "core/io/text_file.cpp",
                                "core/listing/short_expression.cpp",
                                "core/ops/signatures.cpp",
                                "core/passes/boundary/cut_inputs.cpp",
                                "core/pipeline/input_guard.h",
                                "core/pipeline/report.cpp"};

const char *const installedFolder = "core/api/include";

/// Each source under a folder, by its path from the top, with what it includes.
QMap<QString, QStringList> includesUnder(const char *folder)
{
    static const QRegularExpression include(R"(^#include ["<]([^">]+))", QRegularExpression::MultilineOption);
    const QDir top(QString::fromStdString(test::sourcePath("").string()));
    QMap<QString, QStringList> found;
    for (QDirIterator entry(top.filePath(folder), {"*.h", "*.cpp"}, QDir::Files, QDirIterator::Subdirectories);
         entry.hasNext();) {
        QFile file(entry.next());
        if (!file.open(QIODevice::ReadOnly))
            qFatal("cannot read %s", qPrintable(file.fileName()));
        QStringList &includes = found[top.relativeFilePath(file.fileName())];
        for (const QRegularExpressionMatch &match : include.globalMatch(QString::fromUtf8(file.readAll())))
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
                const bool isInternal = header.startsWith("core/") && !header.startsWith(installedFolder);
                QVERIFY2(!isInternal || exemptions.contains(source)
                             || coreFolders.indexOf(header.section('/', 1, 1)) <= rank,
                         message);
                QVERIFY2(!header.startsWith('Q') && !header.startsWith("ui/") && !header.startsWith("app/"), message);
            }
        }
    }

    void installedHeadersNeedOnlyTheStandardLibrary()
    {
        const auto headers = includesUnder(installedFolder);
        QVERIFY(!headers.isEmpty());
        for (const auto &[source, includes] : headers.toStdMap()) {
            for (const QString &header : includes) {
                const bool isStandard = !header.contains('.') && !header.contains('/');
                QVERIFY2(isStandard || headers.contains(source.section('/', 0, -2) + '/' + header),
                         qPrintable(source + " includes " + header));
            }
        }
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
