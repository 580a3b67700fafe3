#include "core/graph/walk.h"
#include "core/passes/structure/structure.h"
#include "core/pipeline/provenance.h"
#include "core/pipeline/save_model.h"
#include "tests/support/conversions.h"
#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>

using namespace switchyard;
using namespace switchyard::test;

namespace {

const QString inputs = "x: float; y: float; p: bool; q: bool; n: int;";

/// Counts i up to n, and leaves `go` for further Switches and `body` as a pivot.
const QString counter = "zero = 0; ei = Enter zero @w; i = Merge ei ni; en = Enter n @@w; less = Less i en;"
                        "si = Switch i go; body = Identity si:1; one = 1 ^body; inc = Add body one;"
                        "count = Exit si;";
const QString plainCounter = counter + "go = LoopCond less; ni = NextIteration inc;";
const QString variable = "v = VariableV2 dtype=DT_FLOAT shape=[]; set = Assign v x;";

std::shared_ptr<const Conversion> convertShorthand(const QString &graph, ModelOptions options)
{
    options.outputs = {"out"};
    return convertChecked(modelFromShorthand((inputs + graph).toStdString()), options);
}

const Node &nodeNamed(const Graph &graph, const std::string &name)
{
    for (const Node *node : nodesWithin(graph.root())) {
        if (node->name == name)
            return *node;
    }
    throw Error("There is no node " + name);
}

} // namespace

