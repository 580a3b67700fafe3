#include "core/debug/session.h"
#include "core/debug/trace.h"
#include "core/graph/walk.h"
#include "core/ops/values/random_bits.h"
#include "core/ops/values/tensor_list.h"
#include "core/support/context.h"
#include "core/tensor/tensor_text.h"
#include "tests/support/case_runs.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"

#include <set>

using namespace switchyard;
using namespace switchyard::test;

Q_DECLARE_METATYPE(Stage)

namespace {

using Reason = Stop::Reason;
constexpr Direction backward = Direction::Backward;

/// The events without their values, which hold different loop variables once unused ones are pruned; then any error.
std::string traceOf(const Conversion &conversion, Stage stage, const Feeds &feeds)
{
    std::string text;
    const auto append = [&text](TraceEvent event) {
        if (!event.names.empty())
            event.values = {};
        text += traceJson(event) + "\n";
    };
    try {
        traceRun(conversion.graph(stage), feeds, {.ancestry = {conversion.stages.at(Stage::Before)}}, append);
    } catch (const Error &error) {
        text += "fails: " + std::string(error.what());
    }
    return text;
}

std::string contentText(const Tensor &tensor)
{
    std::string text = summarize(tensor, 64);
    if (const auto *list = tensor.handleAs<TensorList>()) {
        for (const Tensor &item : list->items.toVector())
            text += " " + contentText(item);
    }
    return text;
}

/// All that the debugger can show of a moment.
std::string stateText(const Machine &machine, const std::vector<Node *> &nodes)
{
    std::string text;
    const std::vector<NodeState> states = machine.nodeStates();
    for (const Node *node : nodes) {
        text += node->name + " " + std::to_string(static_cast<int>(states[node->id]));
        for (int i = 0; i < node->outputCount(); ++i)
            text += " " + contentText(machine.contentOf(machine.value(node->output(i))));
        text += "\n";
    }
    return text;
}

/// A session on a case, in the stage of the current row.
struct Debugged {
    Debugged(const std::string &name, std::string_view feeds, const ModelOptions &options = {},
             DebugOptions debugOptions = {})
        : Debugged(openCase(name, options).conversion, feeds, std::move(debugOptions))
    {
    }

    Debugged(const std::shared_ptr<const Conversion> &conversion, std::string_view feeds, DebugOptions options = {})
        : session(conversion->stages.at(currentStage()), feedsOf(conversion->before(), feeds), options)
    {
    }

    static Stage currentStage()
    {
        QFETCH(Stage, stage);
        return stage;
    }

    std::string value(std::string_view expression) const
    {
        return summarize(Expression(expression, session.controlMap()).evaluate(session.machine()));
    }

    /// "while[2] › cond:then | while/cond/add"
    std::string where() const { return stackText(session.stack()) + " | " + session.place().node; }

    std::string move(Move move, Direction direction = Direction::Forward)
    {
        session.move(move, direction);
        return where();
    }

    DebugSession session;
};

void addStageRows()
{
    QTest::addColumn<Stage>("stage");
    QTest::newRow("before") << Stage::Before;
    QTest::newRow("after") << Stage::After;
}

const ModelOptions collatzNames = {.variableNames = {{"while", {"state.v", "steps", "peak"}}}};

std::string tableText(const IterationTable &table)
{
    std::string text;
    for (const IterationTable::Column &column : table.columns)
        text += column.name + "|";
    for (const IterationTable::Row &row : table.rows) {
        text += "\n" + std::to_string(row.index) + ": ";
        for (const Cell &cell : row.cells)
            text += cell.text() + "|";
    }
    return text + "\n" + table.ending;
}

} // namespace

class TestDebug : public QObject {
    Q_OBJECT

private slots:
    void tracesAgreeAcrossStages_data()
    {
        QTest::addColumn<QString>("name");
        for (const std::string &name :
             casesIn({"cond", "loop", "functional", "dataset", "reported", "rnn", "format", "onnx"}))
            QTest::newRow(name.c_str()) << name.c_str();
    }

