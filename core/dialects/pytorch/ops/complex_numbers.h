#pragma once

// A complex tensor is held as view_as_real() would give it: with its real and imaginary parts along one more axis.
// ONNX has no other way, and so control flow, feeds and outputs need to know nothing of complex numbers.

#include "core/dialects/pytorch/ops/vocabulary.h"

namespace switchyard::pytorch {

struct Complex {
    static Complex ofPairs(Term pairs);
    /// An argument, which may also be real.
    static Complex of(A a, std::string_view name);

    Term pairs() const { return stack({real, imaginary}, -1); }

    Term real;
    Term imaginary;
};

/// Whether an op whose definition is written for real numbers can be used on complex ones too.
bool hasComplexForm(std::string_view op);
Terms expandComplexForm(A a, const Definition &ofReals);

} // namespace switchyard::pytorch
