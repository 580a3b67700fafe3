#include "core/exec/machine.h"
#include "core/io/npy.h"
#include "core/io/tensor_json.h"
#include "core/ops/values/dataset.h"
#include "core/ops/values/random_bits.h"
#include "core/pipeline/feed_files.h"
#include "core/support/atomic_file.h"
#include "core/support/context.h"
#include "core/tensor/tensor_text.h"
#include "tests/support/case_runs.h"
#include "tests/support/conversions.h"
#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>

#include <set>

using namespace switchyard;
using namespace switchyard::test;

namespace {

std::atomic<int64_t> allocationCount = 0;

/// Counts i up to n, in the frame "loop".
constexpr const char *countingLoop = R"(
    n: int; zero = 0; enter = Enter zero @loop; limit = Enter n @@loop
    i = Merge enter next; less = Less i limit; go = LoopCond less; gate = Switch i go
    body = Identity gate:1; one = 1 ^body; sum = AddV2 body one; next = NextIteration sum T=DT_INT32
    exit = Exit gate
)";

std::shared_ptr<const Conversion> sketch(const std::string &shorthand, const std::string &output = "out")
{
    return convert(modelFromShorthand(shorthand), {.outputs = {output}});
}

/// The first result, or the error.
template <class Work>
std::string textOf(Work work)
{
    try {
        const Tensor tensor = work();
        return typeText(tensor.dtype(), tensor.dims()) + " " + summarize(tensor, 16);
    } catch (const Error &error) {
        return error.what();
    }
}

std::string npyOf(const std::string &header, const QByteArray &hexData)
{
    return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header
           + QByteArray::fromHex(hexData).toStdString();
}

} // namespace

void *operator new(size_t size)
{
    ++allocationCount;
    if (void *memory = std::malloc(std::max<size_t>(size, 1)))
        return memory;
    throw std::bad_alloc();
}

void *operator new(size_t size, const std::nothrow_t &) noexcept
{
    ++allocationCount;
    return std::malloc(std::max<size_t>(size, 1));
}

void operator delete(void *memory) noexcept
{
    std::free(memory);
}

void operator delete(void *memory, size_t) noexcept
{
    std::free(memory);
}

class TestExec : public QObject {
    Q_OBJECT

private slots:
    void followsDataflowRules_data()
    {
        QTest::addColumn<QString>("shorthand");
        QTest::addColumn<QString>("feeds");
        QTest::addColumn<QString>("expected");
        const QString gate = "p: bool; x = 5; s = Switch x p; yes = Identity s:1;";
        const QString loop = countingLoop;
        QTest::newRow("a dead output is an error")
            << gate + "out = Identity yes" << "p=false" << "branch that was not taken";
        QTest::newRow("a control edge carries deadness")
            << gate + "c = 7 ^yes; m = Merge c s; out = Identity m" << "p=false" << "int32 5";
        QTest::newRow("and life") << gate + "c = 7 ^yes; m = Merge s c; out = Identity m:1" << "p=true" << "int32 1";
        QTest::newRow("a ControlTrigger fires though its input is dead")
            << gate + "t = ControlTrigger ^yes; out = Identity x ^t" << "p=false" << "int32 5";
        QTest::newRow("a NoOp does not") << gate + "t = NoOp ^yes; out = Identity x ^t" << "p=false" << "not taken";
        QTest::newRow("a Merge ignores a dead control input")
            << gate + "out = Merge s s:1 ^yes" << "p=false" << "int32 5";
        QTest::newRow("_SwitchN takes its last output when out of range")
            << "k: int; s = _SwitchN k k num_outs=3; m = Merge s s:1 s:2; out = Identity m:1" << "k=-4" << "int32 2";
        QTest::newRow("a predicate must be a scalar") << "p: bool[1]; s = Switch p p; out = Merge s s:1" << "p=[true]"
                                                      << "must be a scalar boolean, but is bool[1]";
        QTest::newRow("a loop") << loop + "out = Identity exit" << "n=4" << "int32 4";
        QTest::newRow("a value inside a loop cannot be an output")
            << loop + "out = Identity sum" << "n=4" << "lies inside a loop";
        QTest::newRow("a loop that waits for itself")
            << loop + "again = Enter exit @loop; out = Exit again" << "n=1" << "waits for one of its own results";
        QTest::newRow("a value from a sibling loop")
            << loop + "other = Enter n @other; mixed = AddV2 other i; out = Exit mixed" << "n=1" << "from another loop";
        QTest::newRow("an Exit with no Enter") << "n: int; out = Exit n" << "n=1" << "lies in no loop";
        QTest::newRow("what no output needs does not run, nor need feeding")
            << "a: int; b: int; zero = 0; bad = FloorDiv b zero; out = Neg a" << "a=2" << "int32 -2";
        QTest::newRow("all missing inputs are listed")
            << "a: float[?,3]; b: float; c: float; s = AddV2 a b; out = AddV2 s c" << "c=1"
            << "inputs 'a', which wants float32[?,3]; 'b', which wants a scalar float32.";
        QTest::newRow("all missing ops are listed")
            << "a: float; b = Mystery a; c = Riddle b b; out = Enigma c c" << "a=1"
            << "node 'b': Switchyard cannot run the op 'Mystery', nor 'Enigma' and 'Riddle'";
        QTest::newRow("but not if they are never reached")
            << "p: bool; a = 1.5; s = Switch a p; z = Riddle s:1 s:1; out = Merge z s T=DT_FLOAT" << "p=false"
            << "float32 1.5";
    }

