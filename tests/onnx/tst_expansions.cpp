// What one definition by expansion gives an op.

#include "core/analysis/infer_types.h"
#include "core/debug/trace.h"
#include "core/dialects/onnx/building/expansion_call.h"
#include "core/dialects/onnx/file/onnx_writer.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
#include "core/ops/verifier.h"
#include "core/passes/simplify/simplify.h"
#include "core/tensor/cast.h"
#include "core/tensor/tensor_text.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>

#include <cmath>

using namespace switchyard;
using namespace switchyard::lowering;
using namespace switchyard::test;

namespace {

/// The registry is closed, so an op of these tests is put where a look-up would leave it.
template <class Definition>
OpId testOp(std::string_view name, Definition definition)
{
    static const Op defined = expandedOp({"test", name, 1}, Category::Math, definition);
    defined.id.definitionCache() = &defined;
    return defined.id;
}

/// Moves the axis that input 1 names to the end, so it needs a rank and a value.
const OpId toEnd = testOp("ToEnd", [](const ExpansionCall &call) {
    return moveAxis(call.input(0), static_cast<int>(call.constant(1).toInt()), -1);
});
const OpId rowCount = testOp("RowCount", [](const ExpansionCall &call) { return dimOf(call.input(0), 0); });
/// Applies Mish, itself an expansion, as often as input 1 says.
const OpId repeatedMish = testOp("RepeatedMish", [](const ExpansionCall &call) {
    const auto body = [](Term, const Terms &carried) { return Trip{{op("Mish", carried)}}; };
    return call.input(0).builder().loop(call.input(1), {}, {call.input(0)}, body);
});

const OpId mish = onnxOp("Mish", 18);
const Tensor matrix = Tensor::of<float>({2, 3}, {-2, -0.25F, 0, 0.5F, 1, 3});

/// A tensor stands for a constant, and a type for an input.
using Argument = std::variant<Tensor, ValueType>;

ValueType typeOf(const Tensor &tensor)
{
    return {tensor.dtype(), tensor.dims()};
}

/// One node "n", whose arguments are "a", "b"... and whose output is "y".
Graph graphWith(OpId id, const std::vector<Argument> &arguments, Attributes attributes = {})
{
    Graph graph(onnxDialect());
    graph.opset = id.domain() == onnxDomain ? id.version() : 18;
    Node &node = graph.makeNode(id, "n");
    for (const Argument &argument : arguments) {
        const std::string name(1, static_cast<char>('a' + node.inputs.size()));
        const Tensor *value = std::get_if<Tensor>(&argument);
        Node &source = value ? makeConstant(graph, name, *value) : makeInput(graph, name, get<ValueType>(argument));
        source.origins = {source.id};
        graph.root().append(source);
        if (!value)
            graph.inputs.push_back({name, &source});
        node.inputs.push_back(source.output());
    }
    node.attributes = std::move(attributes);
    node.origins = {node.id};
    node.outputs.resize(1);
    node.nameOutput(0, "y");
    graph.root().append(node);
    graph.root().results = {node.output()};
    graph.outputNames = {"y"};
    inferTypes(graph);
    return graph;
}

std::string outputType(const Graph &graph)
{
    const ValueType &type = graph.root().results[0].type();
    return typeText(type.dtype, type.shape);
}

/// All but inputs and constants.
std::string opsOf(const Graph &graph)
{
    std::string ops;
    for (const Node *node : nodesWithin(graph.root())) {
        if (roleOf(*node) != Role::Input && roleOf(*node) != Role::Constant)
            ops += (ops.empty() ? "" : " ") + node->op.name();
    }
    return ops;
}

Graph writtenAndRead(Graph graph)
{
    const QTemporaryDir folder;
    const std::filesystem::path path = folder.filePath("model.onnx").toStdString();
    inferTypes(graph);
    writeOnnx(graph, path);
    return readModelFile(path).graph;
}

bool lacksAllButSoftplus(OpId op)
{
    return op.name() != "Softplus";
}

} // namespace