class TestStructure : public QObject {
    Q_OBJECT

private slots:
    void keepsResults_data()
    {
        QTest::addColumn<QString>("graph");
        QTest::addColumn<QString>("controlFlow");
        const auto row = [](const char *name, const QString &graph, const char *controlFlow) {
            QTest::newRow(name) << graph << controlFlow;
        };
        row("two merges on one predicate share an If",
            "s = Switch x p; t = Switch y p; a = Neg s:1; b = Neg t; m = Merge s a; k = Merge t:1 b; out = Sub m k",
            "1 If");
        row("a cond that feeds another on the same predicate",
            "s = Switch x p; a = Neg s:1; m = Merge s a; t = Switch m p; b = Exp t; out = Merge b t:1", "2 If");
        row("grouping by predicate would close a cycle",
            "s = Switch x p; a = Neg s; m = Merge a s:1; t = Switch m q; b = Exp t; k = Merge b t:1;"
            "u = Switch y q; c = Neg u; l = Merge c u:1; w = Switch l p; d = Exp w; j = Merge d w:1; out = Sub k j",
            "3 If");
        row("a later branch uses a value of an earlier one",
            "s = Switch x p; a = Exp s:1; m = Merge s a; h = Neg m; t = Switch h p; b = Mul t:1 a; out = Merge t b",
            "2 If");
        row("a branch uses a value from a cond that is not around it",
            "s = Switch x p; t = Switch y q; a = Exp t:1; u = Switch s:1 q; b = Mul u:1 a; m = Merge u b; out = Merge "
            "s m",
            "3 If");
        row("the sides of a Merge pass their predicates in different orders",
            "s = Switch x p; t = Switch s:1 q; u = Switch y q; w = Switch u p; m = Merge t:1 w:1; out = Merge m s",
            "3 If");
        row("one Merge closes two nested conds, with its index used",
            "s = Switch x p; t = Switch s:1 q; a = Neg t; m = Merge t:1 s a; c = Cast m:1 DstT=DT_FLOAT; out = Add m c",
            "2 If");
        row("a Switch whose data is another cond's predicate",
            "s = Switch q p; t = Switch x s:1; a = Neg t; m = Merge a t:1; u = Switch y p; out = Merge u m", "2 If");
        row("a side that can never run is dropped",
            "s = Switch x p; t = Switch s:1 p; a = Neg t; b = Exp t:1; m = Merge a b; out = Merge s m", "1 If");
        row("one side hangs on the negated predicate",
            "r = LogicalNot p; s = Switch x p; t = Switch y r; out = Merge s:1 t:1", "1 If");
        row("a _SwitchN becomes a Case", "s = _SwitchN x n num_outs=3; a = Neg s; b = Exp s:2; out = Merge b a s:1",
            "1 Case");
        row("only a control edge from a Merge reaches an Assert",
            "s = Switch p p; t = Identity s:1; a = Assert q x ^t; d = Identity t ^a; m = Merge s d; out = Neg x ^m",
            "1 If");
        row("a ControlTrigger waits for a branch",
            "s = Switch q p; a = Assert s:1 x; t = ControlTrigger ^a; out = Neg x ^t", "1 If");
        row("a predicate waits for an Assert",
            "a = Assert q x; r = Identity p ^a; s = Switch x r; b = Neg s; out = Merge b s:1", "1 If");
        row("an output on one side fails on the other", "s = Switch x p; out = Neg s:1", "1 If");
        row("a ref variable is written in a branch",
            variable
                + "s = RefSwitch set p; a = AssignAdd s:1 y; b = Identity s; m = Merge a b; r = Identity v ^m; out = "
                  "Mul r m",
            "1 If");

        row("a counter", plainCounter + "out = Identity count", "1 While");
        row("a loop with no LoopCond", counter + "go = Identity less; ni = NextIteration inc; out = Identity count",
            "1 While");
        row("the body hangs on the false side",
            "zero = 0; e = Enter zero @w; i = Merge e ni; en = Enter n @@w; done = GreaterEqual i en; s = Switch i "
            "done;"
            "b = Identity s; one = 1 ^b; inc = Add b one; ni = NextIteration inc; out = Exit s:1",
            "1 While");
        row("the body and an Exit use a value of the condition",
            plainCounter
                + "sq = Square i; ss = Switch sq go; last = Exit ss; ea = Enter n @w; a = Merge ea na;"
                  "sa = Switch a go; sum = Add sa:1 sq; na = NextIteration sum; total = Exit sa; out = Add total last",
            "1 While");
        row("the body uses a write in the condition, which must not run twice",
            variable + counter
                + "ev = RefEnter set @@w; ey = Enter y @@w; add = AssignAdd ev ey ^i; seen = Identity add;"
                  "go = LoopCond less ^seen; ni = NextIteration inc; ea = Enter x @w; a = Merge ea na;"
                  "sa = Switch a go; sum = Add sa:1 seen; na = NextIteration sum ^inc; total = Exit sa;"
                  "end = Identity v ^total; out = Mul total end",
            "1 While");
        row("a loop's value_index is used",
            plainCounter
                + "ea = Enter n @w; a = Merge na ea; sa = Switch a go; sum = Add sa:1 a:1; na = NextIteration sum;"
                  "out = Exit sa",
            "1 While");
        row("an Assert in the body has only a control edge",
            counter
                + "go = LoopCond less; two = 2 ^body; ok = Less body two; a = Assert ok body; ni = NextIteration inc "
                  "^a;"
                  "out = Identity count",
            "1 While");
        row("an input made in a branch",
            "s = Switch x p; t = Identity s:1; z = Placeholder ^t dtype=DT_FLOAT shape=[]; a = Mul t z; out = Merge s "
            "a",
            "1 If");
        row("a branch that uses only the input made in it",
            "s = Switch x p; t = Identity s:1; z = Placeholder ^t dtype=DT_FLOAT shape=[]; a = Neg z; b = Abs s;"
            "out = Merge b a",
            "1 If");
        row("an input made in a loop's body",
            plainCounter
                + "z = Placeholder ^body dtype=DT_FLOAT shape=[]; ea = Enter y @w; a = Merge ea na; sa = Switch a go;"
                  "sum = Add sa:1 z; na = NextIteration sum; out = Exit sa",
            "1 While");
        row("a frame with no back edge", "e = Enter x @f; a = Neg e; out = Exit a", "");
    }

