// Unrolling, selects, lists and assumptions. The real runtimes judge them in tests/cases/flat and tests/interop.

#include "core/compare/verify.h"
#include "core/graph/walk.h"
#include "core/pipeline/report.h"
#include "core/pipeline/save_model.h"
#include "tests/formats/model_files.h"
#include "tests/formats/onnx_text.h"
#include "tests/support/conversions.h"

using namespace switchyard;
using namespace switchyard::test;

namespace {

const std::string inputs = "float[3] x, float[N,3] rows, int64 n, bool p";
const std::string constants = "int64 zero = {0}, int64 one = {1}, int64 three = {3}, int64 last = {-1}, bool yes = {1},"
                              "int64[1] axis0 = {0}, int64[2] pairs = {-1, 2}, int64 many = {100000000}";

/// A Loop named L that gives `outputs`. Its body has the counter i and the carried value v, and must give `next`.
std::string loop(const std::string &outputs, const std::string &arguments, const std::string &body,
                 const std::string &moreResults = "")
{
    return outputs + " = Loop<body = b (int64 i, bool c, float[] v) => (bool go, float[] next" + moreResults + ") { "
           + (body.find("go =") == std::string::npos ? "go = Identity(c) " : "") + body + " }>(" + arguments + ") ";
}

/// An If named C. Its branches must give `a` and `b`.
std::string branch(const std::string &output, const std::string &predicate, const std::string &first,
                   const std::string &second)
{
    return output + " = If<then_branch = t () => (float[] a) { " + first + " }, else_branch = e () => (float[] b) { "
           + second + " }>(" + predicate + ") ";
}

/// The parser cannot name a node or leave a type out.
void complete(onnx::GraphProto &graph, bool isRoot = false)
{
    for (auto *list : {graph.mutable_input(), graph.mutable_output()}) {
        for (onnx::ValueInfoProto &value : *list) {
            const auto &type = value.type().tensor_type();
            if (type.elem_type() == onnx::TensorProto::FLOAT && !(isRoot && list == graph.mutable_input()))
                value.clear_type();
        }
    }
    for (onnx::NodeProto &node : *graph.mutable_node()) {
        if (node.op_type() == "Loop" || node.op_type() == "If")
            node.set_name(node.op_type() == "Loop" ? "L" : "C");
        for (onnx::AttributeProto &attribute : *node.mutable_attribute()) {
            if (attribute.has_g())
                complete(*attribute.mutable_g());
        }
    }
}

std::shared_ptr<const Conversion> fitted(const std::string &nodes, ModelOptions options, int opset = 17)
{
    onnx::ModelProto model = parsed("g (" + inputs + ") => (float y) <" + constants + "> { " + nodes + " }", 8, opset);
    complete(*model.mutable_graph(), true);
    return convert(loadModel(Scratch().write("model.onnx", model.SerializeAsString())), options,
                   {.stages = {Stage::Fitted}, .verifiesPasses = true});
}

ModelOptions flat(std::map<std::string, int64_t> maxTrips = {}, std::map<std::string, std::string> takes = {})
{
    return {.fit = {.target = "flat", .maxTrips = std::move(maxTrips), .takes = std::move(takes)}};
}

std::string refusalsOf(const Conversion &conversion)
{
    std::string text;
    for (const Refusal &refusal : conversion.reportOf(Stage::Fitted).refusals)
        text += refusal.nodeName + ": " + refusal.cause + ". " + refusal.remedy.text() + "\n";
    return text;
}

std::vector<Setting> settingsAdvised(const Conversion &conversion)
{
    std::vector<Setting> settings;
    for (const Hint &hint : conversion.reportOf(Stage::Fitted).refusals.at(0).remedy.hints())
        settings.push_back(hint.setting);
    return settings;
}

Feeds feedsFor(const Graph &graph, int64_t n, int64_t rowCount, bool p)
{
    Tensor rows = Tensor::uninitialized(DType::Float32, {rowCount, 3});
    std::ranges::generate(rows.mutableValues<float>(), [next = 0.0F]() mutable { return next += 0.25F; });
    Feeds feeds = {{"x", Tensor::of<float>({3}, {0.5F, -1, 2})},
                   {"rows", rows},
                   {"n", Tensor::scalar(n)},
                   {"p", Tensor::scalar(p)}};
    std::erase_if(feeds,
                  [&](auto feed) { return std::ranges::count(graph.inputs, feed.first, &GraphInput::name) == 0; });
    return feeds;
}

/// For n and the number of rows both from 0 to 4, "=" where the values are the original's, "!" where an assumption is
/// broken, and "-" where the original fails. p is true if n is odd.
std::string outcomesOf(const Conversion &conversion)
{
    std::string marks;
    for (int64_t n = 0; n <= 4; ++n) {
        const auto outcome = [n](const Graph &graph) { return outcomeOf(graph, feedsFor(graph, n, n, n % 2 != 0)); };
        const std::string expected = outcome(conversion.before());
        const std::string actual = outcome(conversion.graph(Stage::Fitted));
        marks += expected.starts_with("error")                         ? "-"
                 : actual == expected || actual == expected + "; true" ? "="
                 : actual.ends_with("; false")                         ? "!"
                                                                       : "<" + actual + " is not " + expected + ">";
    }
    return marks;
}

const std::string doubling = "next = Add(v, v)";
const std::string rowCount = "s = Shape(rows) count = Gather(s, zero) ";
const std::string appending = "e = SequenceEmpty() l = Loop<body = b (int64 i, bool c, float[] v) => (bool go, float[] "
                              "next) { go = Identity(c) f = Cast<to = 1>(i) r = Mul(x, f) next = SequenceInsert(v, r) "
                              "}>(n, yes, e) m = SequenceInsert(l, x) ";

} // namespace

