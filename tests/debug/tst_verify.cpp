#include "core/compare/made_inputs.h"
#include "core/compare/name_pairing.h"
#include "core/compare/verify.h"
#include "core/graph/walk.h"
#include "core/pipeline/problems.h"
#include "core/pipeline/verify_conversion.h"
#include "core/support/atomic_file.h"
#include "core/tensor/tensor_text.h"
#include "tests/formats/onnx_text.h"
#include "tests/support/case_runs.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>

using namespace switchyard;
using namespace switchyard::test;
using namespace std::string_literals;

namespace {

std::string unreachedOf(const Verdict &verdict)
{
    std::string text;
    for (const ControlPart &part : verdict.unreached)
        text += (text.empty() ? "" : " ") + part.label;
    return text;
}

std::string problemOf(const Verdict &verdict)
{
    return verdict.problem().value_or(Diagnostic()).text();
}

/// A loop that applies `step` to x, which it knows as s:1, n times.
std::string loopOf(const std::string &step)
{
    return "x: float[2]; n: int; zero = 0; e = Enter x @loop; k = Enter zero @loop; limit = Enter n @@loop;"
           "v = Merge e nv; i = Merge k ni; less = Less i limit; c = LoopCond less; s = Switch v c; si = Switch i c;"
           "b = Identity si:1; one = 1 ^b; seven = 7 ^b; add = AddV2 b one; ni = NextIteration add T=DT_INT32; f = "
           + step + "; nv = NextIteration f T=DT_FLOAT; out = Exit s";
}

std::shared_ptr<const Model> modelFromOnnxText(const std::string &text)
{
    const QTemporaryDir folder;
    const std::string path = folder.filePath("model.onnx").toStdString();
    writeFileAtomically(path, parsed(text, 9, 19).SerializeAsString());
    return loadModel(path);
}

Verdict verdictOnOnnx(const std::string &first, const std::string &second)
{
    return verifyGraphs(convert(modelFromOnnxText(first), {})->before(),
                        convert(modelFromOnnxText(second), {})->before(), {.areStages = false});
}

std::string onnxBranching(const std::string &thenNodes)
{
    return "g (float[2] x, bool p) => (float[2] y) <float ratio = {0.5}> { y = If (p) <then_branch = t () => (float[2] "
           "r) { "
           + thenNodes + " }, else_branch = e () => (float[2] s) { a = Neg(x) s = Relu(a) }> }";
}

} // namespace

class TestVerify : public QObject {
    Q_OBJECT

private slots:
    void onlyAStageWithCombinedOpsGetsAWiderTolerance()
    {
        const OpenCase combined = openCase("exported/script_lstm");
        const auto toleranceAt = [&combined](Stage stage, std::optional<double> given) {
            return verifyStage(*withStage(*combined.conversion, stage), stage,
                               {.feeds = combined.feeds, .tolerance = given})
                .tolerance.value;
        };
        QCOMPARE(toleranceAt(Stage::Conds, {}), 1e-5);
        QCOMPARE(toleranceAt(Stage::After, {}), 1e-4);
        QCOMPARE(toleranceAt(Stage::After, 1e-6), 1e-6);
    }

    void verifyReachesBranchesOrSaysSo()
    {
        const auto verdictOf = [](const std::string &name) {
            const auto conversion = openCase(name).conversion;
            return verifyGraphs(conversion->before(), conversion->after());
        };
        for (const char *name : {"cond/nested_2", "cond/case_first_match", "functional/switch_case", "loop/collatz"}) {
            const Verdict verdict = verdictOf(name);
            QVERIFY2(!verdict.problem() && verdict.parts.size() >= 2 && verdict.unreached.empty(), name);
        }
        QCOMPARE(unreachedOf(verdictOf("fold/pinned_default")), "cond:then");
        VERIFY_CONTAINS(unreachedOf(verdictOf("state/uninitialised")), ":then");
    }

    void verifyNamesAMiswiredNode_data()
    {
        QTest::addColumn<bool>("areStages");

        QTest::newRow("by origin") << true;
        QTest::newRow("by name") << false;
    }

