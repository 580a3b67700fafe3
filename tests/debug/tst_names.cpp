#include "core/analysis/stable_names.h"
#include "core/analysis/value_names.h"
#include "core/compare/tensor_difference.h"
#include "core/debug/session.h"
#include "core/debug/trace.h"
#include "core/debug/typed_names.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/pipeline/ancestry.h"
#include "core/pipeline/feed_files.h"
#include "core/support/name_parts.h"
#include "core/views/name_completion.h"
#include "core/views/pictures.h"
#include "tests/support/case_runs.h"
#include "tests/support/conversions.h"
#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <set>

using namespace switchyard;
using namespace switchyard::test;

namespace {

std::vector<std::string> wordsOf(const QString &text)
{
    return absl::StrSplit(text.toStdString(), ' ');
}

const Node &firstLoopOf(const Graph &graph)
{
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    return **std::ranges::find_if(nodes, [](const Node *node) { return isLoop(*node); });
}

std::string shownNamesIn(const Node &loop)
{
    std::vector<std::string> names;
    for (int index = 0; index < loopForm(loop).carriedCount; ++index)
        names.push_back(shortName(loopForm(loop).parameter(index)));
    return absl::StrJoin(names, " ");
}

std::shared_ptr<const Model> scopedModel()
{
    return modelFromShorthand("in/x: float; in/p: float; other/p: float; a: float; b: float;"
                              "left/sum = Add in/x in/p; right/sum = Add left/sum other/p; deep/a/b = Neg a;"
                              "top/neg = Neg right/sum; neg = Mul top/neg b; last/out = Add neg deep/a/b");
}

/// The last value that a watch takes in the scoped model.
std::string watched(const std::string &watch)
{
    const auto conversion = convert(scopedModel(), {});
    const Feeds feeds =
        parseFeeds({{"x", "1"}, {"in/p", "2"}, {"other/p", "3"}, {"a", "8"}, {"b", "4"}}, conversion->before());
    std::string last;
    const std::string error = errorOf([&] {
        traceRun(conversion->before(), feeds, {.watches = {watch}}, [&last](const TraceEvent &event) {
            last = std::to_string(std::lround(event.values.at(0).toDouble()));
        });
    });
    return error + last;
}

/// `after` merges twin into first, and the two twos. It folds away sum, x/2, x/b and deep/x/end, each of which could be
/// read as the ending of another name, or as a division.
DebugSession sessionWithLostNames()
{
    const auto conversion =
        convert(modelFromShorthand("x: float; b: float; two = 2.0; other_two = 2.0; first = Mul x two;"
                                   "twin = Mul x other_two; x/2 = 7.0; sum = Add x/2 x/2; x/b = Neg sum;"
                                   "deep/x/end = Neg x/b; c = Neg deep/x/end; inner/sum = Add first twin;"
                                   "other/end = Add inner/sum b; a/twin/b = Add other/end c; out = Neg a/twin/b"),
                {});
    return {conversion->stages.at(Stage::After),
            parseFeeds({{"x", "8"}, {"b", "4"}}, conversion->before()),
            {.ancestry = ancestryOf(*conversion)}};
}

} // namespace

class TestNames : public QObject {
    Q_OBJECT

private slots:
    void namesLoopVariables_data()
    {
        QTest::addColumn<QString>("model");
        QTest::addColumn<QString>("shown");
        QTest::addColumn<QString>("stable");
        QTest::newRow("an LSTM") << "samples/lstm.pb" << "counter time h_rows c h" << "counter time array v3 v4";
        QTest::newRow("a beam search")
            << "samples/beam_decoder.pb"
            << "counter i scores_rows ids_rows parents_rows h log_probs finished lengths embedding finished_2"
            << "counter i array array#2 array#3 Reshape one_hot one_hot_1 v8 v9 v10";
        QTest::newRow("TorchScript's list")
            << "tests/cases/exported/script_while_list/model.onnx" << "x' norms_rows" << "x.17 12";
    }

    void namesLoopVariables()
    {
        QFETCH(QString, model);
        QFETCH(QString, shown);
        QFETCH(QString, stable);
        const auto conversion = convertChecked(loadModel(sourcePath(model.toStdString())));
        const Node &loop = firstLoopOf(conversion->after());
        QCOMPARE(shownNamesIn(loop), shown.toStdString());
        QCOMPARE(absl::StrJoin(stableVariableNames(loop), " "), stable.toStdString());
    }

