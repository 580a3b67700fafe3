// Common subexpressions and idle dropout in TensorFlow's graphs.

#include "core/pipeline/report.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"

using namespace switchyard;
using namespace switchyard::test;

namespace {

const std::string inputs = "x: float; v: float[?,3]; p: bool; n: int;";

struct Row {
    std::string graph;
    std::string op;
    /// How many nodes of that op are left, at all depths.
    int64_t count = 0;
    ModelOptions options;
};

void add(const char *name, const Row &row)
{
    QTest::newRow(name) << row;
}

} // namespace

Q_DECLARE_METATYPE(Row)

class TestDuplicates : public QObject {
    Q_OBJECT

    static void check()
    {
        QFETCH(Row, row);
        row.options.outputs = {"out"};
        const auto conversion = convertChecked(modelFromShorthand(inputs + row.graph), row.options);
        QCOMPARE(countOps(conversion->after())[row.op], row.count);
        // A file that is read back draws other random numbers.
        if (!row.op.starts_with("Random") || row.count == 0)
            QCOMPARE(firstDisagreement(*conversion), "");
    }

private slots:
    void merges_data()
    {
        QTest::addColumn<Row>("row");
        const std::string twice = "j = 2.0; k = 2.0; a = Mul x j; b = Mul x k; c = Exp a; d = Exp b; out = Add c d";
        add("a chain", {twice, "Exp", 1});
        add("equal constants", {"j = 2.0; k = 2.0; a = Mul x j; out = Add a k", "Const", 1});
        add("nothing, when folding is off", {twice, "Exp", 2, {.fold = false}});
        add("no zeros of two signs",
            {"j = 0.0; k = -0.0; a = RealDiv x j; b = RealDiv x k; out = Sub a b", "RealDiv", 2});
        add("no operands in another order", {"e = Exp x; a = Sub x e; b = Sub e x; out = Mul a b", "Sub", 2});
        add("no other attributes",
            {"a = Cast x DstT=DT_INT32; b = Cast x DstT=DT_BOOL; out = SelectV2 b a n", "Cast", 2});
        add("no random draws",
            {"s = Shape v; a = RandomUniform s dtype=DT_FLOAT; b = RandomUniform s dtype=DT_FLOAT; out = Sub a b",
             "RandomUniform", 2});
        const std::string branch = "s = Switch x p; j = 2.0; k = 2.0 ^t; t = Identity s:1; inner = Mul t k;";
        const std::string inAndOut = "outer = Mul x j;" + branch + "e = Exp inner; m = Merge s e; out = Add m outer";
        add("a branch's node with one before it", {inAndOut, "Mul", 1});
        add("not one after it",
            {branch + "m = Merge s inner; e = Mul m j; outer = Mul x j ^e; out = Add e outer", "Mul", 3});
        add("not those of two branches", {branch + "other = Mul s j; e = Exp other; out = Merge e inner", "Mul", 2});
        add("no small constant of a branch",
            {"j = 2.0; outer = Mul x j; s = Switch outer p; t = Identity s:1; k = 2.0 ^t; e = Add t k; out = Merge s e",
             "Const", 2});
        add("no reads of a variable around a write",
            {"w = VariableV2 dtype=DT_FLOAT shape=[]; one = 1.0; set = Assign w one; a = Neg w ^set;"
             "more = AssignAdd w x ^a; b = Neg w ^more; out = Sub a b",
             "Neg", 2});
        add("no check that only a control edge reaches",
            {"one = 1; bad = FloorDiv one n; same = FloorDiv one n; size = Size same; out = Neg size ^bad", "FloorDiv",
             1});
    }

    void merges() { check(); }

    void dropsIdleDropout_data()
    {
        QTest::addColumn<Row>("row");
        const std::string noise = "s = Shape v; u = RandomUniform s dtype=DT_FLOAT; one = 1.0; zero = 0.0;";
        const std::string floors =
            "wide = Mul u one; r = Add wide zero; a = Add x r; mask = Floor a; d = RealDiv v x; out = Mul d mask";
        const std::string compares = noise
                                     + "keep = Sub one x; scale = RealDiv one keep; d = Mul v scale;"
                                       "kept = GreaterEqual u x;";
        const auto pin = [](const char *value) { return ModelOptions{.pins = {{"x", Literal{value}}}}; };
        add("with a keep_prob", {noise + floors, "RandomUniform", 0, pin("1")});
        add("with a rate and a product",
            {compares + "mask = Cast kept DstT=DT_FLOAT; out = Mul d mask", "RandomUniform", 0, pin("0")});
        add("with a rate and a choice", {compares + "out = SelectV2 kept d zero", "RandomUniform", 0, pin("0")});
        add("none that keeps half", {noise + floors, "RandomUniform", 1, pin("0.5")});
        add("none that drops a little", {compares + "out = SelectV2 kept v zero", "RandomUniform", 1, pin("0.001")});
        add("none whose mask is larger",
            {compares + "e = Cast n DstT=DT_FLOAT; out = SelectV2 kept e zero", "RandomUniform", 1, pin("0")});
        add("no other distribution",
            {"s = Shape v; u = RandomStandardNormal s dtype=DT_FLOAT; zero = 0.0; kept = GreaterEqual u zero;"
             "out = SelectV2 kept v zero",
             "RandomStandardNormal", 1});
    }

    void dropsIdleDropout() { check(); }
};

QTEST_APPLESS_MAIN(TestDuplicates)
#include "tst_duplicates.moc"
