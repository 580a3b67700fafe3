#pragma once

#include "core/graph/feeds.h"
#include "core/ops/op.h"

namespace switchyard {

/// One node restated in standard ONNX ops, by its op's `expand`.
///
/// It is a graph of its own and no part of the model, so whatever shows, counts or writes a model sees only the node.
/// Each use builds it from what is known then: a type rule from the inferred types, and a run from the real tensors.
class Expansion {
public:
    /// `inputs` has a tensor for each input whose value is known. An `opset` of 0 is the newest.
    /// Throws Error if the op needs to know more, or if the inputs cannot work.
    Expansion(const Node &expanded, Tensors inputs, int opset = 0);

    const Node &node;
    const Tensors knownInputs;
    /// Its inputs are those of the node that are not left out, and its results are the node's outputs.
    Graph graph;
    /// The known inputs, by their names in `graph`.
    Feeds feeds;
};

/// The type rule and the kernel of every op that has an expansion.
void inferByExpansion(InferCall &call);
void evaluateByExpansion(KernelCall &call);

} // namespace switchyard
