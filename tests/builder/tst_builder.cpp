#include "core/builder/smart.h"
#include "core/graph/walk.h"
#include "core/ops/verifier.h"
#include "tests/support/conversions.h"
#include "tests/support/qtest_support.h"

using namespace switchyard;
using namespace switchyard::test;

Q_DECLARE_METATYPE(ControlForm)

namespace {

Feeds feed(int32_t n)
{
    return {{"n", Tensor::scalar(n)}};
}

ValueNest state(Value c, Value h)
{
    return ValueNest::map({{"state", ValueNest::map({{"h", h}, {"c", c}})}});
}

bool hasNodeUnder(const Graph &graph, const std::string &prefix)
{
    return std::ranges::any_of(nodesWithin(graph.root()),
                               [&](const Node *node) { return node->name.starts_with(prefix); });
}

ValueNest neverCalled()
{
    throw std::logic_error("a dead branch was called");
}

} // namespace

/// Every test runs in both forms.
class TestBuilder : public QObject {
    Q_OBJECT

private slots:
    void initTestCase_data()
    {
        QTest::addColumn<ControlForm>("form");
        QTest::newRow("regions") << ControlForm::Regions;
        QTest::newRow("switch and merge") << ControlForm::SwitchMerge;
    }

    void init()
    {
        QFETCH_GLOBAL(ControlForm, form);
        m_isDataflow = form == ControlForm::SwitchMerge;
        b = std::make_unique<GraphBuilder>(form);
        n = b->input("n", DType::Int32);
    }

    void nestsFlattenWithSortedKeys()
    {
        using Ints = Nest<int>;
        const Ints nest = Ints::map({{"z", 1}, {"a", Ints::list({2, Ints::map({{"h", 3}, {"c", 4}})})}});
        QCOMPARE(flatten(nest), (std::vector{2, 4, 3, 1}));
        QCOMPARE(leafPaths(nest), (std::vector<std::string>{"a.0", "a.1.c", "a.1.h", "z"}));
        QCOMPARE(unflattenLike(nest, std::vector<std::string>{"w", "x", "y", "z"})["a"][1]["h"].leaf(), "y");
        QCOMPARE(unflattenLike(Ints(0), std::vector{9}), Ints(9));
        QVERIFY_THROWS_EXCEPTION(api::Error, unflattenLike(nest, std::vector{1}));
    }

    void condOfASingleLeaf()
    {
        const Graph graph = finish(b->cond(above(0), times(2), times(-1), {}, "sign"));
        QCOMPARE(controlFlowOf(graph), m_isDataflow ? "4 Switch, 1 Merge" : "1 If");
        QVERIFY(hasNodeUnder(graph, "sign/"));
        QCOMPARE(outcomeOf(graph, feed(3)), "6");
        QCOMPARE(outcomeOf(graph, feed(-3)), "3");
    }

    void condOfAStructure()
    {
        const Prototype prototype = Prototype::map({{"state", Prototype::map({{"c", 0}, {"h", 0}})}});
        const Graph graph = finish(b->cond(
            above(0), [&] { return state(n, b->scalar(1.5F)); }, [&] { return state(b->scalar(9), b->scalar(2.5F)); },
            prototype));
        QCOMPARE(graph.outputNames, (std::vector<std::string>{"state.c", "state.h"}));
        QCOMPARE(outcomeOf(graph, feed(3)), "3; 1.5");
        QCOMPARE(outcomeOf(graph, feed(0)), "9; 2.5");
    }

    void branchesMustAgree()
    {
        const auto ints = [&] { return state(n, n); };
        VERIFY_CONTAINS(errorOf([&] { b->cond(above(0), ints, [&] { return state(n, b->scalar(1.0F)); }); }),
                        "At 'state.h', the true branch has int32, but the false branch has float32");
        VERIFY_CONTAINS(errorOf([&] { b->cond(above(0), ints, [&] { return ValueNest::map({{"state", n}}); }); }),
                        "At 'state', the true branch has a map of c, h, but the false branch has a single value");
        VERIFY_CONTAINS(errorOf([&] { b->cond(above(0), ints, ints, Prototype(0)); }),
                        "the prototype has a single value");
        VERIFY_CONTAINS(errorOf([&] { b->cond(n, ints, ints); }), "must be a scalar bool");
        QCOMPARE(outcomeOf(finish(n), feed(4)), "4");
    }

    void aValueCannotLeakOutOfABranch()
    {
        Value leaked;
        b->cond(above(0), [&] { return leaked = b->scalar(1); }, times(1));
        VERIFY_CONTAINS(errorOf([&] { b->op("Neg", {leaked}); }), "outside the branch");
    }

    void loopOfASingleLeaf()
    {
        const Graph graph = finish(doubling({.name = "grow"}));
        QCOMPARE(controlFlowOf(graph), m_isDataflow ? "1 Switch, 1 Merge, 2 Enter" : "1 While");
        QVERIFY(hasNodeUnder(graph, "grow/"));
        QCOMPARE(outcomeOf(graph, feed(100)), "128");
        QCOMPARE(outcomeOf(graph, feed(0)), "1");
    }

    void loopStopsAtItsMaximum()
    {
        const Graph graph = finish(doubling({.maximumIterations = b->scalar(3)}));
        QCOMPARE(outcomeOf(graph, feed(100)), "8");
        QCOMPARE(outcomeOf(graph, feed(3)), "4");
    }

