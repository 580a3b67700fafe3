#include "core/pipeline/provenance.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"

using namespace switchyard;
using namespace switchyard::test;

namespace {

const std::string inputs = "x: float; v: float[?,3]; p: bool; n: int;";

/// Neg if the predicate holds, else Exp.
std::string condOn(const std::string &predicate, const std::string &data = "x", const std::string &name = "out")
{
    return QString("; %3_s = Switch %2 %1; %3_t = Neg %3_s:1; %3_f = Exp %3_s; %3 = Merge %3_f %3_t;")
        .arg(predicate.c_str(), data.c_str(), name.c_str())
        .toStdString();
}

std::string loopTo(const std::string &limit)
{
    return ";zero = 0; ei = Enter zero @w; i = Merge ei ni; en = Enter " + limit
           + " @@w; less = Less i en; go = LoopCond less; si = Switch i go; body = Identity si:1; one = 1 ^body;"
             "inc = Add body one; ni = NextIteration inc; ex = Enter x @w; a = Merge ex na; sa = Switch a go; out = "
             "Exit sa;";
}

/// The listing of `after`, less its signature, with "|" between the lines.
std::string bodyOf(const Conversion &conversion)
{
    const QString text = QString::fromStdString(listingOf(conversion.after()));
    return text.section(":\n    ", 1).trimmed().replace("\n    ", " | ").toStdString();
}

struct Row {
    std::string graph;
    std::string expected;
    ModelOptions options;
};

} // namespace

Q_DECLARE_METATYPE(Row)

class TestFold : public QObject {
    Q_OBJECT

private slots:
    void folds_data()
    {
        QTest::addColumn<Row>("row");
        const auto add = [](const char *name, const Row &row) { QTest::newRow(name) << row; };
        const std::string columns = "shape = Shape v; axis = 1; first = 0; three = 3;";
        add("a constant through Identities", {"c = true; d = Identity c; e = Identity d" + condOn("e"), "return -x"});
        add("a computed predicate", {"a = 2; b = 3; c = Greater a b" + condOn("c"), "return exp(x)"});
        add("a pinned input", {condOn("p"), "return exp(x)", {.pins = {{"p", Literal{"False"}}}}});
        add("nothing, when folding is off", {"c = true" + condOn("c"),
                                             "if True: |     out = -x | else: |     out = exp(x) | return out",
                                             {.fold = false}});
        add("a static dimension beside an open one",
            {columns + "d = GatherV2 shape axis first; c = Equal d three" + condOn("c"), "return -x"});
        add("no open dimension",
            {columns + "d = GatherV2 shape first first; c = Equal d three" + condOn("c"),
             "if gather_v2(shape(v), 0, 0) == 3: |     out = -x | else: |     out = exp(x) | return out"});
        add("a pinned shape", {columns + "d = GatherV2 shape first first; c = Equal d three" + condOn("c"),
                               "return exp(x)",
                               {.shapes = {{"v", parseNamedShape("2,?")}}}});
        add("false and anything", {"f = false; c = LogicalAnd p f" + condOn("c"), "return exp(x)"});
        add("a predicate that an enclosing branch tested",
            {"s = Switch x p; r = Switch p p" + condOn("r:1", "s:1", "inner") + "out = Merge s inner",
             "if p: |     x = -x | return x"});
        add("its negation too",
            {"s = Switch x p; r = LogicalNot p" + condOn("r", "s:1", "inner") + "out = Merge s inner",
             "if p: |     x = exp(x) | return x"});
        add("a chain in which each cond decides the next",
            {"c = true; one = 1.0; nil = 0.0" + condOn("c", "one", "first") + "d = Greater first nil" + condOn("d"),
             "return exp(x)"});
        add("no random predicate",
            {"e = Shape x; r = RandomUniform e dtype=DT_FLOAT; h = 2.0; c = Less r h" + condOn("c"),
             "random_uniform_1 = random_uniform([], dtype=float32) | if random_uniform_1 < 2.0: |     out = -x | else: "
             "|     out = exp(x) | return out"});
        add("no op that fails", {"a = 1; b = 0; s = Switch a p; bad = FloorDiv s:1 b; out = Merge s bad",
                                 "if p: |     out = 1 // 0 | else: |     out = 1 | return out"});
        add("no result that swells", {"a = 0; b = 2000; c = 1; r = Range a b c; m = Mul r n; out = Sum m a",
                                      "return sum(range(0, 2000, 1) * n, 0)"});
        add("a small result of a large one",
            {"a = 0; b = 2000; c = 1; r = Range a b c; out = Sum r a", "return 1999000"});
        add("a loop that is never entered",
            {"limit = 0" + loopTo("limit") + "c = Cos sa:1; na = NextIteration c", "return x"});
        add("a loop variable that never changes", {loopTo("n") + "na = NextIteration sa:1", "return x"});
        add("not that loop, when folding is off", {loopTo("n") + "na = NextIteration sa:1",
                                                   "i = 0 | while i < n: |     i = i + 1 | return x",
                                                   {.fold = false}});
        add("no loop whose first test merely passes",
            {"limit = 2" + loopTo("limit") + "c = Cos sa:1; na = NextIteration c",
             "i = 0 | while i < 2: |     i = i + 1 |     x = cos(x) | return x"});
        add("no effect that only the dead branch used",
            {"a = Assert p x; y = Identity x ^a; c = false; s = Switch y c; t = Switch x c; out = Merge s:1 t",
             "assert(p, x) | return x"});
        add("no check that only a control edge reaches",
            {"one = 1; bad = FloorDiv one n; out = Neg x ^bad", "bad = 1 // n | out = -x | return out"});
    }

