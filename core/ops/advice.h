#pragma once

#include "core/graph/node.h"
#include "core/support/remedy.h"

namespace switchyard {

/// Whether an input of a graph can have this type.
bool canBeFed(const ValueType &type);

/// A sentence that says how to do without some nodes: by a cut at the nearest tensors after them that can be fed.
/// If their values reach an output before they are plain tensors of a known dtype, it advises other outputs.
Remedy adviceToCutAfter(std::span<const Node *const> nodes);
Remedy adviceToCutAfter(const Node &node);

/// A sentence for a variable that stands in the way.
Remedy adviceToExposeState();

} // namespace switchyard
