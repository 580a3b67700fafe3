// Writing an ONNX model for another opset, or for a target that lacks some ops. tests/interop/opsets.py has the real
// runtime judge many more.

#include "core/pipeline/save_model.h"
#include "tests/formats/model_files.h"
#include "tests/formats/onnx_text.h"
#include "tests/support/conversions.h"

#include <cmath>

using namespace switchyard;
using namespace switchyard::test;

namespace {

/// Converts a graph in ONNX's syntax, and reads back what was written.
struct Trip {
    Trip(const std::string &text, int opset, const FitOptions &fit)
    {
        const auto conversion = convertChecked(
            loadModel(scratch.write("in.onnx", parsed("g " + text, 8, opset).SerializeAsString())), {.fit = fit});
        warnings = saveModel(*conversion, scratch / "out.onnx", {});
        written = readModelFile(scratch / "out.onnx").graph;
        proto.ParseFromString(bytesOf(scratch / "out.onnx"));
    }

    std::string ops() const
    {
        std::string names;
        for (const Node *node : nodesWithin(written.root())) {
            if (roleOf(*node) != Role::Input && roleOf(*node) != Role::Constant)
                names += (names.empty() ? "" : " ") + node->op.name();
        }
        return names;
    }

    Scratch scratch;
    Diagnostics warnings;
    Graph written;
    onnx::ModelProto proto;
};

} // namespace

