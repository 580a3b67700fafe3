// Which recurrent layers become one op, and that the op gives what the layer gave. ONNX Runtime judges the same in
// tests/interop/recurrent_layers.py.

#include "core/dialects/tensorflow/builder/graph_builder.h"
#include "core/dialects/tensorflow/recurrent/cell.h"
#include "core/dialects/tensorflow/recurrent/fuse_recurrences.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/passes/flatten/runtime.h"
#include "core/tensor/cast.h"
#include "tests/support/conversions.h"
#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

using namespace switchyard;
using namespace switchyard::test;
using recurrent::madeUp;

namespace {

constexpr int64_t units = 2;

std::shared_ptr<const Conversion> lowerCase(const QString &name, const FitOptions &fit = {})
{
    const std::filesystem::path folder = casePath(name.toStdString());
    const std::filesystem::path file = folder / "model.pb";
    return convert(loadModel(exists(file) ? file : folder / "saved_model"), {.fit = fit},
                   {.stages = {Stage::Onnx}, .verifiesPasses = true});
}

/// The loops and recurrent ops in order, with spaces between.
std::string layersOf(const Graph &graph)
{
    std::string names;
    for (const Node *node : nodesWithin(graph.root())) {
        if (isLoop(*node) || node->findAttribute("hidden_size"))
            names += (names.empty() ? "" : " ") + node->op.name();
    }
    return names;
}

Graph fusedAndLowered(const Graph &graph)
{
    Graph copy = graph.clone();
    PassContext context = {.verifiesPasses = true};
    runPasses({{{"fuse", fuseRecurrences}}}, copy, context);
    return loweredCopy(copy).graph;
}

bool giveTheSame(const Graph &a, const Graph &b, const Feeds &feeds)
{
    const auto agree = [](const Tensor &x, const Tensor &y) {
        return x.dtype() == y.dtype() && recurrent::agree(math::cast(x, DType::Float32), math::cast(y, DType::Float32));
    };
    return std::ranges::equal(runGraph(a, feeds), runGraph(b, feeds), agree);
}

/// h = tanh(x[t] W + h R) for t below `limit`, with the one change that `variant` names.
Graph simpleLoop(const QString &variant)
{
    GraphBuilder b;
    const DType dtype = variant == "float64" ? DType::Float64 : DType::Float32;
    const Value x = b.input("x", dtype, Dims{unknownDim, unknownDim, units});
    const Value first = b.input("h", dtype, Dims{unknownDim, units});
    const Value limit = b.input("limit", DType::Int32);
    const auto weights = [&](uint32_t seed) { return b.constant(math::cast(madeUp({units, units}, seed), dtype)); };
    const auto goesOn = [&](const ValueNest &values) { return b.op("Less", {values[0].leaf(), limit}); };
    const auto step = [&](const ValueNest &values) {
        const Values old = {values[0].leaf(), values[1].leaf()};
        const Value row = b.op("GatherV2", {x, variant == "one row" ? b.scalar(0) : old[0], b.scalar(0)});
        const Value sum = b.op("AddV2", {b.op("MatMul", {row, weights(1)}), b.op("MatMul", {old[1], weights(2)})});
        Value next = b.op("Tanh", {sum});
        if (variant == "leaky")
            next = b.op("AddV2", {next, old[1]});
        if (variant == "assert")
            b.node("Assert", {b.op("Less", {old[0], b.scalar(9)}), old[0]});
        return ValueNest::list({b.op("AddV2", {old[0], b.scalar(variant == "stride" ? 2 : 1)}), next});
    };
    return b.finish(b.whileLoop(goesOn, step, ValueNest::list({b.scalar(0), first})));
}

} // namespace

class TestRecurrent : public QObject {
    Q_OBJECT

private slots:
    void fusesCases_data();
    void fusesCases();
    void keepsLoopsWhereAsked();
    void runsBackwardsWithoutReversing();
    void keepsValuesAtTheEdges_data();
    void keepsValuesAtTheEdges();
    void restatesCudnn_data();
    void restatesCudnn();
};

void TestRecurrent::fusesCases_data()
{
    QTest::addColumn<QString>("layers");
    QTest::newRow("recurrent/keras3_stacked") << "RNN GRU";
    QTest::newRow("recurrent/keras2_lstm_by_gate") << "LSTM";
    QTest::newRow("recurrent/gru_bidirectional") << "GRU GRU";
    QTest::newRow("recurrent/block_lstm") << "LSTM";
    QTest::newRow("recurrent/keras3_cudnn_lstm") << "LSTM";
    // Two gates that change places are still an LSTM, with its weights in another order.
    QTest::newRow("recurrent/near_swapped_gate") << "LSTM";
    QTest::newRow("recurrent/near_layer_norm") << "Loop";
    QTest::newRow("recurrent/near_mask_holes") << "Loop";
    QTest::newRow("recurrent/near_projection") << "Loop";
    QTest::newRow("rnn/multi_layer") << "Loop";
}

