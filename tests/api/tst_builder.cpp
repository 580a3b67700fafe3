#include "tests/api/api_checks.h"

#include <QTemporaryDir>

using namespace switchyard::api;
using switchyard::test::refusalOf;
using switchyard::test::textOf;

Q_DECLARE_METATYPE(ControlForm)

namespace {

/// The outputs, or the first sentence of an error's cause. Converting must not change that.
std::string outcomeOf(const Conversion &graph, int32_t n)
{
    const auto outcomeIn = [&](Stage stage) -> std::string {
        try {
            return textOf(graph.run({{"n", n}}, {.stage = stage}));
        } catch (const Error &error) {
            return error.diagnostic().cause.substr(0, error.diagnostic().cause.find(". "));
        }
    };
    const std::string before = outcomeIn(Stage::Before);
    return before == outcomeIn(Stage::After) ? before : before + ", but after converting " + outcomeIn(Stage::After);
}

/// "1 Switch, 1 Merge", as it was built.
std::string controlFlowOf(const Conversion &graph)
{
    std::map<std::string, int64_t> counts = graph.opCounts(Stage::Before);
    std::string text;
    for (const std::string op : {"If", "While", "Switch", "Merge", "Enter"})
        text += counts[op] ? (text.empty() ? "" : ", ") + std::to_string(counts[op]) + " " + op : "";
    return text;
}

ValueNest state(const Value &c, const Value &h)
{
    return ValueNest::map({{"state", ValueNest::map({{"h", h}, {"c", c}})}});
}

bool hasNodeUnder(const Conversion &graph, const std::string &prefix)
{
    return graph.svg({.stages = {Stage::Before}, .expand = 9}).find(">" + prefix) != std::string::npos;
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
        VERIFY_CONTAINS(refusalOf([&] { unflattenLike(nest, std::vector{1}); }), "holds 4 values, but 1");
    }

    void condOfASingleLeaf()
    {
        const Conversion graph = finish(b->cond(above(0), times(2), times(-1), {}, "sign"));
        QCOMPARE(controlFlowOf(graph), m_isDataflow ? "4 Switch, 1 Merge" : "1 If");
        QVERIFY(hasNodeUnder(graph, "sign/"));
        QCOMPARE(outcomeOf(graph, 3), "6");
        QCOMPARE(outcomeOf(graph, -3), "3");
    }

    void condOfAStructure()
    {
        const Prototype prototype = Prototype::map({{"state", Prototype::map({{"c", 0}, {"h", 0}})}});
        const Conversion graph = finish(b->cond(
            above(0), [&] { return state(n, b->constant(1.5F)); },
            [&] { return state(b->constant(9), b->constant(2.5F)); }, prototype));
        QCOMPARE(graph.run({{"n", 3}}).at("state.h"), Tensor(1.5F));
        QCOMPARE(outcomeOf(graph, 3), "3; 1.5");
        QCOMPARE(outcomeOf(graph, 0), "9; 2.5");
    }

    void branchesMustAgree()
    {
        const auto ints = [&] { return state(n, n); };
        VERIFY_CONTAINS(refusalOf([&] { b->cond(above(0), ints, [&] { return state(n, b->constant(1.0F)); }); }),
                        "At 'state.h', the true branch has int32, but the false branch has float32");
        VERIFY_CONTAINS(refusalOf([&] { b->cond(above(0), ints, [&] { return ValueNest::map({{"state", n}}); }); }),
                        "At 'state', the true branch has a map of c, h, but the false branch has a single value");
        VERIFY_CONTAINS(refusalOf([&] { b->cond(above(0), ints, ints, Prototype(0)); }),
                        "the prototype has a single value");
        VERIFY_CONTAINS(refusalOf([&] { b->cond(n, ints, ints); }), "must be a scalar bool");
        QCOMPARE(outcomeOf(finish(n), 4), "4");
    }

    void aValueCannotLeakOutOfABranch()
    {
        Value leaked;
        b->cond(above(0), [&] { return leaked = b->constant(1); }, times(1));
        VERIFY_CONTAINS(refusalOf([&] { b->op("Neg", {leaked}); }), "outside the branch");
    }

    void aValueBelongsToOneGraph()
    {
        VERIFY_CONTAINS(refusalOf([&] { GraphBuilder().op("Neg", {n}); }), "belongs to another builder");
        VERIFY_CONTAINS(refusalOf([&] { b->op("Neg", {Value()}); }), "an empty one was given");
        VERIFY_CONTAINS(refusalOf([&] { b->cond(above(0), times(1), {}); }), "an empty one was given");
        finish(n);
        VERIFY_CONTAINS(refusalOf([&] { b->op("Neg", {n}); }), "a graph that is finished");
        QCOMPARE(n.name(), "n");
    }

