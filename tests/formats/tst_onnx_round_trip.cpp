// An ONNX model is converted and written, and the file is searched for what must have survived.

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/pipeline/save_model.h"
#include "tests/formats/model_files.h"
#include "tests/formats/onnx_text.h"

using namespace switchyard;
using namespace switchyard::test;
namespace fs = std::filesystem;

namespace {

struct RoundTrip {
    onnx::ModelProto model;
    std::string warnings;

    const onnx::GraphProto &graph() const { return model.graph(); }
};

RoundTrip roundTrip(const fs::path &path, const ModelOptions &options = {})
{
    const Scratch scratch;
    const auto conversion = convert(loadModel(path, options), options, {.verifiesPasses = true});
    Diagnostics warnings = saveModel(*conversion, scratch / "written.onnx", {});
    std::ranges::copy(conversion->warnings, std::back_inserter(warnings));
    RoundTrip result;
    result.model.ParseFromString(bytesOf(scratch / "written.onnx"));
    for (const Diagnostic &warning : warnings)
        result.warnings += warning.cause + "\n";
    return result;
}

RoundTrip roundTrip(const onnx::ModelProto &model, const ModelOptions &options = {})
{
    return roundTrip(Scratch().write("model.onnx", model.SerializeAsString()), options);
}

fs::path faithful(const std::string &name)
{
    return casePath("faithful/" + name) / "model.onnx";
}

onnx::ModelProto modelAt(const fs::path &path)
{
    onnx::ModelProto model;
    model.ParseFromString(bytesOf(path));
    return model;
}

template <class Names>
std::string listed(const Names &names)
{
    std::string text;
    for (const std::string &name : names)
        text += (text.empty() ? "" : ",") + name;
    return text;
}

/// Such as "x[batch,2] y[?]".
std::string spelled(const google::protobuf::RepeatedPtrField<onnx::ValueInfoProto> &infos)
{
    std::string text;
    for (const onnx::ValueInfoProto &info : infos) {
        std::vector<std::string> dims;
        for (const auto &dim : info.type().tensor_type().shape().dim())
            dims.push_back(dim.has_dim_value()       ? std::to_string(dim.dim_value())
                           : dim.dim_param().empty() ? "?"
                                                     : dim.dim_param());
        text += (text.empty() ? "" : " ") + info.name() + "[" + listed(dims) + "]";
    }
    return text;
}

/// Such as "x[2]; <a[2]> a=Neg(x) y=If(p){...}{...} -> y[2]", with value_info between the angle brackets.
std::string spelled(const onnx::GraphProto &graph)
{
    std::string text = graph.input().empty() ? "" : spelled(graph.input()) + "; ";
    text += graph.value_info().empty() ? "" : "<" + spelled(graph.value_info()) + "> ";
    for (const onnx::NodeProto &node : graph.node()) {
        text += listed(node.output()) + "=" + node.op_type() + "(" + listed(node.input()) + ")";
        for (const onnx::AttributeProto &attribute : node.attribute())
            text += attribute.has_g() ? "{" + spelled(attribute.g()) + "}" : "";
        text += " ";
    }
    return text + "-> " + spelled(graph.output());
}

void addMetadata(google::protobuf::UnknownFieldSet &fields, int number, const std::string &key)
{
    onnx::StringStringEntryProto entry;
    entry.set_key(key);
    fields.AddLengthDelimited(number, entry.SerializeAsString());
}

} // namespace

