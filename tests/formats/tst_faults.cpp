// What makes a model invalid. tests/interop/onnx_faults.py has ONNX's checker and ONNX Runtime judge the same rules.

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/onnx/signature_table.h"
#include "core/ops/signatures.h"
#include "tests/formats/model_files.h"
#include "tests/formats/onnx_text.h"

using namespace switchyard;
using namespace switchyard::test;

namespace {

using Texts = std::vector<std::string>;

/// A model whose graph has these nodes.
std::string onnxBytes(const std::string &nodes, int opset = 16, const std::string &functions = {})
{
    return parsed("g (float[2] x, bool p, int64 n, float16[2] half) => (float[2] y) {" + nodes + "}" + functions, 8,
                  opset)
        .SerializeAsString();
}

std::string ifWith(const std::string &thenBranch)
{
    return "y = If <then_branch = t () => " + thenBranch + ", else_branch = e () => (float[2] k) { k = Neg(x) }> (p)";
}

std::string loopWith(const std::string &body, const std::string &first = "x")
{
    return "y = Loop <body = b (int64 i, bool c, float[2] h) => " + body + "> (n, p, " + first + ")";
}

void addColumns()
{
    QTest::addColumn<std::string>("bytes");
    QTest::addColumn<Texts>("faults");
}

void compareFaults()
{
    QFETCH(std::string, bytes);
    QFETCH(Texts, faults);
    const ModelFile model = readBytes(bytes, {.allowsFaults = true});
    std::string all;
    for (const Fault &fault : model.faults)
        all += fault.diagnostic.text() + "\n";
    QVERIFY2(model.faults.size() == faults.size(), all.c_str());
    for (size_t i = 0; i < faults.size(); ++i) {
        const Diagnostic &found = model.faults[i].diagnostic;
        VERIFY_CONTAINS(found.node + ": " + found.cause + " " + found.remedy.text(), faults[i]);
        QCOMPARE(model.graph.find(model.faults[i].node)->name, found.node);
    }
    QCOMPARE(errorOf([&] { readBytes(bytes); }).empty(), faults.empty());
}

} // namespace

