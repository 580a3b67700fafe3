// The peephole rules for ONNX, and common subexpressions there. ONNX Runtime judges them in tests/interop.

#include "core/api/spellings.h"
#include "core/compare/divergence.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/pipeline/provenance.h"
#include "core/pipeline/save_model.h"
#include "core/support/context.h"
#include "core/tensor/cast.h"
#include "tests/formats/model_files.h"
#include "tests/formats/onnx_text.h"
#include "tests/support/conversions.h"

#include <cmath>

using namespace switchyard;
using namespace switchyard::test;

namespace {

const std::string inputs =
    "float[N,M,4] x, float[N,1,4] row, float[2,1,3] fixed, float[N,4] matrix, float[N,2,3,3] image,"
    "int32[N] n, bool p";

/// Each is there only if a row uses it.
const std::string constants =
    "int64 first = {0}, int64 second = {1}, int64[1] i0 = {0}, int64[1] i1 = {1}, int64[1] i2 = {2}, int64[1] i4 = {4},"
    "int64[1] last = {-1}, int64[1] end = {9223372036854775807}, int64[3] units = {1, 1, 1}, int32 nil = {0},"
    "int64[6] wider = {0, 0, 0, 0, 0, 1},"
    "float zero = {0.0}, float minus = {-0.0}, float one = {1.0}, float half = {0.5}, float[4] ones = {1, 1, 1, 1},"
    "bool yes = {1}, bool no = {0}, float[2,2,1,1] kernel = {0.5, -1, 2, 0.25}, float[2] pair = {15, 3},"
    "float[2] scale = {2, -3}, float[2] shift = {1, 5}, float[2] mean = {7, 4},"
    "float[2,1,1] channels = {2, -3}, float[3] columns = {1, 2, 3}, float[4,2] weights = {1, 2, 3, 4, 5, 6, 7, 8}";

struct Row {
    /// Nodes that give `y`.
    std::string nodes;
    std::string expected;
    ModelOptions options;
    int opset = 16;
};

std::string ints(const std::string &name, const std::string &numbers)
{
    return " " + name + " = Constant<value_ints = [" + numbers + "]>() ";
}

std::shared_ptr<const Conversion> converted(const Row &row)
{
    onnx::ModelProto model =
        parsed("g (" + inputs + ") => (float y) <" + constants + "> { " + row.nodes + " }", 8, row.opset);
    model.mutable_graph()->mutable_output(0)->clear_type();
    return convertChecked(loadModel(Scratch().write("model.onnx", model.SerializeAsString())), row.options);
}

/// The listing of `after`, less its signature, with "|" between the lines.
std::string bodyOf(const Conversion &conversion)
{
    const QString text = QString::fromStdString(listingOf(conversion.after()));
    return text.section(":\n    ", 1).trimmed().replace("\n    ", " | ").toStdString();
}

/// Every open size is `size`, and the first floats are those that careless arithmetic changes.
Feeds feedsFor(const Graph &graph, int64_t size, bool flag, bool isFinite)
{
    Feeds feeds;
    for (const GraphInput &input : graph.inputs) {
        const ValueType &type = input.node->outputs[0];
        Dims dims = type.shape.dims();
        std::ranges::replace(dims, unknownDim, size);
        std::vector<float> elements = {-0.0F, 0.5F, isFinite ? 3 : NAN, isFinite ? 4 : -INFINITY};
        if (!isFloat(type.dtype))
            elements = {type.dtype == DType::Bool ? static_cast<float>(flag) : 16777216};
        while (std::ssize(elements) < elementCount(dims))
            elements.push_back(static_cast<float>(elements.size()) / 3 - 2);
        elements.resize(elementCount(dims));
        feeds[input.name] = math::cast(Tensor::of(dims, elements), type.dtype);
    }
    return feeds;
}

/// "" if `after` and the written file give what `before` does: the same bits, unless a product rounds otherwise.
std::string firstDifference(const Conversion &conversion, bool rounds)
{
    const Scratch scratch;
    saveModel(conversion, scratch / "written.onnx", {});
    const auto written = convert(loadModel(scratch / "written.onnx"), {});
    if (written->before().outputNames != conversion.before().outputNames)
        return "an output has another name";
    for (const int64_t size : {2, 1, 3, 0}) {
        const Feeds feeds = feedsFor(conversion.before(), size, size % 2 == 0, rounds);
        if (size == 0 && outcomeOf(conversion.before(), feeds).starts_with("error"))
            continue;
        const Tensor expected = runGraph(conversion.before(), feeds)[0];
        for (const Graph *graph : {&conversion.after(), &written->before()}) {
            const Tensor actual = runGraph(*graph, feeds)[0];
            if (rounds ? differenceBetween(expected, actual, {1e-6}, "", "").has_value() : actual != expected)
                return summarize(actual, 100) + ", not " + summarize(expected, 100);
        }
    }
    return "";
}

void add(const char *name, const Row &row)
{
    QTest::newRow(name) << row;
}

} // namespace

