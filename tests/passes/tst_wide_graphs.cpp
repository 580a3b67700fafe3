// Graphs that are so wide or so deep that a cheaper method takes over. tests/bench times them; these check the answers.

#include "core/analysis/deciding_inputs.h"
#include "core/diagram/layered_layout.h"
#include "core/graph/input_index.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/pipeline/provenance.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"

#include <fmt/format.h>

#include <algorithm>

using namespace switchyard;
using namespace switchyard::test;

namespace {

/// A frame of two trips, which takes its constants after `pivot`. Its body's pivot is NAME_i.
std::string frame(const std::string &name, const std::string &pivot = "")
{
    return fmt::format("{0}_zero = 0 {1}; {0}_two = 2 {1}; {0}_e = Enter {0}_zero @{0}; {0}_m = Merge {0}_e {0}_n;"
                       "{0}_limit = Enter {0}_two @@{0}; {0}_less = Less {0}_m {0}_limit; {0}_go = LoopCond {0}_less;"
                       "{0}_s = Switch {0}_m {0}_go; {0}_i = Identity {0}_s:1; {0}_one = 1 ^{0}_i;"
                       "{0}_add = Add {0}_i {0}_one; {0}_n = NextIteration {0}_add;",
                       name, pivot.empty() ? "" : "^" + pivot);
}

/// It is NAME in the body, and NAME_out after the loop.
std::string variable(const std::string &frame, const std::string &name, const std::string &first,
                     const std::string &next)
{
    return fmt::format("{1}_e = Enter {2} @{0}; {1}_m = Merge {1}_e {1}_n; {1}_s = Switch {1}_m {0}_go;"
                       "{1} = Identity {1}_s:1; {1}_n = NextIteration {3}; {1}_out = Exit {1}_s;",
                       frame, name, first, next);
}

std::string shapesOfOutputs(const std::string &shorthand, const std::vector<std::string> &outputs)
{
    const auto conversion = convert(modelFromShorthand(shorthand), {.outputs = outputs});
    std::string shapes;
    for (const Value &result : conversion->after().root().results)
        shapes += toString(result.type().shape);
    return shapes;
}

} // namespace

class TestWideGraphs : public QObject {
    Q_OBJECT

private slots:
    void shapeMovesDownDelayLine()
    {
        std::string graph = "x: float[2]; y: float[3];" + frame("w") + "other = Enter y @@w; new = Mul other t;"
                            + "t = Cast w_i DstT=DT_FLOAT; minus = Neg same;" + variable("w", "same", "x", "minus")
                            + variable("w", "v0", "x", "new");
        for (int k = 1; k <= 200; ++k)
            graph += fmt::format("sin{} = Sin v{};", k, k - 1)
                     + variable("w", fmt::format("v{}", k), "x", fmt::format("sin{}", k));
        QCOMPARE(shapesOfOutputs(graph, {"v200_out", "same_out"}), "[?][2]");
    }

    /// Only the outermost loop changes `a`, and last of all. The innermost captures it, and `b` hands it back out.
    void shapeMovesIntoNestedLoopsAndOut()
    {
        constexpr int depth = 60;
        std::string graph = "x: float[2]; y: float[3];" + frame("w0") + "other = Enter y @@w0;"
                            + variable("w0", "a", "x", "other") + "a0 = Identity a;"
                            + variable("w0", "b0", "x", "b1_out") + variable("w0", "c0", "x", "c1_out")
                            + "y0 = Identity other;";
        for (int k = 1; k <= depth; ++k) {
            const auto at = [k](const char *stem, int step = 0) { return stem + std::to_string(k + step); };
            graph += frame(at("w"), at("w", -1) + "_i")
                     + fmt::format("a{0} = Enter a{1} @@w{0}; y{0} = Enter y{1} @@w{0};", k, k - 1)
                     + variable(at("w"), at("b"), at("b", -1), k < depth ? at("b", 1) + "_out" : "of_a")
                     + variable(at("w"), at("c"), at("c", -1), k < depth ? at("c", 1) + "_out" : "of_y");
        }
        graph += fmt::format("of_a = Sin a{0} ^w{0}_i; of_y = Sin y{0} ^w{0}_i;", depth);
        QCOMPARE(shapesOfOutputs(graph, {"b0_out", "c0_out"}), "[?][?]");
    }