    void aNameStandsForOneTensor()
    {
        const Value negated = b->op("Neg", {n});
        VERIFY_CONTAINS(refusalOf([&] { b->finish(ValueNest::map({{"n", negated}})); }), "the name of an input");
        VERIFY_CONTAINS(refusalOf([&] { b->finish(ValueNest::map({{"a.0", n}, {"a", ValueNest::list({negated})}})); }),
                        "The output 'a.0'");
        VERIFY_CONTAINS(refusalOf([&] { b->finish({}); }), "at least one output");
        VERIFY_CONTAINS(refusalOf([&] { b->input("", DType::Int32); }), "a name of its own");
        QCOMPARE(outcomeOf(finish(ValueNest::map({{"Neg", n}, {"m", negated}, {"n", n}})), 2), "2; -2; 2");
    }

    void theCallersExceptionPassesThrough()
    {
        QVERIFY_THROWS_EXCEPTION(std::logic_error, b->cond(above(0), times(1), neverCalled));
        QCOMPARE(outcomeOf(finish(times(2)()), 4), "8");
    }

    void opsTakeAttributes()
    {
        const Value row = b->op("Pack", {n, times(3)().leaf(), times(2)().leaf()}, {{"axis", 0}});
        const Values top = b->node("TopKV2", {row, b->constant(2)}, {{"sorted", true}});
        QCOMPARE(top.at(1).shape(), Shape{2});
        const Value real = b->op("Cast", {b->op("Neg", {top[0]})}, {{"DstT", DType::Float32}});
        QCOMPARE(outcomeOf(finish(b->op("LeakyRelu", {real}, {{"alpha", 0.5}})), 1), "[-1.5, -1]");
    }

    void opsTakeListsOfAttributes()
    {
        const Value image = b->constant(Tensor({1, 2, 2, 1}, {1.F, 4.F, 3.F, 2.F}));
        const Value pooled = b->op("MaxPool", {image},
                                   {{"ksize", Dims{1, 2, 2, 1}}, {"strides", Dims{1, 1, 1, 1}}, {"padding", "VALID"}});
        const Value bucket = b->op("Bucketize", {pooled}, {{"boundaries", std::vector{0.F, 3.5F, 9.F}}});
        const Value shaped = b->op("EnsureShape", {bucket}, {{"shape", Shape{1, -1, 1, 1}}});
        QCOMPARE(outcomeOf(finish(b->op("IdentityN", {shaped}, {{"T", std::vector{DType::Int32}}})), 0), "[[[[2]]]]");
    }

    void opsAreChecked()
    {
        VERIFY_CONTAINS(refusalOf([&] { b->op("Addv2", {n, n}); }), "Did you mean 'AddV2'");
        VERIFY_CONTAINS(refusalOf([&] { b->op("AddV2", {n, b->constant(1.0F)}); }), "must be int32");
        VERIFY_CONTAINS(refusalOf([&] { b->op("Pack", {n}, {{"axes", 0}}); }), "no attribute 'axes'");
        VERIFY_CONTAINS(refusalOf([&] { b->op("Pack", {n}, {{"axis", 0.5}}); }), "'axis', of the type int");
        VERIFY_CONTAINS(refusalOf([&] { b->op("Const", {}); }), "constant()");
        VERIFY_CONTAINS(refusalOf([&] { b->slices({}); }), "nothing to slice");
        VERIFY_CONTAINS(refusalOf([&] { b->op("Cast", {n}); }), "needs the attribute 'DstT'");
    }

    void loopOfASingleLeaf()
    {
        const Conversion graph = finish(doubling({.name = "grow"}));
        QCOMPARE(controlFlowOf(graph), m_isDataflow ? "1 Switch, 1 Merge, 2 Enter" : "1 While");
        QVERIFY(hasNodeUnder(graph, "grow/"));
        QCOMPARE(outcomeOf(graph, 100), "128");
        QCOMPARE(outcomeOf(graph, 0), "1");
    }

    void loopStopsAtItsMaximum()
    {
        const Conversion graph = finish(doubling({.maximumIterations = b->constant(3)}));
        QCOMPARE(outcomeOf(graph, 100), "8");
        QCOMPARE(outcomeOf(graph, 3), "4");
    }

    void loopOfAStructure()
    {
        const auto test = [&](const ValueNest &v) { return b->op("Less", {v["state"]["c"].leaf(), n}); };
        const auto add = [&](const ValueNest &v) {
            const Value c = v["state"]["c"].leaf();
            return state(b->op("AddV2", {c, b->constant(1)}), b->op("AddV2", {v["state"]["h"].leaf(), c}));
        };
        const ValueNest start = state(b->constant(0), b->constant(0));
        VERIFY_CONTAINS(refusalOf([&] {
                            b->whileLoop(test, [&](const ValueNest &) { return state(n, b->constant(true)); }, start);
                        }),
                        "At 'state.h', the loop's start has int32, but its body has bool");
        QCOMPARE(outcomeOf(finish(b->whileLoop(test, add, start)), 5), "5; 10");
    }