Q_DECLARE_METATYPE(Row)

class TestShorten : public QObject {
    Q_OBJECT

    static void check(bool rounds = false)
    {
        QFETCH(Row, row);
        const auto conversion = converted(row);
        QCOMPARE(bodyOf(*conversion), row.expected);
        QCOMPARE(firstDifference(*conversion, rounds), "");
    }

private slots:
    void dropsIdleOps_data()
    {
        QTest::addColumn<Row>("row");
        add("nothing, when folding is off",
            {"a = Mul(x, one) b = Mul(x, one) y = Max(a, b)", "return max(x * 1.0, x * 1.0)", {.fold = false}});
        add("a CastLike", {"y = CastLike(x, half)", "return x"});
        add("a product with 1", {"a = Mul(ones, x) y = Div(a, one)", "return x"});
        add("no 1 that is divided", {"y = Div(one, x)", "return 1.0 / x"});
        add("no 1 that broadcasts",
            {"a = ReduceMax<axes = [2]>(fixed) y = Mul(a, ones)", "return reduce_max(fixed, axes=[2]) * weights.ones"});
        add("no 1 that adds an axis", {"a = ReduceMax<keepdims = 0>(fixed) y = Mul(a, ones)",
                                       "return reduce_max(fixed, keepdims=0) * weights.ones"});
        add("no 0.0 that is added", {"y = Add(x, zero)", "return x + 0.0"});
        add("a -0.0 that is added, and a 0.0 that is subtracted", {"a = Add(x, minus) y = Sub(a, zero)", "return x"});
        add("no -0.0 that is subtracted", {"y = Sub(x, minus)", "return x - -0.0"});
        add("an integer 0", {"y = Add(nil, n)", "return n"});
        add("a power of 1", {"y = Pow(x, one)", "return x"});
        add("true and false", {"a = IsNaN(x) b = And(yes, a) y = Or(b, no)", "return is_nan(x)"});
        add("two negations", {"a = Neg(x) y = Neg(a)", "return x"});
        add("a decided Where", {"y = Where(no, one, x)", "return x"});
        add("no Where that broadcasts", {"y = Where(yes, row, x)", "return where(True, row, x)"});
        add("a Reshape to the same shape", {ints("s", "2, -1, 3") + "y = Reshape(fixed, s)", "return fixed"});
        add("the same with an open size", {ints("s", "-1, 4") + "y = Reshape(matrix, s)", "return matrix"});
        add("a Reshape to its own shape", {"s = Shape(x) y = Reshape(x, s)", "return x"});
        add("a Flatten of a matrix", {"y = Flatten(matrix)", "return matrix"});
        add("no Flatten that makes a row", {"y = Flatten<axis = 0>(matrix)", "return flatten(matrix, axis=0)"});
        add("an Expand by ones", {"y = Expand(x, units)", "return x"});
        add("no Expand that adds an axis", {"y = Expand(matrix, units)", "return expand(matrix, [1, 1, 1])"});
        add("a Slice to the end", {"y = Slice(x, i0, end, i1)", "return x"});
        add("a Slice to a known size", {"y = Slice(x, i0, i4, last)", "return x"});
        add("no Slice that may cut", {"y = Slice(x, i0, i2, i1)", "return x[:, :2]"});
        add("no Slice that reverses",
            {ints("e", "-9") + "y = Slice(fixed, last, e, i2, last)", "return slice(fixed, [-1], [-9], [2], [-1])"});
        add("a Transpose, a Tile, a Pad, a Split and a Concat",
            {ints("z", "0, 0, 0, 0, 0, 0")
                 + "a = Transpose<perm = [0, 1, 2]>(x) b = Tile(a, units) c = Pad(b, z) d = Split(c) y = Concat<axis = "
                   "0>(d)",
             "return x"});
        add("a Dropout that a pin turns off",
            {"y = Dropout(x, half, p)", "return x", {.pins = {{"p", Literal{"false"}}}}});
        add("a Dropout with no ratio", {"y = Dropout(x, zero, p)", "return x"});
        add("no Dropout whose mask is used",
            {"a, y = Dropout(x, half, no)", "_, y = dropout(x, 0.5, False) | return y"});
    }

