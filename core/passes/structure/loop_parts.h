#pragma once

#include "core/graph/node.h"

#include <functional>
#include <unordered_map>

namespace switchyard {

/// What each node of one frame does for its loop.
struct LoopParts {
    enum class Part {
        Outside,   ///< Not in the frame.
        Machinery, ///< An Enter, the LoopCond, or one of the loop's own Merges and Switches.
        Header,    ///< Runs before each test of the predicate, so once more than the body.
        Body,
        After, ///< Runs once, when the loop ends.
    };

    struct Variable {
        Node *enter;
        Node *merge;
        Node *next;
    };

    std::vector<Variable> variables;
    std::vector<Node *> invariants;
    std::vector<Node *> switches;
    Node *loopCond = nullptr;
    Value predicate;
    /// The output of the Switches that leads to the body. TensorFlow's own loops use 1.
    int bodySide = 1;
    std::unordered_map<const Node *, Part> parts;

    Part partOf(const Node &node) const
    {
        const auto found = parts.find(&node);
        return found == parts.end() ? Part::Outside : found->second;
    }
};

/// Lists the values that a node uses, itself or inside its regions.
using ListUses = std::function<Values(const Node &)>;

/// Takes a frame's nodes in dependency order. Throws Error, naming a node, if they are no while loop.
LoopParts findLoopParts(const std::vector<Node *> &nodes, const ListUses &listUses);

} // namespace switchyard
