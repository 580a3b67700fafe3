#pragma once

#include "core/analysis/value_analysis.h"
#include "core/dialects/tensorflow/lowering/uses.h"

namespace switchyard::recurrent {

/// What fusing knows of a graph as it was before any change. Making it sets the graph's types and symbolic sizes.
class Knowledge {
public:
    explicit Knowledge(Graph &graph);

    /// Null unless all of the value's elements are known.
    const Tensor *constant(Value value) const;
    /// The one number that all of a value's elements are, even if its shape is open.
    std::optional<double> uniform(Value value) const;
    std::span<const lowering::Use> usesOf(Value value) const { return m_uses.of(value); }

private:
    std::vector<NodeFacts> m_facts;
    lowering::Uses m_uses;
};

/// Stands for an open dimension when asking what a slice picks. No constant bound is so large.
inline constexpr int64_t openSize = int64_t{1} << 40;

/// These two are unknown if symbols cannot say.
Size sizeOfAxis(Value value, int axis);
Size sizeHeldBy(Value scalar);

/// The steps of a [time, batch, features] tensor, or of one with the first two axes swapped, in reverse.
struct Reversal {
    /// The node that reverses, which reads its input 0.
    const Node *node = nullptr;
    int timeAxis = 0;
    /// Null if all the steps are reversed, and not only so many of each entry.
    Value lengths;
};

/// Null unless the node is such a reversal.
Reversal asReversal(const Node &node);
/// If the value is another with the first two of its three axes swapped, that one; else null.
Value beforeSwap(Value value);
/// Whether the node is `x[-1]`, for an x of three axes.
bool takesLastStep(const Node &node);

} // namespace switchyard::recurrent
