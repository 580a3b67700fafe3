#include "core/compare/verify.h"
#include "core/support/atomic_file.h"
#include "core/views/model_comparison.h"
#include "tests/formats/onnx_text.h"
#include "tests/support/case_runs.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>

using namespace switchyard;
using namespace switchyard::test;

namespace {

/// A graph in ONNX's syntax, or else in the tests' shorthand.
std::shared_ptr<const Conversion> opened(const QString &text, int opset = 16)
{
    if (!text.startsWith("g ("))
        return convert(modelFromShorthand(text.toStdString()), {});
    const QTemporaryDir folder;
    const std::string path = folder.filePath("model.onnx").toStdString();
    writeFileAtomically(path, parsed(text.toStdString(), 8, opset).SerializeAsString());
    return convert(loadModel(path), {});
}

/// One line for each change.
QString changesBetween(const Conversion &first, const Conversion &second)
{
    QStringList lines;
    const auto comparison = compareModels(first, second, Stage::Before);
    for (const GraphChange &change : comparison->diff.changes)
        lines << QString::fromStdString(std::string(signOf(change.kind)) + ' ' + change.node + ' ' + change.what());
    return lines.join('\n');
}

const QString layer = "g (float[n,4] x, bool p) => (float[n,4] y) <float[2,4] w = {1,2,3,4,5,6,7,8}, int64 row = {1}> {"
                      " r = Gather(w, row) a = LeakyRelu <alpha = 0.5> (x) b = Sub(a, r)"
                      " y = If(p) <then_branch = t () => (float[n,4] u) { u = Neg(b) },"
                      "            else_branch = e () => (float[n,4] v) { v = Add(a, b) }> }";

/// Residual blocks whose nodes are numbered as an exporter would. `extra` goes behind the Mul of the blocks in `where`.
QString exportOf(const QList<int> &where, const QString &extra, int firstWeight = 1)
{
    int number = 0;
    QString last = "x";
    QString nodes;
    const auto add = [&](const QString &call) {
        const QString name = QString("val_%1").arg(number++);
        nodes += name + " = " + call + ' ';
        return name;
    };
    for (int block = 0; block < 8; ++block) {
        const QString weight = add(QString("Constant <value = float {%1}> ()").arg(firstWeight + block));
        QString branch = add("Mul(" + last + ", " + weight + ")");
        if (where.contains(block))
            branch = add(extra + "(" + branch + ")");
        last = add("Add(" + last + ", " + add("Tanh(" + branch + ")") + ")");
    }
    return "g (float[2] x) => (float[2] y) { " + nodes + "y = Neg(" + last + ") }";
}

} // namespace

class TestDiff : public QObject {
    Q_OBJECT

private slots:
    void namesEachKindOfChange_data()
    {
        QTest::addColumn<QString>("first");
        QTest::addColumn<QString>("second");
        QTest::addColumn<QString>("changes");
        const auto row = [](const char *name, const QString &old, const QString &now, const QString &changes,
                            const QString &model = layer) {
            QTest::newRow(name) << model << QString(model).replace(old, now) << changes;
        };
        row("nothing", "x", "x", "");
        row("an attribute", "0.5", "0.25", "~ a LeakyRelu, alpha: 0.5 → 0.25");
        row("an attribute that goes", "<alpha = 0.5>", "", "~ a LeakyRelu, alpha: 0.5 → not set");
        row("a default that is spelled out", "Gather(", "Gather <axis = 0> (", "");
        row("a float default", "Elu", "Elu <alpha = 1.0>", "", "g (float x) => (float y) { y = Elu(x) }");
        const QString conv = "g (float[1,1,4] x, float[1,1,2] w) => (float[1,1,n] y) { y = Conv(x, w) }";
        row("the defaults of a window", "Conv", "Conv <strides = [1], pads = [0,0], kernel_shape = [2]>", "", conv);
        row("another stride", "Conv", "Conv <strides = [2]>", "~ y Conv, strides: not set → [2]", conv);
        row("an op", "Sub", "Div", "~ b Div, op: Sub → Div");
        row("swapped inputs", "(a, r)", "(r, a)", "~ b Sub, input A: 'a' → 'r'; input B: 'r' → 'a'");
        row("one element", "6,7", "6,9", "~ w Constant, value: element [1,2] 7 → 9; feeds: 'r'");
        row("a part of a weight", "5,6,7", "5,0,9",
            "~ w Constant, value: 2 of 8 elements differ, within [1, 1:3], by up to 6; feeds: 'r'");
        row("a flipped weight", "1,2,3,4,5,6,7,8", "-1,-2,-3,-4,-5,-6,-7,-8",
            "~ w Constant, value: all 8 elements differ, each in its sign; feeds: 'r'");
        row("a weight's shape", "[2,4] w", "[8,1] w", "~ w Constant, value: float32[2,4] → float32[8,1]; feeds: 'r'");
        row("a weight's dtype", "int64 row", "int32 row", "~ row Constant, value: int64 → int32; feeds: 'r'");
        row("an input's shape", "[n,4] x", "[m,4] x", "~ x Input, type: float32[n,4] → float32[m,4]");
        row("an input's name", "x", "z", "~ z Input, name: x → z");
        row("an unused input", "bool p", "bool p, bool q", "+ q Input, type: bool");
        row("the inputs' order", "float[n,4] x, bool p", "bool p, float[n,4] x",
            "~  Model, order of the inputs: 'x' and 'p' → 'p' and 'x'");
        row("an output's shape", "[n,4] y", "[1,4] y", "~ y Output, declared type: float32[n,4] → float32[1,4]");
        row("another output", "[n,4] y", "[n,4] y, float[n,4] a", "+ a Output");
        row("a node in a branch", "Neg", "Abs", "~ u Abs, op: Neg → Abs");
        row("what a branch captures", "Neg(b)", "Neg(a)", "~ u Neg, input X: 'b' → 'a'");
        row("a node put into an edge", "b = Sub(a, r)", "c = Sub(a, r) b = Relu(c)",
            "+ b Relu, takes: 'c'; feeds: 'u' and 'v'");
        row("a node that nothing uses", "b = Sub", "c = Relu(a) b = Sub", "+ c Relu, takes: 'a'");
        row("inner names alone", "u", "q", "", "g (float x) => (float y) { u = Neg(x) y = Abs(u) }");
        row("a control edge", "Neg x", "Neg x ^a", "~ b Neg, runs after: none → 'a'",
            "x: float; a = Cos x; b = Neg x; out = Mul a b");
    }