void TestRecurrent::fusesCases()
{
    QFETCH(QString, layers);
    const auto conversion = lowerCase(QTest::currentDataTag());
    QCOMPARE(layersOf(conversion->graph(Stage::Onnx)), layers.toStdString());
    const std::vector<Rewrite> rewrites = conversion->laterReports.at(Stage::Onnx).rewrites();
    QCOMPARE(std::ranges::count(rewrites, RewriteKind::FusedRecurrence, &Rewrite::kind),
             layers == "Loop" ? 0 : layers.split(' ').size());
}

void TestRecurrent::keepsLoopsWhereAsked()
{
    const auto conversion = lowerCase("recurrent/lstm_lengths", {.fuse = false});
    QCOMPARE(layersOf(conversion->graph(Stage::Onnx)), std::string("Loop"));
    const auto fuses = [&](const FitOptions &fit, const Runtime &runtime) {
        Graph graph = conversion->after().clone();
        PassContext context = {.runtime = &runtime, .fit = fit};
        return fuseRecurrences(graph, context);
    };
    QVERIFY(fuses({.maxTrips = {{"", 5}}}, {}));
    QVERIFY(!fuses({.maxTrips = {{"rnn/while", 5}}}, {}));
    QVERIFY(fuses({}, {.lacksOp = [](OpId op) { return op.name() == "GRU"; }}));
    QVERIFY(!fuses({}, {.lacksOp = [](OpId op) { return op.name() == "LSTM"; }}));
}

void TestRecurrent::runsBackwardsWithoutReversing()
{
    const auto conversion = lowerCase("recurrent/gru_bidirectional");
    int backwards = 0;
    for (const Node *node : nodesWithin(conversion->graph(Stage::Onnx).root())) {
        QVERIFY(node->op.name() != "ReverseSequence");
        backwards += node->attributeOr<std::string>("direction", "") == "reverse" ? 1 : 0;
    }
    QCOMPARE(backwards, 1);
}

void TestRecurrent::keepsValuesAtTheEdges_data()
{
    QTest::addColumn<QString>("layers");
    QTest::newRow("plain") << "RNN";
    for (const char *nearMiss : {"float64", "one row", "leaky", "assert", "stride"})
        QTest::newRow(nearMiss) << "Loop";
}

void TestRecurrent::keepsValuesAtTheEdges()
{
    QFETCH(QString, layers);
    const Graph graph = simpleLoop(QTest::currentDataTag());
    const Graph lowered = fusedAndLowered(graph);
    QCOMPARE(layersOf(lowered), layers.toStdString());
    struct Sizes {
        int64_t steps, batch, stateBatch;
        int32_t limit;
    };
    const DType dtype = graph.inputs[0].node->outputs[0].dtype;
    for (const auto &[steps, batch, stateBatch, limit] :
         {Sizes{3, 2, 2, 3}, {3, 2, 2, 1}, {3, 2, 2, -1}, {0, 2, 2, 0}, {3, 0, 0, 3}, {3, 2, 1, 3}, {3, 1, 2, 3}}) {
        QVERIFY(giveTheSame(graph, lowered,
                            {{"x", math::cast(madeUp({steps, batch, units}, 3), dtype)},
                             {"h", math::cast(madeUp({stateBatch, units}, 4), dtype)},
                             {"limit", Tensor::scalar(limit)}}));
    }
}

void TestRecurrent::restatesCudnn_data()
{
    QTest::addColumn<int>("gates");
    QTest::addColumn<QString>("layers");
    QTest::newRow("lstm") << 4 << "LSTM LSTM LSTM LSTM";
    QTest::newRow("gru") << 3 << "GRU GRU GRU GRU";
    QTest::newRow("rnn_relu") << 1 << "RNN RNN RNN RNN";
}

/// Two layers in both directions, with lengths.
void TestRecurrent::restatesCudnn()
{
    QFETCH(int, gates);
    QFETCH(QString, layers);
    GraphBuilder b;
    const Value x = b.input("x", DType::Float32, Dims{unknownDim, unknownDim, 3});
    const Value h = b.input("h", DType::Float32, Dims{4, unknownDim, units});
    const Value lengths = b.input("lengths", DType::Int32, Dims{unknownDim});
    const int64_t count = 2 * units * gates * ((3 + units + 2) + (2 * units + units + 2));
    const Node &rnn =
        b.node("CudnnRNNV3", {x, h, b.op("Neg", {h}), b.constant(madeUp({count}, 1)), lengths},
               {{"rnn_mode", std::string(QTest::currentDataTag())}, {"direction", std::string("bidirectional")}});
    const Graph graph = b.finish(ValueNest::list({rnn.output(0), rnn.output(gates == 4 ? 2 : 1)}));
    const Graph lowered = fusedAndLowered(graph);
    QCOMPARE(layersOf(lowered), layers.toStdString());
    QVERIFY(giveTheSame(graph, lowered,
                        {{"x", madeUp({4, 3, 3}, 2)},
                         {"h", madeUp({4, 3, units}, 3)},
                         {"lengths", Tensor::of<int32_t>({3}, {4, 0, 2})}}));
}

QTEST_APPLESS_MAIN(TestRecurrent)
#include "tst_recurrent.moc"
