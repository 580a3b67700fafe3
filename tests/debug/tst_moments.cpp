// What the debugger shows of one moment, and where it says that a NaN or an infinity came from.

#include "core/debug/trace.h"
#include "core/graph/walk.h"
#include "core/io/tensor_json.h"
#include "core/ops/kernel_call.h"
#include "core/support/atomic_file.h"
#include "core/tensor/tensor_text.h"
#include "core/views/debug_run.h"
#include "tests/support/case_runs.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>

using namespace switchyard;
using namespace switchyard::test;

Q_DECLARE_METATYPE(Stage)

namespace {

/// Evaluates each node of `shown` again from the inputs on show, and names one whose outputs on show differ.
std::string falseEquation(const RunMoment &moment, const Graph &shown, const Provenance &provenance, int64_t &checked)
{
    const auto plainValueOf = [&](Value value) {
        const Value own = moment.own(value, provenance);
        const Tensor tensor = own && RunMoment::prefixOf(own).empty() ? moment.valueOf(own) : Tensor();
        return tensor.handle() ? Tensor() : tensor;
    };
    for (const Node *node : nodesWithin(shown.root())) {
        if (roleOf(*node) != Role::Plain || !opOf(*node).evaluate || isStateful(*node) || node->outputs.empty())
            continue;
        Tensors inputs;
        std::ranges::transform(node->inputs, std::back_inserter(inputs), plainValueOf);
        const Tensor output = plainValueOf(node->output());
        if (!output || std::ranges::count(inputs, Tensor()) > 0)
            continue;
        std::vector<const Tensor *> pointers;
        for (const Tensor &input : inputs)
            pointers.push_back(&input);
        Tensors outputs(node->outputs.size());
        KernelCall call(*node, pointers, outputs, nullptr);
        const std::string error = errorOf([&] { opOf(*node).evaluate(call); });
        ++checked;
        if (outputs[0] != output)
            return node->name + " (" + node->op.name() + ") shows " + summarize(output) + " at step "
                   + std::to_string(moment.step()) + ", but its inputs give "
                   + (error.empty() ? summarize(outputs[0]) : error);
    }
    return {};
}

Workspace feeding(const Feeds &feeds)
{
    Workspace workspace;
    for (const auto &[name, value] : feeds)
        workspace.feed[name] = tensorJsonText(value);
    return workspace;
}

/// The shorthand, in which the constants 7.5, 8.5 and 9.5 stand for NaN, inf and -inf.
std::shared_ptr<const Conversion> withSpecials(const QString &shorthand)
{
    const QTemporaryDir folder;
    const std::string path = folder.filePath("model.pbtxt").toStdString();
    QString text = QString::fromStdString(graphDefText(shorthand.toStdString()));
    writeFileAtomically(path, text.replace("7.5", "nan").replace("8.5", "inf").replace("9.5", "-inf").toStdString());
    return convert(loadModel(path), {.outputs = {"out"}});
}

/// One pass through a loop that carries `first`, and then `next`.
QString loopOver(const char *first, const char *next)
{
    return QString("zero = 0; e = Enter %1 @L; k = Enter zero @L; v = Merge e nv; i = Merge k ni; top = 1 ^i;"
                   "l = Less i top; c = LoopCond l; sv = Switch v c; si = Switch i c; b = Identity si:1; one = 1 ^b;"
                   "add = AddV2 b one; ni = NextIteration add T=DT_INT32; %2; nv = NextIteration f T=DT_FLOAT;"
                   "out = Exit sv")
        .arg(first, next);
}

void addStageRows()
{
    QTest::addColumn<Stage>("stage");
    QTest::newRow("before") << Stage::Before;
    QTest::newRow("after") << Stage::After;
}

} // namespace