class TestFaults : public QObject {
    Q_OBJECT

private slots:
    void findsAllInOnnx_data()
    {
        addColumns();
        const auto row = [](const char *name, const std::string &nodes, const Texts &faults, int opset = 16,
                            const std::string &functions = {}) {
            QTest::newRow(name) << onnxBytes(nodes, opset, functions) << faults;
        };
        const std::string counts = "(bool d, float[2] u) { d = Not(c) ";

        row("a dangling name", "y = Add(halv, halv)",
            {"y: 'halv' is used, but nothing defines it. Did you mean 'half'?"});
        row("each user of a dangling name", "a = Neg(z) y = Add(a, z)", {"a: 'z' is used", "y: 'z' is used"});
        row("a missing output", "a = Neg(x)", {"y: 'y' is an output, but nothing defines it."});
        row("a name that is taken", "y = Neg(x) y = Abs(x)", {"y: Two values are named 'y'"});
        row("an input's name", "x = Neg(x) y = Abs(x)", {"x: Two values are named 'x'"});
        row("two cycles", "y = Add(a, b) a = Neg(y) b = Abs(b)",
            {"b: It depends on itself", "y: It depends on itself, in a cycle of 'y' and 'a'."});
        row("a cycle through a capture", ifWith("(float[2] r) { r = Neg(y) }"), {"y: It depends on itself"});
        row("an unsorted graph, which ONNX Runtime sorts", "y = Neg(a) a = Neg(x)", {});
        row("an unsorted subgraph", ifWith("(float[2] r) { r = Neg(a) a = Neg(x) }"),
            {"r: It uses 'a' before the node that computes it, and ONNX demands that nodes are sorted. It lies in the "
             "then branch of the If 'y'. Move it after 'a'."});
        row("an outer name again", "a = Abs(x) " + ifWith("(float[2] a) { a = Neg(x) }"),
            {"a: Its output 'a' has the name of a value outside"});
        row("a name that comes later outside", ifWith("(float[2] a) { a = Neg(x) }") + " a = Abs(x)", {});
        row("an outer value as a result", ifWith("(float[2] x) {}"), {"y: One of its subgraphs gives 'x'"});
        row("a dangling capture, deep in a loop",
            loopWith(counts
                     + "u = If <then_branch = t () => (float[2] r) { r = Neg(z) }, else_branch = e () => (float[2] k) "
                       "{ k = Neg(h) }> (c) }"),
            {"r: 'z' is used, but nothing defines it. It lies in the then branch of the If 'u', in the body of the "
             "Loop 'y'."});

        row("too few inputs", "y = Add(x)",
            {"y: Add has 2 inputs in opset 16, but this node has 1. Give it 'A' and 'B'."});
        row("too many outputs", "y, z = Neg(x)", {"y: Neg has 1 output"});
        row("a needed input left out", "y = Where(p, , x)", {"y: Where needs the input 'X'"});
        row("an optional input left out", "y = Clip(x, , x)", {});
        row("a misspelt attribute", "y = Elu <alfa = 1.0> (x)",
            {"y: Elu has no attribute 'alfa' in opset 16. Did you mean 'alpha'?"});
        row("an attribute that became an input", "y = Squeeze <axes = [0]> (x)", {"Give it as an input"});
        row("the same before it did", "y = Squeeze <axes = [0]> (x)", {}, 12);
        row("an attribute of another kind", "y = Elu <alpha = 1> (x)", {"must be of kind float, not int"});
        row("an attribute twice", "y = Elu <alpha = 1.0, alpha = 2.0> (x)", {"'alpha' twice"});
        row("a missing attribute", "y = Concat(x)", {"y: Concat needs the attribute 'axis'"});
        row("an op before its opset", "y = Gelu(x)", {"y: Gelu came with opset 20"});
        row("an op in its opset", "y = Gelu(x)", {}, 20);
        row("an op after its opsets", "y = Upsample(x, x)", {"y: Upsample went after opset 9"});
        row("an op that ONNX Runtime had first", "y = LayerNormalization(x, x)", {}, 14);
        row("an op that we do not know", "y = RuntimeOnly <k = 1> (x, n)", {});
        row("a domain with no opset", "y = other.Neg(x)", {"for which the model has no opset"});
        row("an opset that we do not know", "y = Add(x)", {}, lastCheckedOpset + 1);

        row("a dtype that the op does not take", "q = Not(x) y = Neg(x)",
            {"q: The input 'X' of Not takes bool in opset 16, but 'x' is float32."});
        row("a dtype that a later opset takes", "q = Relu(n) y = Neg(x)", {"q: The input 'X' of Relu"}, 13);
        row("two dtypes for one, and not again at its users", "a = Add(x, half) y = Mul(a, x)",
            {"a: Add needs these inputs to have one type, but 'x' is float32 and 'half' is float16."});
        row("a dtype from an attribute", "a = Cast <to = 11> (x) y = Neg(a)",
            {"y: 'y' is declared as float32, but its value is float64."});
        row("a dtype from a sequence", "s = SequenceConstruct(half) y = SequenceAt(s, n)", {"its value is float16"});
        row("a sequence for a tensor", "s = SequenceConstruct(x) y = Neg(s)", {"'s' is seq(float32)"});
        row("branches of two dtypes", ifWith("(float16[2] r) { r = Neg(half) }"),
            {"y: Its output 'y' is float16 in the then branch, but float32 in the else"});
        row("a body that missed a change of dtype", loopWith(counts + "u = Mul(h, x) }", "half"),
            {"y: Its body declares 'h' as float32, but is given 'half', which is float16.",
             "u: Mul needs these inputs to have one type, but 'h' is float16 and 'x' is float32. It lies in the body "
             "of the Loop 'y'."});
        row("a variable that changes its dtype", loopWith("(bool d, float16[2] u) { d = Not(c) u = Neg(half) }"),
            {"y: Its variable 'h' is float32, but the next value, 'u', is float16."});
        row("results in the wrong order", loopWith("(float[2] u, bool d) { d = Not(c) u = Neg(h) }"),
            {"y: The condition 'u'", "y: Its variable 'h'"});

        row("an If with no branches", "y = If(p)", {"y: If needs the attribute 'else_branch'", "'then_branch'"});
        row("a branch with too many results", ifWith("(float[2] r, float[2] s) { r = Neg(x) s = Neg(r) }"),
            {"y: Its then_branch must give 1 output, but gives 2."});
        row("a body with too few inputs, and a fault inside", loopWith(counts + "u = Neg(z) }", "x, x"),
            {"y: It carries 2 values, but has 1 output.", "y: Its body must take 4 inputs, but takes 3.",
             "u: 'z' is used, but nothing defines it. It lies in the body of the Loop 'y'."});
        row("a Scan of too many", "y = Scan <num_scan_inputs = 2, body = b (float h) => (float u) { u = Neg(h) }> (x)",
            {"y: It scans 2 of its 1 input."});

        row("a fault in a function", "y = local.f(x)", {"It lies in the function 'f' that 'y' calls."}, 16,
            functionHeader + "f (a) => (r) { r = Add(a, z) }");
        row("a dtype through a call", "y = local.f(half)", {"y: 'y' is declared as float32"}, 16,
            functionHeader + "f (a) => (r) { r = Neg(a) }");
        row("a call with too many inputs", "y = local.f(x, x)", {"y: The function 'f' has 1 input"}, 16,
            functionHeader + "f (a) => (r) { r = Neg(a) }");
    }