class TestFlatten : public QObject {
    Q_OBJECT

private slots:
    void keepsValues()
    {
        struct Row {
            std::string title;
            std::string nodes;
            ModelOptions options;
            std::string outcomes;
        };
        const Row rows[] = {
            {"exactly N trips hold", loop("y", "n, yes, x", doubling), flat({{"", 2}}), "===!!"},
            {"a bound of 0", loop("y", "n, yes, x", doubling), flat({{"L", 0}}), "=!!!!"},
            {"a bound needs no target", loop("y", "n, yes, x", doubling), {.fit = {.maxTrips = {{"", 3}}}}, "====!"},
            {"a count is no assumption", loop("y", "three, yes, x", doubling), flat({{"", 1}}), "====="},
            {"nor is a limit", loop("y", "three, yes, x", doubling + " go = Less(i, n)"), flat(), "====="},
            {"a dimension's bound",
             rowCount + loop("y", "count, yes, x", "r = Gather(rows, i) next = Add(v, r)"),
             {.dimensions = {{"N", {0, 3}}}, .fit = {.target = "flat"}},
             "====!"},
            {"a window past the end",
             rowCount
                 + loop("y", "count, yes, x",
                        "k = Unsqueeze(i, axis0) j = Add(k, one) w = Slice(rows, k, j) "
                        "r = Squeeze(w, axis0) next = Add(v, r)"),
             flat({{"", 4}}), "====="},
            {"a loop that is not reached", branch("y", "p", loop("a", "n, yes, x", doubling), "b = Neg(x)"),
             flat({{"", 1}}), "===!="},
            {"rows", loop("u, y", "n, yes, x", doubling + " r = Neg(v)", ", float[] r"), flat({{"", 3}}), "====!"},
            {"an empty value as wide as the mark of an unwritten slot",
             "k = Constant<value_ints = [0, 2147483633]>() wide = ConstantOfShape(k) "
                 + loop("u", "n, yes, wide", "next = Neg(rows)") + "s = Shape(u) y = Cast<to = 1>(s)",
             flat({{"", 3}}), "====!"},
            {"the first of what a mask keeps",
             "z = Cast<to = 1>(n) m = Greater(x, z) top = ReduceMax<keepdims = 0>(x) q = Greater(top, z) "
             "kept = Compress<axis = 0>(x, m) k = Constant<value_ints = [1]>() "
                 + branch("y", "q", "w = Slice(kept, axis0, k) a = Squeeze(w, axis0)", "b = Neg(z)"),
             flat(), "====="},
            {"a size below 0",
             "q = Less(one, n) "
                 + branch("y", "q",
                          "k = Sub(n, one) s = Unsqueeze(k, axis0) z = ConstantOfShape(s) "
                          "t = ReduceSum<keepdims = 0>(z) a = Add(x, t)",
                          "b = Neg(x)"),
             flat(), "====="},
            {"the largest of no rows",
             rowCount + "q = Less(zero, count) "
                 + branch("y", "q", "k = ArgMax<keepdims = 0>(rows) a = Cast<to = 1>(k)", "b = Neg(x)"),
             flat(), "====="},
            {"a branch that is taken still finishes",
             "q = Less(n, three) " + branch("y", "q", "a = Gather(x, n)", "b = Neg(x)"), flat({}, {{"C", "then"}}),
             "===!!"},
            {"a branch after which all fails",
             rowCount + "q = Equal(count, one) " + branch("z", "q", "a = Squeeze(rows, axis0)", "b = Identity(rows)")
                 + "y = Concat<axis = 0>(z, x)",
             flat(), "-=---"},
            {"a list's last item", appending + "k = Add(last, last) y = SequenceAt(m, k)", flat({{"", 3}}), "-===!"},
            {"a list end to end", appending + "y = ConcatFromSequence<axis = 0>(m)", flat({{"", 4}}), "====="},
            {"places that only the run knows",
             "l = SequenceConstruct(x, rows, x) m = SequenceErase(l, n) k = SequenceInsert(m, rows, n) "
             "y = SequenceAt(k, one)",
             flat(), "===--"},
            {"an optional",
             branch("o", "p", "a = Optional(x)", "t = Neg(x) b = Optional(t)") + "y = OptionalGetElement(o)", flat(),
             "====="},
            {"a map",
             "l = SequenceConstruct(x, x) m = SequenceMap<body = b (float[] u, float[] w) => (float[] t) "
             "{ t = Add(u, w) }>(l, rows) y = ConcatFromSequence<axis = 0>(m)",
             flat(), "====="}};
        for (const Row &row : rows) {
            const auto conversion = fitted(row.nodes, row.options);
            const std::string where = row.title + ": ";
            QCOMPARE(where + refusalsOf(*conversion), where);
            QCOMPARE(where + controlFlowOf(conversion->graph(Stage::Fitted)), where + controlFlowOf(Graph()));
            QCOMPARE(where + outcomesOf(*conversion), where + row.outcomes);
        }
    }