    void keepsResults()
    {
        QFETCH(QString, graph);
        QFETCH(QString, controlFlow);
        const auto unfolded = convertShorthand(graph, {.fold = false});
        QCOMPARE(controlFlowOf(unfolded->graph(Stage::Conds)), controlFlow.toStdString());
        QCOMPARE(firstDisagreement(*unfolded), "");
        QCOMPARE(firstDisagreement(*convertShorthand(graph, {})), "");
    }

    void leavesWhatItCannotStructure_data()
    {
        QTest::addColumn<QString>("graph");
        QTest::addColumn<QString>("controlFlow");
        QTest::addColumn<QString>("warning");
        const QString cond = "; c = Switch bad p; d = Neg c; out = Merge d c:1";
        QTest::newRow("two inputs that are always live") << "bad = Merge x y" + cond << "1 If, 1 Merge"
                                                         << "node 'bad': Its inputs are not the branches of one choice";
        QTest::newRow("sides of different predicates")
            << "s = Switch x p; t = Switch y q; bad = Merge s t:1; out = Neg bad" << "2 Switch, 1 Merge"
            << "node 'bad'";
        QTest::newRow("an Enter that serves the first iteration only")
            << plainCounter
                   + "ex = Enter x @w; use = Neg ex ^body; ea = Enter y @w; a = Merge ea na; sa = Switch a go;"
                     "sum = Add sa:1 use; na = NextIteration sum; bad = Exit sa"
                   + cond
            << "1 If, 2 Switch, 2 Merge, 4 Enter" << "Set is_constant";
        QTest::newRow("an output from a loop inside a loop")
            << plainCounter
                   + "e = Enter body @v; j = Merge e nj; f = false ^j; t = LoopCond f; s = Switch j t;"
                     "nj = NextIteration s:1; out = Exit s"
            << "1 While, 1 Switch, 1 Merge, 2 Enter" << "lies inside a loop";
        QTest::newRow("an output inside a loop")
            << plainCounter + "out = Neg inc" << "1 Switch, 1 Merge, 2 Enter" << "lies inside a loop";
    }

    void leavesWhatItCannotStructure()
    {
        QFETCH(QString, graph);
        QFETCH(QString, controlFlow);
        QFETCH(QString, warning);
        const auto conversion = convertShorthand(graph, {});
        QCOMPARE(controlFlowOf(conversion->after()), controlFlow.toStdString());
        QCOMPARE(conversion->warnings.size(), 1U);
        VERIFY_CONTAINS(conversion->warnings[0].text(), warning.toStdString());

        const QTemporaryDir folder;
        const std::filesystem::path path = folder.filePath("out.pb").toStdString();
        VERIFY_CONTAINS(errorOf([&] { saveModel(*conversion, path); }), "--partial");
        QVERIFY(std::filesystem::is_empty(path.parent_path()));
        QCOMPARE(controlFlowOf(writtenAndReread(*conversion)->before()), controlFlow.toStdString());
    }

    void refusesAnInnerLoopThatUsesItsOwnResult()
    {
        const QString graph = counter
                              + "go = LoopCond less; e = Enter body @v; j = Merge e nj; f = false ^j; t = LoopCond f;"
                                "s = Switch j t; last = Exit s; again = Identity last; sum = Add s:1 again;"
                                "nj = NextIteration sum; more = Add inc last; ni = NextIteration more; out = Neg count";
        VERIFY_CONTAINS(errorOf([&] { convertShorthand(graph, {}); }), "It needs its own result");
    }

    void keepsADefaultMadeInABranch()
    {
        const QString graph = "s = Switch x p; t = Identity s:1; five = 5.0 ^t;"
                              "z = PlaceholderWithDefault five dtype=DT_FLOAT shape=[]; a = Neg z; out = Merge s a";
        const auto conversion = convertShorthand(graph, {});
        QVERIFY(conversion->warnings.empty());
        for (const auto &converted : {conversion, writtenAndReread(*conversion), withStage(*conversion, Stage::Onnx)}) {
            const Graph &result = *converted->stages.rbegin()->second;
            Feeds feeds = {{"x", Tensor::scalar(1.0F)}, {"p", Tensor::scalar(false)}};
            QCOMPARE(outcomeOf(result, feeds), "1");
            feeds["p"] = Tensor::scalar(true);
            QCOMPARE(outcomeOf(result, feeds), "-5");
            feeds["z"] = Tensor::scalar(2.0F);
            QCOMPARE(outcomeOf(result, feeds), "-2");
        }
    }