    void verifyNamesAMiswiredNode()
    {
        QFETCH(bool, areStages);
        const auto conversion = openCase("loop/collatz").conversion;
        Graph miswired = conversion->after().clone();
        // The peak now ignores its own past, which first shows when 3, 10 goes on to 5.
        Node &peak = nodeNamed(miswired, "while/Maximum");
        peak.inputs[0] = peak.inputs[1];
        const auto differenceOn = [&](const char *feeds) {
            const VerifyOptions options = {.areStages = areStages, .feeds = {feedsOf(conversion->before(), feeds)}};
            return verifyGraphs(conversion->before(), miswired, options).problem().value_or(Diagnostic()).text();
        };
        VERIFY_CONTAINS(differenceOn("n=3"), "node 'while/Maximum': Its value is the first to differ, in iteration 1 "
                                             "of 'while': it is 10 in before but 5 in after.");
        QCOMPARE(differenceOn("n=1"), "");
        QCOMPARE(
            verifyGraphs(conversion->before(), miswired, {.areStages = areStages}).difference.value().diagnostic.node,
            "while/Maximum");
    }

    void verifyFindsTheFirstDifferenceInLittleMemory()
    {
        const auto loop = [](const QString &name, const char *step) {
            return QString(
                       "e% = Enter x @%; k% = Enter zero @%; n% = Enter n @@%; v% = Merge e% nv%; i% = Merge k% ni%;"
                       "l% = Less i% n%; c% = LoopCond l%; sv% = Switch v% c%; si% = Switch i% c%; b% = Identity si%:1;"
                       "one% = 1 ^b%; add% = AddV2 b% one%; ni% = NextIteration add% T=DT_INT32; f% = $;"
                       "nv% = NextIteration f% T=DT_FLOAT; out% = Exit sv%;")
                .replace('$', step)
                .replace('%', name)
                .toStdString();
        };
        const std::string inputs = "x: float[2]; n: int; zero = 0;";
        const ModelOptions options = {.outputs = {"outA", "outB"}};
        // In the other order, so that one whole loop must wait for its match.
        const auto first =
            convert(modelFromShorthand(inputs + loop("A", "Maximum sv%:1 sv%:1") + loop("B", "Cos sv%:1")), options);
        const auto second =
            convert(modelFromShorthand(inputs + loop("B", "Cos sv%:1") + loop("A", "AddV2 sv%:1 sv%:1")), options);
        for (const size_t budget : {size_t{1} << 24, size_t{2000}, size_t{0}}) {
            const VerifyOptions settings = {
                .areStages = false, .feeds = {feedsOf(first->before(), "x=[0,1] n=50")}, .memoryBudget = budget};
            VERIFY_CONTAINS(
                verifyGraphs(first->before(), second->before(), settings).difference.value().diagnostic.text(),
                "node 'nvA': Its value is the first to differ, in iteration 0 of 'A': element [1] is 1 in "
                "before but 2 in after.");
        }
    }

    void verifyNoticesALostAssertion()
    {
        const auto conversion = openCase("cond/assert_in_branch").conversion;
        Graph careless = conversion->after().clone();
        for (Region *region : regionsWithin(careless.root())) {
            region->controlResults.clear();
            for (Node *node : region->nodes)
                node->controlInputs.clear();
        }
        VERIFY_CONTAINS(verifyGraphs(conversion->before(), careless).difference.value().diagnostic.text(),
                        "Only before fails");
    }

    void aWrittenFileDrawsTheSameRandomValues()
    {
        for (const auto &[name, output] :
             {std::pair("state/random_in_two_calls", "second"), std::pair("state/random_walk", "sums/sums")}) {
            const auto conversion = openCase(name, {.outputs = {output}}).conversion;
            const Verdict verdict =
                verifyGraphs(conversion->before(), writtenAndReread(*conversion)->before(), {.areStages = false});
            QCOMPARE(verdict.problem().value_or(Diagnostic()).text(), "");
        }
    }

    void aLoopThatIsNeverEnteredCountsAsUnreached()
    {
        const auto conversion = convert(modelFromShorthand(loopOf("Cos s:1")), {});
        const Graph &before = conversion->before();
        const Verdict none = verifyGraphs(before, conversion->after(), {.feeds = {feedsOf(before, "x=[1,2] n=0")}});
        QCOMPARE(problemOf(none), "");
        QCOMPARE(unreachedOf(none), "loop:body");
        QCOMPARE(unreachedOf(verifyGraphs(before, conversion->after())), "");
    }