    void followsDataflowRules()
    {
        QFETCH(QString, shorthand);
        QFETCH(QString, feeds);
        QFETCH(QString, expected);
        const auto conversion = sketch(shorthand.toStdString());
        const Graph &graph = conversion->before();
        VERIFY_CONTAINS(textOf([&] { return runGraph(graph, feedsOf(graph, feeds.toStdString())).at(0); }),
                        expected.toStdString());
    }

    void errorsNameNodeIterationAndShapes()
    {
        const auto conversion = openCase("loop/error_in_iteration_3").conversion;
        for (const auto &[stage, graph] : conversion->stages) {
            const Feeds feeds = feedsOf(conversion->before(), "x=[1,2,3] n=5");
            const std::string error = errorOf([&feeds, &run = *graph] { runGraph(run, feeds); });
            VERIFY_CONTAINS(error, "node 'while/pick'");
            VERIFY_CONTAINS(error, "in iteration 3 of 'while'");
            VERIFY_CONTAINS(error, "GatherV2 was given float32[3], int32 = 3");
        }
    }

    void longRunsCanBeBoundedAndStopped()
    {
        const auto conversion = sketch(countingLoop, "exit");
        const Feeds feeds = {{"n", Tensor::scalar(INT32_MAX)}};
        std::stop_source stopped;
        stopped.request_stop();
        for (const Graph *graph : {&conversion->before(), &conversion->after()}) {
            VERIFY_CONTAINS(errorOf([&] { runGraph(*graph, feeds, {.maxSteps = 100}); }), "after 100 steps");
            const ScopedContext context({.stop = stopped.get_token()});
            QVERIFY_THROWS_EXCEPTION(Cancelled, runGraph(*graph, feeds));
        }
    }

    void anIterationAllocatesNothing()
    {
        const auto conversion = sketch(countingLoop, "exit");
        for (const Graph *graph : {&conversion->before(), &conversion->after()}) {
            const auto allocationsFor = [graph](int iterations) {
                const int64_t before = allocationCount;
                runGraph(*graph, {{"n", Tensor::scalar(iterations)}});
                return allocationCount - before;
            };
            allocationsFor(1);
            QCOMPARE(allocationsFor(5000), allocationsFor(2));
        }
    }

    void runsDeepNesting()
    {
        constexpr int depth = 5000;
        std::string text = "n0: int; one = 1; x0 = 0";
        for (int i = 0; i < depth; ++i)
            text += QString(";p%1 = Greater n%1 x%1; s%1 = Switch x%1 p%1; t%1 = Switch n%1 p%1; n%2 = Identity t%1:1;"
                            "c%1 = 1 ^n%2; x%2 = AddV2 s%1:1 c%1")
                        .arg(i)
                        .arg(i + 1)
                        .toStdString();
        text += QString(";m%1 = Identity x%1").arg(depth).toStdString();
        for (int i = depth - 1; i >= 0; --i)
            text += QString(";m%1 = Merge s%1 m%2").arg(i).arg(i + 1).toStdString();
        const auto conversion = sketch(text, "m0");
        QCOMPARE(controlFlowOf(conversion->after()), "5000 If");
        for (const Graph *graph : {&conversion->before(), &conversion->after()}) {
            QCOMPARE(outcomeOf(*graph, {{"n0", Tensor::scalar(4321)}}), "4321");
            QCOMPARE(outcomeOf(*graph, {{"n0", Tensor::scalar(9999)}}), "5000");
        }
    }

