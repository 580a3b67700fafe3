#include "core/compare/verify.h"
#include "core/support/atomic_file.h"
#include "tests/formats/onnx_text.h"
#include "tests/support/case_runs.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"

#include <QRegularExpression>
#include <QTemporaryDir>

#include <cmath>

using namespace switchyard;
using namespace switchyard::test;
using namespace std::string_literals;

namespace {

/// A graph in ONNX's syntax, or else in the tests' shorthand with the output `out`.
std::shared_ptr<const Conversion> opened(const std::string &text)
{
    if (!text.starts_with("g ("))
        return convert(modelFromShorthand(text), {.outputs = {"out"}});
    const QTemporaryDir folder;
    const std::string path = folder.filePath("model.onnx").toStdString();
    writeFileAtomically(path, parsed(text).SerializeAsString());
    return convert(loadModel(path), {});
}

Verdict verdictOn(const std::string &first, const std::string &second, const std::string &feeds,
                  VerifyOptions options = {.mayDifferInPrecision = true, .listsLayers = true})
{
    const auto a = opened(first);
    options.areStages = false;
    options.feeds = {feedsOf(a->before(), feeds.c_str())};
    return verifyGraphs(a->before(), opened(second)->before(), options);
}

/// "scale[2]", or "" if the two agree.
std::string suspectOf(const Verdict &verdict)
{
    if (!verdict.suspect)
        return verdict.problem().value_or(Diagnostic()).text();
    const Iterations &within = verdict.suspect->within;
    return verdict.suspect->node + (within.empty() ? "" : toString(Dims(within.begin(), within.end())));
}

/// ONNX nodes from x to y, both of four floats. In them, T is the float type and `to = T` casts to it.
std::string onnxIn(const QString &type, QString nodes)
{
    const QString number = type == "float16" ? "10" : "1";
    nodes.replace(QRegularExpression(R"((\w+) = #(\S+))"),
                  R"(\1_wide = Constant <value = float[1] {\2}> () \1 = Cast <to = T> (\1_wide))");
    nodes = "g (float[4] input) => (float[4] output) { x = Cast <to = T> (input) " + nodes
            + " output = Cast <to = 1> (y) }";
    return nodes.replace("to = T", "to = " + number).replace("T[", type + "[").toStdString();
}

std::string wide(const QString &nodes)
{
    return onnxIn("float", nodes);
}

std::string half(const QString &nodes)
{
    return onnxIn("float16", nodes);
}

QString loopOf(const QString &trips, const QString &body)
{
    return "n = Constant <value = int64 {" + trips
           + "}> () go = Constant <value = bool {1}> () y = Loop (n, go, x) <body = b (int64 i, bool c, T[4] h) => "
             "(bool d, T[4] next) { d = Identity(c) "
           + body + " }>";
}

/// Rounds `from` to a grid of 256 steps that starts at `zero` steps below 0.
QString throughGrid(const QString &from, const QString &to, const QString &scale, const QString &zero)
{
    return QString(" %2_s = Constant <value = float {%3}> () %2_z = Constant <value = uint8 {%4}> ()"
                   " %2_q = QuantizeLinear(%1, %2_s, %2_z) %2 = DequantizeLinear(%2_q, %2_s, %2_z) ")
        .arg(from, to, scale, zero);
}

/// A frame that writes `step` of x into each of three slots of a TensorArray.
std::string framedArray(const std::string &step)
{
    return "x: float[2]; zero = 0; three = 3; a = TensorArrayV3 three dtype=DT_FLOAT; k = Enter zero @loop;"
           "e = Enter a:1 @loop; h = Enter a @@loop; v = Enter x @@loop; n = Enter three @@loop; i = Merge k ni;"
           "f = Merge e nf; less = Less i n; c = LoopCond less; si = Switch i c; sf = Switch f c; b = Identity si:1;"
           "one = 1 ^b; add = AddV2 b one; ni = NextIteration add T=DT_INT32; step = "
           + step
           + " ^b; w = TensorArrayWriteV3 h b step sf:1 T=DT_FLOAT; nf = NextIteration w T=DT_FLOAT; done = Exit sf;"
             "read = TensorArrayReadV3 a zero done dtype=DT_FLOAT; out = Exp read";
}

const std::string feed = "input=[0.3,-1.1,0.7,1.9]";

} // namespace