class TestExpansions : public QObject {
    Q_OBJECT

private slots:
    void givesTypes()
    {
        const ValueType batch = {DType::Float16, Dims{unknownDim, 3, 5}};
        QCOMPARE(outputType(graphWith(mish, {batch})), "float16[?,3,5]");
        QCOMPARE(outputType(graphWith(toEnd, {batch, Tensor::scalar<int64_t>(1)})), "float16[?,5,3]");
        const ValueType labels = {DType::Int64, Dims{unknownDim, 5}};
        QCOMPARE(outputType(graphWith(onnxOp("SoftmaxCrossEntropyLoss", 13), {batch, labels},
                                      {{"reduction", std::string("none")}})),
                 "float16[?,5]");
    }

    void runs()
    {
        const Tensor y = runGraph(graphWith(mish, {typeOf(matrix)}), {{"a", matrix}})[0];
        for (int64_t i = 0; i < matrix.size(); ++i) {
            const double x = matrix.toDouble(i);
            QVERIFY(std::abs(y.toDouble(i) - x * std::tanh(std::log1p(std::exp(x)))) < 1e-6);
        }
    }

    void runsOnWhatOnlyTheRunKnows()
    {
        const Graph graph = graphWith(toEnd, {ValueType{DType::Float32}, ValueType{DType::Int64, Shape::scalar()}});
        QVERIFY(!graph.root().results[0].type().shape.hasRank());
        const auto dimsFor = [&](int64_t axis) {
            return toString(runGraph(graph, {{"a", matrix}, {"b", Tensor::scalar(axis)}})[0].dims());
        };
        QCOMPARE(dimsFor(0), "[3,2]");
        QCOMPARE(dimsFor(1), "[2,3]");
    }

    void roundsHalfFloatsOnce()
    {
        // The squares of these are past the largest float16.
        const Tensor x = math::cast(Tensor::of<float>({2}, {300, 400}), DType::Float16);
        QVERIFY(runGraph(graphWith(onnxOp("LpNormalization", 18), {typeOf(x)}), {{"a", x}})[0]
                == math::cast(Tensor::of<float>({2}, {0.6F, 0.8F}), DType::Float16));
    }

    void failsAtTheUsersNode()
    {
        const Tensor labels = Tensor::of<int64_t>({2}, {0, 7});
        const Graph graph = graphWith(onnxOp("NegativeLogLikelihoodLoss", 13), {typeOf(matrix), typeOf(labels)});
        const std::string error = errorOf([&] { runGraph(graph, {{"a", matrix}, {"b", labels}}); });
        VERIFY_CONTAINS(error, "'n'");
        VERIFY_CONTAINS(error, "NegativeLogLikelihoodLoss was given");
        QVERIFY2(error.find("n/") == std::string::npos, error.c_str());
    }

    void folds()
    {
        const auto conversion = convertChecked(modelOf(graphWith(mish, {matrix})));
        QCOMPARE(opsOf(conversion->before()), "Mish");
        QCOMPARE(opsOf(conversion->after()), "");
        QCOMPARE(outcomeOf(conversion->after(), {}), outcomeOf(conversion->before(), {}));
    }

    void foldsWhatFollowsFromTypes()
    {
        const auto conversion = convertChecked(modelOf(graphWith(rowCount, {typeOf(matrix)})));
        QCOMPARE(opsOf(conversion->after()), "");
        QCOMPARE(outcomeOf(conversion->after(), {{"a", matrix}}), "2");
    }

