#pragma once

#include "core/graph/graph.h"

#include <unordered_map>
#include <unordered_set>

namespace switchyard::listing {

/// One step of a listing. Its operands are read before its targets are written.
struct Statement {
    enum class Kind {
        Evaluate, ///< `node` gives its outputs.
        Open,     ///< `region` begins: a function, a branch, a call, or a loop, which it does once for all its regions.
        Test,     ///< The loop `node` ends unless its operand holds.
        Append,   ///< Each operand becomes a row of its target.
        Copy,     ///< Each target takes its operand, all at once.
        Join,     ///< The regions of `node` are over, and it has its outputs.
        Return,
    };

    Kind kind = Kind::Evaluate;
    const Node *node = nullptr;
    /// For Open, the region that begins; otherwise the one that it lies in.
    const Region *region = nullptr;
    int depth = 0;
    Values targets;
    Values operands;
};

/// A graph as a list of statements, with the choice of which nodes are written inside their users.
class Statements {
public:
    explicit Statements(const Graph &graph);

    const std::vector<Statement> &all() const { return m_statements; }

    /// The value that is written for another: What changes nothing, such as an Identity, is looked through, and a loop
    /// has one name for a variable in its condition and in its body.
    Value resolve(Value value) const;
    /// Whether a resolved value is written where it is used, and so has no variable.
    bool isInline(Value value) const { return m_isInline[value.node->id]; }
    bool isUsed(Value value) const;
    /// The resolved values with variables that writing these reads.
    Values variablesIn(const Values &operands) const;

private:
    void countUses(const Graph &graph);
    void chooseInlineNodes(const Graph &graph);
    void addRegions(const Graph &graph);
    void addOpening(const Region &region, int depth);
    void addClosing(const Region &region, int depth);
    bool isAlias(const Node &node) const;

    std::vector<Statement> m_statements;
    std::vector<bool> m_isAwaited;
    std::vector<bool> m_isInline;
    /// By resolved value, the region of its only use; null if it has several.
    std::unordered_map<uint64_t, const Region *> m_soleUser;
    std::unordered_map<uint64_t, Value> m_resolved;
};

} // namespace switchyard::listing