    void saysWhatStays()
    {
        using enum Setting;
        struct Row {
            std::string nodes;
            ModelOptions options;
            std::string cause;
            std::vector<Setting> settings;
        };
        const Row rows[] = {
            {loop("y", "n, yes, x", doubling), flat(), "its number of trips is not known", {MaxTrips, Pin, Split}},
            {rowCount + loop("y", "count, yes, x", doubling), flat(), "is not known", {MaxTrips, Dimension, Split}},
            {loop("y", "many, yes, x", doubling), flat(), "would pass the limit of 1000000 nodes", {MaxNodes, Split}},
            {branch("y", "p", "a = Neg(x)", "b = Neg(rows)"), flat(), "is [3] in then but [?,3] in else", {Take, Pin}},
            {branch("y", "p", "a = Reshape(x, pairs)", "b = Neg(rows)"),
             flat(),
             "no harmless input is known",
             {Take, Pin}},
            {"k = Constant<value = float[4] {1, 2, 3, 4}>() w = Constant<value_ints = [1]>() "
                 + loop("y", "n, yes, k", "r = Reshape(v, pairs) next = ReduceSum<keepdims = 0>(r, w)"),
             flat({{"", 3}}),
             "If it never comes that far",
             {MaxTrips, Pin, Split}},
            {"l = SplitToSequence<keepdims = 0>(x, one) y = SequenceAt(l, n)",
             flat(),
             "no tensor op can stand for the SplitToSequence",
             {Outputs}},
            {"y = SequenceConstruct(x, x)", flat(), "the list itself is an output", {Outputs}}};
        for (const Row &row : rows) {
            const auto conversion = fitted(row.nodes, row.options);
            QVERIFY2(refusalsOf(*conversion).find(row.cause) != std::string::npos, refusalsOf(*conversion).c_str());
            QVERIFY2(settingsAdvised(*conversion) == row.settings, refusalsOf(*conversion).c_str());
            QVERIFY(conversion->after().find(conversion->reportOf(Stage::Fitted).refusals[0].node));
        }
    }

