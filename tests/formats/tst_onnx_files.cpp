#include "core/dialects/onnx/file/onnx_nesting.h"
#include "core/dialects/onnx/file/onnx_value_file.h"
#include "core/dialects/onnx/file/onnx_writer.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/ops/node_factory.h"
#include "core/ops/values/tensor_list.h"
#include "tests/formats/model_files.h"
#include "tests/formats/onnx_text.h"

#include <onnx/onnx-data.pb.h>

#include <numeric>

using namespace switchyard;
using namespace switchyard::test;
using namespace std::string_literals;
namespace fs = std::filesystem;

namespace {

ModelFile read(const onnx::ModelProto &model)
{
    return readBytes(model.SerializeAsString(), {.maxNodes = 1000});
}

onnx::ModelProto written(const Graph &graph)
{
    const Scratch scratch;
    writeOnnx(graph, scratch / "model.onnx");
    onnx::ModelProto model;
    model.ParseFromString(bytesOf(scratch / "model.onnx"));
    return model;
}

Node &addNode(Graph &graph, Region &region, const char *op, const Values &inputs, const ValueType &type)
{
    Node &node = graph.makeNode(onnxOp(op, graph.opset), op);
    node.inputs.assign(inputs.begin(), inputs.end());
    node.outputs = {type};
    region.append(node);
    return node;
}

/// As a lowering leaves it: with no details of a file, and here with one constant as its output.
Graph graphHolding(const Tensor &tensor)
{
    Graph graph;
    graph.dialect = &onnxDialect();
    graph.opset = 17;
    graph.root().append(makeConstant(graph, "weights", tensor));
    graph.root().results = {graph.root().nodes[0]->output()};
    graph.outputNames = {"y"};
    return graph;
}

Tensor ramp()
{
    std::vector<float> values(1001);
    std::iota(values.begin(), values.end(), 0);
    return Tensor::of({1001}, values);
}

} // namespace

class TestOnnxFiles : public QObject {
    Q_OBJECT

private slots:
    void readsAndWrites_data()
    {
        QTest::addColumn<std::string>("text");
        QTest::addColumn<std::string>("asRead");
        QTest::addColumn<std::string>("asWritten");
        const auto row = [](const char *name, const std::string &text, const std::string &asRead,
                            const std::string &asWritten = {}) {
            QTest::newRow(name) << text << asRead << (asWritten.empty() ? asRead : asWritten);
        };
        row("nodes out of order, and an input left out",
            "g (float[2] x) => (float[2] y) { y = Clip(a, , x) a = Neg(x) }", "x=Input() a=Neg(x) y=Clip(a,_,x) -> y");
        row("an initializer that is an input is its default", "g (float[1] x = {2.0}) => (float[1] y) { y = Neg(x) }",
            "x/default=Constant() x=Input(x/default) y=Neg(x) -> y");
        row("repeats become Identities",
            "g (bool p, float x) => (float y, float z) { y, z = If <then_branch = t () => (float a, float b) { a = "
            "Abs(x) b = Abs(a) }, else_branch = e () => (float n, float n) { n = Neg(x) }> (p) }",
            "p=Input() x=Input() y=If(p){a=Abs(x) b=Abs(a) -> a,b}{n=Neg(x) -> n,n} -> y,z",
            "p=Input() x=Input() y=If(p){a=Abs(x) b=Abs(a) -> a,b}{n=Neg(x) n/result=Identity(n) -> n,n/result} -> "
            "y,z");
        row("names are made unique across subgraphs",
            "g (int64 n, float x) => (float y) { y = Loop <body = b (int64 i, bool c, float x) => (bool d, float y) "
            "{ d = Not(c) y = Neg(x) }> (n, , x) }",
            "n=Input() x=Input() y=Loop(n,_,x){i; c; x; d=Not(c) y=Neg(x) -> d,y} -> y",
            "n=Input() x=Input() y=Loop(n,_,x){i; c; x_1; d=Not(c) y_1=Neg(x_1) -> d,y_1} -> y");
        row("a local function",
            "g (float[2] x) => (float[2] y) { y = local.leak <slope = 0.5> (x) }" + functionHeader
                + "leak <slope> (a) => (r) { r = LeakyRelu <alpha: float = @slope> (a) }",
            "x=Input() y=Call(){r=LeakyRelu(x) -> r} -> y", "x=Input() r=LeakyRelu(x) -> y");
        row("unknown ops", "g (float[2] x) => (float[2] y) { a = local.Mystery <k = 1> (x) y = RuntimeOnly(a) }",
            "x=Input() a=Mystery(x) y=RuntimeOnly(a) -> y");
    }