    void dropsIdleOps() { check(); }

    /// The listing would not show it.
    void dropsAnIdleCast()
    {
        QCOMPARE(outline(converted({"a = Cast<to = 1>(x) y = Abs(a)"})->after().root()), "x=Input() y=Abs(x) -> y");
    }

    void joinsChains_data()
    {
        QTest::addColumn<Row>("row");
        add("Casts there and back", {"a = Cast<to = 11>(x) y = Cast<to = 1>(a)", "return x"});
        add("no Casts that round", {"a = Cast<to = 10>(x) y = Cast<to = 1>(a)", "return float32(float16(x))"});
        add("no integers that a float cannot hold",
            {"a = Cast<to = 1>(n) y = Cast<to = 6>(a)", "return int32(float32(n))"});
        add("an exact Cast and another", {"a = Cast<to = 7>(n) y = Cast<to = 1>(a)", "return float32(n)"});
        add("no lossy Casts that a Reshape keeps apart",
            {"a = Cast<to = 10>(x) s = Shape(a) b = Reshape(a, s) y = Cast<to = 9>(b)",
             "return bool(reshape(float16(x), [0, 0, 4]))"});
        add("Transposes that undo each other",
            {"a = Transpose<perm = [1, 2, 0]>(x) y = Transpose<perm = [2, 0, 1]>(a)", "return x"});
        add("other Transposes",
            {"a = Transpose<perm = [1, 2, 0]>(x) y = Transpose(a)", "return transpose(x, perm=[0, 2, 1])"});
        add("Unsqueezes",
            {"a = Unsqueeze(x, i1) b = Unsqueeze(a, i0) y = Unsqueeze(b, last)", "return unsqueeze(x, [0, 2, 5])"});
        add("Unsqueezes with attributes",
            {"a = Unsqueeze<axes = [1]>(x) y = Unsqueeze<axes = [0]>(a)", "return unsqueeze(x, axes=[0, 2])", {}, 11});
        add("a Squeeze that is undone", {"a = Squeeze(row, i1) y = Unsqueeze(a, i1)", "return row"});
        add("a Squeeze of the axis beside a new one", {"a = Unsqueeze(row, i1) y = Squeeze(a, i2)", "return row"});
        add("an axis that moves, as a Reshape",
            {"a = Squeeze(row, i1) y = Unsqueeze(a, i0)", "return reshape(row, [1, -1, 4])"});
        add("Reshapes", {"a = Unsqueeze(x, i0) y = Reshape(a, last)", "return reshape(x, [-1])"});
        add("no Reshape that copies a dimension",
            {ints("s", "0, -1") + "a = Unsqueeze(x, i0) y = Reshape(a, s)", "return reshape(x, [1, -1])"});
        add("Slices of two axes", {"a = Slice(x, i1, end, i0) y = Slice(a, i0, i2, last)",
                                   "return slice(x, [1, 0], [9223372036854775807, 2], [0, -1], [1, 1])"});
        add("no Slices of one axis",
            {"a = Slice(x, i1, end, i2) y = Slice(a, i0, i2, last)", "return x[:, :, 1:][..., :2]"});
        add("Concats",
            {"a = Concat<axis = 1>(x, row) y = Concat<axis = -2>(row, a)", "return concat(row, x, row, axis=-2)"});
        add("no Concats along two axes", {"a = Concat<axis = 0>(x, x) y = Concat<axis = 1>(a, a)",
                                          "a = concat(x, x, axis=0) | return concat(a, a, axis=1)"});
        add("an empty part", {"a = Slice(x, i0, i0, i2) y = Concat<axis = 2>(a, x)", "return x"});
        add("a reduced axis", {"a = ReduceSum<keepdims = 0>(fixed, i2) y = Unsqueeze(a, last)",
                               "return reduce_sum(fixed, [2], keepdims=1)"});
        add("no other axis", {"a = ReduceMax<keepdims = 0, axes = [2]>(fixed) y = Unsqueeze(a, i0)",
                              "return unsqueeze(reduce_max(fixed, axes=[2], keepdims=0), [0])"});
        add("a gathered axis", {"a = Gather<axis = 2>(x, second) y = Unsqueeze(a, last)", "return x[:, :, [1]]"});
    }