    /// Unguarded, each of these would fail in a branch that was not taken, or in a trip after the end.
    void standInsSaveWhatNeedsSizes()
    {
        const auto guarded = [](const std::string &nodes) {
            return branch("y", "q", nodes + " a = ReduceSum<keepdims = 0>(u)", "b = Cast<to = 1>(zero)");
        };
        const auto trips = [](const std::string &first, const std::string &body) {
            return loop("y", "n, yes, " + first, body);
        };
        const std::string vectors = "v1 = Constant<value_ints = [1]>() v2 = Constant<value_ints = [2]>() "
                                    "v3 = Constant<value_ints = [3]>() line = ReduceSum<keepdims = 0>(rows, v1) ";
        const std::string counted = rowCount + "q = Less(one, count) ";
        const std::string masked = "h = Cast<to = 1>(n) z = Neg(h) m = Greater(x, z) f = Cast<to = 1>(m) "
                                   "t = ReduceSum<keepdims = 0>(f) q = Less(one, n) kept = Compress<axis = 0>(x, m) ";
        const std::string image = "k = Constant<value_ints = [0, 1]>() image = Unsqueeze(line, k) ";
        const std::pair<std::string, std::string> rows[] = {
            {"Expand", counted + guarded("u = Expand(line, v3)")},
            {"Resize", counted + guarded("u = Resize(line, , , v3)")},
            {"Reshape", counted + guarded("k = Constant<value_ints = [0, -1]>() u = Reshape(line, k)")},
            {"LayerNormalization", counted + guarded("u = LayerNormalization(line, x)")},
            {"GlobalMaxPool", counted + image + guarded("u = GlobalMaxPool(image)")},
            {"Pad", counted + guarded("k = Constant<value_ints = [-1, -1]>() u = Pad(line, k)")},
            {"GatherElements",
             counted + guarded("k = Constant<value = int64[2,1] {0, 1}>() u = GatherElements<axis = 1>(rows, k)")},
            {"OneHot", counted + guarded("k = Constant<value_floats = [0.0, 1.0]>() u = OneHot(axis0, count, k)")},
            {"TopK", masked + guarded("u, k = TopK(kept, v1)")},
            {"Add", masked + guarded("u = Add(kept, x)")},
            {"TopK", rowCount + "f = Cast<to = 1>(count) z = Cast<to = 1>(one) q = Less(z, f) "
                         + guarded("u, k = TopK(line, v2)")},
            {"Resize", "q = Identity(p) k = Slice(x, axis0, v1) " + guarded("u = Resize(x, , k)")},
            {"Add of what no condition tests", "q = Equal(n, three) " + guarded("u = Add(line, x)")},
            {"TopK of what a loop has grown", "e = Slice(x, axis0, axis0) "
                                                  + loop("grown", "n, yes, e", "next = Concat<axis = 0>(v, x)")
                                                  + "q = Identity(p) " + guarded("u, k = TopK(grown, v2)")},
            {"Reshape", trips("line", "r = Reshape(v, pairs) next = ReduceSum<keepdims = 0>(r, v1)")},
            {"Conv", image + "w = Unsqueeze(x, k) " + trips("image", "next = Conv(v, w)")},
            {"Add", "k = Constant<value_ints = [6]>() "
                        + trips("x", "j = Mul(i, k) e = Add(j, k) w = Slice(line, j, e, axis0, v2) next = Add(v, w)")}};
        for (const auto &[op, nodes] : rows) {
            const auto conversion = fitted(vectors + nodes, flat({{"", 3}}));
            QCOMPARE(op + ": " + refusalsOf(*conversion), op + ": ");
            const std::string outcomes = outcomesOf(*conversion);
            QVERIFY2(outcomes.find('<') == std::string::npos && outcomes.starts_with('='), (op + outcomes).c_str());
        }
    }