class TestMoments : public QObject {
    Q_OBJECT

private slots:
    void valuesShownTogetherFitTogether_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<Stage>("stage");
        for (const char *name :
             {"loop/collatz", "loop/nested_3", "loop/body_uses_condition", "loop/cond_in_condition",
              "loop/while_in_cond", "loop/swapped_variables", "loop/error_in_iteration_3", "loop/while_gradient",
              "state/ref_in_loop", "state/dataset_transformations", "onnx/loop_condition_only", "onnx/loop_count_only",
              "onnx/loop_growing", "onnx/scan_reverse", "functional/tensor_list_push_pop", "functional/tensor_list"}) {
            QTest::addRow("%s before", name) << name << Stage::Before;
            QTest::addRow("%s after", name) << name << Stage::After;
            QTest::addRow("%s onnx", name) << name << Stage::Onnx;
        }
    }

    void valuesShownTogetherFitTogether()
    {
        QFETCH(QString, name);
        QFETCH(Stage, stage);
        OpenCase opened = openCase(name.toStdString());
        opened.conversion = withStage(*opened.conversion, Stage::Onnx);
        if (stage == Stage::Onnx && !opened.conversion->reportOf(Stage::Onnx).refusals.empty())
            QSKIP("ONNX cannot express this case.");
        const Provenance provenance(opened.conversion);
        int64_t checked = 0;
        for (const Feeds &feeds : opened.feeds) {
            DebugRun run(opened.conversion, stage, feeding(feeds));
            for (bool goesOn = true; goesOn;) {
                goesOn = run.session().move(Move::Into).reason == Stop::Reason::Step;
                const RunMoment moment = run.moment();
                for (const Stage shown : {Stage::Before, Stage::After, Stage::Onnx})
                    QCOMPARE(falseEquation(moment, opened.conversion->graph(shown), provenance, checked), "");
            }
        }
        QVERIFY(checked > 0);
    }

    void aLoopThatHasEndedShowsItsLastTest_data() { addStageRows(); }
    void aLoopThatHasEndedShowsItsLastTest()
    {
        QFETCH(Stage, stage);
        const auto collatz = openCase("loop/collatz").conversion;
        DebugRun run(collatz, stage, {.feed = {{"n", "6"}}});
        const auto shown = [&](const char *name) {
            const RunMoment moment = run.moment();
            const Value value = nodeNamed(moment.graph(), name).output();
            return moment.valueOf(value) ? summarize(moment.valueOf(value)) : moment.whyAbsent(value);
        };
        run.session().move(Move::Continue);
        QCOMPARE(shown("while/Greater"), "false");
        for (const char *inBody : {"while/Maximum", "while/cond/floordiv", "while/cond/mul"})
            QCOMPARE(shown(inBody), stage == Stage::Before ? "dead" : "loop ended");
        QVERIFY(run.session().goTo({"while/Maximum", {7}}));
        QCOMPARE(shown("while/Greater") + shown("while/cond/floordiv"), "true1");
    }

    void aWatchMixesNoIterations_data() { addStageRows(); }
    void aWatchMixesNoIterations()
    {
        QFETCH(Stage, stage);
        const auto collatz =
            openCase("loop/collatz", {.variableNames = {{"while", {"v", "steps", "peak"}}}}).conversion;
        std::string values;
        traceRun(collatz->graph(stage), feedsOf(collatz->before(), "n=6"),
                 {.watches = {"\"while/cond/mul\" / v", "\"while/Maximum\" * 0 + v"}},
                 [&values](const TraceEvent &event) {
                     if (event.kind == TraceEvent::Kind::Watch)
                         values += (event.node.ends_with("/ v") ? "*" : "") + summarize(event.values[0]) + " ";
                 });
        QCOMPARE(values, "6 *3 3 10 *3 5 16 8 4 2 ");
    }

    void aTableShowsNothingOfAnEarlierLoop_data() { addStageRows(); }
    void aTableShowsNothingOfAnEarlierLoop()
    {
        QFETCH(Stage, stage);
        DebugRun run(openCase("loop/nested_2").conversion, stage, {.feed = {{"n", "3"}}});
        run.session().explore();
        // Outer iteration 1 leaves a product from its inner iteration 0, which iteration 2 has yet to compute.
        const auto table =
            run.session().iterationTable({.loop = "while/while", .within = {2}, .watches = {"while/while/mul"}});
        std::string cells;
        for (const IterationTable::Row &row : table->rows)
            cells += row.cells.back().text() + "|";
        QCOMPARE(cells, "0|2||");
    }

    void findsWhereOneComesIn_data()
    {
        QTest::addColumn<QString>("graph");
        QTest::addColumn<QString>("feeds");
        QTest::addColumn<bool>("isNan");
        QTest::addColumn<QString>("expected");
        const auto row = [](const char *name, const QString &graph, const char *feeds, bool isNan, const char *text) {
            QTest::newRow(name) << "x: float; " + graph << feeds << isNan << text;
        };
        const char *weight = "The constant 'w' holds a NaN";
        const QString variable = "v = VarHandleOp dtype=DT_FLOAT shape=[] shared_name=v; a = AssignVariableOp v %1;";
        row("an input", "out = Neg x", "x=nan", true, "The input 'x' was fed a NaN");
        row("a weight", "w = 7.5; r = Identity w; out = Mul x r", "x=1", true, weight);
        row("a weight that a comparison hides", "w = 7.5; m = Mul x w; out = Less m x", "x=1", true, weight);
        row("a weight that is not chosen", "w = 7.5; p = Equal x x; out = SelectV2 p x w", "x=1", true, "");
        row("a branch's result", "w = 7.5; p = Equal x x; s = Switch w p; t = Switch x p; out = Merge s:1 t", "x=1",
            true, weight);
        row("a loop's first value", "w = 7.5; ex = Enter x @@L;" + loopOver("w", "f = Mul sv:1 ex"), "x=1", true,
            weight);
        row("a loop's next value", "w = 7.5; q = Enter w @@L; r = Identity q ^b;" + loopOver("x", "f = Mul sv:1 r"),
            "x=1", true, weight);
        row("a variable's first value", "w = 7.5;" + variable.arg("w") + "out = ReadVariableOp v ^a dtype=DT_FLOAT",
            "x=1", true, weight);
        row("an update", variable.arg("x") + "u = AssignSubVariableOp v x ^a; out = ReadVariableOp v ^u dtype=DT_FLOAT",
            "x=inf", true, "'u' left a NaN in its variable, from operands that have none");
        row("an overflow", "out = Exp x", "x=100", false, "'out' made an infinity from inputs that have none");
        row("a logarithm of 0", "out = Log x", "x=0", false, "'out' made an infinity from inputs that have none");
        row("an infinite weight", "w = 8.5; out = Mul x w", "x=1", false, "The constant 'w' holds an infinity");
        row("a bound", "w = 8.5; out = Minimum x w", "x=1", false, "");
        row("a stored mask", "w = 9.5; m = AddV2 x w; out = Exp m", "x=1", false, "");
        row("a mask that is folded", "w = 9.5; t = 2.0; d = Mul w t; m = AddV2 x d; out = Exp m", "x=1", false, "");
        row("a fed mask", "m: float[2]; s = AddV2 x m; out = Exp s", "x=1 m=[0,\"-inf\"]", false, "");
        row("no mask", "m: float[2]; out = AddV2 x m", "x=1 m=[3,\"-inf\"]", false,
            "The input 'm' was fed an infinity");
    }

    void aFoldedLogarithmIsNoMask()
    {
        const auto conversion = withSpecials("x: float; zero = 0.0; w = Log zero; out = AddV2 x w");
        std::string traced;
        QVERIFY(!traceRun(conversion->after(), feedsOf(conversion->before(), "x=1"), {.stopsOnInfinity = true},
                          [&traced](const TraceEvent &event) { traced = event.node; }));
        QCOMPARE(traced, "w");
    }

    void findsWhereOneComesIn()
    {
        QFETCH(QString, graph);
        QFETCH(QString, feeds);
        QFETCH(bool, isNan);
        QFETCH(QString, expected);
        const Special special = isNan ? Special::NaN : Special::Infinity;
        const auto conversion = withSpecials(graph);
        const Feeds fed = feedsOf(conversion->before(), feeds.toStdString());
        for (const Stage stage : {Stage::Before, Stage::After}) {
            std::string traced;
            const bool hasEnded =
                traceRun(conversion->graph(stage), fed, {.stopsOnNan = isNan, .stopsOnInfinity = !isNan},
                         [&traced](const TraceEvent &event) { traced = event.node; })
                    .has_value();
            QCOMPARE(hasEnded, expected.isEmpty());
            QVERIFY2(hasEnded || expected.contains(QString("'%1'").arg(traced.c_str())), traced.c_str());

            DebugRun run(conversion, stage, feeding(fed));
            DebugSession &session = run.session();
            session.setBreakpoints({{.kind = isNan ? Breakpoint::Kind::NaN : Breakpoint::Kind::Infinity}});
            const bool stops = session.move(Move::Continue).reason == Stop::Reason::Breakpoint;
            QCOMPARE(stops ? findArrival(session.machine(), special).value().text(special) : "",
                     expected.toStdString());
            const int64_t step = session.step();

            session.goToStep(INT64_MAX);
            const std::string note = run.goToOrigin(nullptr);
            QCOMPARE(session.step(), step);
            VERIFY_CONTAINS(note, stops ? "'" + traced + "'" : "has met no NaN");
        }
    }

    void findsANanThatFoldingMadeAnOutput()
    {
        const auto conversion = withSpecials("minus = -1.0; out = Sqrt minus");
        std::string row;
        QVERIFY(!traceRun(conversion->after(), {}, {.stopsOnNan = true},
                          [&row](const TraceEvent &event) { row = traceRow(event); }));
        VERIFY_CONTAINS(row, "held by this constant, which is an output");
    }

    void aVariableThatWasSetAgainForgetsItsNan()
    {
        const auto conversion = withSpecials(
            "x: float; w = 7.5; v = VarHandleOp dtype=DT_FLOAT shape=[] shared_name=v; a = AssignVariableOp v w;"
            "b = AssignVariableOp v x ^a; root = Sqrt x ^b; c = AssignVariableOp v root;"
            "out = ReadVariableOp v ^c dtype=DT_FLOAT");
        DebugRun run(conversion, Stage::Before, {.feed = {{"x", "-1"}}});
        run.session().move(Move::Continue);
        QCOMPARE(run.goToOrigin(nullptr), "The NaN in 'out' was made by 'root'.");
    }
};

QTEST_APPLESS_MAIN(TestMoments)
#include "tst_moments.moc"