    void joinsChains() { check(); }

    void fuses_data()
    {
        QTest::addColumn<Row>("row");
        const std::string norm = " BatchNormalization<epsilon = 1.0>(c, scale, shift, mean, pair) ";
        add("a batch norm",
            {"c = Conv(image, kernel) y =" + norm, "return conv(image, weights.y_weights, [-2.5, 11])"});
        add("one after a bias",
            {"c = Conv(image, kernel, pair) y =" + norm, "return conv(image, weights.y_weights, [5, 6.5])"});
        add("one after a transposed convolution", {"c = ConvTranspose(image, kernel) y =" + norm,
                                                   "return conv_transpose(image, weights.y_weights, [-2.5, 11])"});
        add("none whose input is needed too",
            {"c = Conv(image, kernel) b =" + norm + "y = Max(b, c)",
             "conv_1 = conv(image, weights.kernel) | return max(batch_normalization(conv_1, [2, -3], [1, 5], [7, 4], "
             "[15, 3], epsilon=1), conv_1)"});
        add("none that is training",
            {"c = Conv(image, kernel) y = BatchNormalization<training_mode = 1>(c, pair, pair, pair, pair)",
             "conv_1 = conv(image, weights.kernel) | return batch_normalization(conv_1, [15, 3], [15, 3], [15, 3], "
             "[15, 3], training_mode=1)"});
        add("a scale and a shift", {"c = Conv(image, kernel) m = Mul(channels, c) y = Add(m, half)",
                                    "return conv(image, weights.m_weights, [0.5, 0.5])"});
        add("no shift along another axis",
            {"c = Conv(image, kernel) y = Add(c, columns)", "return conv(image, weights.kernel) + [1, 2, 3]"});
        const std::string pads = ints("s", "0, 0, 1, 0, 0, 0, 0, 2");
        add("padding", {pads + "a = Pad(image, s) y = Conv<pads = [1, 1, 0, 0]>(a, kernel)",
                        "return conv(image, weights.kernel, pads=[2, 1, 0, 2])"});
        add("no padding with ones", {pads + "a = Pad(image, s, one) y = Conv(a, kernel)",
                                     "return conv(pad(image, [0, 0, 1, 0, 0, 0, 0, 2], 1.0), weights.kernel)"});
        add("a bias of a product",
            {"a = MatMul(matrix, weights) y = Add(pair, a)", "return gemm(matrix, weights.weights, [15, 3])"});
        add("none of a batch of products",
            {"a = MatMul(x, weights) y = Add(a, pair)", "return x @ weights.weights + [15, 3]"});
        add("none that adds an axis",
            {"a = MatMul(matrix, weights) y = Add(a, channels)", "return matrix @ weights.weights + [[[2]], [[-3]]]"});
    }

    void fuses() { check(true); }