    void namesEachKindOfChange()
    {
        QFETCH(QString, first);
        QFETCH(QString, second);
        QFETCH(QString, changes);
        QCOMPARE(changesBetween(*opened(first), *opened(second)), changes);
        QCOMPARE(changesBetween(*opened(second), *opened(first)).count('\n'), changes.count('\n'));
    }

    void namesAChangedWeightAmongMuchElse()
    {
        const QString model = exportOf({}, "").replace("float {6}", "float[2] {6,7}");
        const QString other = exportOf({0, 1, 2, 3, 4, 6, 7}, "Relu", 20).replace("float {25}", "float[2] {-6,-7}");
        const auto first = opened(model);
        const auto second = opened(other);
        const auto comparison = compareModels(*first, *second, Stage::Before);
        VERIFY_CONTAINS(comparison->diff.notes.at(0), "1 weight has other values: 'val_25'.");
        QCOMPARE(comparison->diff.changes.at(0).node, "val_25");
    }

    void leadsWithANewNodeAmongRetrainedWeights()
    {
        const auto retrained = [](const char *values, const char *last) {
            QString nodes;
            for (int index = 0; index < 12; ++index)
                nodes += QString("w%1 = Constant <value = float[2] {%1, %3}> () x%2 = Mul(x%1, w%1) ")
                             .arg(index)
                             .arg(index + 1)
                             .arg(values);
            return opened("g (float[2] x0) => (float[2] y) { " + nodes + last + " }");
        };
        VERIFY_CONTAINS(changesBetween(*retrained("50", "y = Neg(x12)"), *retrained("60", "r = Relu(x12) y = Neg(r)"))
                            .section('\n', 0, 0)
                            .toStdString(),
                        "+ r Relu");
    }

    void seesAnotherOpsetOnce()
    {
        QCOMPARE(changesBetween(*opened(layer, 15), *opened(layer, 16)), "~  Model, opset of ai.onnx: 15 → 16");
    }

    void seesThroughShiftedNames_data()
    {
        QTest::addColumn<QString>("second");
        QTest::addColumn<int>("added");
        QTest::addColumn<int>("changed");
        QTest::newRow("one node") << exportOf({2}, "Relu") << 1 << 0;
        QTest::newRow("one like its neighbour") << exportOf({2}, "Tanh") << 1 << 0;
        QTest::newRow("three nodes") << exportOf({0, 3, 6}, "Relu") << 3 << 0;
        QTest::newRow("and other weights") << exportOf({1, 5}, "Relu", 20) << 2 << 8;
    }

    void seesThroughShiftedNames()
    {
        QFETCH(QString, second);
        QFETCH(int, added);
        QFETCH(int, changed);
        const QString changes = changesBetween(*opened(exportOf({}, "")), *opened(second));
        QVERIFY2(changes.count('+') == added && changes.count('~') == changed && !changes.contains("−"),
                 qPrintable(changes));
    }

    void verifyBlamesTheRightNodeAmongShiftedNames()
    {
        // The Identity changes nothing but the later names. The weight of the sixth Mul differs.
        const auto first = opened(exportOf({}, ""));
        const auto second = opened(exportOf({0}, "Identity").replace("float {6}", "float {0.125}"));
        const Verdict verdict = verifyGraphs(first->before(), second->before(),
                                             {.areStages = false, .feeds = {feedsOf(first->before(), "x=[0.1,0.2]")}});
        QCOMPARE(verdict.problem().value_or(Diagnostic()).node, "val_22");
    }
};

QTEST_APPLESS_MAIN(TestDiff)
#include "tst_diff.moc"