    void randomValuesFollowSeedNodeAndIteration()
    {
        const auto conversion = openCase("state/random_walk", {.outputs = {"sums/sums"}}).conversion;
        const auto sums = [&](Stage stage, uint64_t seed) {
            return runGraph(conversion->graph(stage), {{"n", Tensor::scalar(20)}}, {.seed = seed}).at(0);
        };
        const Tensor drawn = sums(Stage::Before, 1);
        QVERIFY(drawn == sums(Stage::After, 1));
        QVERIFY(drawn != sums(Stage::Before, 2));
        std::set<double> steps;
        for (int row = 1; row < 20; ++row)
            steps.insert(std::round(1e4 * (drawn.toDouble(5 * row) - drawn.toDouble(5 * row - 5))));
        QVERIFY(steps.size() > 3);
    }

    void drawsAnOutputDataset()
    {
        const auto conversion = openCase("dataset/true_again_later", {.outputs = {"TakeWhileDataset"}}).conversion;
        const auto draw = [&](const char *feeds, int64_t most) {
            const Tensor result =
                runGraph(conversion->after(), feedsOf(conversion->before(), feeds), {.maxElements = most}).at(0);
            const std::optional<StreamEnding> ending = result.handleAs<DrawnDataset>()->ending;
            return summarize(result) + ", " + std::string(ending ? endingText(*ending) : "unfinished");
        };
        QCOMPARE(draw("x=[1,2,-1,3]", 10), "dataset of 2, predicate false");
        QCOMPARE(draw("x=[1,2,3]", 10), "dataset of 3, source exhausted");
        QCOMPARE(draw("x=[1,2,3]", 1), "dataset of 1, unfinished");
    }

