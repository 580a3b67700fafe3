#pragma once

// ONNX Runtime has no complex dtypes, so a complex tensor becomes a real one with a last axis of 2.

#include "core/dialects/tensorflow/lowering/rules.h"

namespace switchyard::lowering {

/// The type that a value of this type has once it is lowered.
ValueType withoutComplex(const ValueType &type);

bool touchesComplex(const Node &node);
bool hasComplexRule(std::string_view opName);
Terms applyComplexRule(const Call &call);

} // namespace switchyard::lowering
