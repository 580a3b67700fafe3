// The ranks that the lowering gives to inputs that have none.

#include "core/pipeline/save_model.h"
#include "core/support/atomic_file.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>

using namespace switchyard;
using namespace switchyard::test;

namespace {

/// x and y have no rank. In an old graph, that is written as the shape of a scalar.
std::shared_ptr<const Conversion> lowered(const QString &shorthand, bool isOld)
{
    const QString type = isOld ? "dtype=DT_FLOAT shape=[]" : "dtype=DT_FLOAT";
    const QString inputs = QString("x = Placeholder %1; y = Placeholder %1; p: bool; w: float[2,2]; v: float[2];"
                                   "zero = 0; one = 1; half = 0.5;")
                               .arg(type);
    QString text = QString::fromStdString(graphDefText((inputs + shorthand).toStdString()));
    if (isOld)
        text.remove("versions { producer: 38 }");
    const QTemporaryDir folder;
    const std::filesystem::path path = folder.filePath("model.pbtxt").toStdString();
    writeFileAtomically(path, text.toStdString());
    return convert(loadModel(path), {.outputs = {"out"}}, {.stages = {Stage::Onnx}, .verifiesPasses = true});
}

} // namespace

class TestInputRanks : public QObject {
    Q_OBJECT

private slots:
    void declares_data();
    void declares();
    void saysWhoDemandsARank();
    void warnsOfAnInputLeftWithoutRank();
};

void TestInputRanks::declares_data()
{
    QTest::addColumn<QString>("graph");
    QTest::addColumn<bool>("isOld");
    QTest::addColumn<std::string>("shapes");
    const auto row = [](const char *name, const QString &graph, const std::string &shapes, bool isOld = false) {
        QTest::newRow(name) << graph << isOld << shapes;
    };
    row("nothing is demanded", "out = Neg x", "x[*]");
    row("through a broadcast with a lower rank", "a = Add x v; out = MatMul a w", "x[?,?]");
    row("not through one that has the rank already", "a = Add x w; out = MatMul a w", "x[*]");
    row("not if either of two inputs could supply it", "a = Mul x y; out = MatMul a w", "x[*]y[*]");
    row("if all operands come from one input", "s = Sigmoid x; a = Mul x s; out = MatMul a w", "x[?,?]");
    row("the tightest bound decides", "m = Mean x zero; a = Sub x m; out = MatMul a w", "x[?,?]");
    row("less a new axis", "a = ExpandDims x zero; out = MatMul a w", "x[?]");
    row("plus a reduced axis", "a = Sum x one; out = MatMul a w", "x[?,?,?]");
    row("like the other parts of a concat", "out = ConcatV2 w x y zero", "x[?,?]y[?,?]");
    row("through both branches", "s = Switch x p; t = Switch y p; m = Merge s t:1; out = MatMul m w", "x[?,?]y[?,?]");
    row("from inside a loop",
        "e = Enter x @l; f = Enter p @l; k = Enter w @@l; m = Merge e n; g = Merge f h; c = LoopCond g; s = Switch m c;"
        "t = Switch g c; a = MatMul s:1 k; n = NextIteration a; no = LogicalNot t:1; h = NextIteration no; out = Exit "
        "s",
        "x[?,?]");
    row("not if branches disagree",
        "s = Switch x p; u = Switch w p; a = MatMul s u; e = ExpandDims s:1 zero; b = MatMul e u:1; out = Merge a b",
        "x[*]");
    row("not from a branch that is chosen by the rank",
        "r = Rank x; c = Greater r one; s = Switch x c; a = MatMul s:1 s:1; out = Merge s a", "x[*]");
    row("a predicate is a scalar, and that settles another",
        "c = Less y half; a = Mul x y; s = Switch a c; b = Neg s; m = Merge b s:1; out = MatMul m w", "x[?,?]y[]");
    row("an old graph's scalar", "a = MatMul x w; out = Mul a y", "x[?,?]y[]", true);
    row("not where a scalar would fail", "a = Mul x half; out = Softmax a", "x[*]", true);
    row("nor where it may be needed for a rank", "a = Mul x y; out = MatMul a w", "x[*]y[*]", true);
}

void TestInputRanks::declares()
{
    QFETCH(QString, graph);
    QFETCH(bool, isOld);
    QFETCH(std::string, shapes);
    const auto conversion = lowered(graph, isOld);
    std::string found;
    for (const GraphInput &input : conversion->graph(Stage::Onnx).inputs) {
        if (input.name == "x" || input.name == "y")
            found += input.name + toString(input.node->outputs[0].shape);
    }
    QCOMPARE(found, shapes);
    QVERIFY(conversion->reportOf(Stage::Onnx).refusals.empty());
}

void TestInputRanks::saysWhoDemandsARank()
{
    const auto conversion = lowered("a = Neg x; out = MatMul a w", false);
    QCOMPARE(conversion->reportOf(Stage::Onnx).warnings.size(), 1U);
    VERIFY_CONTAINS(conversion->reportOf(Stage::Onnx).warnings[0].text(), "declared with rank 2, as 'out' demands");
}

void TestInputRanks::warnsOfAnInputLeftWithoutRank()
{
    const QTemporaryDir folder;
    const Diagnostics warnings = saveModel(*lowered("out = Neg x", false), folder.filePath("m.onnx").toStdString());
    const auto warning = std::ranges::find(warnings, "x:0", &Diagnostic::node);
    QVERIFY(warning != warnings.end());
    for (const char *part : {"checker", "--shape", "--feed"})
        VERIFY_CONTAINS(warning->text(spellAsFlag), part);
}

QTEST_APPLESS_MAIN(TestInputRanks)
#include "tst_input_ranks.moc"