    void tracesAgreeAcrossStages()
    {
        QFETCH(QString, name);
        const OpenCase opened = openCase(name.toStdString(), {.fold = false});
        if (opened.feeds.empty())
            QSKIP("This case has no runs.");
        for (size_t run = 0; run < opened.feeds.size(); ++run) {
            const std::string &failingNode = opened.failingNodes[run];
            QStringList traces;
            for (const Stage stage : {Stage::Before, Stage::After}) {
                const auto trace = QString::fromStdString(traceOf(*opened.conversion, stage, opened.feeds[run]));
                const std::string failure = trace.section("fails: ", 1).toStdString();
                QVERIFY2(failure.empty() == failingNode.empty(), failure.c_str());
                VERIFY_CONTAINS(failure, failingNode);
                traces << trace.section("fails: ", 0, 0);
            }
            QCOMPARE(traces[0], traces[1]);
        }
    }

    void tracesNameWhatHappened_data() { addStageRows(); }
    void tracesNameWhatHappened()
    {
        QFETCH(Stage, stage);
        const auto collatz = openCase("loop/collatz").conversion;
        QCOMPARE(traceOf(*collatz, stage, feedsOf(collatz->before(), "n=2")),
                 R"({"event": "iteration", "node": "while", "within": [], "index": 0, "values": {}})"
                 "\n"
                 R"({"event": "branch", "node": "while/cond", "within": [0], "taken": "then"})"
                 "\n"
                 R"({"event": "loop_end", "node": "while", "within": [], "iterations": 1})"
                 "\n");

        const auto root = openCase("loop/nan_in_iteration_4").conversion;
        std::vector<std::string> lines;
        QVERIFY(!traceRun(root->graph(stage), feedsOf(root->before(), "x=3.5 n=7"),
                          {.watches = {"x * 2"}, .stopsOnNan = true},
                          [&lines](const TraceEvent &event) { lines.push_back(traceJson(event)); }));
        QCOMPARE(lines.back(), R"({"event": "nan", "node": "while/root", "within": [4]})");
        VERIFY_CONTAINS(
            lines.end()[-2],
            R"("node": "x * 2", "within": [4], "value": {"dtype": "float64", "shape": [], "data": [-1.0]})");
    }