class TestLayers : public QObject {
    Q_OBJECT

private slots:
    void namesTheSuspect_data()
    {
        QTest::addColumn<std::string>("first");
        QTest::addColumn<std::string>("second");
        QTest::addColumn<std::string>("suspect");

        const QString scaled = "s = Sin(x) k = #%1 m = Mul(s, k) y = Tanh(m)";
        QTest::newRow("rounding alone agrees") << wide(scaled.arg(2)) << half(scaled.arg(2)) << ""s;
        QTest::newRow("a fault among rounding") << wide(scaled.arg(2)) << half(scaled.arg(1)) << "k"s;
        QTest::newRow("the narrow one first") << half(scaled.arg(1)) << wide(scaled.arg(2)) << "k"s;

        const QString norm = "k = #200 m = Mul(x, k) square = Mul(m, m) r = Sqrt(square) y = Div(m, r)";
        QTest::newRow("an overflow") << wide(norm) << half(norm) << "square"s;
        const QString again = " m2 = Add(m, n) square2 = Mul(m2, m2) r2 = Sqrt(square2) y = Div(m2, r2)";
        const QString twice = QString(norm).replace("y = ", "n = ") + again;
        QTest::newRow("the first of two overflows") << wide(twice) << half(twice) << "square"s;

        const QString sigmoid = "k = #12 one = #1 m = Mul(x, k) e = Exp(m) s = Add(e, one) p = Div(one, s) y = %1(p)";
        QTest::newRow("an overflow that does no harm") << wide(sigmoid.arg("Sin")) << half(sigmoid.arg("Sin")) << ""s;
        QTest::newRow("a fault after it") << wide(sigmoid.arg("Sin")) << half(sigmoid.arg("Cos")) << "y"s;

        const QString masked = "s = %1(x) zero = #0 lowest = #%2 c = Less(x, zero) mask = Where(c, lowest, zero)"
                               " m = Add(s, mask) p = Softmax(m) y = %3(p)";
        const std::string sound = wide(masked.arg("Sin", "-3e38", "Sin"));
        QTest::newRow("a fault before a mask") << sound << wide(masked.arg("Cos", "-3e38", "Sin")) << "s"s;
        QTest::newRow("a fault after a narrowed mask") << sound << half(masked.arg("Sin", "-65504", "Cos")) << "y"s;

        const QString growing = "k = #3 grown = Mul(h, k) next = Identity(grown)";
        QTest::newRow("an overflow in a late iteration")
            << wide(loopOf("12", growing)) << half(loopOf("12", growing)) << "grown[9]"s;
        const QString late = "t = Constant <value = int64 {700}> () now = %1(i, t) k = #1 z = #0"
                             " kick = Where(now, k, z) next = Add(h, kick)";
        QTest::newRow("a fault past the iterations that are all kept")
            << wide(loopOf("900", late.arg("Equal"))) << wide(loopOf("900", late.arg("GreaterOrEqual"))) << "now[701]"s;

        const QString relu = "s = Sin(x) r = Relu(s) y = Exp(r)";
        QTest::newRow("a Relu left to the grid")
            << wide(relu) << wide("r = Sin(x)" + throughGrid("r", "g", "0.004", "0") + "y = Exp(g)") << ""s;
        QTest::newRow("a grid that is too short")
            << wide("s = Sin(x) y = Exp(s)")
            << wide("s = Sin(x)" + throughGrid("s", "g", "0.001", "128") + "y = Exp(g)") << "g"s;

        const QString renamed = "%1a = Sin(x) %1b = Sin(%1a) %1k = #%2 %1m = Mul(%1b, %1k) next = Tanh(%1m)";
        QTest::newRow("nodes of other names")
            << wide(loopOf("3", renamed.arg("old_", "2").replace("(x)", "(h)")))
            << wide(loopOf("3", renamed.arg("new_", "3").replace("(x)", "(h)"))) << "new_k[0]"s;

        QTest::newRow("another op under another name") << wide("a = Sin(x) b = Tanh(a) c = Exp(b) y = Neg(c)")
                                                       << wide("d = Sin(x) e = Cos(d) f = Exp(e) y = Neg(f)") << "e"s;

        const QString decided = "k = #%1 m = Mul(x, k) t = #0.6001 c = Less(m, t) y = Cast <to = T> (c)";
        QTest::newRow("a small fault that flips a comparison")
            << wide(decided.arg("2")) << wide(decided.arg("2.0004")) << "k"s;
    }