class TestOnnxRoundTrip : public QObject {
    Q_OBJECT

private slots:
    void writes_data()
    {
        QTest::addColumn<std::string>("text");
        QTest::addColumn<int>("opset");
        QTest::addColumn<std::string>("written");
        const auto row = [](const char *name, const std::string &text, const std::string &written, int opset = 16) {
            QTest::newRow(name) << text << opset << written;
        };
        row("an unknown op's subgraph keeps its names, and knows what it captures",
            "g (float[N] x, float[2] k) => (float[N] y) { a = Neg(k) y = local.Search <step = s (float[M] x) => "
            "(float[M] y, float[M] same) { t = Mul(x, a) y = Identity(t) same = Identity(x) }> (x) }",
            "x[N] k[2]; a=Neg(k) y=Search(x){x[M]; <a[2]> t=Mul(x,a) y=Identity(t) same=Identity(x) -> y[M] "
            "same[M]} -> y[N]");
        row("a capture is not hidden by an input of the subgraph",
            "g (float[2] x) => (float[2] y) { a = Identity(x) y = local.Search <step = s (float[2] x) => (float[2] r) "
            "{ r = Sub(x, a) }> (x) }",
            "x[2]; x_1=Identity(x) y=Search(x){x[2]; <x_1[2]> r=Sub(x,x_1) -> r[2]} -> y[2]");
        row("an output does not take its name before a subgraph has used it",
            "g (float[2] x) => (float[2] z, float[2] r) { a = Neg(x) z = local.Search <step = s () => (float[2] r) "
            "{ r = Abs(x) }> (a) r = Identity(a) }",
            "x[2]; a=Neg(x) z=Search(a){<x[2]> r=Abs(x) -> r[2]} r=Identity(a) -> z[2] r[2]");
        row("a declared type belongs to its own scope's value",
            "g (bool p, float[N] x, float[2] v) => (float[M] y) { y = If <then_branch = a () => (float[N] o) "
            "{ t = Neg(x) o = Identity(t) }, else_branch = b () => (float[2] t) { t = Neg(v) }> (p) }",
            "p[] x[N] v[2]; y=If(p){t=Neg(x) -> t[N]}{t_1=Neg(v) -> t_1[2]} -> y[M]");
        row("a declared type follows its result when another is pruned",
            "g (bool p, float[N] x) => (float[N] y) { unused, y = If <then_branch = a () => (float[A] c, float[B] d) "
            "{ c = Abs(x) d = Neg(x) }, else_branch = b () => (float[C] e, float[D] f) { e = Neg(x) f = Abs(x) }> (p) "
            "}",
            "p[] x[N]; y=If(p){d=Neg(x) -> d[B]}{f=Abs(x) -> f[D]} -> y[N]");
        row("a size declared for an output is not claimed of the value behind it",
            "g (float[N] x) => (float[1] y, int64[1] s) { t = Neg(x) y = Identity(t) s = Shape(t) }",
            "x[N]; <t[N]> t=Neg(x) s=Shape(t) y=Identity(t) -> y[1] s[1]");
        row("value_info, and a name for a size that we know",
            "g (float[2] x) => (float[two] y) <float[inner] a> { a = Neg(x) y = Abs(a) }",
            "x[2]; <a[inner]> a=Neg(x) y=Abs(a) -> y[two]");
        row("value_info of what a function gives",
            "g (float[N] x) => (float[N] y) <float[inner] a> { a = local.f(x) y = Abs(a) }" + functionHeader
                + "f (p) => (r) { r = Neg(p) }",
            "x[N]; <a[inner]> a=Neg(x) y=Abs(a) -> y[N]");
        row("a repeated output", "g (float[2] x) => (float[2] y, float[2] x, float[2] y) { y = Neg(x) }",
            "x[2]; y=Neg(x) -> y[2] x[2] y[2]");
        row("an output that is left out", "g (float[2] x) => (float[2] y) { a, , y = local.Three(x) }",
            "x[2]; a,,y=Three(x) -> y[2]");
        row("a sequence from a function that holds an unknown op, where Identity takes none",
            "g (float[2] x) => (int64 y) { q = local.f(x) y = SequenceLength(q) }" + functionHeader
                + "f (a) => (r) { b = local.Log(a) r = SequenceConstruct(b) }",
            "x[2]; b=Log(x) r=SequenceConstruct(b) y=SequenceLength(r) -> y[]", 13);
        row("quantisers of constants",
            "g () => (float[1] y, uint8[1] d) <float[1] w = {1.5}, float s = {0.5}> "
            "{ q = QuantizeLinear(w, s) y = DequantizeLinear(q, s) d, e, f = DynamicQuantizeLinear(w) }",
            "q=QuantizeLinear(w,s) y=DequantizeLinear(q,s) d,e,f=DynamicQuantizeLinear(w) -> y[1] d[1]");
        row("what runtimes differ on", "g () => (int64[1] y) <string[1] t = {\"1e3\"}> { y = Cast <to = 7> (t) }",
            "y=Cast(t) -> y[1]");
        row("an If that is left with no output",
            "g (bool p, float[2] x) => (int64[1] y) { u = If <then_branch = a () => (float[2] c) { c = local.Log(x) }, "
            "else_branch = b () => (float[2] e) { e = Neg(x) }> (p) y = Shape(u) }",
            "p[] x[2]; u/filler_1=If(p){<c[2]> c=Log(x) u/filler_2=Identity(u/filler) -> u/filler_2[]}"
            "{u/filler_3=Identity(u/filler) -> u/filler_3[]} y=Identity(y_1) -> y[1]");
        row("an old Loop that is left with no carried value",
            "g (int64 n, bool p, float[2] x) => (float[T, 2] y) { u, y = Loop <body = b (int64 i, bool c, float[2] h) "
            "=> (bool d, float[2] k, float[2] r) { d = Not(c) k = Identity(h) r = Neg(h) }> (n, p, x) }",
            "n[] p[] x[2]; u/filler_1,y=Loop(n,p,u/filler){i[] c[] u/filler_2[]; d=Not(c) r=Neg(x) "
            "u/filler_3=Identity(u/filler_2) -> d[] u/filler_3[] r[2]} -> y[T,2]",
            10);
        const std::string sum = "g () => (float y) <float a = {1.0}> { y = Add(a, a) }";
        row("the last opset that was checked folds", sum, "y=Identity(y_1) -> y[]", lastCheckedOpset);
        row("a later opset does not", sum, "y=Add(a,a) -> y[]", lastCheckedOpset + 1);
    }

