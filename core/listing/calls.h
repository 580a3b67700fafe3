#pragma once

#include "core/analysis/spelling.h"

namespace switchyard::listing {

/// As an operator, or else as a call with the attributes that say something: conv2d(x, w, padding="SAME").
Spelling spellNode(const Node &node, const SpellOperand &spell);

/// Whether a constant is written out, rather than by name.
bool isShort(const Tensor &constant);
Spelling spellLiteral(const Tensor &constant);

/// A name as a Python identifier: "BiasAdd:1" is "bias_add_1".
std::string identifierOf(std::string_view name);
/// The op as an identifier, without any overload after its title: "sum" for "sum.dim_IntList".
std::string functionNameOf(const Node &node);

} // namespace switchyard::listing
