#include "core/dialects/tensorflow/file/graph_def_writer.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "tests/formats/model_files.h"

#include <numeric>
#include <set>

using namespace switchyard;
using namespace switchyard::test;

namespace {

const std::string inputs = R"(node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "p" op: "Placeholder" attr { key: "dtype" value { type: DT_BOOL } } }
)";
const std::string inputsOutline = "x=Placeholder() p=Placeholder() ";

std::string uses(const std::string &attribute, const std::string &function)
{
    return "attr { key: '" + attribute + "' value { func { name: '" + function + "' } } } ";
}

/// A function from the float `a` to `r`.
std::string function(const std::string &name, const std::string &body, const std::string &result,
                     const std::string &resultType = "DT_FLOAT")
{
    return "function { signature { name: '" + name
           + "' input_arg { name: 'a' type: DT_FLOAT } output_arg { name: 'r' type: " + resultType + " } } " + body
           + " ret { key: 'r' value: '" + result + "' } }\n";
}

std::string library(const std::string &more = {})
{
    return "\nlibrary {\n" + function("negate", "node_def { name: 'n' op: 'Neg' input: 'a' }", "n:y:0")
           + function("same", "", "a")
           + function("test", "node_def { name: 't' op: 'IsNan' input: 'a' }", "t:y:0", "DT_BOOL") + more + "}";
}

std::string constant(const std::string &tensor)
{
    return "node { name: 'c' op: 'Const' attr { key: 'value' value { tensor { " + tensor + " } } } }";
}

std::string written(const Graph &graph, Encoding encoding = Encoding::Text, Diagnostics *warnings = nullptr)
{
    std::string bytes;
    const Diagnostics found = writeGraphDef(graph, encoding, [&bytes](std::string_view piece) { bytes += piece; });
    if (warnings)
        *warnings = found;
    return bytes;
}

void addOutput(Graph &graph, const std::string &name, Value value)
{
    graph.outputNames.push_back(name);
    graph.root().results.push_back(value);
}

constexpr Encoding encodings[] = {Encoding::Binary, Encoding::Text, Encoding::Json};

} // namespace

