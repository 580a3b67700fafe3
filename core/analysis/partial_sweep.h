#pragma once

#include "core/analysis/value_analysis.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/ops/sizes/value_sizes.h"

#include <set>
#include <unordered_set>

namespace switchyard {

/// What is left to analyse of a loop's body that has been analysed before: the nodes that read something which has
/// changed since.
///
/// A delay line needs one sweep for each of its variables, and a loop within others one for each of those. If every
/// sweep were whole, either would cost the square of its size.
class PartialSweep {
public:
    /// All that the users of a node can learn from it.
    struct Findings {
        std::vector<ValueType> types;
        std::vector<KnownValue> values;
        std::vector<std::string> sizeKeys;
    };

    PartialSweep(const LoopForm &form, const LocalCaptures &captures, const std::vector<NodeFacts> &facts);

    Findings findingsOf(const Node &node) const;
    /// Says that a node or a parameter of the body was looked at again. If it differs from `earlier`, its users are
    /// due.
    void noteVisit(const Node &node, const Findings &earlier);

    /// The place of the first node that is due, or else the number of nodes.
    size_t takeNode();
    /// The carried values whose parameter or result has changed since the last call.
    std::vector<int> takeVariables();
    /// Whether the regions of a node may now find something else in the body, since it was last visited.
    bool hasChangedCapture(const Node &owner) const { return m_changedOwners.contains(&owner); }

private:
    struct Users {
        std::vector<size_t> readers;
        std::vector<size_t> capturers;
        std::vector<int> variables;
    };

    const Region &m_body;
    const std::vector<NodeFacts> &m_facts;
    std::unordered_map<const Node *, Users> m_users;
    std::set<size_t> m_dueNodes;
    std::set<int> m_dueVariables;
    std::unordered_set<const Node *> m_changedOwners;
};

} // namespace switchyard
