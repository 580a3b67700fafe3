#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// Whether an input of a graph can have this type.
bool canBeFed(const ValueType &type);

/// A sentence that says how to do without some nodes: with --inputs, by the nearest tensors after them that can be fed.
/// If their values reach an output before they are plain tensors of a known dtype, it advises other outputs.
std::string adviceToCutAfter(std::span<const Node *const> nodes);
std::string adviceToCutAfter(const Node &node);

} // namespace switchyard
