#pragma once

#include "core/compare/attribute_changes.h"
#include "core/compare/node_pairing.h"

#include <unordered_map>

namespace switchyard {

/// Says how two partners differ. It must miss nothing, since the pairing is only a guess.
class NodeComparer {
public:
    /// All three must outlive it.
    NodeComparer(const Graph &first, const Graph &second, const NodePairing &pairing);

    /// Leaves out the versions of ops, which are the model's, and types that follow from other things.
    ChangeReasons compare(const Node &first, const Node &second) const;

private:
    void compareControls(const std::string &label, const std::vector<Node *> &first, const std::vector<Node *> &second,
                         ChangeReasons &reasons) const;
    void comparePlaces(const Node &first, const Node &second, ChangeReasons &reasons) const;
    void compareRegions(const Node &first, const Node &second, ChangeReasons &reasons) const;

    const NodePairing &m_pairing;
    /// Those of both graphs.
    std::unordered_map<const Node *, const GraphInput *> m_inputs;
};

/// "'a' → 'b'" if an edge comes from elsewhere in the second graph. It does not if it comes from an equal constant, or
/// if nodes with no partner account for it: one has replaced another, or they lead to the same value.
std::optional<std::string> sourceChange(Value first, Value second, const NodePairing &pairing);

/// How the types of two nodes' outputs differ.
ChangeReasons typeChanges(const Node &first, const Node &second);

} // namespace switchyard
