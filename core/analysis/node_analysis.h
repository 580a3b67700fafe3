#pragma once

#include "core/analysis/value_analysis.h"

#include <functional>

namespace switchyard {

/// Applies the type rule of a node without regions, then computes what it can of its outputs. `facts` is by node id.
/// `spareBytes` bounds the computed values of a whole graph: each constant adds to it, and each such value draws on it.
void analyzeNode(Node &node, std::vector<NodeFacts> &facts, Evaluation evaluation, size_t *spareBytes = nullptr);

/// Applies one of the node's rules. Returns false if it found that the inputs cannot work.
bool applyRule(const std::function<void(InferCall &)> &rule, Node &node, std::vector<NodeFacts> &facts);

/// Runs the node on small inputs. Empty if it must be left to the runtime, or if it fails.
Tensors tryKernel(const Node &node, const Tensors &inputs);

/// Null if nothing is known.
const KnownValue *findKnown(const std::vector<NodeFacts> &facts, Value value);

} // namespace switchyard
