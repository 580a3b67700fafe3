#pragma once

#include "core/analysis/effects.h"
#include "core/ops/idioms.h"
#include "core/passes/flatten/flattening.h"
#include "core/support/disjoint_sets.h"

namespace switchyard {

/// The values that are versions of one list, or that meet in a conditional or a loop. They go together or not at all.
struct ListFamily {
    std::vector<const Node *> ops;
    /// The conditionals that give it and the loops that carry it, each with the index of that output.
    std::vector<std::pair<Node *, int>> crossings;
    /// Some op stacks it, so its items have one shape.
    bool isStacked = false;
    std::optional<Obstacle> obstacle;
    /// For whoever removes lists to decide.
    bool goes = false;
};

class ListFamilies {
public:
    ListFamilies(const Graph &graph, const Effects &effects);

    /// In the order of their first ops.
    std::vector<ListFamily> &all() { return m_families; }
    /// These three are null for what has nothing to do with lists.
    ListFamily *familyOf(Value value);
    ListFamily *familyOf(const Node &op);
    const ListAccess *accessOf(const Node &node) const;

    /// Whether a loop that can stack rows does nothing with a carried list but add one item in each trip.
    bool isOnlyAppendedTo(const Node &loop, int index) const;

private:
    int setOf(Value value);
    void unite(Value a, Value b);
    void link(const Node &node);
    void inspect(Node &node);
    void obstruct(Value value, const std::string &cause, const Remedy &remedy = {});

    std::unordered_map<const Node *, ListAccess> m_accesses;
    std::unordered_map<uint64_t, int> m_numbers;
    std::unordered_map<uint64_t, int> m_useCounts;
    DisjointSets m_sets;
    std::unordered_map<int, size_t> m_familyOfSet;
    std::unordered_map<const Node *, size_t> m_familyOfOp;
    std::vector<ListFamily> m_families;
};

} // namespace switchyard
