// A value over the iterations of its loop, and a run's history once a value has been changed.

#include "core/debug/session.h"
#include "core/io/tensor_json.h"
#include "core/support/ranges.h"
#include "core/tensor/tensor_text.h"
#include "core/views/debug_beams.h"
#include "tests/support/case_runs.h"
#include "tests/support/conversions.h"
#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

using namespace switchyard;
using namespace switchyard::test;

namespace {

std::shared_ptr<const Conversion> openSample(const std::string &name)
{
    return convert(loadModel(sourcePath("samples/" + name)), {});
}

/// What a value is at each step so far, whenever that differs from the step before.
std::string courseOf(DebugSession &session, Value value)
{
    std::string text;
    Tensor last;
    session.replay([&](const Machine &at) {
        if (at.value(value) && std::exchange(last, at.value(value)) != at.value(value))
            text += summarize(last) + " ";
        return true;
    });
    return text;
}

} // namespace

class TestSeries : public QObject {
    Q_OBJECT

private slots:
    void stacks_data()
    {
        QTest::addColumn<QStringList>("values");
        QTest::addColumn<QString>("expected");
        QTest::newRow("scalars") << QStringList{"1", "2"} << "[1, 2]";
        QTest::newRow("one shape") << QStringList{"[1, 2]", "[3, 4]"} << "[[1, 2], [3, 4]]";
        QTest::newRow("a cache") << QStringList{"[1, 2]", "[1, 2, 3]"} << "[[1, 2, 0], [1, 2, 3]]";
        QTest::newRow("a prompt, then tokens") << QStringList{"[[1, 2]]", "[[3]]", "[[4]]"} << "[[1, 2, 3, 4]]";
        QTest::newRow("attention") << QStringList{"[[1, 2], [3, 4]]", "[[5, 6, 7]]"}
                                   << "[[1, 2, 0], [3, 4, 0], [5, 6, 7]]";
        QTest::newRow("empty at first") << QStringList{R"({"dtype": "bool", "shape": [0], "data": []})", "[true]"}
                                        << "[[false], [true]]";
        QTest::newRow("strings") << QStringList{R"(["a"])", R"(["b", "c"])"} << R"([["a", ""], ["b", "c"]])";
        QTest::newRow("two ranks") << QStringList{"1", "[2]"} << "error";
    }

    void stacks()
    {
        QFETCH(QStringList, values);
        QFETCH(QString, expected);
        const Tensors tensors =
            transformed(values, [](const QString &text) { return parseTensorText(text.toStdString()); });
        std::string text = "error";
        errorOf([&] { text = summarize(stackValues(tensors).tensor, 100); });
        QCOMPARE(text, expected.toStdString());
    }

    void followsEveryNodeOfEveryLoop_data()
    {
        QTest::addColumn<QString>("name");
        for (const char *name : {"loop/collatz", "loop/nested_3", "loop/cond_in_condition", "loop/while_in_cond",
                                 "onnx/loop_growing", "onnx/scan_reverse"})
            QTest::newRow(name) << name;
    }

    /// Each entry of a series is what the run has at that step, and F8 goes from one entry to the next.
    void followsEveryNodeOfEveryLoop()
    {
        QFETCH(QString, name);
        const OpenCase opened = openCase(name.toStdString());
        int checked = 0;
        for (const Stage stage : {Stage::Before, Stage::After}) {
            const std::shared_ptr<const Graph> graph = opened.conversion->stages.at(stage);
            for (const Feeds &feeds : opened.feeds) {
                DebugSession session(graph, feeds);
                if (session.explore(500); !session.timeline().isComplete)
                    continue;
                for (NodeId id = 0; id < graph->idLimit(); ++id) {
                    const Node *node = graph->find(id);
                    if (!node || node->outputs.empty() || !loopAround(session.machine().program(), *node))
                        continue;
                    session.restart();
                    const std::vector<ValueSeries::Entry> entries = session.seriesOf(node->output())->entries;
                    for (size_t next = 1; next < entries.size(); ++next, ++checked) {
                        if (entries[next].iteration != entries[next - 1].iteration + 1)
                            continue;
                        session.goToStep(entries[next - 1].step);
                        session.followValue(node->output());
                        QVERIFY2(session.step() == entries[next].step, node->name.c_str());
                        session.followValue(node->output(), Direction::Backward);
                        QVERIFY2(session.step() == entries[next - 1].step, node->name.c_str());
                    }
                }
            }
        }
        QVERIFY(checked > 0);
    }

