#include "core/dialects/onnx/onnx_dialect.h"
#include "core/ops/verifier.h"
#include "tests/graph/small_graph.h"
#include "tests/support/qtest_support.h"

using namespace switchyard;
using test::SmallGraph;

namespace {

using Change = void (*)(SmallGraph &);

/// Makes the While an ONNX Scan with the same input and body.
void makeScan(SmallGraph &g, int64_t scannedCount)
{
    g.loop.op = onnxOp("Scan", 16);
    g.loop.signature = nullptr;
    g.loop.attributes = {{"num_scan_inputs", scannedCount}};
    g.loop.regions = {&g.body};
}

} // namespace

class TestVerifier : public QObject {
    Q_OBJECT

private slots:
    void accepts_data()
    {
        QTest::addColumn<Change>("change");
        const auto row = [](const char *name, Change change) { QTest::newRow(name) << change; };
        row("the graph as it is", [](SmallGraph &) {});
        row("a dtype that is not known", [](SmallGraph &g) { g.next.outputs[0].dtype = DType::Unknown; });
        row("a control result", [](SmallGraph &g) { g.thenBranch.controlResults = {&g.inner}; });
        row("an edge back from a NextIteration", [](SmallGraph &g) {
            setTensorFlowOp(g.b, "NextIteration");
            g.a.inputs[0] = g.b.output();
        });
        row("an absent input in ONNX", [](SmallGraph &g) {
            g.graph.dialect = &onnxDialect();
            g.b.inputs[0] = {};
        });
    }

    void accepts()
    {
        QFETCH(Change, change);
        SmallGraph g;
        change(g);
        QCOMPARE(test::errorOf([&] { checkWellFormed(g.graph); }), "");
    }

    void refuses_data()
    {
        QTest::addColumn<QString>("node");
        QTest::addColumn<QString>("cause");
        QTest::addColumn<Change>("damage");
        const auto row = [](const char *name, const char *node, const char *cause, Change damage) {
            QTest::newRow(name) << node << cause << damage;
        };

        row("a wrong parent", "a", "wrong region", [](SmallGraph &g) { g.a.parent = &g.body; });
        row("a node listed twice", "a", "listed twice", [](SmallGraph &g) { g.root.nodes.push_back(&g.a); });
        row("a wrong owner", "choice", "another owner", [](SmallGraph &g) { g.thenBranch.owner = &g.loop; });
        row("an op among the parameters", "next", "no parameter", [](SmallGraph &g) { g.body.parameters = {&g.next}; });
        row("too many output names", "a", "names the wrong", [](SmallGraph &g) { g.a.outputNames = {"u", "v"}; });

        row("an absent input", "b", "input is missing", [](SmallGraph &g) { g.b.inputs[0] = {}; });
        row("a use of a later node", "a", "uses 'b'", [](SmallGraph &g) { g.a.inputs[0] = g.b.output(); });
        row("a use of a removed node", "b", "uses 'a'", [](SmallGraph &g) {
            std::erase(g.root.nodes, &g.a);
            markRemoved(g.a);
        });
        row("a use from outside the region", "loop", "uses 'inner'",
            [](SmallGraph &g) { g.loop.inputs[0] = g.inner.output(); });
        row("a use from the other branch", "choice", "uses 'inner'",
            [](SmallGraph &g) { g.elseBranch.results[0] = g.inner.output(); });
        row("a use of the owner", "inner", "uses 'choice'",
            [](SmallGraph &g) { g.inner.inputs[0] = g.choice.output(); });
        row("an output past the last", "b", "not there", [](SmallGraph &g) { g.b.inputs[0].index = 1; });
        row("an absent result", "choice", "result is missing", [](SmallGraph &g) { g.thenBranch.results[0] = {}; });

        row("a control edge from a later node", "a", "control input 'b'",
            [](SmallGraph &g) { g.a.controlInputs = {&g.b}; });
        row("a control edge into a region", "inner", "control input 'a'",
            [](SmallGraph &g) { g.inner.controlInputs = {&g.a}; });
        row("a control edge from a parameter", "next", "control input 'carried'",
            [](SmallGraph &g) { g.next.controlInputs = {&g.carried}; });
        row("a control result of another region", "inner", "control result",
            [](SmallGraph &g) { g.root.controlResults = {&g.inner}; });

        row("an If with one branch", "choice", "two branches", [](SmallGraph &g) { g.choice.regions.pop_back(); });
        row("an If with no predicate", "choice", "wrong inputs", [](SmallGraph &g) { g.choice.inputs.clear(); });
        row("a Call with an input", "choice", "wrong inputs",
            [](SmallGraph &g) { setTensorFlowOp(g.choice, "PartitionedCall"); });
        row("a branch with a parameter", "choice", "has parameters",
            [](SmallGraph &g) { g.graph.addParameter(g.elseBranch, "extra", g.number); });
        row("a branch with no result", "choice", "number of results",
            [](SmallGraph &g) { g.elseBranch.results.clear(); });
        row("a branch of another dtype", "choice", "in one place",
            [](SmallGraph &g) { g.elseBranch.results[0] = g.p.output(); });

        row("a While with no body", "loop", "wrong regions", [](SmallGraph &g) { g.loop.regions.pop_back(); });
        row("a body with no result", "loop", "differ in number", [](SmallGraph &g) { g.body.results.clear(); });
        row("a condition with no result", "loop", "wrong number of values",
            [](SmallGraph &g) { g.condition.results.clear(); });
        row("a Scan that scans nothing", "loop", "scan input", [](SmallGraph &g) { makeScan(g, 0); });
        row("a Scan of an absent input", "loop", "no first value", [](SmallGraph &g) {
            makeScan(g, 1);
            g.graph.dialect = &onnxDialect();
            g.loop.inputs[0] = {};
        });
        row("a parameter of another dtype", "loop", "in one place",
            [](SmallGraph &g) { g.carried.outputs[0].dtype = DType::Bool; });
        row("a next value of another dtype", "loop", "in one place",
            [](SmallGraph &g) { g.body.results[0] = g.p.output(); });
        row("a last value of another dtype", "loop", "in one place",
            [](SmallGraph &g) { g.loop.outputs[0].dtype = DType::Bool; });

        row("an output with no name", "", "their names", [](SmallGraph &g) { g.graph.outputNames.clear(); });
        row("an op among the inputs", "a", "no input", [](SmallGraph &g) { g.graph.inputs[0].node = &g.a; });
    }

    void refuses()
    {
        QFETCH(QString, node);
        QFETCH(QString, cause);
        QFETCH(Change, damage);
        SmallGraph g;
        damage(g);
        try {
            checkWellFormed(g.graph);
            QFAIL("It was accepted.");
        } catch (const Error &error) {
            QCOMPARE(error.diagnostic().node, node.toStdString());
            VERIFY_CONTAINS(error.diagnostic().cause, cause.toStdString());
        }
    }
};

QTEST_APPLESS_MAIN(TestVerifier)
#include "tst_verifier.moc"