class TestGraphDef : public QObject {
    Q_OBJECT

private slots:
    void readsStructure_data()
    {
        QTest::addColumn<std::string>("text");
        QTest::addColumn<std::string>("expected");
        const auto row = [](const char *name, const std::string &nodes, const std::string &expected,
                            const std::string &functions = {}) {
            QTest::newRow(name) << inputs + nodes + library(functions) << inputsOutline + expected;
        };
        row("sorted, otherwise in the file's order",
            "node { name: 'b' op: 'Neg' input: 'a' input: '^p' input: '^p' } node { name: 'c' op: 'Neg' input: 'x' } "
            "node { name: 'a' op: 'Neg' input: 'x:0' }",
            "a=Neg(x) b=Neg(a,^p) c=Neg(x)");
        row("only a NextIteration points backwards",
            "node { name: 'n' op: 'NextIteration' input: 'm' } node { name: 'm' op: 'Merge' input: ['x', 'n'] }",
            "m=Merge(x,n) n=NextIteration(m)");
        row("branches use outer values",
            "node { name: 'c' op: 'If' input: ['p', 'x'] " + uses("then_branch", "negate") + uses("else_branch", "same")
                + "}",
            "c=If(p){n=Neg(x) -> n}{-> x}");
        row("a loop has parameters",
            "node { name: 'w' op: 'StatelessWhile' input: 'x' " + uses("cond", "test") + uses("body", "negate") + "}",
            "w=StatelessWhile(x){a; t=IsNan(a) -> t}{a; n=Neg(a) -> n}");
        row("a call by name, inside a call",
            "node { name: 'c' op: 'PartitionedCall' input: 'x' " + uses("f", "outer") + "}",
            "c=PartitionedCall(){i=PartitionedCall(){n=Neg(x) -> n} -> i}",
            function("outer", "node_def { name: 'i' op: 'negate' input: 'a' }", "i:r:0"));
        row("output arguments and whole lists", "node { name: 'c' op: 'lists' input: 'x' }",
            "c=PartitionedCall(){u=Unpack(x) s=AddN(u,u:1) q=Unique(s) k=Gather(u:1,q:1) -> k}",
            function("lists",
                     "node_def { name: 'u' op: 'Unpack' input: 'a' attr { key: 'num' value { i: 2 } } } "
                     "node_def { name: 's' op: 'AddN' input: 'u:output' } node_def { name: 'q' op: 'Unique' input: "
                     "'s:sum:0' } "
                     "node_def { name: 'k' op: 'Gather' input: ['u:output:1', 'q:idx:0'] }",
                     "k:output:0"));
        row("control_ret", "node { name: 'c' op: 'effect' input: 'x' }", "c=PartitionedCall(){e=NoOp() -> x,^e}",
            function("effect", "node_def { name: 'e' op: 'NoOp' input: '^a' } control_ret { key: 'k' value: 'e' }",
                     "a"));
        row("an ignored argument keeps a call in its branch",
            "node { name: 's' op: 'Switch' input: ['x', 'p'] } node { name: 'c' op: 'ignore' input: 's:1' }",
            "s=Switch(x,p) c/guard=Identity(s:1) c=PartitionedCall(^c/guard){c=Const() -> c}",
            function("ignore",
                     "node_def { name: 'c' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_FLOAT } } } }",
                     "c:output:0"));
        row("a function's own attributes",
            "node { name: 'c' op: 'convert' input: 'x' attr { key: 'To' value { type: DT_INT32 } } }",
            "c=PartitionedCall(){k=Cast(x) -> k}",
            "function { signature { name: 'convert' input_arg { name: 'a' type: DT_FLOAT } output_arg { name: 'r' "
            "type_attr: 'To' } "
            "attr { name: 'To' type: 'type' } } node_def { name: 'k' op: 'Cast' input: 'a' attr { key: 'DstT' value { "
            "placeholder: 'To' } } } "
            "ret { key: 'r' value: 'k:y:0' } }");
        row("another op's function",
            "node { name: 'g' op: 'ToBool' input: 'x' } node { name: 'f' op: 'SymbolicGradient' input: 'x' attr { key: "
            "'Tout' value { list { type: DT_FLOAT } } } "
                + uses("f", "negate") + "}",
            "g=ToBool(x) f=SymbolicGradient(x){a; n=Neg(a) -> n}");
    }

    void readsStructure()
    {
        QFETCH(std::string, text);
        QFETCH(std::string, expected);
        const ModelFile model = readBytes(text);
        QCOMPARE(outline(model.graph.root()), expected);
        QCOMPARE(model.warnings.size(), 0U);
    }