    void runsThatBreakAnAssumptionOfSizesFinish()
    {
        const auto bounded = [](int64_t lowest, int64_t highest) {
            ModelOptions options = flat();
            options.dimensions = {{"N", {lowest, highest}}};
            return options;
        };
        const auto ifAny = [](const std::string &first) {
            return rowCount + "any = Greater(count, zero) " + branch("y", "any", first, "b = Neg(x)");
        };
        const std::string first = ifAny("a = Gather(rows, zero)");
        const std::string best = ifAny("k = Unsqueeze(one, axis0) top, at = TopK<axis = 0>(rows, k) "
                                       "a = Squeeze(top, axis0)");
        const std::string share = ifAny("q = Div(three, count) f = Cast<to = 1>(q) a = Mul(x, f)");
        // It is the op after the conditional that needs three rows.
        const std::string cut =
            rowCount + "enough = GreaterOrEqual(count, three) end = Unsqueeze(three, axis0) "
            + branch("m", "enough", "a = Slice(rows, axis0, end)", "to = Concat<axis = 0>(end, end) b = Expand(x, to)")
            + "y = MatMul(x, m)";
        const std::string squeezed =
            rowCount + "isOne = Equal(count, one) " + branch("y", "isOne", "a = Squeeze(rows, axis0)", "b = Neg(rows)");
        const std::string divided = rowCount
                                    + "any = Greater(count, zero) d = Where(any, count, one) "
                                      "q = Div(three, d) y = Cast<to = 1>(q)";
        const std::tuple<std::string, ModelOptions, std::string> rows[] = {
            {first, bounded(1, 3), "!===!"},
            {best, bounded(1, 9), "!===="},
            {share, bounded(1, 9), "!===="},
            {divided, bounded(1, 9), "!===="},
            {cut, bounded(3, 9), "!!!=="},
            {cut, flat({}, {{"C", "then"}}), "!!!=="},
            {best, flat({}, {{"C", "then"}}), "!===="},
            {squeezed, flat({}, {{"C", "then"}}), "!=!!!"},
            {appending + "y = SequenceAt(m, n)", flat({{"", 2}}), "===!!"}};
        for (const auto &[nodes, options, outcomes] : rows) {
            const auto conversion = fitted(nodes, options);
            QCOMPARE(refusalsOf(*conversion), "");
            QCOMPARE(outcomesOf(*conversion), outcomes);
        }
    }

    void dropoutThatIsNotTakenDropsNothing()
    {
        const auto conversion =
            fitted("k = Cast<to = 1>(n) " + branch("y", "p", "a = Dropout(x, k, yes)", "b = Neg(x)"), flat());
        const Graph &graph = conversion->graph(Stage::Fitted);
        QCOMPARE(outcomeOf(graph, feedsFor(graph, 1, 0, false)),
                 outcomeOf(conversion->before(), feedsFor(conversion->before(), 1, 0, false)));
        QCOMPARE(countOps(graph).at("Where"), 2);
    }

    void wrongNamesAreErrors()
    {
        const auto errorOf = [](const ModelOptions &options) -> std::string {
            try {
                fitted(branch("y", "p", loop("a", "n, yes, x", doubling), "b = Neg(x)"), options);
            } catch (const Error &error) {
                return error.diagnostic().cause
                       + error.diagnostic().remedy.text().substr(error.diagnostic().remedy.text().find(','));
            }
            return {};
        };
        QCOMPARE(errorOf(flat({{"C", 1}})), "No loop is named 'C'., name one of 'L'.");
        QCOMPARE(errorOf(flat({}, {{"D", "then"}})), "No conditional is named 'D'., name one of 'C'.");
        QCOMPARE(errorOf(flat({}, {{"C", "1"}})), "It has no branch '1'., name one of 'then' and 'else'.");
    }

