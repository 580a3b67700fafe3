#pragma once

#include "core/graph/walk.h"

namespace switchyard {

/// Whether a value is a TensorFlow 1 variable itself, which is read only when a node uses it.
bool isRef(Value value);

/// Whether the node takes a variable as input 0 and leaves it as it is.
bool readsVariable(const Node &node);

/// What each node does besides computing its outputs. A node with regions does whatever they do.
class Effects {
public:
    enum Kind : uint8_t {
        /// Running it matters even if nothing uses its outputs: a write, an Assert, an unknown op.
        Acts = 1,
        /// Its place in the order matters, because it acts or looks at state. Drawing random numbers is neither.
        UsesState = 2,
        /// The same, for state that the graph's data edges do not put in order: variables, stacks, queues.
        UsesSharedState = 4,
        /// Whether it runs, or how often, still hangs on a Switch or a frame. Passes leave such a node alone.
        Unstructured = 8,
    };

    explicit Effects(const Graph &graph);

    bool has(const Node &node, Kind kind) const { return node.id < m_own.size() && (m_own[node.id] & kind); }
    /// Whether the node has it, or one that it waits for in its region does.
    bool follows(const Node &node, Kind kind) const { return node.id < m_own.size() && (m_upstream[node.id] & kind); }
    bool isUnstructured(const Node &node) const { return follows(node, Unstructured); }

    /// Only for a graph in which some node has an effect.
    const LocalCaptures &captures() const { return m_captures.value(); }

private:
    std::optional<LocalCaptures> m_captures;
    std::vector<uint8_t> m_own;
    std::vector<uint8_t> m_upstream;
};

/// Makes each node that acts a control result of its region, so that it still runs once folding has removed its
/// users. One that only serves an input's default becomes a control input of that input instead.
/// Needs a pruned graph: it would keep dead nodes alive.
void keepEffects(Graph &graph);

} // namespace switchyard