    void writes()
    {
        QFETCH(std::string, text);
        QFETCH(int, opset);
        QFETCH(std::string, written);
        std::string found;
        QCOMPARE(errorOf([&] { found = spelled(roundTrip(parsed(text, 8, opset)).graph()); }), "");
        QCOMPARE(found, written);
    }

    void foldsNothingThatRuntimesDispute_data()
    {
        QTest::addColumn<std::string>("nodes");
        QTest::addColumn<std::string>("op");
        const auto row = [](const char *op, const std::string &nodes) {
            QTest::newRow(op) << nodes << std::string(op);
        };
        row("ReduceMax", "n = Div(a, a) r = ReduceMax(n)");
        row("ArgMax", "n = Div(a, a) r = ArgMax(n)");
        row("Unique", "n = Div(a, a) r = Unique(n)");
        row("NonZero", "r = NonZero(depth)");
        row("OneHot", "r = OneHot(a, depth, a)");
        row("Mod", "r = Mod <fmod = 1> (wide, wide)");
        row("BitShift", "u = Cast <to = 13> (wide) r = BitShift <direction = \"LEFT\"> (u, u)");
    }

    void foldsNothingThatRuntimesDispute()
    {
        QFETCH(std::string, nodes);
        QFETCH(std::string, op);
        const std::string text = "g () => (float y) <float[2] a = {0.0, 1.5}, float depth = {3.0}, int64[1] wide = "
                                 "{9007199254740993}> { "
                                 + nodes + " f = Cast <to = 1> (r) y = ReduceSum <keepdims = 0> (f) }";
        VERIFY_CONTAINS(spelled(roundTrip(parsed(text)).graph()), "=" + op + "(");
    }

    void warnsOfALostDenotation()
    {
        onnx::ModelProto model = parsed("g (float x) => (float y) <float b> { a = Abs(x) b = Identity(a) y = Neg(b) }");
        model.mutable_graph()->mutable_value_info(0)->mutable_type()->set_denotation("IMAGE");
        VERIFY_CONTAINS(roundTrip(model).warnings, "'b' are not kept");
    }

    void keepsTheLastInputsThatAnUnknownOpLeavesOut()
    {
        onnx::ModelProto model = parsed("g (float x) => (float y) { y = local.Count(x) }");
        model.mutable_graph()->mutable_node(0)->add_input("");
        QCOMPARE(spelled(roundTrip(model).graph()), "x[]; y=Count(x,) -> y[]");
    }

    void givesPinnedSizesForNames()
    {
        const onnx::ModelProto model = parsed("g (float[N, M] x) => (float[N, M] y) { y = Neg(x) }");
        QCOMPARE(spelled(roundTrip(model, {.shapes = {{"x", parseNamedShape("3,?")}}}).graph()),
                 "x[3,M]; y=Neg(x) -> y[3,M]");
    }

