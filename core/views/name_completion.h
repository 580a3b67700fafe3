#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// What a field takes.
enum class NameField {
    Expression,
    Node,
    Breakpoint, ///< An expression, with a node after "at".
};

struct Completion {
    /// For the list: cut where the names agree.
    std::string label;
    /// The text up to the cursor, once it is chosen.
    std::string text;
};

/// Ways to finish the name that `text` ends in. Loop variables come first, then names whose last part begins so, then
/// others that hold it. Case does not matter. Empty if the name is whole, and begins no other. Throws Cancelled.
std::vector<Completion> completionsOf(const Graph &graph, const std::string &text, NameField field);

} // namespace switchyard