    void readsAndWrites()
    {
        QFETCH(std::string, text);
        QFETCH(std::string, asRead);
        QFETCH(std::string, asWritten);
        const ModelFile model = read(parsed(text));
        QCOMPARE(outline(model.graph.root()), asRead);
        const ModelFile again = read(written(model.graph));
        QCOMPARE(outline(again.graph.root()), asWritten);
        QVERIFY(again.graph.root().nodes.back()->attributes == nodesWithin(model.graph.root()).back()->attributes);
    }

    void refuses_data()
    {
        QTest::addColumn<std::string>("text");
        QTest::addColumn<std::string>("message");
        const auto row = [](const char *message, const std::string &nodes, const std::string &functions = {}) {
            QTest::newRow(message) << "g (float x) => (float y) {" + nodes + "}" + functions << std::string(message);
        };
        row("node 'y': 'z' is used, but nothing defines it", "y = Neg(z)");
        row("The model has 2 more faults, at 'b' and 'y'.", "a = Neg(z) b = Not(x) y = Add(a)");
        row("do not make a float32[3]", "y = Constant <value = float[3] {1.0}> ()");
        row("'f' calls itself", "y = local.f(x)", functionHeader + "f (a) => (r) { b = local.f(a) r = local.f(b) }");
        std::string doubling = functionHeader + "f30 (a) => (r) { r = Neg(a) }";
        for (int i = 0; i < 30; ++i) {
            const std::string next = "local.f" + std::to_string(i + 1);
            doubling +=
                functionHeader + "f" + std::to_string(i) + " (a) => (r) { b = " + next + "(a) r = " + next + "(b) }";
        }
        row("more than 1000 nodes", "y = local.f0(x)", doubling);
        row("larger than 1000 nodes", "a = local.f(x) b = local.f(a) y = local.f(b)",
            functionHeader + "f (a) => (r) { r = Mystery <wide = \"" + std::string(400'000, 'w') + "\"> (a) }");
    }

    void refuses()
    {
        QFETCH(std::string, text);
        QFETCH(std::string, message);
        VERIFY_CONTAINS(errorOf([&] { read(parsed(text)); }), message);
    }

    void takesOldInitializersForConstants()
    {
        const ModelFile model = read(parsed("g (float[1] x = {2.0}) => (float[1] y) { y = Neg(x) }", 3, 9));
        QCOMPARE(outline(model.graph.root()), "x=Constant() y=Neg(x) -> y");
        QCOMPARE(written(model.graph).ir_version(), 4);
    }

    void keepsWhatTheGraphCannotSay()
    {
        onnx::ModelProto original =
            parsed("g (float[batch, 2] x) => (float[batch, 2] y) { y = local.Mystery(x, packed) }", 10, 21);
        original.add_metadata_props()->set_key("licence");
        onnx::TensorProto &int4 = *original.mutable_graph()->add_initializer();
        int4.set_name("packed");
        int4.set_data_type(22);
        int4.add_dims(4000);
        int4.set_raw_data(std::string(2000, 'q'));

        const onnx::ModelProto model = written(read(original).graph);
        QCOMPARE(model.ir_version(), 10);
        QCOMPARE(model.opset_import(0).version(), 21);
        QCOMPARE(model.metadata_props(0).key(), "licence");
        QCOMPARE(model.graph().input(0).SerializeAsString(), original.graph().input(0).SerializeAsString());
        QCOMPARE(model.graph().output(0).SerializeAsString(), original.graph().output(0).SerializeAsString());
        QCOMPARE(model.graph().initializer(0).SerializeAsString(), int4.SerializeAsString());
    }

    void writesLargeWeightsInsideOrBeside()
    {
        const Graph graph = graphHolding(ramp());
        for (const size_t limit : {size_t{1} << 20, size_t{1000}}) {
            const Scratch scratch;
            const auto holdsRamp = [](const fs::path &path) {
                return nodeNamed(readModelFile(path).graph, "weights").attribute<Tensor>("value") == ramp();
            };
            bool wasReadable = false;
            writeOnnx(graph, scratch / "m.onnx",
                      {.beforeCommit = [&](const fs::path &path) { wasReadable = holdsRamp(path); },
                       .largestSingleFile = limit});
            QVERIFY(wasReadable && holdsRamp(scratch / "m.onnx"));
            QCOMPARE(std::ranges::distance(fs::directory_iterator(scratch / "")), limit == 1000 ? 2 : 1);

            const OnnxWriteOptions failing{.beforeCommit = [](const fs::path &) { throw Error("No."); },
                                           .largestSingleFile = limit};
            const Graph other = graphHolding(Tensor::zeros(ramp().dtype(), ramp().dims()));
            QCOMPARE(errorOf([&] { writeOnnx(other, scratch / "m.onnx", failing); }), "No.");
            QVERIFY(holdsRamp(scratch / "m.onnx"));
            writeOnnx(other, scratch / "m.onnx", {.largestSingleFile = limit});
            QVERIFY(!holdsRamp(scratch / "m.onnx"));
            QCOMPARE(std::ranges::distance(fs::directory_iterator(scratch / "")), limit == 1000 ? 2 : 1);
        }
    }

    void keepsExternalDataInsideTheFolder_data()
    {
        QTest::addColumn<int>("entry");
        QTest::addColumn<QString>("value");
        QTest::addColumn<QString>("message");
        QTest::newRow("up") << 0 << "sub/../../m.onnx.data" << "outside its folder";
        QTest::newRow("absolute") << 0 << "SCRATCH/m.onnx.data" << "outside its folder";
        QTest::newRow("a link out") << 0 << "link.data" << "outside its folder";
        QTest::newRow("missing") << 0 << "gone.data" << "'gone.data', which is missing";
        QTest::newRow("past the end") << 1 << "18446744073709551615" << "shorter than the model says";
        QTest::newRow("too few bytes") << 2 << "8" << "8 bytes do not make";
    }

    void keepsExternalDataInsideTheFolder()
    {
        QFETCH(int, entry);
        QFETCH(QString, value);
        QFETCH(QString, message);
        const Scratch scratch;
        const fs::path path = scratch / "model/m.onnx";
        writeOnnx(graphHolding(ramp()), path, {.largestSingleFile = 0});
        fs::create_symlink(scratch.copy(scratch / "model/m.onnx.data"), scratch / "model/link.data");
        onnx::ModelProto model;
        model.ParseFromString(bytesOf(path));
        model.mutable_graph()->mutable_initializer(0)->mutable_external_data(entry)->set_value(
            value.replace("SCRATCH", (scratch / "").c_str()).toStdString());
        writeFileAtomically(path, model.SerializeAsString());
        VERIFY_CONTAINS(errorOf([&] { readModelFile(path); }), message.toStdString());
    }

    void keepsNoPathInWhatItOnlyCarries()
    {
        onnx::ModelProto model = parsed("g (float x) => (float y) { y = local.Mystery(x) }");
        onnx::AttributeProto &attribute = *model.mutable_graph()->mutable_node(0)->add_attribute();
        attribute.set_name("carried");
        attribute.set_type(onnx::AttributeProto::SPARSE_TENSORS);
        onnx::TensorProto &values = *attribute.add_sparse_tensors()->mutable_values();
        values.set_data_location(onnx::TensorProto::EXTERNAL);
        values.add_external_data()->set_key("location");
        values.mutable_external_data(0)->set_value("../other");
        VERIFY_CONTAINS(errorOf([&] { read(model); }), "outside its folder");
    }

    void neverWritesAnInvalidModel_data()
    {
        QTest::addColumn<QString>("op");
        QTest::newRow("no such op") << "Mystery";
        QTest::newRow("too few inputs") << "Add";
        QTest::newRow("the wrong dtype") << "Not";
    }

    void neverWritesAnInvalidModel()
    {
        QFETCH(QString, op);
        Graph graph = graphHolding(ramp());
        Value &result = graph.root().results[0];
        result = addNode(graph, graph.root(), qPrintable(op), {result}, result.type()).output();
        const Scratch scratch;
        VERIFY_CONTAINS(errorOf([&] { writeOnnx(graph, scratch / "m.onnx"); }), "would be invalid");
        QVERIFY(fs::is_empty(scratch / ""));
    }

    void neverWritesShapesThatDoNotFit()
    {
        Graph graph = graphHolding(ramp());
        Node &other = makeConstant(graph, "other", Tensor::zeros(DType::Float32, {2}));
        graph.root().append(other);
        Value &result = graph.root().results[0];
        result = addNode(graph, graph.root(), "Add", {result, other.output()}, {.dtype = DType::Float32}).output();
        VERIFY_CONTAINS(errorOf([&] { written(graph); }), "node 'Add': The ONNX model would be invalid");
    }

    void carriesFieldsThatAreNewerThanOurSchema()
    {
        onnx::ModelProto model = parsed("g (float[1] x) => (float[1] y) <float[1] w = {2.0}> { y = Add(x, w) }");
        const auto partsOf = [](onnx::ModelProto &whole) {
            onnx::GraphProto &graph = *whole.mutable_graph();
            return std::vector{whole.mutable_unknown_fields(), graph.mutable_unknown_fields(),
                               graph.mutable_node(0)->mutable_unknown_fields(),
                               graph.mutable_initializer(0)->mutable_unknown_fields(),
                               graph.mutable_input(0)->mutable_unknown_fields()};
        };
        for (google::protobuf::UnknownFieldSet *fields : partsOf(model))
            fields->AddLengthDelimited(77, "new");
        onnx::ModelProto again = written(read(model).graph);
        for (const google::protobuf::UnknownFieldSet *fields : partsOf(again)) {
            QCOMPARE(fields->field_count(), 1);
            QCOMPARE(fields->field(0).length_delimited(), "new");
        }
    }

    void warnsOfAnOutputWithNoRank()
    {
        Graph graph = graphHolding(ramp());
        Value &result = graph.root().results[0];
        result = addNode(graph, graph.root(), "Neg", {result}, {.dtype = DType::Float32}).output();
        VERIFY_CONTAINS(writeOnnx(graph, Scratch() / "m.onnx").at(0).text(), "node 'y': The rank");
    }

    void limitsNesting()
    {
        const auto nested = [](int depth) {
            Graph graph = graphHolding(Tensor::of<bool>({1}, {true}));
            const Value flag = graph.root().results[0];
            Region *region = &graph.root();
            for (int i = 0; i < depth; ++i) {
                Node &node = addNode(graph, *region, "If", {flag}, flag.type());
                region->results = {node.output()};
                region = &graph.addRegion(node, RegionKind::Then);
                region->results = graph.addRegion(node, RegionKind::Else).results = {flag};
            }
            return graph;
        };
        QCOMPARE(regionsWithin(read(written(nested(30))).graph.root()).size(), 61U);
        VERIFY_CONTAINS(errorOf([&] { written(nested(31)); }), "nested more than 30 deep");

        ScopedContext context;
        for (const int depth : {defaultReadNesting + 1, highestNestingLimit}) {
            const Scratch scratch;
            context.maxNesting = depth;
            writeOnnx(nested(depth), scratch / "m.onnx");
            QCOMPARE(std::ssize(regionsWithin(readModelFile(scratch / "m.onnx").graph.root())), 2 * depth + 1);
            context.maxNesting = 0;
            VERIFY_CONTAINS(errorOf([&] { readModelFile(scratch / "m.onnx"); }),
                            "more than 100 deep. Raise the limit with --max-nesting");
        }
    }

    void readsLoneValues()
    {
        onnx::OptionalProto optional;
        onnx::TensorProto &tensor = *optional.mutable_sequence_value()->add_tensor_values();
        tensor.set_data_type(onnx::TensorProto::INT8);
        tensor.add_int32_data(-3);
        const Scratch scratch;
        QCOMPARE(summarize(readOnnxValue(scratch.write("t.pb", tensor.SerializeAsString()))), "-3");
        const Tensor held = readOnnxValue(scratch.write("o.pb", optional.SerializeAsString()), OnnxValueKind::Optional);
        QCOMPARE(summarize(listOf(listOf(held).items[0]).items[0]), "-3");
    }
};

QTEST_APPLESS_MAIN(TestOnnxFiles)
#include "tst_onnx_files.moc"
