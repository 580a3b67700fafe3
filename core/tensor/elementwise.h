#pragma once

#include "core/tensor/tensor.h"

namespace switchyard::math {

enum class Unary {
    Abs, ///< Of a complex number, it is real.
    Negate,
    Sign,
    Square,
    Reciprocal,
    Sqrt,
    Rsqrt,
    Exp,
    Expm1,
    Log,
    Log1p,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Erf,
    Erfc,
    Lgamma,
    Floor,
    Ceil,
    Round, ///< Halves go to the even neighbour.
    Sigmoid,
    Relu,
    Relu6,
    Elu,
    Selu,
    Softplus,
    Softsign,
    Not, ///< Of a boolean, or of each bit of an integer.
    Conjugate,
    // From a complex number to a real one.
    Real,
    Imaginary,
    Angle,
    // These give booleans.
    IsNan,
    IsInf,
    IsFinite,
};

enum class Binary {
    Add, ///< Also joins strings.
    Subtract,
    Multiply,
    Divide, ///< Integers are truncated. In every kind of division, an integer divisor of zero is an Error.
    FloorDivide,
    TruncateDivide,
    FloorMod,    ///< With the sign of the divisor.
    TruncateMod, ///< With the sign of the dividend.
    Power,
    Maximum, ///< NaN wins, here and in Minimum.
    Minimum,
    SquaredDifference,
    Atan2,
    NextAfter,
    DivideNoNan,   ///< 0 where the second is 0.
    MultiplyNoNan, ///< 0 where the second is 0.
    Xdivy,         ///< These three give 0 where the first is 0.
    Xlogy,
    Xlog1py,
    LeakyRelu, ///< The second is the slope below zero.
    And,       ///< These three take booleans, or the bits of integers.
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    // These give booleans.
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
};

DType resultDType(Unary op, DType dtype);
DType resultDType(Binary op, DType dtype);

Tensor apply(Unary op, const Tensor &x);
/// Broadcasts. The two must have one dtype.
Tensor apply(Binary op, const Tensor &a, const Tensor &b);
/// `b` is given the dtype of `a`.
Tensor apply(Binary op, const Tensor &a, double b);

/// `a` where the condition holds, and `b` elsewhere. All three broadcast.
Tensor choose(const Tensor &condition, const Tensor &a, const Tensor &b);
Tensor clamp(const Tensor &x, const Tensor &lowest, const Tensor &highest);
Tensor makeComplex(const Tensor &real, const Tensor &imaginary);

// For ops that are defined by a formula.
Tensor operator+(const Tensor &a, const Tensor &b);
Tensor operator-(const Tensor &a, const Tensor &b);
Tensor operator*(const Tensor &a, const Tensor &b);
Tensor operator/(const Tensor &a, const Tensor &b);
Tensor operator+(const Tensor &a, double b);
Tensor operator-(double a, const Tensor &b);
Tensor operator*(const Tensor &a, double b);

/// The inner loop of a binary op, for a dtype that computeDType() gives. `out` is contiguous, and may be `a` itself.
using BinaryRow = void (*)(const void *a, int64_t stepA, const void *b, int64_t stepB, void *out, int64_t count);
BinaryRow binaryRow(Binary op, DType dtype);

} // namespace switchyard::math