    void aDefaultComputedInABranchIsFedOrCut()
    {
        const QString graph =
            "s = Switch x p; twice = Add s:1 s:1;"
            "z = PlaceholderWithDefault twice dtype=DT_FLOAT shape=[]; a = Mul z s:1; out = Merge s a";
        Feeds feeds = {{"x", Tensor::scalar(3.0F)}, {"p", Tensor::scalar(true)}};
        const auto kept = convertShorthand(graph, {});
        QVERIFY(kept->warnings.empty());
        for (const auto &converted : {kept, writtenAndReread(*kept), withStage(*kept, Stage::Onnx)}) {
            const Graph &result = *converted->stages.rbegin()->second;
            QCOMPARE(outcomeOf(result, feeds), "18");
            QCOMPARE(outcomeOf(result, {{"x", feeds["x"]}, {"p", Tensor::scalar(false)}}), "3");
            QCOMPARE(outcomeOf(result, {{"x", feeds["x"]}, {"p", feeds["p"]}, {"z", Tensor::scalar(7.0F)}}), "21");
        }

        const auto cut = convertShorthand(graph, {.inputs = {"z"}});
        QVERIFY(cut->warnings.empty());
        VERIFY_CONTAINS(outcomeOf(cut->after(), feeds), "error: No value was given for the input 'z'");
        feeds["z"] = Tensor::scalar(7.0F);
        QCOMPARE(outcomeOf(cut->after(), feeds), "21");
    }

    void aDefaultWithStateInABranchCannotBeFed()
    {
        const auto conversion = convertShorthand(
            "s = Switch x p; size = Shape s:1; drawn = RandomUniform size dtype=DT_FLOAT;"
            "z = PlaceholderWithDefault drawn dtype=DT_FLOAT shape=[]; a = Sub z drawn; out = Merge s a",
            {});
        QCOMPARE(conversion->warnings.size(), 1U);
        VERIFY_CONTAINS(conversion->warnings[0].text(),
                        "node 'z': Its default is computed inside a loop, or with state");
        QCOMPARE(outcomeOf(conversion->after(), {{"x", Tensor::scalar(3.0F)}, {"p", Tensor::scalar(true)}}), "0");
    }

    void anAssertBehindADefaultRunsOnlyWhenTheDefaultIsUsed()
    {
        // Folding the cond leaves the Assert with no user.
        const QString graph = "a = Assert p x; checked = Neg x ^a; c = false; s = Switch checked c; t = Switch y c;"
                              "m = Merge s:1 t; z = PlaceholderWithDefault m dtype=DT_FLOAT shape=[]; out = Neg z";
        const auto conversion = convertShorthand(graph, {});
        for (const auto &converted : {conversion, writtenAndReread(*conversion)}) {
            for (const Graph *stage : {&converted->before(), &converted->after()}) {
                QCOMPARE(outcomeOf(*stage, {{"z", Tensor::scalar(2.0F)}}), "-2");
                Feeds feeds = {{"x", Tensor::scalar(1.0F)}, {"y", Tensor::scalar(5.0F)}, {"p", Tensor::scalar(true)}};
                QCOMPARE(outcomeOf(*stage, feeds), "-5");
                feeds["p"] = Tensor::scalar(false);
                VERIFY_CONTAINS(outcomeOf(*stage, feeds), "error: The assertion");
            }
        }
    }

