#pragma once

#include "core/graph/graph.h"
#include "core/support/remedy.h"

#include <array>
#include <optional>
#include <unordered_map>

namespace switchyard {

/// Something unknown before a run that a predicate depends on.
struct DecidingInput {
    /// A graph input, a variable, or a random or unknown op.
    const Node *node;
    /// Only its shape matters, so pinning that is enough.
    bool shapeOnly = false;
    /// If only one of its dimensions matters, the name of that.
    std::string dimension;
};

/// What keeps an If or a Case from folding, nearest first. It looks at a bounded number of nodes, so it may miss
/// what lies very far upstream. Empty if the predicate hangs on loop variables and constants alone.
std::vector<DecidingInput> findDecidingInputs(const Graph &graph, const Node &conditional);

/// Does the same for many conditionals of one graph, which must not change meanwhile. Their searches mostly cover the
/// same values, so it asks the graph about each only once.
class DecidingInputFinder {
public:
    explicit DecidingInputFinder(const Graph &graph) : m_graph(graph) {}

    std::vector<DecidingInput> find(const Node &conditional);

private:
    /// A value that a search has reached, or just its shape.
    struct Step {
        Value value;
        bool shapeOnly = false;
        bool isExplored = false;
        bool decides = false;
        int lastSearch = 0;
        SmallVector<int, 2> sources;
    };

    std::vector<DecidingInput> findDimensions(Value predicate);
    int stepAt(Value value, bool shapeOnly);
    void explore(int step);

    const Graph &m_graph;
    std::vector<Step> m_steps;
    /// By whether only the shape matters, and then by value.
    std::array<std::unordered_map<uint64_t, int>, 2> m_stepOf;
    std::vector<int> m_queue;
    int m_search = 0;
    /// By the key of a size.
    std::optional<std::unordered_map<std::string, const Node *>> m_inputOfDimension;
};

/// A sentence that says which inputs to pin so that the branch around a node folds away. Empty if it lies in no branch
/// that the graph's inputs decide.
Remedy adviceToRuleOut(const Graph &graph, const Node &node);

/// "the input 'x'", "the shape of 'x'", "the dimension batch of 'x'", "the random op 'noise'".
std::string describe(const DecidingInput &input);

} // namespace switchyard
