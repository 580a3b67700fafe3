#include "core/graph/graph_edit.h"
#include "core/ops/verifier.h"
#include "tests/graph/small_graph.h"
#include "tests/support/qtest_support.h"

using namespace switchyard;
using test::SmallGraph;

namespace {

std::string namesOf(const std::vector<Node *> &nodes)
{
    std::string names;
    for (const Node *node : nodes)
        names += (names.empty() ? "" : " ") + node->name;
    return names;
}

std::string faultOf(const Graph &graph)
{
    return test::errorOf([&] { checkWellFormed(graph); });
}

} // namespace

class TestGraphEdit : public QObject {
    Q_OBJECT

private slots:
    void changesNothingBeforeCommit()
    {
        SmallGraph g;
        GraphEdit edit(g.graph);
        QVERIFY(!edit.commit());
        edit.replace(g.b.output(), g.a.output());
        edit.remove(g.b);
        QCOMPARE(g.inner.inputs[0].name(), "b");
        QCOMPARE(namesOf(g.root.nodes), "x p a b choice loop");
        QVERIFY(edit.commit());
        QCOMPARE(g.inner.inputs[0].name(), "a");
        QCOMPARE(namesOf(g.root.nodes), "x p a choice loop");
        QVERIFY(!edit.commit());
    }

    void followsChainsIntoRegionsAndResults()
    {
        SmallGraph g;
        GraphEdit edit(g.graph);
        edit.replace(g.loop.output(), g.b.output());
        edit.replace(g.b.output(), g.a.output());
        edit.replace(g.a.output(), g.x.output());
        QCOMPARE(edit.resolve(g.loop.output()).name(), "x");
        QCOMPARE(edit.resolve(g.p.output()).name(), "p");
        QVERIFY(!edit.resolve(Value()));
        edit.commit();
        QCOMPARE(g.inner.inputs[0].name(), "x");
        QCOMPARE(g.root.results[0].name(), "x");
        QCOMPARE(faultOf(g.graph), "");
    }

    void replacesOnlyTheOutputNamed()
    {
        SmallGraph g;
        g.a.outputs.push_back(g.number);
        g.inner.inputs[0] = g.a.output(1);
        GraphEdit edit(g.graph);
        edit.replace(g.a.output(1), g.x.output());
        edit.commit();
        QCOMPARE(g.inner.inputs[0].name(), "x");
        QCOMPARE(g.b.inputs[0].name(), "a");
    }

    void replacesControlEdgesWithoutRepeats()
    {
        SmallGraph g;
        g.loop.controlInputs = {&g.x, &g.b};
        g.root.controlResults = {&g.b, &g.choice};
        GraphEdit edit(g.graph);
        edit.replaceControl(g.b, {&g.a});
        edit.replaceControl(g.a, {&g.p, &g.x});
        edit.replaceControl(g.choice, {});
        edit.commit();
        QCOMPARE(namesOf(g.loop.controlInputs), "x p");
        QCOMPARE(namesOf(g.root.controlResults), "p x");
    }

    void handsAllEdgesToAReplacement()
    {
        SmallGraph g;
        g.b.origins = {g.b.id};
        g.loop.controlInputs = {&g.b};
        Node &other = makeIdentity(g.graph, "other", g.x.output());
        GraphEdit edit(g.graph);
        edit.replaceNode(g.b, other);
        edit.commit();
        QCOMPARE(namesOf(g.root.nodes), "x p a other choice loop");
        QCOMPARE(g.inner.inputs[0].name(), "other");
        QCOMPARE(namesOf(other.controlInputs), "a");
        QCOMPARE(namesOf(g.loop.controlInputs), "other");
        QVERIFY(other.origins == g.b.origins);
        QCOMPARE(faultOf(g.graph), "");
    }

    void insertsBesideNewAndRemovedNodes()
    {
        SmallGraph g;
        const auto make = [&g](const char *name) -> Node & { return makeIdentity(g.graph, name, g.x.output()); };
        GraphEdit edit(g.graph);
        const Node &second = edit.insertBefore(g.next, make("second"));
        QVERIFY(second.parent == &g.body);
        edit.insertBefore(g.next, make("third"));
        edit.insertBefore(second, make("first"));
        edit.replace(g.next.output(), edit.insertAfter(g.next, make("fourth")).output());
        edit.remove(g.next);
        edit.commit();
        QCOMPARE(namesOf(g.body.nodes), "first second third fourth");
        QCOMPARE(faultOf(g.graph), "");
    }

    void removesWhatLiesInsideANode()
    {
        SmallGraph g;
        GraphEdit edit(g.graph);
        edit.replace(g.loop.output(), g.choice.output());
        edit.remove(g.loop);
        edit.commit();
        for (const Node *node : {&g.loop, &g.carried, &g.next})
            QVERIFY(!g.graph.find(node->id));
        QCOMPARE(faultOf(g.graph), "");
    }

    void liftsControlEdgesThatCrossRegions()
    {
        SmallGraph g;
        g.inner.controlInputs = {&g.a, &g.a};
        g.next.controlInputs = {&g.inner, &g.carried};
        placeControlEdges(g.graph);
        QCOMPARE(namesOf(g.choice.controlInputs), "a");
        QCOMPARE(namesOf(g.loop.controlInputs), "choice");
        QCOMPARE(namesOf(g.thenBranch.controlResults), "inner");
        QCOMPARE(faultOf(g.graph), "");
    }

    void copiesEdgesAmongTheCopies()
    {
        SmallGraph g;
        const NodeCopies copies = copyNodes(g.graph, {&g.b, &g.choice});
        QCOMPARE(copies.size(), 3U);
        Node *b = copies.at(g.b.id);
        Node *choice = copies.at(g.choice.id);
        const Node *inner = copies.at(g.inner.id);
        QVERIFY(b->inputs[0] == g.a.output());
        QVERIFY(inner->inputs[0] == b->output());
        QVERIFY(choice->regions[0]->results[0] == inner->output());
        QVERIFY(g.inner.inputs[0] == g.b.output());
        g.root.append(*b);
        g.root.append(*choice);
        QCOMPARE(faultOf(g.graph), "");
    }
};

QTEST_APPLESS_MAIN(TestGraphEdit)
#include "tst_graph_edit.moc"