    void keepsEveryDescriptiveField()
    {
        const RoundTrip trip = roundTrip(faithful("onnx_fields"));
        const onnx::GraphProto original = modelAt(faithful("onnx_fields")).graph();
        const onnx::GraphProto &graph = trip.graph();
        const auto same = [](const auto &a, const auto &b) { return a.SerializeAsString() == b.SerializeAsString(); };
        QVERIFY(std::ranges::equal(graph.input(), original.input(), same));
        QVERIFY(std::ranges::equal(graph.output(), original.output(), same));
        QVERIFY(std::ranges::equal(graph.value_info(), original.value_info(), same));
        QVERIFY(std::ranges::equal(graph.quantization_annotation(), original.quantization_annotation(), same));
        QCOMPARE(graph.initializer(1).name(), "SCALE");
        const std::pair<std::string, const google::protobuf::Message *> parts[] = {
            {"MODEL", &trip.model}, {"GRAPH", &graph}, {"NODE", &graph.node(0)}, {"TENSOR", &graph.initializer(0)}};
        for (const auto &[word, part] : parts) {
            VERIFY_CONTAINS(part->SerializeAsString(), word + "_DOC");
            VERIFY_CONTAINS(part->SerializeAsString(), word + "_PROPERTY");
        }
        VERIFY_CONTAINS(trip.model.SerializeAsString(), "DEVICES");
        QVERIFY2(trip.warnings.find("not kept") == std::string::npos, trip.warnings.c_str());
    }

    void keepsTheDescriptionsOfConstantsAndSubgraphs()
    {
        onnx::ModelProto model =
            parsed("g (bool p, float[300] x) => (float[300] y) { k = Constant <value = float {2.0}> "
                   "() y = If <then_branch = a () => (float[300] c) { c = Mul(x, k) }, "
                   "else_branch = b () => (float[300] e) { e = Add(x, w) }> (p) }");
        onnx::GraphProto &graph = *model.mutable_graph();
        graph.mutable_node(0)->set_doc_string("CONSTANT_DOC");
        addMetadata(*graph.mutable_node(0)->mutable_unknown_fields(), 9, "CONSTANT_PROPERTY");
        graph.mutable_node(1)->mutable_attribute(0)->set_doc_string("ATTRIBUTE_DOC");
        graph.mutable_node(1)->mutable_attribute(0)->mutable_g()->set_doc_string("BRANCH_DOC");
        onnx::TensorProto &large = *graph.add_initializer();
        large.set_name("w");
        large.set_data_type(onnx::TensorProto::FLOAT);
        large.add_dims(300);
        large.set_raw_data(std::string(1200, 'w'));
        addMetadata(*large.mutable_unknown_fields(), 16, "WEIGHT_PROPERTY");

        const RoundTrip trip = roundTrip(model);
        QCOMPARE(trip.warnings, "");
        QVERIFY(trip.graph().initializer(0).SerializeAsString() == large.SerializeAsString());
        QCOMPARE(trip.graph().initializer(1).doc_string(), "CONSTANT_DOC");
        VERIFY_CONTAINS(trip.graph().initializer(1).SerializeAsString(), "CONSTANT_PROPERTY");
        QCOMPARE(trip.graph().node(0).attribute(0).doc_string(), "ATTRIBUTE_DOC");
        QCOMPARE(trip.graph().node(0).attribute(0).g().doc_string(), "BRANCH_DOC");
    }

    void warnsOfWhatCannotBeKept()
    {
        onnx::ModelProto model = parsed("g (float x) => (float y) { a = Identity(x) y = local.f(a) }" + functionHeader
                                        + "f (p) => (r) { r = Neg(p) }");
        QCOMPARE(roundTrip(model).warnings, "");
        model.mutable_graph()->mutable_node(0)->set_doc_string("It goes with its node.");
        model.mutable_graph()->add_quantization_annotation()->set_tensor_name("a");
        model.mutable_functions(0)->set_doc_string("It goes with its function.");
        model.add_training_info();
        const std::string warnings = roundTrip(model).warnings;
        VERIFY_CONTAINS(warnings, "doc strings and metadata of 'a' are not kept");
        VERIFY_CONTAINS(warnings, "quantisation annotations of 'a' are not kept");
        VERIFY_CONTAINS(warnings, "value_info of 'f' are not kept");
        VERIFY_CONTAINS(warnings, "training_info is not kept");
    }

