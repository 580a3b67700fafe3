#pragma once

#include "core/graph/graph.h"

#include <unordered_map>

namespace switchyard {

/// `region` and all regions inside it, each before those that it encloses.
std::vector<Region *> regionsWithin(const Region &region);

/// The nodes at all depths in program order: each owner, then its regions, then the next node.
std::vector<Node *> nodesWithin(const Region &region);
std::vector<Node *> nodesAndParametersWithin(const Region &region);

/// The outer values that each node's regions use, at any depth, in order of first use.
///
/// Found for all owners at once, at a cost of one step for each value and owner that it crosses.
class Captures {
public:
    explicit Captures(const Region &region);

    const Values &of(const Node &owner) const;
    const Values &of(const Region &region) const;

private:
    std::unordered_map<const Node *, Values> m_ofOwner;
    std::unordered_map<const Region *, Values> m_ofRegion;
};

/// The values of each owner's own region that its regions use, at any depth: all that ordering needs. A value may
/// be listed twice. Unlike Captures, it costs one step for each edge, however deep.
class LocalCaptures {
public:
    explicit LocalCaptures(const Region &region);

    const Values &of(const Node &owner) const;

private:
    std::unordered_map<const Node *, Values> m_ofOwner;
};

/// Answers questions about nesting in constant time.
class RegionTree {
public:
    explicit RegionTree(const Region &root);

    /// True of a region and itself.
    bool encloses(const Region &outer, const Region &inner) const;

private:
    /// The first and one past the last number, in depth-first order, of a region and those inside it.
    std::unordered_map<const Region *, std::pair<size_t, size_t>> m_spans;
};

/// A key that tells values of one graph apart.
inline uint64_t keyOf(Value value)
{
    return uint64_t{value.node->id} << 32 | static_cast<uint32_t>(value.index);
}

/// Calls `visit(Node &)` for each node that `node` waits for: inputs, captured values and control inputs.
template <class AnyCaptures, class Visit>
void forEachDependency(const Node &node, const AnyCaptures &captures, Visit visit)
{
    for (const Value &input : node.inputs) {
        if (input)
            visit(*input.node);
    }
    if (!node.regions.empty()) {
        for (const Value &captured : captures.of(node))
            visit(*captured.node);
    }
    for (Node *control : node.controlInputs)
        visit(*control);
}

/// Calls `visit(Value &, Region &user)` for each input of `node` and each result of its regions, but no deeper.
template <class Visit>
void forEachUse(Node &node, Visit visit)
{
    for (Value &input : node.inputs) {
        if (input)
            visit(input, *node.parent);
    }
    for (Region *region : node.regions) {
        for (Value &result : region->results)
            visit(result, *region);
    }
}

/// The labels that lead to a region from the root, such as "while:body/while/cond:else"; "" for the root.
std::string regionPath(const Region &region);

} // namespace switchyard