    void anyWalkShowsTheValuesOfAStraightRun_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<Stage>("stage");
        for (const char *name :
             {"state/random_walk", "state/ref_in_loop", "state/array_gradient", "state/dataset_iterator",
              "state/dataset_transformations", "functional/tensor_list_push_pop", "loop/nested_2", "onnx/loop_sequence",
              "onnx/scan_reverse"}) {
            QTest::addRow("%s before", name) << name << Stage::Before;
            QTest::addRow("%s after", name) << name << Stage::After;
        }
    }

    void anyWalkShowsTheValuesOfAStraightRun()
    {
        QFETCH(QString, name);
        QFETCH(Stage, stage);
        const OpenCase opened = openCase(name.toStdString());
        const auto graph = opened.conversion->stages.at(stage);
        const Feeds &feeds =
            opened.feeds.at(name.contains("array") || name.contains("iterator") ? 0 : opened.feeds.size() - 1);
        const std::vector<Node *> nodes = nodesAndParametersWithin(graph->root());
        Machine straight(planRun(*graph, feeds, {.seed = 7}));
        std::vector<std::string> expected = {stateText(straight, nodes)};
        for (bool goesOn = true; goesOn;) {
            goesOn = straight.step();
            expected.push_back(stateText(straight, nodes));
        }

        DebugSession session(graph, feeds, {.run = {.seed = 7}, .historyBudget = 400'000, .snapshotSpacing = 3});
        RandomBits bits(qHash(name, 0));
        std::set<int64_t> visited;
        for (int turn = 0; turn < 300; ++turn) {
            const uint32_t choice = bits.next() % 12;
            const int64_t from = session.step();
            if (choice >= 10)
                session.goToStep(bits.next() % expected.size());
            else
                session.move(static_cast<Move>(choice / 2), choice % 2 ? backward : Direction::Forward);
            QCOMPARE(stateText(session.machine(), nodes), expected.at(session.step()));
            QVERIFY(choice >= 10
                    || (choice % 2 ? session.step() < from || from == 0
                                   : session.step() > from || session.lastStop().reason == Reason::Finished));
            QVERIFY(session.historyBytes() <= 400'000);
            visited.insert(session.step());
        }
        QVERIFY(visited.size() >= std::min<size_t>(expected.size() / 2, 40));
    }

    void stepsByIteration_data() { addStageRows(); }
    void stepsByIteration()
    {
        Debugged run("loop/collatz", "n=6", collatzNames);
        QCOMPARE(run.move(Move::Iteration), "while[0] | while");
        for (int i = 0; i < 3; ++i)
            run.move(Move::Iteration);
        QCOMPARE(run.value("state.v"), "5");
        run.move(Move::Iteration, backward);
        QCOMPARE(run.move(Move::Iteration, backward), "while[1] | while");
        QCOMPARE(run.value("state.v + 100 * peak"), "603");
        QCOMPARE(run.move(Move::Out), " | while");
        QCOMPARE(run.move(Move::Iteration, backward), "while[7] | while");
        QCOMPARE(run.session.move(Move::Continue).reason, Reason::Finished);
        QCOMPARE(summarize(run.session.machine().results().at(1)), "16");
        QCOMPARE(run.session.move(Move::Continue, backward).reason, Reason::Start);
    }

    void stepsIntoOverAndOutOfABranch_data() { addStageRows(); }
    void stepsIntoOverAndOutOfABranch()
    {
        Debugged run("loop/collatz", "n=6");
        const Graph &graph = run.session.graph();
        const NodeId tripled = nodeNamed(graph, "while/cond/mul").id;
        run.session.runTo(tripled);
        QCOMPARE(run.where(), "while[1] › while/cond:else | while/cond/mul");
        const std::vector<NodeState> states = run.session.machine().nodeStates();
        QCOMPARE(states[tripled], NodeState::Done);
        QCOMPARE(states[nodeNamed(graph, "while/cond/add").id], NodeState::Waiting);
        QCOMPARE(states[nodeNamed(graph, "while/cond/floordiv").id],
                 run.currentStage() == Stage::Before ? NodeState::Dead : NodeState::NotTaken);
        QCOMPARE(run.move(Move::Over), "while[1] › while/cond:else | while/cond/add");
        VERIFY_CONTAINS(run.move(Move::Out), "while[1] | while/cond");
        VERIFY_CONTAINS(run.move(Move::Over, backward), "while[1] | ");
        QVERIFY(!run.session.machine().hasRun(*graph.find(tripled)));
    }

    void findsAPlaceAgain_data() { addStageRows(); }
    void findsAPlaceAgain()
    {
        Debugged run("loop/nested_2", "n=3");
        std::vector<Place> places = {run.session.place()};
        while (run.session.lastStop().reason != Reason::Finished) {
            run.session.move(Move::Into);
            places.push_back(run.session.place());
        }
        for (size_t step = 0; step < places.size(); ++step) {
            QVERIFY(run.session.goTo(places[step]));
            QCOMPARE(run.session.step(), step);
        }
        QVERIFY(run.session.goTo({"while/while/mul", {2, 1}}));
        QCOMPARE(run.value("while/while/mul"), "2");
        QVERIFY(!run.session.goTo({"while/while/mul", {2, 2}}));
        QCOMPARE(run.where(), "while[2] › while/while[1] | while/while/mul");
    }

    void stopsAtBreakpoints_data() { addStageRows(); }
    void stopsAtBreakpoints()
    {
        using Kind = Breakpoint::Kind;
        Debugged run("loop/collatz", "n=6", collatzNames); // 6 3 10 5 16 8 4 2 1
        const auto stops = [&run](const Breakpoint &breakpoint, Direction direction = Direction::Forward) {
            std::string text = run.session.setBreakpoints({breakpoint}).front();
            run.session.goToStep(direction == backward ? INT64_MAX : 0);
            while (run.session.move(Move::Continue, direction).reason == Reason::Breakpoint)
                text += run.value("state.v") + (run.session.lastStop().problem ? "! " : " ");
            return text;
        };
        QCOMPARE(stops({.node = "while/cond/mul"}), "3 5 ");
        QCOMPARE(stops({.node = "while/cond/mul"}, backward), "5 3 ");
        QCOMPARE(stops({.node = "while/cond/mul", .iteration = 3}), "5 ");
        QCOMPARE(stops({.node = "while/cond/mul", .isEnabled = false}), "");
        QCOMPARE(stops({.kind = Kind::Iteration, .node = "while", .iteration = 4}), "16 ");
        QCOMPARE(stops({.kind = Kind::Iteration, .condition = "steps % 3 == 0"}), "6 5 4 ");
        QCOMPARE(stops({.kind = Kind::Condition, .condition = "max(abs(state.v)) > 7 and not peak == 10"}), "16 8 ");
        QCOMPARE(stops({.kind = Kind::Condition, .condition = "while/cond/mul/3 == 5"}), "5 ");
        QCOMPARE(stops({.kind = Kind::Iteration, .iteration = 1, .condition = "peak[2]"}), "3! ");
        VERIFY_CONTAINS(stops({.node = "nowhere"}), "no node 'nowhere'");
        VERIFY_CONTAINS(stops({.kind = Kind::Condition, .condition = "steps >"}),
                        "a name or a number was expected at the end");
        VERIFY_CONTAINS(stops({.kind = Kind::Condition, .condition = "stops > 1"}),
                        "no loop variable or tensor 'stops'");
    }

    void evaluatesExpressions_data() { addStageRows(); }
    void evaluatesExpressions()
    {
        Debugged run(convert(modelFromShorthand("m: float[2,2]; out = Neg m"), {}), "m=[[0.1,-2],[3,4]]");
        run.session.move(Move::Continue);
        const std::pair<const char *, const char *> rows[] = {{"m[0, 0] == 0.1", "true"},
                                                              {"m[-1]", "[3, 4]"},
                                                              {"1 + 2 * 3 - -4 / 2", "9"},
                                                              {"(1 + 2) * 3 % 5", "4"},
                                                              {"norm(m[1])", "5"},
                                                              {"sum(m > 0) + size(\"out:0\")", "7"},
                                                              {"!false && 1 < 2 || false", "true"},
                                                              {"any(isnan(sqrt(m))) and all(m != 0)", "true"},
                                                              {"min(out) > -inf", "true"}};
        for (const auto &[expression, expected] : rows)
            QCOMPARE(run.value(expression), expected);
        VERIFY_CONTAINS(errorOf([&] { run.value(std::string(5000, '(')); }), "nested too deeply");
    }

    void findsWhatMadeANan_data() { addStageRows(); }
    void findsWhatMadeANan()
    {
        Debugged run("loop/nan_in_iteration_4", "x=3.5 n=7");
        run.session.setBreakpoints({{.kind = Breakpoint::Kind::NaN}});
        QCOMPARE(run.move(Move::Continue), "while[4] | while/root");
        run.session.setBreakpoints(
            {{.kind = Breakpoint::Kind::NaN, .ignored = {"while/root"}}, {.kind = Breakpoint::Kind::Infinity}});
        QCOMPARE(run.session.move(Move::Continue).reason, Reason::Finished);

        // Iterations 5 and 6 make NaNs too, but the sum had one already.
        const Values &results = run.session.graph().root().results;
        QVERIFY(!run.session.findOrigin(results[0]));
        run.session.goToStep(run.session.findOrigin(results[1]).value().step);
        QCOMPARE(run.where(), "while[4] | while/root");
    }

    void seesANanInAComplexNumber()
    {
        const Tensor parts = Tensor::of<float>({2}, {1, std::numeric_limits<float>::quiet_NaN()});
        const Tensor number = Tensor::fromBytes(DType::Complex64, {}, parts.bytes());
        QVERIFY(holds(number, Special::NaN) && !holds(number, Special::Infinity));
    }

    void followsANanThroughAnArray_data() { addStageRows(); }
    void followsANanThroughAnArray()
    {
        Debugged run("state/array_gradient", "x=[[1,1],[\"inf\",1],[0,1]]");
        run.session.setBreakpoints({{.kind = Breakpoint::Kind::Infinity}});
        QCOMPARE(run.move(Move::Continue), " | x");
        run.session.setBreakpoints({});
        run.session.move(Move::Continue);
        const SpecialOrigin origin = run.session.findOrigin(run.session.graph().root().results[0]).value();
        QCOMPARE(origin.node->name, "scan/while/mul");
        QCOMPARE(origin.within, Iterations{2});
    }

    void goesOnFromAFailure_data() { addStageRows(); }
    void goesOnFromAFailure()
    {
        Debugged run("loop/error_in_iteration_3", "x=[1,2,3] n=6");
        QCOMPARE(run.session.move(Move::Continue).reason, Reason::Failure);
        QCOMPARE(run.where(), "while[3] | while/pick");
        VERIFY_CONTAINS(run.session.lastStop().problem.value().cause, "The index 3 is not in [0, 3).");
        QCOMPARE(summarize(run.session.machine().value(run.session.currentNode()->inputs[1])), "3");
        QCOMPARE(run.session.move(Move::Into, backward).reason, Reason::Step);
        QCOMPARE(run.session.move(Move::Into).reason, Reason::Failure);
        VERIFY_CONTAINS(errorOf([&] { run.session.supplyOutputs({Tensor::scalar(true)}); }), "wants float32");
        run.session.supplyOutputs({Tensor::scalar(100.0F)});
        QCOMPARE(run.move(Move::Continue), "while[4] | while/pick");
        run.session.supplyOutputs({Tensor::scalar(1000.0F)}, true);
        run.session.restart();
        QCOMPARE(run.session.move(Move::Continue).reason, Reason::Finished);
        QCOMPARE(summarize(run.session.machine().results().at(0)), "2106");

        Debugged lacking(convert(modelFromShorthand("a: float; z = Riddle a a; out = Neg z T=DT_FLOAT"), {}), "a=2");
        QCOMPARE(lacking.session.move(Move::Continue).reason, Reason::MissingKernel);
        lacking.session.supplyOutputs({Tensor::scalar(0.5F)});
        lacking.session.move(Move::Continue);
        QCOMPARE(lacking.value("out"), "-0.5");
    }

    void tabulatesIterations_data() { addStageRows(); }
    void tabulatesIterations()
    {
        Debugged run("loop/collatz", "n=5", collatzNames);
        run.session.explore();
        QCOMPARE(run.session.step(), 0);
        QCOMPARE(run.session.timeline().loops, std::vector<std::string>{"while"});
        const auto table =
            run.session.iterationTable({.loop = "while", .watches = {"while/cond/mul", "peak - state.v"}});
        const std::string condition = table->columns.at(3).name;
        QVERIFY(condition.ends_with(" > 1"));
        QCOMPARE(tableText(*table),
                 "state.v|steps|peak|" + condition
                     + "|while/cond/mul|peak - state.v|while/cond|\n"
                       "0: 5|0|5|true|15|0|else|\n1: 16|1|16|true||0|then|\n2: 8|2|16|true||8|then|\n"
                       "3: 4|3|16|true||12|then|\n4: 2|4|16|true||14|then|\n5: 1|5|16|false||15||\n"
                     + condition + " became false");
        run.session.goToStep(table->rows[0].cells[4].step);
        QCOMPARE(run.where(), "while[0] › while/cond:else | while/cond/mul");

        Debugged nested("loop/nested_2", "n=4");
        nested.session.explore();
        for (const int64_t outer : {3, 0, 2})
            QCOMPARE(nested.session.iterationTable({.loop = "while/while", .within = {outer, 1}})->iterationCount,
                     outer);
    }

    void saysWhyALoopEnded_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("ending");
        QTest::newRow("a trip count") << "onnx/loop_count_only" << "it reached its trip count";
        QTest::newRow("a condition") << "onnx/loop_condition_only" << "its condition became false";
        QTest::newRow("a Scan") << "onnx/scan_reverse" << "its inputs ran out";
    }

    void saysWhyALoopEnded()
    {
        QFETCH(QString, name);
        QFETCH(QString, ending);
        const OpenCase opened = openCase(name.toStdString());
        DebugSession session(opened.conversion->stages.at(Stage::After), opened.feeds.back());
        session.explore();
        const auto table = session.iterationTable({.loop = session.timeline().loops.at(0)});
        QCOMPARE(table->ending, ending.toStdString());
        QCOMPARE(std::ssize(table->rows), table->iterationCount + 1);
    }

    void showsAStream_data() { addStageRows(); }
    void showsAStream()
    {
        Debugged run("dataset/true_again_later", "x=[1,2,-1,3]");
        run.session.explore();
        const std::vector<StreamStage> &stream = run.session.timeline().stream;
        QCOMPARE(stream.size(), 2);
        QVERIFY(stream[0].elementCount == 3 && !stream[0].ending && !stream[0].hasPredicate);
        QVERIFY(stream[1].hasPredicate && stream[1].ending == StreamEnding::PredicateFalse);
        const StreamElement &refused = stream[1].elements.at(2);
        QVERIFY(stream[1].elements[1].kept && !refused.kept);
        QCOMPARE(refused.components.at(0).text(), "-1");
        run.session.goToStep(refused.callStep.value());
        QCOMPARE(run.move(Move::Into), "ReduceDataset › TakeWhileDataset[2]:predicate | Greater");
        QCOMPARE(run.move(Move::Iteration, backward),
                 "ReduceDataset › TakeWhileDataset[2]:predicate | TakeWhileDataset");
        QCOMPARE(run.move(Move::Iteration, backward),
                 "ReduceDataset › TakeWhileDataset[1]:predicate | TakeWhileDataset");
    }

    void scrubsAMillionIterations_data() { addStageRows(); }
    void scrubsAMillionIterations()
    {
        constexpr size_t budget = 1 << 20;
        Debugged run("loop/counter", "n=1000000", {}, {.historyBudget = budget});
        std::stop_source stopped;
        stopped.request_stop();
        ScopedContext context({.stop = stopped.get_token()});
        QCOMPARE(run.session.move(Move::Continue).reason, Reason::Interrupted);
        context.stop = {};
        QCOMPARE(run.session.move(Move::Continue).reason, Reason::Finished);
        QVERIFY(run.session.historyBytes() > budget / 4 && run.session.historyBytes() <= budget);
        const std::vector<TimelineMark> &marks = run.session.timeline().iterations.marks();
        QVERIFY(marks.size() > 1000 && marks.size() < 5000 && marks.back().index == 1'000'000);
        for (const size_t mark : {marks.size() - 2, size_t{1}, marks.size() / 2}) {
            run.session.goToStep(marks[mark].step);
            QCOMPARE(run.value("i"), std::to_string(marks[mark].index));
        }
        const auto table = run.session.iterationTable({.loop = "while", .maxRows = 100});
        QVERIFY(table->rows.size() > 50 && table->rows.size() <= 101);
        QCOMPARE(table->rows[7].cells[0].text(), std::to_string(7 * table->stride));
        QCOMPARE(table->rows.back().index, 1'000'000);
    }
};

QTEST_APPLESS_MAIN(TestDebug)
#include "tst_debug.moc"
