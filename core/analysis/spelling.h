#pragma once

#include "core/graph/node.h"

#include <functional>

// Values as Python would write them.

namespace switchyard {

struct Spelling {
    /// Python's, from the loosest.
    enum Precedence { Or, And, Not, Comparison, Sum, Product, Prefix, Power, Atom };

    std::string text;
    Precedence precedence = Atom;

    /// In brackets if it binds less tightly than `outer`.
    std::string within(int outer) const { return precedence < outer ? "(" + text + ")" : text; }
};

using SpellOperand = std::function<Spelling(Value)>;

/// An attribute that has its default, or that only repeats the number or the dtypes of the inputs, says nothing.
bool saysSomething(const Node &node, const Attributes::Entry &attribute);

/// "a + b", "not p" or "x[0]"; nothing if Python has no syntax that means what the node does.
std::optional<Spelling> spellOperator(const Node &node, const SpellOperand &spell);

/// The value as an expression over inputs, loop variables and constants, such as "n % 2 == 0". Where all of it would
/// take more than `maxCharacters`, the deeper parts are given by name; at worst the result is shortName().
std::string spell(Value value, size_t maxCharacters = 32);

/// The predicate of an If, the index of a Case, the condition of a While; "" for any other node.
std::string spellPredicate(const Node &node, size_t maxCharacters = 32);

} // namespace switchyard