    void keepsTheHistoryTrue_data()
    {
        QTest::addColumn<int>("spacing");
        QTest::newRow("a snapshot at every step") << 1;
        QTest::newRow("a few") << 7;
        QTest::newRow("only the start") << 100'000;
    }

    void keepsTheHistoryTrue()
    {
        QFETCH(int, spacing);
        const auto graph = openSample("collatz.pbtxt")->stages.at(Stage::After);
        DebugSession session(graph, feedsOf(*graph, "n=6"), {.snapshotSpacing = spacing});
        const Value n = loopForm(nodeNamed(*graph, "while")).parameter(0);
        const auto changeIn = [&](int64_t iteration, int32_t value) {
            QVERIFY(session.goTo({"while/Equal", {iteration}}));
            session.changeValue(n, Tensor::scalar(value));
            session.explore();
        };
        session.explore();
        changeIn(3, 32);
        // The condition saw the 5 before the iteration began.
        QCOMPARE(courseOf(session, n), "6 3 10 5 32 16 8 4 2 1 ");
        changeIn(5, 2);
        QCOMPARE(courseOf(session, n), "6 3 10 5 32 16 8 2 1 ");
        QCOMPARE(session.timeline().iterations.marks().back().index, 6);
        changeIn(1, 4);
        QCOMPARE(session.changes().size(), 1U);
        QCOMPARE(courseOf(session, n), "6 3 4 2 1 ");
        session.move(Move::Continue);
        QCOMPARE(session.machine().results().at(0).toInt(), 3);
        VERIFY_CONTAINS(errorOf([&] { session.changeValue(n, Tensor::scalar(5)); }), "has ended");
        session.undoChanges();
        session.move(Move::Continue);
        QCOMPARE(courseOf(session, n), "6 3 10 5 16 8 4 2 1 ");
    }

    void findsASearchThatIsWrittenByHand()
    {
        const auto loopThatRanks = [](const std::string &ranked, const std::string &words) {
            return convertChecked(modelFromShorthand(
                "x: float[1,6]; first: float[1,2]; n: int; zero = 0; ei = Enter zero @L; ev = Enter first @L;"
                "ex = Enter x @@L; en = Enter n @@L; i = Merge ei ni; v = Merge ev nv; l = Less i en; c = LoopCond l;"
                "si = Switch i c; sv = Switch v c; b = Identity si:1; one = 1 ^b; beams = 2 ^b; words = "
                + words + " ^b; top = Max sv:1 one; joint = AddV2 ex top; best = TopKV2 " + ranked
                + " beams; token = FloorMod best:1 words T=DT_INT32;"
                  "parent = FloorDiv best:1 words T=DT_INT32; sum = AddV2 token parent T=DT_INT32; add = AddV2 b one;"
                  "cost = Cast sum DstT=DT_FLOAT; ni = NextIteration add T=DT_INT32;"
                  "nv = NextIteration cost T=DT_FLOAT; out = Exit sv"));
        };
        // A detector carries no scores on, and three beams of two words would keep three pairs.
        QVERIFY(!hasBeams(loopThatRanks("ex", "3")->after()));
        QVERIFY(!hasBeams(loopThatRanks("joint", "2")->after()));
        const auto conversion = loopThatRanks("joint", "3");
        for (const Graph *graph : {&conversion->before(), &conversion->after()}) {
            QVERIFY(hasBeams(*graph));
            const FoundBeams found = runToBeams(*graph, feedsOf(*graph, "x=[[0,0,7,0,9,0]] first=[[0,0]] n=2"), {}, {});
            QCOMPARE(summarize(found.search.value().tokens), "[[[1, 2]], [[1, 2]]]");
            QCOMPARE(summarize(found.search->parents), "[[[1, 0]], [[1, 0]]]");
            QCOMPARE(summarize(found.search->scores), "[[[9, 7]], [[11, 9]]]");
            QCOMPARE(found.stepAt(found.moments.at(1).chosen), 1);
        }
    }

    void findsTheScoresOfABeamSearch()
    {
        const auto conversion = openSample("beam_decoder.pb");
        for (const Graph *graph : {&conversion->before(), &conversion->after()}) {
            const Feeds feeds = feedsOf(*graph, "start=[0] most_words=8");
            const FoundBeams found = runToBeams(*graph, feeds, {}, {});
            const FoundBeams typed =
                runToBeams(*graph, feeds, {}, {.scores = "decoder/while/BeamSearchDecoderStep/TopKV2"});
            QVERIFY(found.search.value().scores == typed.search.value().scores);
            QCOMPARE(std::ssize(found.moments), found.search->parents.dim(0));
        }
    }
};

QTEST_APPLESS_MAIN(TestSeries)
#include "tst_series.moc"