    void findsAllInOnnx() { compareFaults(); }

    void findsAllInTensorFlow_data()
    {
        addColumns();
        const auto node = [](const std::string &name, const std::string &op, const std::string &inputs,
                             const std::string &more = {}) {
            return " { name: '" + name + "' op: '" + op + "' input: [" + inputs + "] " + more + "}\n";
        };
        const auto row = [&node](const char *name, const std::string &rest, const Texts &faults) {
            QTest::newRow(name) << "node"
                                       + node("x", "Placeholder", "", "attr { key: 'dtype' value { type: DT_FLOAT } }")
                                       + "node" + node("p", "IsNan", "'x'") + rest
                                << faults;
        };
        const auto callOf = [&node](const std::string &argument, const std::string &body, const std::string &result) {
            return "node" + node("c", "f", argument)
                   + "library { function { signature { name: 'f' input_arg { name: 'a' type: DT_FLOAT } output_arg { "
                     "name: 'r' type: DT_FLOAT } } "
                   + body + " ret { key: 'r' value: '" + result + "' } } }";
        };

        row("each user of a dangling name, whatever dtype it wants",
            "node" + node("a", "Add", "'x', 'z'") + "node" + node("b", "LogicalNot", "'z'"),
            {"a: It uses 'z', but there is no node of that name.", "b: It uses 'z'"});
        row("a dangling control input", "node" + node("a", "Neg", "'x', '^z'"), {"a: It uses 'z'"});
        row("an output that is not there", "node" + node("a", "Neg", "'x:1'"), {"a: It uses output 1 of 'x'"});
        row("two dtypes for one, and not again at its users",
            "node" + node("a", "Add", "'x', 'p'") + "node" + node("b", "Mul", "'a', 'x'"),
            {"a: The input 'y' of Add must be float32, but 'p' is bool."});
        row("too few inputs, and a fault after that",
            "node" + node("a", "Add", "'x'") + "node" + node("b", "Mul", "'a', 'z'"),
            {"a: Add takes 2 inputs", "b: It uses 'z'"});
        row("a fault in a frame",
            "node" + node("e", "Enter", "'x'", "attr { key: 'frame_name' value { s: 'loop' } }") + "node"
                + node("a", "Add", "'e', 'z'"),
            {"a: It uses 'z', but there is no node of that name. It runs in the loop 'loop'."});
        row("a fault in a function", callOf("'x'", "node_def" + node("n", "Neg", "'z'"), "n:y:0"),
            {"It lies in the function 'f' that 'c' calls."});
        row("an argument of another dtype", callOf("'p'", "", "a"), {"c: Argument 0 of the function 'f' is float32"});
        row("a dangling result", callOf("'x'", "", "z"), {"c: In the function 'f': It uses 'z'"});
    }

    void findsAllInTensorFlow() { compareFaults(); }

    void warnsOfWhatOnlyOneJudgeRefuses()
    {
        onnx::ModelProto model = parsed("g (float x) => (float y) { y = Neg(a) a = Neg(x) }");
        for (onnx::NodeProto &node : *model.mutable_graph()->mutable_node())
            node.set_name("twin");
        const Diagnostics warnings = readBytes(model.SerializeAsString()).warnings;
        QCOMPARE(warnings.size(), 2U);
        VERIFY_CONTAINS(warnings[0].cause, "nodes are sorted");
        VERIFY_CONTAINS(warnings[1].cause, "the same name");
    }

    void hasSignaturesUpToTheLastCheckedOpset()
    {
        QVERIFY(findOnnxSignature(onnxOp("Loop", lastCheckedOpset)));
        QVERIFY(!findOnnxSignature(onnxOp("Loop", lastCheckedOpset + 1)));
    }

    void namesArgumentsByOpset()
    {
        const Graph graph = readBytes(onnxBytes("v, i = TopK(x, n) y = Sum(v, x)")).graph;
        QCOMPARE(inputLabel(nodeNamed(graph, "v"), 1), "K");
        QCOMPARE(outputLabel(nodeNamed(graph, "v"), 1), "Indices");
        QCOMPARE(inputLabel(nodeNamed(graph, "y"), 1), "data_0[1]");
        QCOMPARE(onnxArgumentName(onnxOp("Resize", 10), false, 1), "scales");
        QCOMPARE(onnxArgumentName(onnxOp("Resize", 11), false, 1), "roi");
    }
};

QTEST_APPLESS_MAIN(TestFaults)
#include "tst_faults.moc"