class TestOpsets : public QObject {
    Q_OBJECT

private slots:
    void keepsTheMeaning_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<int>("from");
        QTest::addColumn<int>("to");
        QTest::addColumn<QString>("x");
        QTest::addColumn<QString>("ops");
        QTest::addColumn<QString>("y");
        const char *cube = "(float[1,2,2] x) => (float[1,2,2] y) { y = Softmax<axis = 1>(x) }";
        QTest::newRow("an old Softmax spans the later axes")
            << cube << 11 << 17 << "[[[0,0],[0,0]]]" << "Flatten Softmax Reshape" << "[[[0.25, 0.25], [0.25, 0.25]]]";
        QTest::newRow("a new Softmax keeps to its axis")
            << cube << 13 << 11 << "[[[0,0],[0,0]]]" << "Transpose Softmax Transpose" << "[[[0.5, 0.5], [0.5, 0.5]]]";
        QTest::newRow("axes become an input")
            << "(float[2,2] x) => (float[2] y) { y = ReduceMax<axes = [0], keepdims = 0>(x) }" << 11 << 18
            << "[[1,4],[3,2]]" << "ReduceMax" << "[3, 4]";
        QTest::newRow("no axes reduce nothing")
            << "(float[2] x) => (float[2] y) { y = ReduceL1<noop_with_empty_axes = 1>(x) }" << 18 << 13 << "[-1,2]"
            << "Unsqueeze ReduceL1" << "[1, 2]";
        QTest::newRow("the last part of a Split is smaller")
            << "(float[3] x) => (float[1] y) { a, y = Split<num_outputs = 2>(x) }" << 18 << 11 << "[1,2,3]" << "Split"
            << "[3]";
        QTest::newRow("integers are clipped by selects")
            << "(int64[2] x) => (int64[2] y) <int64 low = {0}> { y = Clip(x, low) }" << 13 << 11
            << "[-1,9007199254740993]" << "Greater Where" << "[0, 9007199254740993]";
        QTest::newRow("bytes are widened, and still wrap")
            << "(uint8[1] x) => (uint8[1] y) { y = Add(x, x) }" << 14 << 13 << "[200]" << "Cast Cast Add Cast"
            << "[144]";
        QTest::newRow("a size of 0 is no copy")
            << "(int64[2] x) => (int64[2] y) <int64[2] s = {0, 5}> "
               "{ e = ConstantOfShape(s) r = Reshape<allowzero = 1>(e, x) y = Shape(r) }"
            << 14 << 13 << "[3,0]" << "Reshape Cast Cast Expand Reshape Shape" << "[3, 0]";
        QTest::newRow("the old Resize rounds up where it shrinks")
            << "(float[5] x) => (float[2] y) <float[1] s = {0.4}> { y = Resize(x, s) }" << 10 << 13 << "[0,1,2,3,4]"
            << "Resize Resize" << "[0, 3]";
        QTest::newRow("a subgraph is restated too")
            << "(bool x) => (float[1] y) { y = If(x) <then_branch = t () => (float[1] a) "
               "{ c = Cast<to = 1>(x) a = Unsqueeze<axes = [0]>(c) }, else_branch = e () => (float[1] b) "
               "{ d = Cast<to = 1>(x) n = Neg(d) b = Unsqueeze<axes = [0]>(n) }> }"
            << 11 << 13 << "true" << "" << "[1]";
        QTest::newRow("a newer op is expanded")
            << "(float[2] x) => (float[2] y) <float[2] w = {2, 3}> { y = LayerNormalization<epsilon = 0.0>(x, w) }"
            << 17 << 11 << "[1,3]" << "ReduceMean Sub Mul ReduceMean Add Sqrt Div Mul" << "[-2, 3]";
        QTest::newRow("an Einsum broadcasts what it sums over")
            << "(float[n] x) => (float y) <float[2] w = {2, 3}> { y = Einsum<equation = \"i,i->\">(x, w) }" << 12 << 11
            << "[2]" << "" << "10";
        QTest::newRow("an axis that may be empty is split by sizes")
            << "(float[n] x) => (float[m] y) { a, y = Split(x) }" << 13 << 18 << "[]" << "" << "[]";
        QTest::newRow("an Einsum of three")
            << "(float[2] x) => (float y) { y = Einsum<equation = \"i,i,i->\">(x, x, x) }" << 12 << 11 << "[1,2]" << ""
            << "9";
    }

    void keepsTheMeaning()
    {
        QFETCH(QString, text);
        QFETCH(int, from);
        QFETCH(int, to);
        QFETCH(QString, x);
        QFETCH(QString, ops);
        QFETCH(QString, y);
        const Trip trip(text.toStdString(), from, {.opset = to});
        QCOMPARE(trip.written.opset, to);
        QCOMPARE(answers(trip.written, {{"x", x.toStdString()}}), y.toStdString());
        if (!ops.isEmpty())
            QCOMPARE(trip.ops(), ops.toStdString());
    }

    void refuses_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<int>("from");
        QTest::addColumn<int>("to");
        QTest::addColumn<QString>("message");
        QTest::newRow("a newer op") << "(int32 x) => (int32 y) { y = BitwiseNot(x) }" << 18 << 17
                                    << "BitwiseNot 'y', because opset 17 cannot express it (the op is not there). The "
                                       "model can be written with --opset 18.";
        QTest::newRow("computed axes") << "(float[1] x, int64[1] a) => (float y) { y = Squeeze(x, a) }" << 13 << 12
                                       << "its axes are not constant";
        QTest::newRow("a newer value of an attribute")
            << "(float[1] x, int64[2] p) => (float[n] y) { y = Pad<mode = \"wrap\">(x, p) }" << 19 << 18
            << "its mode is 'wrap'";
        QTest::newRow("a changed meaning") << "(float[1,1,2] x) => (float[1,1,n] y) { y = MaxPool<kernel_shape = [1], "
                                              "strides = [2], ceil_mode = 1>(x) }"
                                           << 21 << 22 << "its last window may start past the input";
        const char *average = "(float[1,1,5] x) => (float[1,1,3] y) { y = AveragePool<kernel_shape = [2], "
                              "strides = [2], ceil_mode = 1, count_include_pad = 1>(x) }";
        QTest::newRow("an overhanging average, up") << average << 18 << 19 << "its last window may hang over the end";
        QTest::newRow("an overhanging average, down") << average << 19 << 18 << "its last window may hang over the end";
        QTest::newRow("a change that nobody has read")
            << "(float[1] x) => (float[1] y) { y = Add<broadcast = 1>(x, x) }" << 6 << 11 << "its definition changed";
        QTest::newRow("a part of an expansion") << "(float x, bfloat16 b) => (bfloat16 y) { y = CastLike(x, b) }" << 15
                                                << 12 << "CastLike 'y', because opset 12 cannot express the Cast";
    }

    void refuses()
    {
        QFETCH(QString, text);
        QFETCH(int, from);
        QFETCH(int, to);
        QFETCH(QString, message);
        VERIFY_CONTAINS(errorOf([&] { Trip(text.toStdString(), from, {.opset = to}); }), message.toStdString());
    }

    void writesTheIrVersionOfTheOpset()
    {
        for (const auto &[opset, version] : {std::pair{11, 6}, {13, 7}, {18, 8}, {21, 10}, {25, 13}})
            QCOMPARE(Trip("(float x) => (float y) { y = Neg(x) }", 16, {.opset = opset}).proto.ir_version(), version);
    }

    void warnsOfAKernelThatIsLost()
    {
        const std::string text = "(float[2] x) => (float[2] y) { y = RandomUniformLike(x) }";
        QVERIFY(Trip(text, 13, {.opset = 21}).warnings.empty());
        VERIFY_CONTAINS(Trip(text, 13, {.opset = 22}).warnings.at(0).text(spellAsFlag), "write --opset 21");
    }

    void expandsWhatATargetLacks()
    {
        const Scratch scratch;
        const std::string text = "(float[2] x) => (float[2] y) { y = Mish(x) }";
        const std::string few = scratch.write("few.json", "{\"without\": [\"Mish\", \"Softplus\"]}");
        const Trip trip(text, 18, {.target = few});
        QCOMPARE(trip.ops(), "Abs Neg Exp Add Log Relu Add Sub Sub Div Add Tanh Mul");
        // Mish is close to x * exp(x) far below 0, where a plain log(1 + exp(x)) gives 0.
        const Tensor y = runGraph(trip.written, {{"x", Tensor::of<float>({2}, {-30, 200})}})[0];
        QVERIFY(std::abs(y.toDouble(0) / (-30 * std::exp(-30.0)) - 1) < 1e-5);
        QCOMPARE(y.toDouble(1), 200.0);
        const std::string fewer = scratch.write("fewer.json", "{\"ops\": [\"Softplus\", \"Mul\"]}");
        VERIFY_CONTAINS(errorOf([&] { Trip(text, 18, {.target = fewer}); }),
                        "Tanh 'y/Tanh', because the target 'fewer' lacks that op");
    }
};

QTEST_APPLESS_MAIN(TestOpsets)
#include "tst_opsets.moc"
