#pragma once

#include "core/graph/node.h"
#include "core/graph/op_signature.h"

namespace switchyard {

/// Adds the type and count attributes that follow from a node's inputs, checks the inputs against the signature, and
/// sets the number and dtypes of the outputs. An input of unknown dtype passes any check.
///
/// Throws Error, naming the node. Does nothing to a node with no signature. Not for an If, a Case, a loop or a call
/// once it is in region form: there, the regions say what the outputs are.
void applySignature(Node &node);

/// Where a flat input or output lies among the signature's arguments.
struct ArgumentPlace {
    const ArgumentSignature *argument = nullptr; ///< Null if the node has no signature, or no such tensor.
    int offset = 0;                              ///< Within a list.
};

ArgumentPlace placeOfInput(const Node &node, int index);
ArgumentPlace placeOfOutput(const Node &node, int index);

/// How many tensors an argument holds on this node. Throws Error if the attribute that says so is missing.
int tensorCount(const Node &node, const ArgumentSignature &argument);

/// A name for people: "x", "values[1]", or the number if nothing better is known.
std::string inputLabel(const Node &node, int index);
std::string outputLabel(const Node &node, int index);

} // namespace switchyard