    void namesWhatAnExporterOnlyNumbered_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("shown");
        QTest::newRow("a count called 8") << "script_loop_if" << "i cond x'";
        QTest::newRow("a scan with made-up names") << "dynamo_scan" << "h' x_t";
    }

    void namesWhatAnExporterOnlyNumbered()
    {
        QFETCH(QString, name);
        QFETCH(QString, shown);
        const auto conversion = convert(loadModel(casePath("exported/" + name.toStdString()) / "model.onnx"), {});
        for (const Stage stage : {Stage::Before, Stage::After}) {
            std::vector<std::string> names;
            for (const Node *parameter : loopForm(firstLoopOf(conversion->graph(stage))).body->parameters)
                names.push_back(shortName(parameter->output()));
            QCOMPARE(absl::StrJoin(names, " "), shown.toStdString());
        }
    }

    void keepsTheMeaningOfNamesThatAStageLost()
    {
        DebugSession session = sessionWithLostNames();
        QVERIFY(session.controlMap().findValues("twin").empty());
        session.move(Move::Continue);
        const auto valueOf = [&session](const std::string &watch) {
            return Expression(watch, session.controlMap()).evaluate(session.machine()).toDouble();
        };
        QCOMPARE(valueOf("twin"), 16);
        QCOMPARE(valueOf("twin/b + other_two"), 6);
        for (const std::string lost : {"sum", "x/2", "x/b", "x/end"})
            QVERIFY2(errorOf([&] { valueOf(lost); }).find("tensor '" + lost + "' in this stage") != std::string::npos,
                     lost.c_str());
    }

    void everyNameOfTheTopLevelKeepsItsValueOrIsRefused()
    {
        int keptCount = 0;
        for (const std::string &name : casesIn({"cond", "loop", "fold", "functional", "lowering", "onnx"})) {
            const OpenCase opened = openCase(name);
            const Graph &before = opened.conversion->before();
            if (!opened.failingNodes.at(0).empty() || before.idLimit() > 150)
                continue;
            DebugSession file(opened.conversion->stages.at(Stage::Before), opened.feeds[0]);
            DebugSession after(opened.conversion->stages.at(Stage::After), opened.feeds[0],
                               {.ancestry = ancestryOf(*opened.conversion)});
            file.move(Move::Continue);
            after.move(Move::Continue);
            for (const Node *node : before.root().nodes) {
                for (int index = 0; index < node->outputCount(); ++index) {
                    const std::string typed = node->output(index).name();
                    const Tensor wanted = Expression(typed, file.controlMap()).evaluate(file.machine());
                    Tensor found;
                    errorOf([&] { found = Expression(typed, after.controlMap()).evaluate(after.machine()); });
                    if (!wanted || !found || wanted.handle())
                        continue;
                    QVERIFY2(!differenceBetween(wanted, found, {1e-4}, "before", "after"),
                             (name + ": " + typed).c_str());
                    ++keptCount;
                }
            }
        }
        QVERIFY(keptCount > 500);
    }

    /// The names are those that release 0.1.0 gives.
    void variablesThatStartFromTwinsKeepTheirKeys()
    {
        const auto conversion = convert(
            modelFromShorthand("x: float; w = 1.0; Add = Add w w; Add_1 = Add w w; k = Enter x @@loop;"
                               "Enter = Enter Add @loop; Merge = Merge Enter na; Enter_1 = Enter Add_1 @loop;"
                               "Merge_1 = Merge Enter_1 nb; less = Less Merge k; c = LoopCond less;"
                               "sa = Switch Merge c; sb = Switch Merge_1 c; a = Add sa:1 sb:1; b = Mul sb:1 k;"
                               "na = NextIteration a T=DT_FLOAT; nb = NextIteration b T=DT_FLOAT; out = Exit sa"),
            {});
        QCOMPARE(absl::StrJoin(stableVariableNames(firstLoopOf(conversion->after())), " "), "Add Add_1");
    }

    void stopsAtTheTwinOfAMergedNode()
    {
        DebugSession session = sessionWithLostNames();
        const std::vector<Breakpoint> breakpoints = {{.node = "twin"}, {.node = "sum"}};
        QCOMPARE(BreakpointSet(breakpoints, session.controlMap()).problems(),
                 std::vector<std::string>({"", "This stage runs no node 'sum'."}));
        session.setBreakpoints(breakpoints);
        QCOMPARE(session.move(Move::Continue).breakpoint, 0);
        QCOMPARE(session.currentNode()->name, "first");
        session.move(Move::Continue);
        QVERIFY(session.goTo({"twin"}));
        QCOMPARE(session.currentNode()->name, "first");
    }

    /// TFLite keeps one zero for all that use it, under the name of any of them.
    void doesNotCallACounterAfterASharedConstant()
    {
        const auto conversion =
            convert(modelFromShorthand(
                        "TensorArrayV2_1_6 = 0; five = 5; k = Enter TensorArrayV2_1_6 @loop; n = Enter five @@loop; "
                        "Merge = Merge k ni;"
                        "less = Less Merge n; c = LoopCond less; si = Switch Merge c; b = Identity si:1; one = 1 ^b;"
                        "add = AddV2 b one; ni = NextIteration add T=DT_INT32; out = Exit si"),
                    {.fold = false});
        const Node &loop = firstLoopOf(conversion->after());
        QCOMPARE(shownNamesIn(loop), "step");
        QCOMPARE(stableVariableNames(loop).at(0), "TensorArrayV2_1_6");
    }

    /// In every case of the suite, each name that is shown means its own variable, and no old name changes its meaning.
    void shownNamesCanBeTyped()
    {
        int count = 0;
        for (const char *group : {"loop", "functional", "beam", "onnx"}) {
            for (const auto &entry : std::filesystem::recursive_directory_iterator(casePath(group))) {
                std::shared_ptr<const Conversion> conversion;
                if (entry.path().stem() != "model"
                    || !errorOf([&] { conversion = convert(loadModel(entry.path()), {}); }).empty())
                    continue;
                const ControlMap map(conversion->after());
                for (const Node *loop : nodesWithin(conversion->after().root())) {
                    const LoopForm form = loopForm(*loop);
                    for (int index = 0; index < form.carriedCount; ++index, ++count) {
                        const Value variable = form.parameter(index);
                        const std::string &stable = map.variableName(variable);
                        const std::string name =
                            shownNamesOf(variable).empty() ? stable : shownNamesOf(variable).front();
                        Values meant = valuesCalled(map, name);
                        std::erase_if(meant, [&form](Value value) { return value.node->parent != form.body; });
                        QVERIFY2(meant == Values{variable}, (entry.path().string() + ": " + name).c_str());
                        QVERIFY2(valuesCalled(map, stable) == map.findValues(stable),
                                 (entry.path().string() + ": " + stable).c_str());
                    }
                }
            }
        }
        QVERIFY(count > 100);
    }

    void renamingLeavesTheKeysOfATrace()
    {
        const auto conversion =
            convert(loadModel(sourcePath("samples/lstm.pb")), {.variableNames = {{"rnn/while/Merge_3", {"memory"}}}});
        const Feeds feeds = parseFeeds({{"sequence", "[[[1, 2, 3], [4, 5, 6]]]"}}, conversion->before());
        for (const Stage stage : {Stage::Before, Stage::After}) {
            std::vector<TraceEvent> events;
            traceRun(conversion->graph(stage), feeds, {},
                     [&events](const TraceEvent &event) { events.push_back(event); });
            VERIFY_CONTAINS(traceRow(events.at(1)), "time = 1, h_rows = 1 of 2 rows, 1×4, memory = ");
            QCOMPARE(absl::StrJoin(events.at(1).names, " "), std::string("counter time array v3 v4"));
            VERIFY_CONTAINS(traceJson(events.at(1)),
                            "\"array\": {\"dtype\": \"float32\", \"shape\": [], \"data\": [0.0]}");
        }
    }

    void cutsNamesWhereTheyAgree_data()
    {
        QTest::addColumn<QString>("names");
        QTest::addColumn<QString>("labels");
        QTest::newRow("short ones stay") << "a/b a/c a/b" << "a/b a/c a/b";
        QTest::newRow("at both ends")
            << "case/rnn/bidirectional/fw/while case/rnn/bidirectional/bw/while tense/rnn/decoder/while"
            << "case/…/fw/while case/…/bw/while tense/…/while";
        QTest::newRow("one alone keeps its end") << "model/encoder/layer/add" << "…/layer/add";
        QTest::newRow("within words") << "past_key_values.0.decoder.key past_key_values.1.decoder.key"
                                      << "….0.decoder.key ….1.decoder.key";
        QTest::newRow("one begins another")
            << "model/encoder/while model/encoder/while/cond" << "…/encoder/while …/while/cond";
        QTest::newRow("nowhere to cut") << "abcdefghijklmnopqrstu1 abcdefghijklmnopqrstu2"
                                        << "abcdefghijklmnopqrstu1 abcdefghijklmnopqrstu2";
    }

    void cutsNamesWhereTheyAgree()
    {
        QFETCH(QString, names);
        QFETCH(QString, labels);
        QCOMPARE(absl::StrJoin(distinctLabels(wordsOf(names), 16), " "), labels.toStdString());
    }

    void labelsDifferHoweverShort()
    {
        std::vector<std::string> names = {""};
        for (size_t next = 0; names.size() < 1000; ++next) {
            for (const char *part : {"a", "/", "long_", "é."})
                names.push_back(names[next] + part);
        }
        for (const size_t most : {0, 3, 8}) {
            const std::vector<std::string> labels = distinctLabels(names, most);
            QCOMPARE(std::set(labels.begin(), labels.end()).size(), names.size());
        }
    }

    void watchesTakeEndings_data()
    {
        QTest::addColumn<QString>("watch");
        QTest::addColumn<QString>("outcome");
        QTest::newRow("an ending") << "x + 1" << "2";
        QTest::newRow("with its output") << "out:0" << "-32";
        QTest::newRow("a whole name wins") << "neg" << "-24";
        QTest::newRow("so does a division of whole names") << "a/b" << "2";
        QTest::newRow("an ending, divided") << "out/2" << "-16";
        QTest::newRow("ambiguous") << "sum" << "'left/sum' and 'right/sum'";
        QTest::newRow("half a part") << "ut" << "no loop variable or tensor 'ut'";
    }

    void watchesTakeEndings()
    {
        QFETCH(QString, watch);
        QFETCH(QString, outcome);
        if (outcome.contains(' '))
            VERIFY_CONTAINS(watched(watch.toStdString()), outcome.toStdString());
        else
            QCOMPARE(watched(watch.toStdString()), outcome.toStdString());
    }

    void optionsTakeEndings()
    {
        const auto model = scopedModel();
        const auto cut = convert(model, {.outputs = {"out", "neg"}, .inputs = {"a/b"}, .pins = {{"x", Literal{"1"}}}});
        QCOMPARE(absl::StrJoin(cut->after().outputNames, " "), std::string("last/out neg"));
        QVERIFY(inputNamed(cut->after(), "deep/a/b") && !inputNamed(cut->after(), "in/x"));
        VERIFY_CONTAINS(errorOf([&] { convert(model, {.outputs = {"sum"}}); }), "'left/sum' and 'right/sum'");
        VERIFY_CONTAINS(errorOf([&] { convert(model, {.pins = {{"p", Literal{"1"}}}}); }), "'in/p' and 'other/p'");
        VERIFY_CONTAINS(errorOf([&] { convert(model, {.pins = {{"x", Literal{"1"}}, {"in/x", Literal{"2"}}}}); }),
                        "Two settings");
    }

    void loopsAndRegionsTakeEndings()
    {
        const auto lstm =
            convert(loadModel(sourcePath("samples/lstm.pb")), {.fit = {.maxTrips = {{"while", 2}}}}, {{Stage::Fitted}});
        QCOMPARE(controlFlowOf(lstm->graph(Stage::Fitted)).find("While"), std::string::npos);
        const auto collatz =
            convert(loadModel(sourcePath("samples/collatz.pbtxt")), {.fit = {.takes = {{"cond", "else"}}}});
        QVERIFY(collatz->options.fit.takes.contains("while/cond"));
        QVERIFY(findRegion(collatz->after(), "cond:else") == findRegion(collatz->after(), "while/cond:else"));
    }

    void completesTheLastName()
    {
        const auto conversion = convert(loadModel(sourcePath("samples/lstm.pb")), {});
        const auto first = [&](const std::string &text, NameField field) {
            const std::vector<Completion> found = completionsOf(conversion->after(), text, field);
            return found.empty() ? std::string() : found.front().text;
        };
        QCOMPARE(first("max(abs(h_", NameField::Expression), std::string("max(abs(h_rows"));
        QCOMPARE(first("at whi", NameField::Breakpoint), std::string("at rnn/while"));
        QCOMPARE(first("1 + SEQ", NameField::Breakpoint), std::string("1 + sequence"));
        QCOMPARE(first("time == 1", NameField::Expression), std::string());
    }
};

QTEST_GUILESS_MAIN(TestNames)
#include "tst_names.moc"