    void namesTheSuspect()
    {
        QFETCH(std::string, first);
        QFETCH(std::string, second);
        QFETCH(std::string, suspect);
        for (const size_t budget : {size_t{1} << 24, size_t{0}}) {
            const VerifyOptions options = {.mayDifferInPrecision = true, .listsLayers = true, .memoryBudget = budget};
            QCOMPARE(suspectOf(verdictOn(first, second, feed, options)), suspect);
        }
    }

    void followsAnErrorThroughATensorArray()
    {
        QCOMPARE(suspectOf(verdictOn(framedArray("Sin v"), framedArray("Cos v"), "x=[1,2]")), "step[0]");
    }

    void rowsComeInTheOrderOfTheRun()
    {
        const std::string model = wide(loopOf("2", "s = Sin(h) next = Cos(s)"));
        const Verdict verdict = verdictOn(model, model, feed);
        std::string order;
        for (const Verdict::LayerRow &row : verdict.layers.value()) {
            if (row.error.kind == TensorError::Kind::Real)
                order += row.tensor + (row.within.empty() ? "" : std::to_string(row.within[0])) + " ";
        }
        QCOMPARE(order, "input x h0 s0 next0 h1 s1 next1 h2 y output ");
    }

    void aLongLoopKeepsFewRowsButItsWorst()
    {
        const QString body = "t = Constant <value = int64 {700}> () late = Equal(i, t) s = %1(h)"
                             " next = Where(late, s, h)";
        const Verdict verdict =
            verdictOn(wide(loopOf("900", body.arg("Sin"))), wide(loopOf("900", body.arg("Cos"))), feed);
        const auto &rows = verdict.layers.value();
        QCOMPARE(std::ranges::count(rows, "next", &Verdict::LayerRow::tensor), 65);
        QVERIFY(
            std::ranges::any_of(rows, [](const auto &row) { return row.tensor == "next" && row.within[0] == 700; }));
    }

    void measuresAsTheFormulasSay()
    {
        const TensorError error = errorBetween(Tensor::of<float>({2}, {3, 4}), Tensor::of<double>({2}, {3, 4.5}));
        QCOMPARE(error.maxAbs, 0.5);
        QCOMPARE(error.snrDb, 20.0);
        QCOMPARE(error.cosine, 27 / (5 * std::sqrt(29.25)));
        QCOMPARE(error.relative, 0.5 / 4.5);
    }

    void theToleranceWidensOnlyForALossOfPrecision()
    {
        const QString nodes = "k = #%1 y = Mul(x, k)";
        const std::string first = wide(nodes.arg("1"));
        QCOMPARE(verdictOn(first, half(nodes.arg("1.004")), feed).tolerance.value, 0.01);
        QVERIFY(!verdictOn(first, half(nodes.arg("1.004")), feed).problem());
        QVERIFY(verdictOn(first, half(nodes.arg("1.02")), feed).difference);
        QVERIFY(verdictOn(half(nodes.arg("1")), half(nodes.arg("1.004")), feed).difference);
        QVERIFY(verdictOn(first, half(nodes.arg("1.004")), feed, {}).difference);
        QVERIFY(verdictOn(first, half(nodes.arg("1.004")), feed, {.tolerance = 1e-3, .mayDifferInPrecision = true})
                    .difference);
    }

    void theChosenToleranceFollowsTheSizeOfAnOutput()
    {
        const QString small = "k = #%1 y = Mul(x, k)";
        QVERIFY(verdictOn(wide(small.arg("0.001")), half(small.arg("0.002")), feed).difference);
        const QString masked = "s = %1(x) zero = #0 fill = #-30000 c = Less(x, zero) y = Where(c, fill, s)";
        QVERIFY(verdictOn(wide(masked.arg("Sin")), half(masked.arg("Cos")), feed).difference);
    }