    void mergesDuplicates_data()
    {
        QTest::addColumn<Row>("row");
        add("with equal constants", {ints("k", "1") + "a = Unsqueeze(x, i1) b = Unsqueeze(x, k) y = Max(a, b)",
                                     "a = unsqueeze(x, [1]) | return max(a, a)"});
        add("none with other attributes",
            {"a = LeakyRelu<alpha = 0.0>(x) b = LeakyRelu<alpha = -0.0>(x) y = Concat<axis = 0>(a, b)",
             "return concat(leaky_relu(x, alpha=0), leaky_relu(x, alpha=-0), axis=0)"});
        add("no quantisers", {"q = QuantizeLinear(fixed, half) a = DequantizeLinear(q, half) b = DequantizeLinear(q, "
                              "half) y = Add(a, b)",
                              "quantize_linear_1 = quantize_linear(fixed, 0.5) | return "
                              "dequantize_linear(quantize_linear_1, 0.5) + dequantize_linear(quantize_linear_1, 0.5)"});
        add("with the region around, but not with a sibling",
            {"a = Abs(x) i = If(p) <then_branch = t () => (float[N,M,4] u) { b = Abs(x) c = Neg(x) u = Max(b, c) },"
             "else_branch = e () => (float[N,M,4] v) { d = Neg(x) v = Abs(d) }> y = Min(a, i)",
             "abs_1 = abs(x) | if p: |     result = max(abs_1, -x) | else: |     result = abs(-x) | return min(abs_1, "
             "result)"});
    }

    void mergesDuplicates() { check(); }

    void shortensShapeArithmetic_data()
    {
        QTest::addColumn<Row>("row");
        const std::string sizes = "s = Shape(x) a = Gather(s, i0) b = Gather(s, i1) ";
        add("a target of copies and numbers",
            {sizes + "t = Concat<axis = 0>(a, b, i2, i2) y = Reshape(x, t)", "return reshape(x, [0, 0, 2, 2])"});
        add("a target with one size left over",
            {sizes + "c = Mul(a, b) t = Concat<axis = 0>(c, i4) y = Reshape(x, t)", "return reshape(x, [-1, 4])"});
        add("no size left over beside one that may be 0",
            {sizes + "c = Mul(b, i4) t = Concat<axis = 0>(a, c) y = Reshape(x, t)",
             "shape_1 = shape(x) | return reshape(x, concat(shape_1[[0]], shape_1[[1]] * [4], axis=0))"});
        add("no lone computed size beside a 0, for which ONNX Runtime would put a -1",
            {sizes + "c = Mul(b, i2) d = Gather(s, i2) e = Div(d, i2) t = Concat<axis = 0>(i0, c, e) y = Reshape(x, t)",
             "t = where([False, True, False], shape(x)[[1]] * [2], [0, 1, 2]) | return reshape(x, t)"});
        add("no backward Slice to the highest integer",
            {"y = Slice(x, last, end, i1, last)", "return slice(x, [-1], [-9223372036854775807], [1], [-1])"});
        add("an Expand to its own sizes", {"s = Shape<end = 1>(row) t = Concat<axis = 0>(s, i2, i4) y = Expand(row, t)",
                                           "return expand(row, [1, 2, 4])"});
        add("the shape of what has another's",
            {"e = Exp(x) a = Shape(x) b = Shape(e) y = Add(a, b)", "a = shape(x) | return a + a"});
        add("not that of another input with the same names",
            {"a = Shape<end = 1>(x) b = Shape<end = 1>(row) y = Add(a, b)",
             "return shape(x, end=1) + shape(row, end=1)"});
        add("no size of a part that adds nothing",
            {"e = Slice(fixed, i0, i0, i1) f = Pad(e, wider) j = Concat<axis = 1>(f, x) y = Shape<end = 1>(j)",
             "return shape(x, end=1)"});
        add("not that of a part that may be empty",
            {"j = Concat<axis = 1>(x, row) a = Shape<end = 1>(x) b = Shape<end = 1>(j) y = Add(a, b)",
             "return shape(x, end=1) + shape(concat(x, row, axis=1), end=1)"});
    }

    void shortensShapeArithmetic() { check(); }

    void aPinnedShapeMustFitADefault()
    {
        const Scratch scratch;
        const auto file = scratch.write(
            "model.onnx",
            parsed("g (float[N] k) => (float[N] y) <float[1] k = {1}> { y = Neg(k) }").SerializeAsString());
        const auto pinned = convert(loadModel(file), {.dimensions = {{"N", {3, 3}}}});
        VERIFY_CONTAINS(errorOf([&] { saveModel(*pinned, scratch / "written.onnx"); }), "has the shape [1], which [3]");
    }