    void keptLoopStacksWhatItAppends()
    {
        const auto conversion =
            fitted(appending + "y = ConcatFromSequence<axis = 1, new_axis = 1>(m)", {.fit = {.target = "tensorrt"}});
        QCOMPARE(refusalsOf(*conversion), "");
        QCOMPARE(countOps(conversion->graph(Stage::Fitted)).at("Loop"), 1);
        QCOMPARE(outcomesOf(*conversion), "=====");
    }

    void keptLoopReportsTheBranchAssumedInIt()
    {
        const auto conversion = fitted(
            loop("u, y", "n, yes, x",
                 "q = Less(i, three) r = Neg(v) " + branch("next", "q", "a = Add(v, v)", "b = Neg(v)"), ", float[] r"),
            {.fit = {.takes = {{"C", "then"}}}});
        QCOMPARE(countOps(conversion->graph(Stage::Fitted)).at("Loop"), 1);
        QCOMPARE(outcomesOf(*conversion), "====!");
    }

    void copiesKnowTheirTripsAndShareWeights()
    {
        const auto conversion =
            fitted(loop("y", "three, yes, x", "w = Constant<value = float[3] {1, 2, 3}>() next = Mul(v, w)"), flat());
        std::string copies;
        for (const Node *node : conversion->graph(Stage::Fitted).root().nodes) {
            for (const UnrolledTrip &trip : node->trips)
                copies += conversion->after().find(trip.loop)->name + " " + std::to_string(trip.iteration) + " "
                          + conversion->before().find(node->origins.at(0))->op.name() + " " + node->name + "; ";
        }
        QCOMPARE(copies, "L 0 Mul L/trip_0/next; L 1 Mul L/trip_1/next; L 2 Mul L/trip_2/next; ");
        QCOMPARE(countOps(conversion->graph(Stage::Fitted)).at("Constant"), 1);
        QVERIFY(conversion->reportOf(Stage::Fitted).has(RewriteKind::Unrolled));
    }

    void drawsDifferByTripAndLineUp()
    {
        const auto conversion =
            fitted(loop("y", "n, yes, x", "r = RandomUniformLike<seed = 1.0>(v) next = Add(v, r)"), flat({{"", 3}}));
        std::set<float> seeds;
        for (const Node *node : conversion->graph(Stage::Fitted).root().nodes) {
            if (opOf(*node).isRandom)
                seeds.insert(node->attribute<float>("seed"));
        }
        QCOMPARE(seeds.size(), 3);
        QCOMPARE(outcomesOf(*conversion), "====!");
        const Scratch scratch;
        saveModel(*conversion, scratch.write("flat.onnx", ""), {.verify = true});
    }

    void verifySkipsWhatBreaksAssumptions()
    {
        const auto conversion =
            fitted(rowCount + loop("y", "count, yes, x", "r = Gather(rows, i) next = Add(v, r)"), flat({{"", 2}}));
        const Graph &result = conversion->graph(Stage::Fitted);
        const Verdict verdict = verifyGraphs(conversion->before(), result);
        QVERIFY(!verdict.problem() && verdict.uncompared.empty() && verdict.unreached.empty());
        QVERIFY(verdict.agreedCount > 0 && verdict.skippedCount() > 0);
        const Verdict ofBroken =
            verifyGraphs(conversion->before(), result, {.feeds = {feedsFor(conversion->before(), 0, 3, true)}});
        QVERIFY(ofBroken.failure && ofBroken.failure->cause.find("break what") != std::string::npos);
    }
};

QTEST_APPLESS_MAIN(TestFlatten)
#include "tst_flatten.moc"
