#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// Gives a dtype to a value that has none yet: only its users tell what an unknown op yields.
void learnDType(Value value, DType dtype);

/// Infers the attributes that a file may leave out, and sets the outputs. Throws Error if the node does not fit its
/// signature, or if nothing says what its outputs are.
void completeNode(Node &node);

/// The same for a node that failed that, as if nothing were known of its inputs' dtypes. Returns whether it could.
bool completeDespiteDTypes(Node &node);

/// `kind` is as a signature spells it.
bool isOfKind(const Attribute &attribute, std::string_view kind);

/// For a graph that someone typed. Throws Error if an attribute is missing or of the wrong kind, and returns a
/// warning for each that the op does not have.
Diagnostics checkAttributes(const Node &node);

/// A warning about an op that has no signature.
Diagnostic unknownOpWarning(const Node &node);

/// "Did you mean 'x'?", or else `otherwise`.
std::string suggestion(std::string_view name, std::span<const std::string> candidates, std::string otherwise);

} // namespace switchyard