    void everyMergeOfWideCondLeadsToLaterStages()
    {
        constexpr int width = 200;
        std::string graph = "p: bool;";
        for (int k = 0; k < width; ++k)
            graph += fmt::format("x{0}: float; s{0} = Switch x{0} p; t{0} = Sin s{0}:1; m{0} = Merge s{0} t{0};", k);
        const auto model = modelFromShorthand(graph);
        for (const Stage stage : {Stage::Fitted, Stage::Onnx}) {
            ModelOptions options;
            options.fit.target = stage == Stage::Fitted ? "flat" : "";
            const auto conversion = convert(model, options, {.stages = {stage}});
            const Provenance provenance(conversion);
            for (const Node *node : nodesWithin(conversion->before().root()))
                QVERIFY2(!provenance.counterparts(node->id, stage).empty(), node->name.c_str());
        }
    }

    void searchesForDecidingInputsDoNotMix()
    {
        const auto conversion =
            convertChecked(modelFromShorthand("x: float; y: float; p: bool; s = Switch x p; t = Neg s:1; a = Merge s t;"
                                              "q = Less a y; s2 = Switch y q; t2 = Neg s2:1; b = Merge s2 t2;"));
        DecidingInputFinder finder(conversion->after());
        std::string names;
        for (int round = 0; round < 2; ++round) {
            for (const Node *node : nodesWithin(conversion->after().root())) {
                for (const DecidingInput &input :
                     isConditional(roleOf(*node)) ? finder.find(*node) : std::vector<DecidingInput>())
                    names += input.node->name;
            }
        }
        QCOMPARE(names, "pypxpypx");
    }

    void indexFindsInputsAsSearchDoes()
    {
        Graph graph = convertChecked(modelFromShorthand("a: float; b: float; c: float; d = Add a b; e = Add c d"))
                          ->before()
                          .clone();
        graph.inputs[0].name = "b:0";
        graph.inputs[2].name = "key";
        const InputIndex index(graph);
        for (const char *name : {"a", "a:0", "b", "b:0", "c", "key", "key:0", "key:1", "d"})
            QCOMPARE(index.meantBy(name), inputNamed(graph, name));
        QCOMPARE(index.withName("c"), nullptr);
    }

    void crowdIsLaidOutWithoutOverlap()
    {
        using namespace diagram;
        LayoutProblem problem = {.boxes = {{{300, 200}}}};
        for (int box = 1; box <= 600; ++box) {
            problem.boxes.push_back({{30.0 + box % 50, 20}});
            problem.edges.push_back({.from = box % 2 == 0 ? box : 0, .to = box % 2 == 0 ? 0 : box, .net = box});
        }
        const Layout layout = layOut(problem);
        const auto rectOf = [&](size_t box) {
            return Rect{layout.corners[box].x, layout.corners[box].y, problem.boxes[box].size.width,
                        problem.boxes[box].size.height};
        };
        for (size_t a = 0; a < problem.boxes.size(); ++a) {
            for (size_t b = 0; b < a; ++b)
                QVERIFY(rectOf(a).right() < rectOf(b).x || rectOf(b).right() < rectOf(a).x
                        || rectOf(a).bottom() < rectOf(b).y || rectOf(b).bottom() < rectOf(a).y);
        }
        for (const LayoutEdge &edge : problem.edges)
            QVERIFY(rectOf(edge.from).bottom() < rectOf(edge.to).y);
    }
};

QTEST_APPLESS_MAIN(TestWideGraphs)
#include "tst_wide_graphs.moc"