    void slotsAreSharedAndNeverChangeACopy()
    {
        RandomBits bits(1);
        std::vector<std::pair<TensorSlots, Tensors>> versions(1);
        for (int change = 0; change < 600; ++change) {
            auto [shared, plain] = versions[bits.next() % versions.size()];
            if (plain.empty() || bits.next() % 4 == 0) {
                plain.resize(bits.next() % 300);
                shared.resize(std::ssize(plain));
            }
            for (size_t count = std::min<size_t>(plain.size(), 9); count > 0; --count) {
                const size_t index = bits.next() % plain.size();
                shared.set(index, plain[index] = Tensor::scalar(change));
            }
            versions.emplace_back(shared, plain);
        }
        for (const auto &[shared, plain] : versions)
            QVERIFY(shared.toVector() == plain);

        const TensorSlots large(Tensors(100'000, Tensor::scalar(1)));
        TensorSlots changed = large;
        changed.set(777, Tensor::scalar(2));
        Footprint footprint;
        large.measure(footprint);
        const size_t alone = footprint.bytes();
        changed.measure(footprint);
        QVERIFY(footprint.bytes() > alone && footprint.bytes() < alone + 4096);
    }

    void readsTensorText_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("dtype");
        QTest::addColumn<QString>("expected");
        const auto row = [](const char *text, const char *dtype, const char *expected) {
            QTest::addRow("%s as %s", text, dtype) << text << dtype << expected;
        };
        row("True", "bool", "bool true");
        row("[0, 1, false]", "bool", "bool[3] [false, true, false]");
        row("2", "bool", "wants bool, but was given 2");
        row("9007199254740993", "int64", "int64 9007199254740993");
        row("18446744073709551615", "uint64", "uint64 18446744073709551615");
        row("[-128, 127]", "int8", "int8[2] [-128, 127]");
        row("128", "int8", "was given 128");
        row("-1", "uint8", "was given -1");
        row("1.5", "int32", "wants int32, but was given 1.5");
        row("[[1, \"-inf\"]]", "float16", "float16[1,2] [[1, -inf]]");
        row("nan", "float32", "float32 nan");
        row("1e60", "float32", "wants float32");
        row("\"1-2j\"", "complex64", "complex64 1-2j");
        row("two words", "string", "string \"two words\"");
        row("12", "string", "string \"12\"");
        row("[1, 2.5]", "?", "float32[2] [1, 2.5]");
        row("[[1], [2, 3]]", "int32", "differ in length");
        row("[1, [2]]", "int32", "a nested array");
        row("[1, 2", "int32", "not valid JSON");
        row(R"({"dtype": "int64", "shape": [1, 2], "data": [3, 4]})", "int32", "int32[1,2] [[3, 4]]");
        row(R"({"dtype": "int64", "shape": [], "data": [4294967296]})", "int32", "out of its range");
        row(R"({"dtype": "int32", "shape": [1], "data": [3]})", "float32", "wants float32, but was given int32[1]");
        row(R"({"dtype": "int32", "shape": [1000000000000], "data": [3]})", "int32", "but \"data\" has 1");
    }

    void readsTensorText()
    {
        QFETCH(QString, text);
        QFETCH(QString, dtype);
        QFETCH(QString, expected);
        const ValueType wanted = {dtypeFromName(dtype.toStdString()).value_or(DType::Unknown)};
        VERIFY_CONTAINS(textOf([&] { return parseTensorText(text.toStdString(), wanted); }), expected.toStdString());
    }

    void readsNpy_data()
    {
        QTest::addColumn<QString>("header");
        QTest::addColumn<QByteArray>("data");
        QTest::addColumn<QString>("expected");
        const auto row = [](const char *name, const char *descriptor, const char *order, const char *shape,
                            const char *data, const char *expected) {
            QTest::newRow(name)
                << QString("{'descr': '%1', 'fortran_order': %2, 'shape': (%3), }").arg(descriptor, order, shape)
                << QByteArray(data) << expected;
        };
        row("big-endian", ">i2", "False", "2,", "0102 fffe", "int16[2] [258, -2]");
        row("big-endian complex", ">c8", "False", "", "3f800000 40000000", "complex64 1+2j");
        row("Fortran order", "|u1", "True", "2, 3", "01 04 02 05 03 06", "uint8[2,3] [[1, 2, 3], [4, 5, 6]]");
        row("Unicode", "<U2", "False", "2,", "e9000000 00000000 61000000 00f60100", "[\"é\", \"a😀\"]");
        row("bytes", "|S3", "False", "1,", "616200", "[\"ab\"]");
        row("objects", "|O", "False", "1,", "80", "pickled");
        row("cut short", "<f4", "False", "99999999999,", "00000000", "4 bytes do not make");
        row("a bad shape", "<f4", "False", "-1,", "", "damaged");
    }

    void readsNpy()
    {
        QFETCH(QString, header);
        QFETCH(QByteArray, data);
        QFETCH(QString, expected);
        VERIFY_CONTAINS(textOf([&] { return parseNpy(npyOf(header.toStdString(), data)); }), expected.toStdString());
    }

    void tensorsSurviveWriting()
    {
        const NamedTensors tensors = {{"a/b:0", Tensor::of<float>({2, 2}, {0.1F, -0.0F, INFINITY, 1e-40F})},
                                      {"wide", Tensor::of<int64_t>({2}, {INT64_MIN, INT64_MAX})},
                                      {"half", Tensor::scalar(Float16::from(0.333F))},
                                      {"none", Tensor::zeros(DType::Bool, {0, 3})},
                                      {"words", Tensor::of<std::string>({2}, {"", "q\"\né"})}};
        const std::string archive = npzBytes(tensors);
        QVERIFY(parseNpz(archive) == tensors);
        for (const auto &[name, tensor] : tensors)
            QVERIFY2(parseTensorText(tensorJsonText(tensor)) == tensor, name.c_str());
        for (size_t length = 0; length < archive.size(); length += 7)
            VERIFY_CONTAINS(errorOf([&] { parseNpz(archive.substr(0, length)); }), "damaged");
    }

    void readsFeeds()
    {
        const auto conversion = sketch("width: float[?,2]; n: int; out = Identity width");
        const QTemporaryDir folder;
        const auto file = [&folder](const char *name, std::string_view content) {
            const std::string path = folder.filePath(name).toStdString();
            writeFileAtomically(path, content);
            return path;
        };
        const auto width = [&](const std::vector<std::string> &arguments) {
            return textOf([&] { return feedsFromArguments(arguments, conversion->before()).at("width"); });
        };
        const Tensor doubles = Tensor::of<double>({1, 2}, {1.5, 2});
        const std::string json = file("a.json", R"({"width:0": [[3, 4]], "n": 1})");
        QCOMPARE(width({json}), "float32[1,2] [[3, 4]]");
        QCOMPARE(width({json, "width=[]"}), "float32[0,2] float32[0,2]");
        QCOMPARE(width({file("a.npz", npzBytes({{"width", doubles}}))}), "float32[1,2] [[1.5, 2]]");
        QCOMPARE(width({"width=" + file("any.npy", npyBytes(doubles))}), "float32[1,2] [[1.5, 2]]");
        VERIFY_CONTAINS(width({file("any.npy", npyBytes(doubles))}), "does not say which input");
        VERIFY_CONTAINS(width({"width=[1,2]"}),
                        "node 'width': The input wants float32[?,2], but was given float32[2].");
        VERIFY_CONTAINS(width({"widht=1"}), "Did you mean 'width'?");
        VERIFY_CONTAINS(width({file("b.json", "{\n\"n\": }")}), "b.json:2:");
    }
};

QTEST_APPLESS_MAIN(TestExec)
#include "tst_exec.moc"