    void folds()
    {
        QFETCH(Row, row);
        row.options.outputs = {"out"};
        const auto conversion = convertChecked(modelFromShorthand(inputs + row.graph), row.options);
        QCOMPARE(bodyOf(*conversion), row.expected);
        QCOMPARE(firstDisagreement(*conversion), "");
    }

    void saysWhyABranchIsGone()
    {
        const auto conversion = convertChecked(modelFromShorthand(inputs + condOn("p")),
                                               {.outputs = {"out"}, .pins = {{"p", Literal{"true"}}}});
        const Provenance provenance(conversion);
        for (const Node *node : conversion->before().root().nodes) {
            QCOMPARE(provenance.fate(node->id) == Fate::Kept, node->name == "x" || node->name == "out_t");
            if (node->name != "out_f")
                continue;
            QCOMPARE(provenance.fate(node->id), Fate::Removed);
            VERIFY_CONTAINS(provenance.explain(node->id).back().text,
                            "'p' is always true, so only the then branch runs");
        }
    }

    void choosesTheEndsAsOutputs_data()
    {
        QTest::addColumn<Row>("row");
        const auto add = [](const char *name, const Row &row) { QTest::newRow(name) << row; };
        add("less unused pivots", {"s = Switch p p; pivot = Identity s:1" + condOn("p"), "out:0"});
        add("less the unused Exits of a loop that is used",
            {loopTo("n") + "na = NextIteration sa:1; count = Exit si; end = Neg out", "end:0"});
        add("with one that an input reaches through a back edge alone",
            {"w = VariableV2 dtype=DT_FLOAT shape=[]; loose = Neg w; e = Enter w @w; a = Merge e na; ex = Enter x @@w;"
             "f = false ^a; go = LoopCond f; s = Switch a go; sum = Add s:1 ex; na = NextIteration sum; out = Exit s",
             "out:0"});
        add("less initialisers",
            {"w = VariableV2 dtype=DT_FLOAT shape=[]; c = 1.0; set = Assign w c; init = NoOp ^set; out = Mul x w",
             "out:0"});
        const std::string trained =
            "w = VariableV2 dtype=DT_FLOAT shape=[]; u: float[2,2]; label: float[2,2]; k = Mul u w;"
            "hidden = MatMul u k; loose = Neg hidden; top = MatMul hidden k; out = AddV2 top w;"
            "miss = SquaredDifference out label; loss = L2Loss miss; gradients/top_grad/MatMul = MatMul miss k;";
        add("what the last layer hands to the loss", {trained, "out:0"});
        add("the prediction, and not the loss or a metric",
            {trained + "chance = Softmax out; norm = L2Loss out", "chance:0"});
        add("less the call of a cell with which Keras learns its shape",
            {trained
                 + "cell = VariableV2 dtype=DT_FLOAT shape=[]; net/trial = MatMul u cell;"
                   "net/while/Enter = Enter cell @loop; net/while/Exit = Exit net/while/Enter;"
                   "chance = Softmax out",
             "chance:0"});
    }

    void choosesTheEndsAsOutputs()
    {
        QFETCH(Row, row);
        QCOMPARE(convertChecked(modelFromShorthand(inputs + row.graph))->after().outputNames,
                 std::vector{row.expected});
    }

    void refusesOptionsThatDoNotFit_data()
    {
        QTest::addColumn<Row>("row");
        const auto add = [](const char *name, const char *message, const ModelOptions &options) {
            QTest::newRow(name) << Row{condOn("p"), message, options};
        };
        add("a misspelled output", "Did you mean 'out_t'?", {.outputs = {"out_tt:0"}});
        add("an output past the last", "It has 2 outputs", {.outputs = {"out:2"}});
        add("a pin of the wrong type", "node 'p'", {.pins = {{"p", Literal{"2.5"}}}});
        add("a pin of no input", "Add --inputs out_t", {.pins = {{"out_t", Literal{"1"}}}});
        add("a shape that contradicts the model", "declares the shape [?,3]",
            {.shapes = {{"v", parseNamedShape("1,4")}}});
    }

    void refusesOptionsThatDoNotFit()
    {
        QFETCH(Row, row);
        const std::string message = errorOf([&] { convert(modelFromShorthand(inputs + row.graph), row.options); });
        VERIFY_CONTAINS(message, row.expected);
        VERIFY_CONTAINS(message, "model.pbtxt");
    }

    void cutsAtInputs()
    {
        const auto conversion = convertChecked(modelFromShorthand(inputs + "a = Exp x; out = Neg a"),
                                               {.outputs = {"out"}, .inputs = {"a:0"}});
        QCOMPARE(bodyOf(*conversion), "return -a");
        QCOMPARE(outcomeOf(writtenAndReread(*conversion)->after(), {{"a", Tensor::scalar(2.0F)}}), "-2");
    }
};

QTEST_APPLESS_MAIN(TestFold)
#include "tst_fold.moc"