    void declaresOutputsAsTheFileDoes_data()
    {
        QTest::addColumn<QString>("name");
        QTest::newRow("int4") << "onnx_int4_output";
        QTest::newRow("a sequence") << "onnx_optional_of_sequence";
    }

    void declaresOutputsAsTheFileDoes()
    {
        QFETCH(QString, name);
        const fs::path path = faithful(name.toStdString());
        QCOMPARE(roundTrip(path).graph().output(0).DebugString(), modelAt(path).graph().output(0).DebugString());
    }

    void keepsTheNamesOfADecoder()
    {
        const auto interfaceOf = [](const onnx::ModelProto &model) {
            const auto &attributes = model.graph().node(0).attribute();
            const onnx::GraphProto &decoder = std::ranges::find_if(attributes, &onnx::AttributeProto::has_g)->g();
            return spelled(decoder.input()) + " -> " + spelled(decoder.output());
        };
        const fs::path path = faithful("beam_search_names");
        QCOMPARE(interfaceOf(roundTrip(path).model), interfaceOf(modelAt(path)));
    }

    void takesAnOptionalInputOrLeavesIt()
    {
        onnx::ModelProto model = parsed("g (float[N] x) => (bool y) { y = OptionalHasElement(x) }");
        onnx::TypeProto &type = *model.mutable_graph()->mutable_input(0)->mutable_type();
        const onnx::TypeProto tensor = type;
        *type.mutable_optional_type()->mutable_elem_type() = tensor;
        const Graph graph = readBytes(model.SerializeAsString()).graph;
        QCOMPARE(answers(graph, {{"x", "[1]"}}), "true");
        QCOMPARE(answers(graph), "false");
        const RoundTrip trip = roundTrip(model);
        QCOMPARE(trip.graph().input(0).DebugString(), model.graph().input(0).DebugString());
        QCOMPARE(trip.graph().node_size(), 1);
    }

    void saysWhatItCouldNotCheck_data()
    {
        QTest::addColumn<QString>("op");
        QTest::addColumn<int>("irVersion");
        QTest::addColumn<int>("opset");
        QTest::addColumn<QString>("warning");
        QTest::newRow("all is checked") << "Neg" << 8 << 17 << "";
        QTest::newRow("the newest that we know") << "Swish" << 13 << 25 << "";
        QTest::newRow("a newer opset") << "Neg <odd = 1>" << 13 << lastCheckedOpset + 1 << "cannot be checked";
        QTest::newRow("an op of a runtime") << "local.Fused" << 8 << 17 << "does not know 'Fused'";
    }

    void saysWhatItCouldNotCheck()
    {
        QFETCH(QString, op);
        QFETCH(int, irVersion);
        QFETCH(int, opset);
        QFETCH(QString, warning);
        const std::string text = "g (float x) => (float y) { y = " + op.toStdString() + " (x) }";
        const std::string warnings = roundTrip(parsed(text, irVersion, opset)).warnings;
        QCOMPARE(warnings.empty(), warning.isEmpty());
        VERIFY_CONTAINS(warnings, warning.toStdString());
    }

    void runsNothingPastTheLastCheckedOpset()
    {
        const std::string text = "g (float x) => (float y) { y = Neg(x) }";
        const auto modelOf = [&](int opset) { return readBytes(parsed(text, 13, opset).SerializeAsString()); };
        QCOMPARE(answers(modelOf(lastCheckedOpset).graph, {{"x", "2"}}), "-2");
        const ModelFile later = modelOf(lastCheckedOpset + 1);
        VERIFY_CONTAINS(errorOf([&] { answers(later.graph, {{"x", "2"}}); }), "cannot run the op 'Neg'");
        VERIFY_CONTAINS(later.warnings.at(0).cause, "knows ONNX's ops up to opset");
    }
};

QTEST_APPLESS_MAIN(TestOnnxRoundTrip)
#include "tst_onnx_round_trip.moc"