    void loopOfAStructure()
    {
        const auto test = [&](const ValueNest &v) { return b->op("Less", {v["state"]["c"].leaf(), n}); };
        const auto add = [&](const ValueNest &v) {
            const Value c = v["state"]["c"].leaf();
            return state(b->op("AddV2", {c, b->scalar(1)}), b->op("AddV2", {v["state"]["h"].leaf(), c}));
        };
        const ValueNest start = state(b->scalar(0), b->scalar(0));
        VERIFY_CONTAINS(
            errorOf([&] { b->whileLoop(test, [&](const ValueNest &) { return state(n, b->scalar(true)); }, start); }),
            "At 'state.h', the loop's start has int32, but its body has bool");
        QCOMPARE(outcomeOf(finish(b->whileLoop(test, add, start)), feed(5)), "5; 10");
    }

    void smartConstantValues()
    {
        QCOMPARE(smartConstantValue(*b, true), true);
        QCOMPARE(smartConstantValue(*b, 0), false);
        QCOMPARE(smartConstantValue(*b, 1), true);
        QCOMPARE(smartConstantValue(*b, b->op("Less", {b->op("Rank", {n}), b->scalar(1)})), true);
        QCOMPARE(smartConstantValue(*b, above(0)), std::nullopt);
        VERIFY_CONTAINS(errorOf([&] { smartConstantValue(*b, 2); }), "2 is not a predicate");
        VERIFY_CONTAINS(errorOf([&] { smartConstantValue(*b, n); }), "It is int32");
    }

    void smartCondCallsOnlyWhatCanRun()
    {
        const ValueNest live = smartCond(*b, b->op("Identity", {b->scalar(false)}), neverCalled, times(3));
        VERIFY_CONTAINS(errorOf([&] { smartCond(*b, 2, neverCalled, neverCalled); }), "2 is not a predicate");
        const Graph graph = finish(ValueNest::list({live, smartCond(*b, above(0), times(1), times(5), "open")}));
        QVERIFY(hasNodeUnder(graph, "open/") && !hasNodeUnder(graph, "cond"));
        QCOMPARE(outcomeOf(graph, feed(-1)), "-3; -5");
    }

    void smartCaseEndsAtTheFirstConstantTrue()
    {
        const Graph graph =
            finish(smartCase(*b, {{false, neverCalled}, {above(5), times(1)}, {1, times(2)}, {above(0), neverCalled}},
                             {.otherwise = neverCalled, .name = "pick"}));
        QVERIFY(hasNodeUnder(graph, "pick/"));
        QCOMPARE(outcomeOf(graph, feed(6)), "6");
        QCOMPARE(outcomeOf(graph, feed(1)), "2");
    }

    void smartCaseWithNoDefaultFailsTheRun()
    {
        VERIFY_CONTAINS(errorOf([&] { smartCase(*b, {{0, neverCalled}}); }), "Give it a default");
        const Graph graph = finish(smartCase(*b, {{above(5), times(1)}, {above(0), times(2)}}));
        QCOMPARE(outcomeOf(graph, feed(6)), "6");
        QCOMPARE(outcomeOf(graph, feed(1)), "2");
        QCOMPARE(outcomeOf(graph, feed(0)), "error");
    }

    void exclusiveCaseRefusesTwoTruths()
    {
        VERIFY_CONTAINS(errorOf([&] { smartCase(*b, {{true, neverCalled}, {1, neverCalled}}, {.exclusive = true}); }),
                        "2 of its");
        const Graph graph = finish(smartCase(*b, {{above(5), times(1)}, {above(0), times(2)}}, {times(3), true}));
        QCOMPARE(outcomeOf(graph, feed(6)), "error");
        QCOMPARE(outcomeOf(graph, feed(1)), "2");
        QCOMPARE(outcomeOf(graph, feed(-1)), "-3");
    }

    void takeWhileStopsAtTheFirstFalse()
    {
        const DatasetValue all =
            b->slices(ValueNest::map({{"key", b->constant(Tensor::of<int32_t>({4}, {1, 2, 9, 1}))}}));
        VERIFY_CONTAINS(errorOf([&] { b->takeWhile(all, [](const ValueNest &e) { return e["key"].leaf(); }); }),
                        "scalar bool");
        const DatasetValue taken = b->takeWhile(all, [&](const ValueNest &element) {
            const auto isBelow = [&] { return b->op("Less", {element["key"].leaf(), n}); };
            return b->cond(above(0), isBelow, [&] { return b->scalar(true); }).leaf();
        });
        const Graph graph = finish(taken.handle);
        for (const auto &[limit, count] : {std::pair(5, 2), {1, 0}, {0, 4}})
            QCOMPARE(outcomeOf(graph, feed(limit)), "dataset of " + std::to_string(count));
    }

private:
    Value above(int32_t limit) { return b->op("Greater", {n, b->scalar(limit)}); }

    GraphBuilder::Branch times(int32_t factor)
    {
        return [this, factor] { return b->op("Mul", {n, b->scalar(factor)}); };
    }

    ValueNest doubling(const LoopOptions &options)
    {
        return b->whileLoop([&](const ValueNest &v) { return b->op("Less", {v.leaf(), n}); },
                            [&](const ValueNest &v) { return b->op("AddV2", {v.leaf(), v.leaf()}); }, b->scalar(1),
                            options);
    }

    Graph finish(const ValueNest &outputs)
    {
        Graph graph = b->finish(outputs);
        verifyGraph(graph);
        return graph;
    }

    std::unique_ptr<GraphBuilder> b;
    Value n;
    bool m_isDataflow = false;
};

QTEST_APPLESS_MAIN(TestBuilder)
#include "tst_builder.moc"