    void eachOutputHasTheToleranceOfWhatItDependsOn()
    {
        const QString model = "g (float[4] input) => (float[4] y, float[4] z) { k = Constant <value = float {%1}> ()"
                              " y = Mul(input, k) %2 }";
        const std::string first = model.arg("1", "z = Identity(input)").toStdString();
        const QString rounded = throughGrid("input", "z", "0.02", "128");
        const Verdict sound = verdictOn(first, model.arg("1", rounded).toStdString(), feed);
        QCOMPARE(suspectOf(sound), "");
        VERIFY_CONTAINS(sound.allowances.at(0), "so 'z' may be off by 10% of its size");
        QCOMPARE(suspectOf(verdictOn(first, model.arg("1.001", rounded).toStdString(), feed)), "y");
    }

    void aShapeCarriesNoRounding()
    {
        const QString nodes = "h = Cast <to = %1> (x) s = Shape(h) k = #%2 m = Mul(x, k) y = Reshape(m, s)";
        const Verdict verdict = verdictOn(wide(nodes.arg("1", "1")), wide(nodes.arg("10", "1.004")), feed);
        QVERIFY(verdict.difference);
        QVERIFY(!verdict.tolerance.isOfWholeTensor);
    }

    void thePartsOfAnOutputAreJudgedByThemselves_data()
    {
        QTest::addColumn<QString>("joining");
        const QString joined = "j = Concat <axis = 0> (boxes, scores) ";
        QTest::newRow("joined") << joined + "y = Identity(j)";
        QTest::newRow("joined and rearranged")
            << joined
                   + "dims = Constant <value = int64[2] {2, 4}> () r = Reshape(j, dims) t = Transpose(r)"
                     " flat = Constant <value = int64[1] {8}> () y = Reshape(t, flat)";
        QTest::newRow("joined twice") << joined + "y = Concat <axis = 0> (j, boxes)";
        QTest::newRow("joined in a branch")
            << "p = Constant <value = bool {0}> () y = If (p) <then_branch = t () => (T[?] a) { a = Neg(boxes) },"
               " else_branch = e () => (T[?] j) { "
                   + joined + "}>";
    }

    void thePartsOfAnOutputAreJudgedByThemselves()
    {
        QFETCH(QString, joining);
        const auto model = [&](const char *type, const char *logits) {
            const QString nodes = QString("k = #320 boxes = Add(x, k) logits = %1(x) scores = Sigmoid(logits) ");
            return QString::fromStdString(onnxIn(type, nodes.arg(logits) + joining))
                .replace("float[4] output", "float[?] output")
                .toStdString();
        };
        QCOMPARE(suspectOf(verdictOn(model("float", "Sin"), model("float16", "Sin"), feed)), "");
        const Verdict inverted = verdictOn(model("float", "Sin"), model("float16", "Neg"), feed);
        QCOMPARE(suspectOf(inverted), "logits");
        VERIFY_CONTAINS(inverted.difference->diagnostic.cause, "in its part 'scores', element");
        QCOMPARE(suspectOf(verdictOn(model("float16", "Neg"), model("float", "Sin"), feed)), "logits");
    }

    void madeUpInputsFitTheNarrowerModel()
    {
        const auto first = opened("g (int64[9] x) => (float[9] y) { y = Cast <to = 1> (x) }");
        const auto second = opened("g (uint8[9] x) => (float[9] y) { y = Cast <to = 1> (x) }");
        const Verdict verdict =
            verifyGraphs(first->before(), second->before(), {.areStages = false, .mayDifferInPrecision = true});
        QCOMPARE(suspectOf(verdict), "");
    }

    void onlyTwoFilesMayDifferInWidth()
    {
        const std::string first = "g (int64[2] x) => (int64[2] y) { y = Neg(x) }";
        const std::string second = "g (int32[2] x) => (int32[2] y) { y = Neg(x) }";
        VERIFY_CONTAINS(verdictLines(verdictOn(first, second, "x=[1,2]")).back(), "give 'y' in different widths");
        VERIFY_CONTAINS(suspectOf(verdictOn(first, second, "x=[1,2]", {})), "its type is int64[2]");
    }
};

QTEST_GUILESS_MAIN(TestLayers)
#include "tst_layers.moc"