    void readsAndWritesConstants_data()
    {
        QTest::addColumn<std::string>("tensor");
        QTest::addColumn<std::string>("expected");
        const auto row = [](const char *name, int size, const std::string &fields, const std::string &expected) {
            QTest::newRow(name) << "tensor_shape { dim { size: " + std::to_string(size) + " } } " + fields << expected;
        };
        row("the last value repeats", 4, "dtype: DT_FLOAT float_val: [-0.0, 2.5]", "[-0, 2.5, 2.5, 2.5]");
        row("no value is zeros", 2, "dtype: DT_INT64", "[0, 0]");
        row("a value but no elements", 0, "dtype: DT_INT32 int_val: 0", "[]");
        row("narrow and signed", 2, "dtype: DT_INT8 int_val: [-128, 127]", "[-128, 127]");
        row("past 2^53", 1, "dtype: DT_UINT64 uint64_val: 18446744073709551615", "[18446744073709551615]");
        row("half", 1, "dtype: DT_HALF half_val: 49152", "[-2]");
        row("not finite", 2, "dtype: DT_DOUBLE double_val: [inf, nan]", "[inf, nan]");
        row("content", 2, R"(dtype: DT_INT16 tensor_content: '\001\000\377\377')", "[1, -1]");
        row("strings as content", 2, R"(dtype: DT_STRING tensor_content: '\001\002abc')", R"(["a", "bc"])");
        row("a huge one stays small", 2'000'000'000, "dtype: DT_DOUBLE double_val: 1", "float64[2000000000]");
    }

    void readsAndWritesConstants()
    {
        QFETCH(std::string, tensor);
        QFETCH(std::string, expected);
        const ModelFile model = readBytes(constant(tensor));
        QCOMPARE(summarize(*constantOf(nodeNamed(model.graph, "c"))), expected);
        for (const Encoding encoding : encodings) {
            const std::string bytes = written(model.graph, encoding);
            QVERIFY(bytes.size() < 1000);
            QCOMPARE(summarize(*constantOf(nodeNamed(readBytes(bytes).graph, "c"))), expected);
        }
    }

    void refuses_data()
    {
        QTest::addColumn<std::string>("text");
        QTest::addColumn<std::string>("message");
        const auto row = [](const char *name, const std::string &rest, const std::string &message) {
            QTest::newRow(name) << inputs + rest << message;
        };
        row("syntax", "node { name: 'a' op 'Neg' }", ":3:21: Expected \":\"");
        row("a pasted no-break space", "node\xc2\xa0{}", ":3:5: Only a string or a comment");
        row("a misspelt field", "node { nme: 'a' }", "has no field named \"nme\"");
        row("a dangling input",
            "node { name: 'add' op: 'Neg' input: 'x' }\nnode { name: 'b' op: 'Neg'\n  input: 'ad' }",
            ":5:3: node 'b': It uses 'ad', but there is no node of that name. Did you mean 'add'?");
        row("a duplicate", "node { name: 'x' op: 'NoOp' }", ":3:1: node 'x': Another node has the same name.");
        row("a cycle", "node { name: 'a' op: 'Neg' input: 'b' } node { name: 'b' op: 'Neg' input: 'a' }",
            ":3:1: node 'a': It depends on itself, in a cycle of 'a' and 'b'.");
        row("no such output", "node { name: 'a' op: 'Neg' input: 'x:1' }", "output 1 of 'x', which has 1 output");
        row("too few inputs", "node { name: 'a' op: 'Add' input: 'x' }", ":3:1: node 'a': Add takes 2 inputs");
        row("dtypes differ", "node { name: 'a' op: 'Add' input: ['x', 'p'] }", "must be float32, but 'p' is bool");
        row("a type that cannot be inferred", "node { name: 'a' op: 'Cast' input: 'x' }", "needs the attribute 'DstT'");
        row("a missing attribute", "node { name: 'a' op: 'Enter' input: 'x' }", "needs the attribute 'frame_name'");
        row("an attribute of the wrong kind",
            "node { name: 'a' op: 'LeakyRelu' input: 'x' attr { key: 'alpha' value { i: 1 } } }",
            "must be of kind float, not int");
        row("values of another type", constant("dtype: DT_FLOAT int_val: 1"), "its values are of another type");
        row("too many values", constant("dtype: DT_INT32 int_val: [1, 2]"), "2 values do not fit");
        row("short content", constant("dtype: DT_INT32 tensor_content: 'abc'"), "3 bytes do not make");
        row("a shape that overflows",
            constant("dtype: DT_INT32 tensor_shape { dim { size: 4294967296 } dim { size: 4294967296 } }"), "node 'c'");
        row("a forged weight marker", constant("dtype: DT_INT32 weight_marker: 7"), "does not define");
        row("a missing function",
            "node { name: 'c' op: 'PartitionedCall' input: 'x' " + uses("f", "negat") + "}" + library(),
            "Did you mean 'negate'?");
        row("an argument of the wrong type", "node { name: 'c' op: 'negate' input: 'p' }" + library(),
            "is float32, but 'p' is bool");
        row("a fault inside a function",
            "node { name: 'c' op: 'f' input: 'x' }"
                + library(function("f", "node_def { name: 'n' op: 'Neg' input: 'b' }", "a")),
            "node 'n': In the function 'f': It uses 'b'");
        row("branches that disagree",
            "node { name: 'c' op: 'If' input: ['p', 'x'] " + uses("then_branch", "test") + uses("else_branch", "same")
                + "}" + library(),
            "node 'c'");
        row("recursion",
            "node { name: 'c' op: 'f' input: 'x' }"
                + library(function("f", "node_def { name: 'n' op: 'g' input: 'a' }", "a")
                          + function("g", "node_def { name: 'n' op: 'f' input: 'a' }", "a")),
            "calls itself");

        std::string doubling = function("f40", "", "a");
        std::string wide;
        for (int i = 0; i < 40; ++i) {
            const std::string call = "op: 'f" + std::to_string(i + 1) + "' input: 'a' } ";
            doubling +=
                function("f" + std::to_string(i), "node_def { name: 'l' " + call + "node_def { name: 'm' " + call, "a");
            wide += "node { name: 'u" + std::to_string(i)
                    + "' op: 'Unpack' input: 'x' attr { key: 'num' value { i: 1000 } } }";
        }
        row("calls that double", "node { name: 'c' op: 'f0' input: 'x' }" + library(doubling), "more than 1000 nodes");
        row("outputs without end", wide, "--max-nodes");

        std::string calls;
        for (int i = 0; i < 20; ++i)
            calls += "node { name: 'c" + std::to_string(i) + "' op: 'f' input: 'x' }";
        const std::string wideConstant =
            "node_def { name: 'n' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_VARIANT tensor_content: '"
            + std::string(100'000, 'v') + "' } } } attr { key: 'dtype' value { type: DT_VARIANT } } }";
        row("copies of a wide node", calls + library(function("f", wideConstant, "a")), "larger than 1000 nodes");
    }

    void refuses()
    {
        QFETCH(std::string, text);
        QFETCH(std::string, message);
        VERIFY_CONTAINS(errorOf([&] { readBytes(text, {.maxNodes = 1000}); }), message);
    }

    void warnsOfTypingMistakes()
    {
        const Diagnostics warnings =
            readBytes(
                inputs
                + "node { name: 'a' op: 'Sigmod' input: 'x' }\n"
                  "node { name: 'b' op: 'MatMul' input: ['x', 'x'] attr { key: 'transpose_A' value { b: true } } }")
                .warnings;
        QCOMPARE(warnings.size(), 2U);
        QCOMPARE(warnings[0].line, 3);
        VERIFY_CONTAINS(warnings[0].remedy.text(), "Did you mean 'Sigmoid'?");
        QCOMPARE(warnings[1].remedy.text(), "Did you mean 'transpose_a'?");
    }

    void readsAnEmptyShapeByTheVersion()
    {
        const std::string text = "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } "
                                 "attr { key: 'shape' value { shape {} } } }";
        const ModelFile old = readBytes(written(readBytes(text).graph));
        QVERIFY(!nodeNamed(old.graph, "x").attribute<Shape>("shape").hasRank());
        QVERIFY(nodeNamed(old.graph, "x").attribute<bool>(legacyScalarAttribute));
        QCOMPARE(written(old.graph).find("_switchyard"), std::string::npos);
        const ModelFile recent = readBytes(text + "versions { producer: 22 }");
        QCOMPARE(nodeNamed(recent.graph, "x").attribute<Shape>("shape").rank(), 0);
    }

    void keepsUnknownOps()
    {
        const std::string text =
            inputs + "node { name: 'u' op: 'Mystery' input: 'x' " + uses("hook", "outer")
            + "} "
              "node { name: 'v' op: 'Neg' input: 'u:1' attr { key: 'T' value { type: DT_INT32 } } } node { name: 'c' "
              "op: 'inner' input: 'x' }"
            + library(function("outer", "node_def { name: 'i' op: 'negate' input: 'a' }", "i:r:0")
                      + function("inner", "node_def { name: 'm' op: 'Mystery' input: 'a' }", "m:second:0"));
        const ModelFile model = readBytes(text);
        QCOMPARE(model.warnings.size(), 1U);
        QCOMPARE(nodeNamed(model.graph, "u").outputs.at(1).dtype, DType::Int32);
        const std::string bytes = written(model.graph);
        for (const char *part : {"name: \"outer\"", "name: \"negate\"", "\"m:second:0\"", "\"u:1\""})
            VERIFY_CONTAINS(bytes, part);
        QCOMPARE(bytes.find("\"same\""), std::string::npos);

        const Scratch scratch;
        const auto ops =
            scratch.write("ops.pbtxt", "op { name: 'Mystery' input_arg { name: 'x' type: DT_FLOAT } output_arg { name: "
                                       "'second' type: DT_FLOAT } output_arg { name: 'n' type: DT_INT32 } }");
        QCOMPARE(nodeNamed(readBytes(text, {.opDefinitions = {ops}}).graph, "m").outputCount(), 2);
    }

    void writesNamesThatUsersKnow()
    {
        ModelFile model = readBytes(inputs
                                    + "node { name: 'key' op: 'Neg' input: 'x' device: '/job:ps' } node { name: 'c' "
                                      "op: 'StatelessIf' input: ['p', 'key'] "
                                    + uses("then_branch", "negate") + uses("else_branch", "same")
                                    + "} node { name: 'y' op: 'Abs' input: 'c' }" + library());
        Graph &graph = model.graph;
        graph.inputs[0].name = "key";
        nodeNamed(graph, "c").nameOutput(0, "cond/Merge");
        addOutput(graph, "y:0", nodeNamed(graph, "y").output());
        addOutput(graph, "pair:1", nodeNamed(graph, "key").output());
        addOutput(graph, "two words", nodeNamed(graph, "y").output());
        Diagnostics warnings;
        QCOMPARE(outline(readBytes(written(graph, Encoding::Binary, &warnings)).graph.root()),
                 "key=Placeholder() p=Placeholder() key_1=Neg(key) c=StatelessIf(p){n=Neg(key_1) -> n}{-> key_1} "
                 "cond/Merge=Identity(c) y=Abs(cond/Merge) pair=IdentityN(key_1,key_1) two_words=Identity(y) "
                 "-> y,pair:1,two_words");
        QCOMPARE(warnings.size(), 2U);
        VERIFY_CONTAINS(warnings[0].text(), "'two_words'");
        VERIFY_CONTAINS(warnings[1].text(), "'/job:ps'");
    }

    void writesCapturesAndEffects()
    {
        ModelFile model = readBytes(inputs + "node { name: 'w' op: 'StatelessWhile' input: 'x' " + uses("cond", "test")
                                    + uses("body", "negate") + "}" + library());
        Region &body = *nodeNamed(model.graph, "w").regions[1];
        Node &check =
            makeTensorFlowNode(model.graph, "Assert", "n", {nodeNamed(model.graph, "p").output(), body.results[0]});
        body.append(check);
        body.controlResults = {&check};
        QCOMPARE(outline(readBytes(written(model.graph)).graph.root()),
                 inputsOutline + "w=While(x,p){a; p; t=IsNan(a) -> t}{a; p; n=Neg(a) n_1=Assert(p,n) -> n,p,^n_1}");
    }

    void passesLargeWeightsAroundProtobuf()
    {
        Graph graph(tensorFlowDialect());
        std::vector<float> values(5000);
        std::iota(values.begin(), values.end(), 0);
        const Tensor weights = Tensor::of({5000}, values);
        Node &call = makeControlNode(graph, "PartitionedCall", "call");
        Region &inner = graph.addRegion(call, RegionKind::Call);
        graph.root().append(makeConstant(graph, "outer", weights));
        graph.root().append(call);
        inner.append(makeConstant(graph, "inner", weights));

        std::string bytes;
        int direct = 0;
        writeGraphDef(graph, Encoding::Binary, [&](std::string_view piece) {
            direct += piece.data() == weights.bytes().data();
            bytes += piece;
        });
        QCOMPARE(direct, 2);
        const ModelFile model = readBytes(bytes);
        const Tensor &first = *constantOf(nodeNamed(model.graph, "outer"));
        const Tensor &second = *constantOf(nodeNamed(model.graph, "inner"));
        QVERIFY(first == weights && second == weights);
        // Both lie in the file's bytes, as far apart as they were written.
        QCOMPARE(size_t(second.bytes().data() - first.bytes().data()),
                 bytes.rfind(weights.bytes()) - bytes.find(weights.bytes()));
    }

    void nestsWithoutRecursion()
    {
        constexpr int depth = 20'000;
        Graph graph(tensorFlowDialect());
        Node &value = makeConstant(graph, "value", Tensor::scalar(1.5F));
        Region *region = &graph.root();
        region->append(value);
        for (int i = 0; i < depth; ++i) {
            Node &call = makeControlNode(graph, "PartitionedCall", "call");
            call.outputs = value.outputs;
            region->append(call);
            region->results = {call.output()};
            region = &graph.addRegion(call, RegionKind::Call);
        }
        region->results = {value.output()};
        graph.outputNames = {"out"};
        QCOMPARE(regionsWithin(readBytes(written(graph, Encoding::Binary)).graph.root()).size(), size_t{depth + 1});
    }

    void writesWhatItRead_data()
    {
        QTest::addColumn<std::string>("path");
        std::set<std::filesystem::path> paths;
        for (const auto &entry : std::filesystem::recursive_directory_iterator(casePath(""))) {
            if (entry.path().stem() == "model" && entry.path().extension().string().starts_with(".pb"))
                paths.insert(entry.path());
        }
        for (const std::filesystem::path &path : paths)
            QTest::newRow(path.parent_path().lexically_relative(casePath("")).c_str()) << path.string();
    }

    void writesWhatItRead()
    {
        QFETCH(std::string, path);
        const ModelFile model = readModelFile(path);
        const std::string first = written(model.graph, Encoding::Binary);
        const ModelFile again = readBytes(first);
        const std::vector<Node *> before = nodesWithin(model.graph.root());
        const std::vector<Node *> after = nodesWithin(again.graph.root());
        QCOMPARE(after.size(), before.size());
        const LocalCaptures captures(model.graph.root());
        for (size_t i = 0; i < before.size(); ++i) {
            // A While that the reader made may capture values, and a file's While can only carry them.
            const size_t carried = roleOf(*before[i]) == Role::Loop ? captures.of(*before[i]).size() : 0;
            QCOMPARE(after[i]->name, before[i]->name);
            QCOMPARE(after[i]->inputs.size(), before[i]->inputs.size() + carried);
            QCOMPARE(after[i]->outputs.size(), before[i]->outputs.size() + carried);
            QVERIFY(after[i]->attributes == before[i]->attributes);
            QVERIFY(std::equal(before[i]->outputs.begin(), before[i]->outputs.end(), after[i]->outputs.begin()));
        }
        const std::string second = written(again.graph, Encoding::Binary);
        for (const Encoding encoding : encodings)
            QVERIFY(written(readBytes(written(model.graph, encoding)).graph, Encoding::Binary) == second);
    }
};

QTEST_APPLESS_MAIN(TestGraphDef)
#include "tst_graph_def.moc"