    void isWrittenForARuntimeThatLacksIt_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<int>("opset");
        QTest::addColumn<QString>("ops");
        QTest::newRow("a formula") << "Mish" << 18 << "Softplus Tanh Mul";
        QTest::newRow("axes as an attribute") << "LpNormalization" << 14 << "ReduceL2 Div Equal Where";
        QTest::newRow("axes as an input") << "LpNormalization" << 18 << "ReduceL2 Div Equal Where";
    }

    void isWrittenForARuntimeThatLacksIt()
    {
        QFETCH(QString, name);
        QFETCH(int, opset);
        QFETCH(QString, ops);
        const Graph before = graphWith(onnxOp(name.toStdString(), opset), {typeOf(matrix)});
        const NodeId id = before.root().nodes.back()->id;
        Graph graph = before.clone();
        PassContext context;
        QVERIFY(!inlineExpansions(graph, context, [](OpId) { return false; }));
        QVERIFY(inlineExpansions(graph, context, lacksAllButSoftplus));
        checkWellFormed(graph);
        QCOMPARE(context.report.rewrites().at(0).removed, std::vector{id});
        QCOMPARE(graph.root().results[0].name(), "y");
        QCOMPARE(graph.root().results[0].node->origins.at(0), id);

        const Graph written = writtenAndRead(std::move(graph));
        QCOMPARE(written.opset, opset);
        QStringList found = QString::fromStdString(opsOf(written)).split(' ');
        QStringList wanted = ops.split(' ');
        found.sort();
        wanted.sort();
        QCOMPARE(found, wanted);
        QVERIFY(runGraph(written, {{"a", matrix}}) == runGraph(before, {{"a", matrix}}));
    }

    void mayHoldALoopAndOtherExpansions()
    {
        const Graph before = graphWith(repeatedMish, {typeOf(matrix), ValueType{DType::Int64, Shape::scalar()}});
        const Graph once = graphWith(mish, {typeOf(matrix)});
        const Tensors twice = runGraph(once, {{"a", runGraph(once, {{"a", matrix}})[0]}});
        const Feeds feeds = {{"a", matrix}, {"b", Tensor::scalar<int64_t>(2)}};
        QVERIFY(runGraph(before, feeds) == twice);

        Graph graph = before.clone();
        PassContext context;
        inlineExpansions(graph, context, lacksAllButSoftplus);
        checkWellFormed(graph);
        QCOMPARE(opsOf(graph), "Loop Softplus Tanh Mul");
        QVERIFY(runGraph(writtenAndRead(std::move(graph)), feeds) == twice);
    }

    void staysIfItCannotBeWritten()
    {
        const auto refusalOf = [](Graph graph) {
            PassContext context;
            const bool changed = inlineExpansions(graph, context, lacksAllButSoftplus);
            return changed || context.report.refusals.size() != 1 ? "" : context.report.refusals[0].cause;
        };
        const Tensor axis = Tensor::scalar<int64_t>(0);
        QCOMPARE(refusalOf(graphWith(toEnd, {typeOf(matrix), typeOf(axis)})), "its input 1 is not constant");
        QCOMPARE(refusalOf(graphWith(toEnd, {ValueType{DType::Float32}, axis})), "the rank of an input is not known");
        QCOMPARE(refusalOf(graphWith(onnxOp("Shrink", 9), {typeOf(matrix)})), "its expansion needs opset 14 or later");
    }

    void isShownAsTheFileHasIt()
    {
        const auto conversion = convertChecked(modelOf(graphWith(mish, {typeOf(matrix)})));
        QCOMPARE(opsOf(conversion->before()), "Mish");
        QCOMPARE(opsOf(conversion->after()), "Mish");
        QCOMPARE(opsOf(writtenAndRead(conversion->after().clone())), "Mish");

        // The infinity times the tanh of 0 is a NaN.
        const Tensor x = Tensor::scalar(-INFINITY);
        std::string blamed;
        traceRun(graphWith(mish, {typeOf(x)}), {{"a", x}}, {.stopsOnNan = true},
                 [&](const TraceEvent &event) { blamed += event.node; });
        QCOMPARE(blamed, "n");
    }
};

QTEST_APPLESS_MAIN(TestExpansions)
#include "tst_expansions.moc"