    void comparingNothingIsAFailure_data()
    {
        QTest::addColumn<std::string>("shorthand");
        QTest::addColumn<std::string>("cause");
        QTest::addColumn<std::string>("remedy");
        QTest::newRow("no kernel in a body") << loopOf("IgammaGradA s:1 s:1") << "cannot run the op 'IgammaGradA'"s
                                             << "--inputs f."s;
        QTest::newRow("a body that made-up inputs never suit")
            << loopOf("Reshape s:1 seven") << "failed on all made-up inputs that reached 'loop:body'"s
            << "--feed FILE, an .npz or a JSON file that holds 'x' and 'n'"s;
        QTest::newRow("no inputs suit") << "x: float[2]; seven = 7; out = Reshape x seven"s
                                        << "no made-up inputs suit before"s << "--feed"s;
        QTest::newRow("only NaN") << "x: float[2]; nothing = Sub x x; out = RealDiv nothing nothing"s
                                  << "every output is empty, NaN or infinite"s << "--feed"s;
        QTest::newRow("only infinities") << "x: float[2]; zero = 0.0; e = Exp x; out = RealDiv e zero"s
                                         << "every output is empty, NaN or infinite"s << "--feed"s;
        QTest::newRow("only an input") << "out: float[2]"s << "every output is just an input"s << "--outputs"s;
    }

    void comparingNothingIsAFailure()
    {
        QFETCH(std::string, shorthand);
        QFETCH(std::string, cause);
        QFETCH(std::string, remedy);
        const auto conversion = convert(modelFromShorthand(shorthand), {.outputs = {"out"}});
        const Verdict verdict = verifyGraphs(conversion->before(), conversion->after());
        VERIFY_CONTAINS(verdict.failure.value().cause, cause);
        VERIFY_CONTAINS(verdict.failure.value().remedy.text(spellAsFlag), remedy);
    }

    void aFormOfAnOpThatWeLackIsNeverSkipped()
    {
        const Verdict verdict = verdictOnOnnx(onnxBranching("r = Dropout(x, ratio, p)"), onnxBranching("r = Exp(x)"));
        VERIFY_CONTAINS(problemOf(verdict), "before cannot be run");
        QVERIFY(verdict.skipped.empty());
    }

    void aSecondCallShowsWhatTheFirstWrote()
    {
        const std::string read =
            "x: float; v = VarHandleOp dtype=DT_FLOAT shape=[] shared_name=v; was = VarIsInitializedOp v;";
        const auto writing = convert(modelFromShorthand(read + "a = AssignVariableOp v x ^was; out = Identity was ^a"),
                                     {.outputs = {"out"}});
        const auto idle = convert(modelFromShorthand(read + "out = Identity was ^x"), {.outputs = {"out"}});
        VERIFY_CONTAINS(problemOf(verifyGraphs(writing->before(), idle->before(), {.areStages = false})),
                        "second call");
        VERIFY_CONTAINS(problemOf(verifyGraphs(idle->before(), writing->before(), {.areStages = false})),
                        "second call");
        QCOMPARE(problemOf(verifyGraphs(writing->before(), writing->after())), "");
    }

    void narrowIntegersSpanTheirRange()
    {
        const std::string head = "g (uint8[8] x) => (float[8] y) ";
        QVERIFY(
            verdictOnOnnx(head + "{ y = Cast <to = 1> (x) }", head + "{ i = Cast <to = 3> (x) y = Cast <to = 1> (i) }")
                .difference);
    }

    void anOutputOfOnlyTheSecondIsUncompared()
    {
        const Verdict verdict = verdictOnOnnx("g (float x) => (float y) { y = Relu(x) }",
                                              "g (float x) => (float y, float z) { y = Relu(x) z = Neg(x) }");
        QCOMPARE(problemOf(verdict), "");
        QVERIFY(verdict.uncompared == std::vector{"z"s});
    }

