#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// The constant or variable that a value is, through Identities, reads, Switches and the like; null if there is none.
const Node *storedSourceOf(Value value);
/// A constant's tensor, or a variable's saved value; null for another node, and for a variable that has none.
const Tensor *storedValueOf(const Node &node);

/// An address that tensors share if they share their elements. It reads none of them.
const void *storageOf(const Tensor &tensor);

/// A constant or a variable of floats or of quantised integers, other than a scalar.
struct Weight {
    int64_t elements = 0;
    double bytes = 0;
    /// The nodes that hold it, and those that compute with it. One may be listed twice.
    std::vector<NodeId> nodes;
};

/// Those that the outputs need, each once however many nodes share it. It reads no element.
std::vector<Weight> findWeights(const Graph &graph);

struct ParameterCount {
    int64_t weights = 0;
    int64_t elements = 0;
    double bytes = 0;

    void add(const Weight &weight);
    /// "1,234,567 in 12 tensors, 4.94 MB".
    std::string text() const;
};

ParameterCount countParameters(const Graph &graph);

} // namespace switchyard