    void keepsWhatMayDiffer_data()
    {
        QTest::addColumn<Row>("row");
        add("random ops", {"a = RandomUniformLike(x) b = RandomUniformLike(x) y = Sub(a, b)", "RandomUniformLike"});
        add("dropouts", {"a = Dropout(x, half, p) b = Dropout(x, half, p) y = Sub(a, b)", "Dropout"});
        add("unknown ops", {"a = local.Draw(x) b = local.Draw(x) y = Sub(a, b)", "Draw"});
    }

    void keepsWhatMayDiffer()
    {
        QFETCH(Row, row);
        const auto conversion = converted(row);
        const auto opName = [](const Node *node) { return node->op.name(); };
        QCOMPARE(std::ranges::count(conversion->after().root().nodes, row.expected, opName), 2);
    }

    void claimsNoSizeThatALoneZeroBelies_data()
    {
        QTest::addColumn<Row>("row");
        const std::string sizes = "s = Shape(x) a = Gather(s, i0) b = Gather(s, i1) flat = Flatten<axis = 2>(x) ";
        const auto target = [&sizes](const std::string &parts) {
            return sizes + "t = Concat<axis = 0>(" + parts + ") y = Reshape(flat, t)";
        };
        add("a copy would not fit", {target("a, b, i4"), "[N,M,4]"});
        add("a -1 would make it fit", {target("i1, b, last"), "[1,?,?]"});
        add("the same size again would", {target("a, a, i4"), "[N,?,4]"});
    }

    /// A computed 0 in a target copies a dimension, and what is shown is also written as value_info.
    void claimsNoSizeThatALoneZeroBelies()
    {
        QFETCH(Row, row);
        QCOMPARE(shapeTextOf(converted(row)->before().root().results[0]), row.expected);
    }

    /// Taking the batch norm in makes it subtract two large numbers that are rounded already.
    void verifiesRoundingWithinTheTolerance()
    {
        const auto errorAt = [](float mean, SaveOptions options) {
            const std::string text =
                "g (float[1,1,1] x) => (float[1,1,1] y) <float[1,1,1] w = {1}, float[1] scale = {3.3},"
                "float[1] zero = {0}, float[1] one = {1}, float[1] mean = {"
                + std::to_string(mean)
                + "}> "
                  "{ c = Conv(x, w) y = BatchNormalization<epsilon = 0.0>(c, scale, zero, mean, one) }";
            const Scratch scratch;
            const auto conversion =
                convertChecked(loadModel(scratch.write("m.onnx", parsed(text).SerializeAsString())));
            options.verify = true;
            options.trials = {{{"x", Tensor::of<float>({1, 1, 1}, {mean + 0.03125F})}}};
            return errorOf([&] { saveModel(*conversion, scratch / "written.onnx", options); });
        };
        QCOMPARE(errorAt(2000, {}), "");
        VERIFY_CONTAINS(errorAt(2000, {.tolerance = 1e-5}), "Nothing was written.");
        const ScopedContext context({.spelling = spellAsFlag});
        VERIFY_CONTAINS(errorAt(4000, {}), "add --tolerance 0.001. Nothing was written.");
        QCOMPARE(errorAt(4000, {.tolerance = 1e-3}), "");
    }

    void saysWhereEachNodeWent()
    {
        const auto conversion = converted({"a = Abs(image) b = Abs(image) idle = Mul(b, one) c = Conv(idle, kernel)"
                                           "norm = BatchNormalization(c, pair, pair, pair, pair) y = Max(norm, a)"});
        const Provenance provenance(conversion);
        const auto fateOf = [&](std::string_view name) {
            const NodeId id = nodeNamed(conversion->before(), name).id;
            const Node &heir = *conversion->after().find(provenance.counterparts(id, Stage::After).at(0));
            return heir.op.name() + " " + heir.name + ": " + provenance.explain(id).back().text;
        };
        QCOMPARE(fateOf("b"), "Abs a: The same op on the same inputs is computed only once.");
        QCOMPARE(fateOf("idle"), "Abs a: Its constant operand leaves every element as it is.");
        VERIFY_CONTAINS(fateOf("c"), "Conv norm: The weights and the bias of 'c' can take in this BatchNormalization");
        QCOMPARE(fateOf("norm"), fateOf("c"));
    }
};

QTEST_APPLESS_MAIN(TestShorten)
#include "tst_shorten.moc"
