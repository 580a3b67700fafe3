#pragma once

#include "core/graph/graph.h"

#include <map>

namespace switchyard {

/// From an input's name, as in GraphInput::name, to its value.
using Feeds = std::map<std::string, Tensor>;

/// The input that a user's name means: "x" or "x:0", a signature's key or its node. Null if there is none.
const GraphInput *inputNamed(const Graph &graph, std::string_view name);

/// `base`, with the values of `given` in place of its own.
Feeds overlaid(Feeds base, Feeds given);

/// Changes the width of floats, or of integers if each still fits, and makes a scalar fit a shape of ones. No other
/// dtype is converted. Throws an Error that says what is wanted; the caller names the input.
Tensor fitTensor(const Tensor &tensor, const ValueType &wanted);

// The pieces of that, for whatever else builds a tensor to fit.

[[noreturn]] void failToFit(const std::string &given, const ValueType &wanted);
/// Stores the integer whose two's complement is `bits`, unless it is out of the dtype's range.
bool storeInteger(Tensor &tensor, int64_t index, uint64_t bits, bool negative);
/// Fails if a finite value would become infinite.
bool storeFloat(Tensor &tensor, int64_t index, double value);

} // namespace switchyard