    void smartConstantValues()
    {
        QCOMPARE(smartConstantValue(*b, true), true);
        QCOMPARE(smartConstantValue(*b, 0), false);
        QCOMPARE(smartConstantValue(*b, 1), true);
        QCOMPARE(smartConstantValue(*b, b->op("Less", {b->op("Rank", {n}), b->constant(1)})), true);
        QCOMPARE(smartConstantValue(*b, above(0)), std::nullopt);
        VERIFY_CONTAINS(refusalOf([&] { smartConstantValue(*b, 2); }), "2 is not a predicate");
        VERIFY_CONTAINS(refusalOf([&] { smartConstantValue(*b, n); }), "It is int32");
    }

    void smartCondCallsOnlyWhatCanRun()
    {
        const ValueNest live = smartCond(*b, b->op("Identity", {b->constant(false)}), neverCalled, times(3));
        VERIFY_CONTAINS(refusalOf([&] { smartCond(*b, 2, neverCalled, neverCalled); }), "2 is not a predicate");
        const Conversion graph = finish(ValueNest::list({live, smartCond(*b, above(0), times(1), times(5), "open")}));
        QVERIFY(hasNodeUnder(graph, "open/") && !hasNodeUnder(graph, "cond"));
        QCOMPARE(outcomeOf(graph, -1), "-3; -5");
    }

    void smartCaseEndsAtTheFirstConstantTrue()
    {
        const Conversion graph =
            finish(smartCase(*b, {{false, neverCalled}, {above(5), times(1)}, {1, times(2)}, {above(0), neverCalled}},
                             {.otherwise = neverCalled, .name = "pick"}));
        QVERIFY(hasNodeUnder(graph, "pick/"));
        QCOMPARE(outcomeOf(graph, 6), "6");
        QCOMPARE(outcomeOf(graph, 1), "2");
    }

    void smartCaseWithNoDefaultFailsTheRun()
    {
        VERIFY_CONTAINS(refusalOf([&] { smartCase(*b, {{0, neverCalled}}); }), "Give it a default");
        const Conversion graph = finish(smartCase(*b, {{above(5), times(1)}, {above(0), times(2)}}));
        QCOMPARE(outcomeOf(graph, 6), "6");
        QCOMPARE(outcomeOf(graph, 1), "2");
        QCOMPARE(outcomeOf(graph, 0), "The assertion failed: [No predicate of a case with no default is true.]");
    }

    void exclusiveCaseRefusesTwoTruths()
    {
        VERIFY_CONTAINS(refusalOf([&] { smartCase(*b, {{true, neverCalled}, {1, neverCalled}}, {.exclusive = true}); }),
                        "2 of its");
        const Conversion graph = finish(smartCase(*b, {{above(5), times(1)}, {above(0), times(2)}}, {times(3), true}));
        QCOMPARE(outcomeOf(graph, 6), "The assertion failed: [More than one predicate of an exclusive case is true.]");
        QCOMPARE(outcomeOf(graph, 1), "2");
        QCOMPARE(outcomeOf(graph, -1), "-3");
    }

    void takeWhileStopsAtTheFirstFalse()
    {
        const Dataset all = b->slices(ValueNest::map({{"key", b->constant(Tensor({4}, {1, 2, 9, 1}))}}));
        VERIFY_CONTAINS(refusalOf([&] { b->takeWhile(all, [](const ValueNest &e) { return e["key"].leaf(); }); }),
                        "scalar bool");
        const Dataset taken = b->takeWhile(all, [&](const ValueNest &element) {
            const auto isBelow = [&] { return b->op("Less", {element["key"].leaf(), n}); };
            return b->cond(above(0), isBelow, [&] { return b->constant(true); }).leaf();
        });
        const Conversion graph = finish(taken.handle());
        for (const auto &[limit, count] : {std::pair(5, 2), {1, 0}, {0, 4}})
            QCOMPARE(outcomeOf(graph, limit), "dataset of " + std::to_string(count));
        QCOMPARE(graph.run({{"n", 5}}).at("out").items().at(1).items().at(0), Tensor(2));
    }

private:
    Value above(int32_t limit) { return b->op("Greater", {n, b->constant(limit)}); }

    Branch times(int32_t factor)
    {
        return [this, factor] { return b->op("Mul", {n, b->constant(factor)}); };
    }

    ValueNest doubling(const LoopOptions &options)
    {
        return b->whileLoop([&](const ValueNest &v) { return b->op("Less", {v.leaf(), n}); },
                            [&](const ValueNest &v) { return b->op("AddV2", {v.leaf(), v.leaf()}); }, b->constant(1),
                            options);
    }

    /// Saving with `verify` throws unless the written graph is sound, and computes what was built.
    Conversion finish(const ValueNest &outputs)
    {
        const Conversion graph = convert(b->finish(outputs));
        const QTemporaryDir folder;
        graph.save(folder.filePath("built.pb").toStdString(), {.verify = true});
        return graph;
    }

    std::unique_ptr<GraphBuilder> b;
    Value n;
    bool m_isDataflow = false;
};

QTEST_APPLESS_MAIN(TestBuilder)
#include "tst_builder.moc"