    void namesakesInBranchesHaveTheirOwnPaths()
    {
        const auto model = modelFromOnnxText(onnxBranching("a = Abs(x) r = Exp(a)"));
        VERIFY_CONTAINS(errorOf([&] { convert(model, {.inputs = {"y/a"}}); }), "'y/then/a' and 'y/else/a'");
        const auto cut = convert(model, {.inputs = {"y/else/a"}});
        QCOMPARE(outcomeOf(cut->after(), feedsOf(cut->before(), "x=[0,0] p=false y/else/a=[3,-1]")), "[3, 0]");
    }

    void skippedTrialsAreCountedWithTheirReason()
    {
        const auto conversion = convert(modelFromShorthand("x: float[2]; i: int; j = Square i; out = Gather x j"), {});
        const Verdict verdict = verifyGraphs(conversion->before(), conversion->after());
        QCOMPARE(problemOf(verdict), "");
        QCOMPARE(verdict.skipped.size(), 1U);
        QCOMPARE(verdict.skipped[0].reason.node, "out");
        VERIFY_CONTAINS(verdictLines(verdict).back(), std::to_string(verdict.skipped[0].count) + " stopped at 'out'");
    }

    void onlyALongLoopIsCutShort()
    {
        const TrialLimits limits = {.work = 1, .iterations = 10};
        const auto conversion = convert(modelFromShorthand(loopOf("Cos s:1")), {});
        const auto endingOn = [&](const char *feeds) {
            return runTrial(conversion->before(), feedsOf(conversion->before(), feeds), {}, limits, {}).ending;
        };
        QCOMPARE(endingOn("x=[1,2] n=10"), Trial::Ending::Finished);
        QCOMPARE(endingOn("x=[1,2] n=11"), Trial::Ending::CutShort);
    }

    void renamedInputsAndOutputsArePaired()
    {
        using Names = std::vector<std::string>;
        using Places = std::vector<std::optional<size_t>>;
        QVERIFY(pairNames(Names{"a b", "c", "x"}, Names{"x_1", "c:0", "a_b"}) == (Places{2, 1, 0}));
        QVERIFY(pairNames(Names{"a", "b"}, Names{"b", "c", "d"}) == (Places{std::nullopt, 0}));
    }

    void madeInputsRunTheModel_data()
    {
        QTest::addColumn<QString>("name");
        for (const std::string &name : casesIn({"cond", "loop", "functional", "rnn"}))
            QTest::newRow(name.c_str()) << name.c_str();
    }

    void madeInputsRunTheModel()
    {
        QFETCH(QString, name);
        const auto conversion = openCase(name.toStdString()).conversion;
        QCOMPARE(errorOf([&] { runGraph(conversion->before(), makeWorkingFeeds(conversion->before()).feeds); }), "");
    }

    void fillsInputs()
    {
        const ValueType type = {DType::Int32, Dims{2, unknownDim}};
        QCOMPARE(summarize(fillInput(type, Filler::Range)), "[[0, 1, 2], [3, 4, 5]]");
        QCOMPARE(summarize(fillInput({DType::String}, Filler::Zeros)), "\"\"");
        QVERIFY(fillInput(type, Filler::Random, 1) == fillInput(type, Filler::Random, 1));
        QVERIFY(fillInput(type, Filler::Random, 1) != fillInput(type, Filler::Random, 2));
    }

    void namesTheDomainOfAnOpThatCannotRun()
    {
        onnx::ModelProto model = parsed("g (float[4] input) => (float[4] y) { a = Conv(input) y = Neg(a) }");
        model.mutable_graph()->mutable_node(0)->set_domain("com.microsoft.nchwc");
        onnx::OperatorSetIdProto &opset = *model.add_opset_import();
        opset.set_domain("com.microsoft.nchwc");
        opset.set_version(1);
        const QTemporaryDir folder;
        const std::string path = folder.filePath("model.onnx").toStdString();
        writeFileAtomically(path, model.SerializeAsString());
        const auto conversion = convert(loadModel(path), {});
        const Verdict verdict = verifyGraphs(conversion->before(), conversion->after());
        for (const Diagnostic &said : {verdict.failure.value(), findProblems(*conversion).at(0).diagnostic}) {
            VERIFY_CONTAINS(said.cause, "com.microsoft.nchwc.Conv");
            VERIFY_CONTAINS(said.remedy.text(), "save the model with ORT_ENABLE_EXTENDED");
        }
    }
};

QTEST_GUILESS_MAIN(TestVerify)
#include "tst_verify.moc"
