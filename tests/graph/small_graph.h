#pragma once

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/node_factory.h"

namespace switchyard::test {

/// A well-formed graph for a test to edit or to damage:
///
///     a = Identity(x)
///     b = Identity(a), after a
///     choice = If(p): then inner = Identity(b), else x
///     loop = While(choice): while p, next = Identity(carried)
///     outputs: loop
struct SmallGraph {
    SmallGraph()
    {
        graph.inputs = {{"x", &x}, {"p", &p}};
        b.controlInputs = {&a};
        choice.inputs = {p.output()};
        loop.inputs = {choice.output()};
        choice.outputs = loop.outputs = {number};
        thenBranch.results = {inner.output()};
        elseBranch.results = {x.output()};
        graph.addParameter(condition, "tested", number);
        condition.results = {p.output()};
        body.results = {next.output()};
        root.results = {loop.output()};
        graph.outputNames = {"out"};
    }

    static Node &appended(Region &region, Node &node)
    {
        region.append(node);
        return node;
    }

    const ValueType number = {DType::Float32, Dims{}};
    Graph graph{tensorFlowDialect()};
    Region &root = graph.root();
    Node &x = appended(root, makeInput(graph, "x", number));
    Node &p = appended(root, makeInput(graph, "p", {DType::Bool, Dims{}}));
    Node &a = appended(root, makeIdentity(graph, "a", x.output()));
    Node &b = appended(root, makeIdentity(graph, "b", a.output()));
    Node &choice = appended(root, makeNode(graph, Role::If, "choice"));
    Region &thenBranch = graph.addRegion(choice, RegionKind::Then);
    Region &elseBranch = graph.addRegion(choice, RegionKind::Else);
    Node &inner = appended(thenBranch, makeIdentity(graph, "inner", b.output()));
    Node &loop = appended(root, makeNode(graph, Role::Loop, "loop"));
    Region &condition = graph.addRegion(loop, RegionKind::Condition);
    Region &body = graph.addRegion(loop, RegionKind::Body);
    Node &carried = graph.addParameter(body, "carried", number);
    Node &next = appended(body, makeIdentity(graph, "next", carried.output()));
};

} // namespace switchyard::test
