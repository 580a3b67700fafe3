#include "core/workspace/workspace_file.h"
#include "tests/formats/model_files.h"
#include "tests/fuzz/targets.h"

#include <QProcess>
#include <QXmlStreamReader>

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>

using namespace switchyard;
using namespace switchyard::test;
namespace fs = std::filesystem;

namespace {

std::string attribute(std::string_view name, std::string_view value)
{
    return fmt::format("attr {{ key: '{}' value {{ {} }} }} ", name, value);
}

std::string node(std::string_view name, std::string_view op, std::string_view inputs, std::string_view more = {})
{
    return fmt::format("node {{ name: '{}' op: '{}' input: [{}] {} }}\n", name, op, inputs, more);
}

std::string constant(std::string_view name, std::string_view values, const Dims &dims = {}, std::string_view after = {})
{
    std::string shape;
    for (const int64_t dim : dims)
        shape += fmt::format("dim {{ size: {} }} ", dim);
    return node(name, "Const", after,
                attribute("value", fmt::format("tensor {{ {} tensor_shape {{ {} }} }}", values, shape)));
}

constexpr std::string_view one = "dtype: DT_FLOAT float_val: 1";
constexpr std::string_view zero = "dtype: DT_INT32 int_val: 0";

/// A loop from 'c' to 'y' whose condition always holds. Its body makes 'b' from 'i'.
std::string endlessLoop(const std::string &body)
{
    return node("e", "Enter", "'c'", attribute("frame_name", "s: 'f'")) + node("m", "Merge", "'e', 'n'")
           + constant("t", "dtype: DT_BOOL bool_val: true", {}, "'^m'") + node("go", "LoopCond", "'t'")
           + node("s", "Switch", "'m', 'go'") + node("i", "Identity", "'s:1'") + body
           + node("n", "NextIteration", "'b'") + node("y", "Exit", "'s:0'");
}

struct Outcome {
    int status = -1;
    /// Both standard output and standard error.
    std::string printed;
};

Outcome switchyardIn(const Scratch &scratch, const QString &arguments)
{
    QProcess process;
    process.setWorkingDirectory((scratch / "").c_str());
    process.setProcessChannelMode(QProcess::MergedChannels);
    process.start(programPath("switchyard").c_str(), QProcess::splitCommand(arguments));
    const bool hasExited = process.waitForFinished(120'000) && process.exitStatus() == QProcess::NormalExit;
    return {hasExited ? process.exitCode() : -1, process.readAll().toStdString()};
}

} // namespace

class TestBadInput : public QObject {
    Q_OBJECT

private slots:
    void answers_data()
    {
        QTest::addColumn<std::string>("model");
        QTest::addColumn<QString>("arguments");
        QTest::addColumn<int>("status");
        QTest::addColumn<std::string>("printed");
        const auto row = [](const char *name, const std::string &model, const char *arguments, int status,
                            const std::string &printed) {
            QTest::newRow(name) << model << QString(arguments) << status << printed;
        };
        const std::string huge = constant("c", one, {1 << 20, 1 << 20}) + node("y", "Neg", "'c'");
        row("a huge constant stays small in a GraphDef", huge, "convert m -o out/m.pb", 0, "");
        row("a huge constant stays small in ONNX", huge, "convert m -o out/m.onnx", 0, "");
        row("a huge constant is not run", huge, "run m", 1,
            "node 'y': A tensor of 4 TiB would pass the limit of 4 GiB");
        const std::string uneven = constant("y", "dtype: DT_FLOAT float_val: [1, 2]", {1 << 20});
        row("the tensor limit names its flag", uneven, "convert m -o out/m.onnx --max-tensor-bytes 1M", 1,
            "raise --max-tensor-bytes");
        row("the tensor limit can be raised", uneven, "convert m -o out/m.onnx --max-tensor-bytes 4M", 0, "");
        row("a size has a known unit", uneven, "info m --max-tensor-bytes 4X", 2, "as in 16G");
        row("the nesting limit has room on the stack", uneven, "info m --max-nesting 1001", 2, "between 1 and 1000");
        row("bytes that overflow", constant("c", one, {1LL << 62}), "info m", 1, "more bytes than can be counted");

        const std::string vastRank =
            constant("c", one) + constant("s", "dtype: DT_INT32 int_val: 1", {200'000}) + node("y", "Fill", "'s', 'c'");
        row("a vast rank is not run", vastRank, "run m", 1, "cannot have 200000 dimensions");
        row("a vast rank is not lowered", vastRank, "convert m -o out/m.onnx", 1, "would have 200000 dimensions");

        row("slow work is not folded",
            constant("c", one, {1, 1000, 1000, 1})
                + node("y", "MaxPool", "'c'",
                       attribute("ksize", "list { i: [1, 900, 900, 1] }") + attribute("padding", "s: 'SAME'")
                           + attribute("strides", "list { i: [1, 1, 1, 1] }")),
            "info m --json", 0, "MaxPool");

        std::string doubling = constant("s0", "dtype: DT_STRING string_val: 'text'", {1000});
        for (int i = 0; i < 40; ++i)
            doubling += node(fmt::format("s{}", i + 1), "Add", fmt::format("'s{0}', 's{0}'", i));
        row("text that doubles", doubling, "run m --stage before --max-tensor-bytes 1M", 1, "node 's9': A tensor of");

        const std::string endless = constant("c", one) + endlessLoop(node("b", "Neg", "'i'"));
        row("an endless loop is not folded", endless, "convert m -o out/m.pb", 0, "");
        row("an endless loop is stopped", endless, "run m --max-steps 1000", 1, "--max-steps");
        row("a loop that doubles a tensor",
            constant("c", one, {1})
                + endlessLoop(constant("z", zero, {}, "'^i'") + node("b", "ConcatV2", "'i', 'i', 'z'")),
            "run m --max-tensor-bytes 1M", 1, "iteration 18");
        row("a loop that fills a list",
            constant("any", "dtype: DT_INT32 int_val: -1")
                + node("c", "EmptyTensorList", "'any', 'any'", attribute("element_dtype", "type: DT_BOOL"))
                + endlessLoop(node("b", "TensorListPushBack", "'i', 't'")),
            "run m --max-tensor-bytes 64K", 1, "--max-tensor-bytes");

        row("names too long to compare",
            node(std::string(300'000, 'a'), "NoOp", "") + node("y", "Neg", "'" + std::string(300'000, 'b') + "'"),
            "info m", 1, "no node of that name");
    }

    void answers()
    {
        QFETCH(std::string, model);
        QFETCH(QString, arguments);
        QFETCH(int, status);
        QFETCH(std::string, printed);
        const Scratch scratch;
        scratch.write("m", model);
        fs::create_directory(scratch / "out");
        const Outcome outcome = switchyardIn(scratch, arguments);
        QVERIFY2(outcome.status == status, outcome.printed.c_str());
        VERIFY_CONTAINS(outcome.printed, printed);
        QCOMPARE(fs::is_empty(scratch / "out"), status != 0 || !arguments.contains("out/"));
    }

    /// Each of the values is small enough to be folded, but together they take 6 GB.
    void foldsWithinABudget()
    {
        std::string model = constant("dims", "dtype: DT_INT32 int_val: 1000", {2});
        for (int i = 0; i < 1500; ++i)
            model += constant(fmt::format("c{}", i), fmt::format("dtype: DT_FLOAT float_val: {}", i))
                     + node(fmt::format("f{}", i), "Fill", fmt::format("'dims', 'c{}'", i));
        const Scratch scratch;
        scratch.write("m", model);
        QCOMPARE(switchyardIn(scratch, "convert m -o m.pb").status, 0);
        rusage usage{};
        getrusage(RUSAGE_CHILDREN, &usage);
        QCOMPARE_LT(usage.ru_maxrss, 2L << 20);
    }

    void touchesNoOtherFile_data()
    {
        QTest::addColumn<std::string>("nodes");
        QTest::addColumn<int>("status");
        const std::string then = node("y", "Identity", "'text', '^w'");
        QTest::newRow("ReadFile") << node("y", "ReadFile", "'old'") << 1;
        QTest::newRow("MatchingFiles") << node("y", "MatchingFiles", "'old'") << 1;
        QTest::newRow("ImmutableConst") << node("y", "ImmutableConst", "",
                                                attribute("dtype", "type: DT_UINT8") + attribute("shape", "shape {}")
                                                    + attribute("memory_region_name", "s: 'old.txt'"))
                                        << 1;
        QTest::newRow("an asset") << node("t", "HashTableV2", "",
                                          attribute("key_dtype", "type: DT_INT64")
                                              + attribute("value_dtype", "type: DT_STRING"))
                                         + node("w", "InitializeTableFromTextFileV2", "'t', 'old'",
                                                attribute("key_index", "i: -1") + attribute("value_index", "i: -2"))
                                         + then
                                  << 1;
        QTest::newRow("PyFunc") << node("w", "PyFunc", "'text'",
                                        attribute("token", "s: 'pyfunc_0'") + attribute("Tout", "list {}"))
                                       + then
                                << 1;
        QTest::newRow("WriteFile") << node("w", "WriteFile", "'new', 'text'") + then << 1;
        QTest::newRow("SaveV2") << node("w", "SaveV2", "'new', 'text', 'text', 'text'") + then << 1;
        QTest::newRow("PrintV2") << node("w", "PrintV2", "'text'", attribute("output_stream", "s: 'file://new.txt'"))
                                        + then
                                 << 0;
    }

    void touchesNoOtherFile()
    {
        QFETCH(std::string, nodes);
        QFETCH(int, status);
        const Scratch scratch;
        scratch.write("old.txt", "private");
        scratch.write("m", constant("old", "dtype: DT_STRING string_val: 'old.txt'")
                               + constant("new", "dtype: DT_STRING string_val: 'new.txt'")
                               + constant("text", "dtype: DT_STRING string_val: 'words'") + nodes);
        const Outcome outcome = switchyardIn(scratch, "run m --outputs y");
        QCOMPARE(outcome.status, status);
        VERIFY_CONTAINS(outcome.printed, status == 0 ? "words" : "cannot run the op");
        QCOMPARE(switchyardIn(scratch, "convert m --outputs y -o m.pbtxt").status, 0);
        QVERIFY(bytesOf(scratch / "m.pbtxt").find("private") == std::string::npos);
        QCOMPARE(std::ranges::distance(fs::directory_iterator(scratch / "")), 3);
    }

    void namesStayText()
    {
        // Markup, a terminal's escape in two forms, a change of writing direction, and Graphviz's own signs.
        const std::string name = R"(<script>&]]>\042\033[31m\302\233\342\200\256\377\\N{|};)";
        const Scratch scratch;
        scratch.write("m", constant("c", one) + node(name + "/a", "Mystery" + name, "'c'")
                               + node(name + "/b", "Neg", "'" + name + "/a'", attribute("T", "type: DT_FLOAT")));
        for (const char *arguments : {"info m", "run m", "trace m", "svg m --stage both --expand all -o m.svg"}) {
            const std::string printed = switchyardIn(scratch, arguments).printed;
            VERIFY_CONTAINS(printed, "<script>");
            for (const char *sign : {"\033", "\302\233", "\342\200\256", "\377"})
                QVERIFY2(printed.find(sign) == std::string::npos, arguments);
        }
        QXmlStreamReader svg(QByteArray::fromStdString(bytesOf(scratch / "m.svg")));
        QString text;
        while (!svg.atEnd()) {
            svg.readNext();
            QVERIFY(svg.name() != u"script");
            text += svg.text();
        }
        QVERIFY2(!svg.hasError(), qPrintable(svg.errorString()));
        QVERIFY(text.contains("<script>&]]>"));
    }

    void keepsAVocabularyWithItsWorkspaceOrModel()
    {
        const Scratch scratch;
        const auto errorWith = [&scratch](const std::string &vocabulary) {
            const fs::path path = scratch.write(
                "saved/w.switchyard.json",
                fmt::format(R"({{"version": 1, "model": "../models/m.pb", "vocabulary": "{}"}})", vocabulary));
            return errorOf([&] { loadWorkspace(path); });
        };
        const fs::path outside = scratch.write("private.txt", "private");
        QCOMPARE(errorWith("words.txt"), "");
        QCOMPARE(errorWith("../models/assets/words.txt"), "");
        fs::create_symlink(outside, scratch / "saved/link.txt");
        for (const std::string vocabulary : {"../private.txt", outside.c_str(), "link.txt"})
            VERIFY_CONTAINS(errorWith(vocabulary), "lies outside");
    }

    void waitsForNoPipeThatAWorkspaceNames()
    {
        const Scratch scratch;
        QCOMPARE(mkfifo((scratch / "pipe.npy").c_str(), 0600), 0);
        for (const std::string keys :
             {R"("model": "pipe.npy")", R"("model": "m", "feed": "pipe.npy")",
              R"("model": "m", "feed": {"x": "pipe.npy"})", R"("model": "m", "op_defs": ["pipe.npy"])",
              R"("model": "m", "vocabulary": "pipe.npy")"}) {
            const fs::path path = scratch.write("w.switchyard.json", R"({"version": 1, )" + keys + "}");
            VERIFY_CONTAINS(errorOf([&] { loadWorkspace(path); }), "is no ordinary file");
        }
    }

    /// Each file in findings/TARGET once made that target crash, hang or throw, if only under a sanitiser.
    void survivesWhatTheFuzzersFound_data()
    {
        QTest::addColumn<std::string>("target");
        QTest::addColumn<std::string>("bytes");
        for (const auto &entry : fs::recursive_directory_iterator(sourcePath("tests/fuzz/findings"))) {
            if (entry.is_regular_file())
                QTest::newRow(entry.path().filename().c_str())
                    << entry.path().parent_path().filename().string() << bytesOf(entry.path());
        }
    }

    void survivesWhatTheFuzzersFound()
    {
        QFETCH(std::string, target);
        QFETCH(std::string, bytes);
        static const fuzz::Targets targets(sourcePath(""));
        QVERIFY_THROWS_NO_EXCEPTION(targets.feed(target, bytes));
    }
};

QTEST_GUILESS_MAIN(TestBadInput)
#include "tst_bad_input.moc"