    void settlesARaceByTheShorterPath()
    {
        const Feeds taken = {{"x", Tensor::scalar(1.0F)}, {"y", Tensor::scalar(5.0F)}, {"p", Tensor::scalar(true)}};
        const auto early = convertShorthand("s = Switch x p; out = Merge s:1 y", {});
        QCOMPARE(outcomeOf(early->after(), taken), "5");
        VERIFY_CONTAINS(early->warnings.at(0).text(), "takes 'y'");
        const auto late = convertShorthand("s = Switch x p; a = Neg y; b = Neg a; out = Merge s:1 b", {});
        QCOMPARE(controlFlowOf(late->after()), "1 If");
        QCOMPARE(outcomeOf(late->after(), taken), "1");
    }

    void namesResultsAfterMergesAndExits()
    {
        const auto conversion = convertChecked(loadModel(sourcePath("samples/collatz.pbtxt")));
        const Node &conditional = nodeNamed(conversion->after(), "while/cond");
        QCOMPARE(conditional.output().name(), "while/cond/Merge");
        QCOMPARE(conditional.outputs[0], (ValueType{DType::Int32, Shape::scalar()}));
        QCOMPARE(conversion->after().root().results[0].name(), "while/Exit_1");
        QCOMPARE(regionPath(*nodeNamed(conversion->after(), "while/cond/add").parent), "while:body/while/cond:else");
    }

    void aStructureNamesTheResultsOfACond()
    {
        const ModelOptions options = {.outputs = {"out"}, .variableNames = {{"c", {"state.c", "state.h"}}}};
        const std::string cond = "s = Switch x p; a = Neg s; c/first = Merge s s:1; c/second = Merge a s:1;";
        const auto dataflow =
            convertChecked(modelFromShorthand(inputs.toStdString() + cond + "out = Exp c/second"), options);
        QCOMPARE(nodeNamed(dataflow->after(), "out").inputs[0].name(), "state.h");

        const auto both =
            convertShorthand(QString::fromStdString(cond) + "out = Sub c/second c/first", {.fold = false});
        const auto functional = convertChecked(writtenAndReread(*both)->model, options);
        QCOMPARE(nodeNamed(functional->after(), "c").outputNames, std::vector<std::string>{"state.h"});
    }

    void saysWhatEachNodeBecame()
    {
        const auto conversion = convertChecked(loadModel(sourcePath("samples/collatz.pbtxt")));
        const Provenance provenance(conversion);
        const auto id = [&](const char *name) { return nodeNamed(conversion->before(), name).id; };
        const NodeId conditional = nodeNamed(conversion->after(), "while/cond").id;
        QCOMPARE(provenance.fate(id("while/cond/Merge")), Fate::Replaced);
        QCOMPARE(provenance.counterparts(id("while/cond/Merge"), Stage::After), std::vector{conditional});
        QCOMPARE(provenance.fate(id("while/cond/add")), Fate::Kept);
        VERIFY_CONTAINS(provenance.explain(id("while/cond/add")).back().text, "else branch");
        QCOMPARE(provenance.explain(conditional).back().relatedName, "n");
        for (const Node *node : nodesWithin(conversion->before().root()))
            QVERIFY2(conversion->after().find(node->id) || !provenance.explain(node->id).empty(), node->name.c_str());
    }

    void findsTheScopesOfTheFile()
    {
        const Graph &graph = (m_model = loadModel(sourcePath("samples/collatz.pbtxt")))->file.graph;
        const DataflowScopes found = findDataflowScopes(graph);
        const auto scopeOf = [&](const char *name) { return found.scopeOfNode[nodeNamed(graph, name).id]; };
        QCOMPARE(scopeOf("n"), DataflowScopes::none);
        QCOMPARE(found.scopes.at(scopeOf("while/Enter")).name, "while");
        QCOMPARE(scopeOf("while/cond/Switch"), scopeOf("while/Exit_1"));
        QCOMPARE(found.scopes.at(scopeOf("while/cond/half")).kind, RegionKind::Then);
        QCOMPARE(found.scopes.at(scopeOf("while/cond/mul")).parent, scopeOf("while/Enter"));
    }

private:
    std::shared_ptr<const Model> m_model;
};

QTEST_APPLESS_MAIN(TestStructure)
#include "tst_structure.moc"
