#pragma once

#include "core/analysis/value_analysis.h"
#include "core/ops/control_flow.h"

#include <unordered_map>

namespace switchyard {

/// Sets Node::sizes. The analysis of values calls it on its way, each time that it has set some types.
///
/// Whatever stays unknown becomes a symbol of its own, so that it can still be told equal to itself further on. Sizes
/// that are certain flow back: a dimension that proves to be a number goes into the type, and a test that the symbols
/// decide becomes a known value, which in turn decides a branch.
class SizeAnalysis {
public:
    SizeAnalysis(const Graph &graph, const SizeOptions &options, std::vector<NodeFacts> &facts);

    /// For a node without regions, and for one whose regions are functions.
    void visit(Node &node);
    /// Gives `target` what all of `sources` share. With none, nothing is known of it.
    void join(Value target, const Values &sources);

    /// A carried value is taken to keep the dimensions of its first value, until `widen` sees that it does not. On a
    /// later visit, those that were seen to change stay open.
    void enter(Value carried, Value first, bool isRevisit);
    /// Returns whether the loop must be visited again.
    bool widen(Value carried, Value next);
    /// For the parameters that are not carried.
    void enterLoop(const LoopForm &form);
    /// Gives a loop's output, or a parameter of its condition, the dimensions of `carried` that never change.
    void leave(Value target, Value carried);
    void stackRows(const LoopForm &form);

private:
    ValueSizes sizesHere(Value value) const;
    ValueSizes sizesOfInput(const GraphInput &input) const;
    void store(Node &node, std::vector<ValueSizes> sizes);
    void store(Value target, ValueSizes sizes);
    /// Returns whether the value has any size that its type does not tell.
    bool complete(Value value, ValueSizes &sizes);

    const Graph &m_graph;
    const SizeOptions m_options;
    std::vector<NodeFacts> &m_facts;
    std::unordered_map<const Node *, const GraphInput *> m_inputs;
};

} // namespace switchyard
