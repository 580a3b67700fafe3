#pragma once

#include "core/dialects/onnx/building/terms.h"

namespace switchyard::lowering {

/// A MatMul that ONNX Runtime's optimiser cannot break.
Term multiplied(Term a, Term b);

/// The labels of each operand of an Einsum and then of its result, with a label of its own for each axis of an
/// ellipsis.
std::vector<std::string> einsumLabels(std::string_view equation, const Terms &operands);

/// An Einsum as sums, transposes and MatMuls.
Term einsumByMatMul(const Terms &operands, const std::vector<std::string> &labels);

} // namespace switchyard::lowering
