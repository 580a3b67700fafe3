#pragma once

#include "core/tensor/tensor.h"

#include <optional>

namespace switchyard {

/// How far floats may be apart. Whatever else a tensor holds must be equal.
struct Tolerance {
    /// For each element, both absolute and relative.
    double value = 1e-5;
    /// Makes `value` a bound on TensorError::relative instead. Rounding to few bits leaves an error that follows the
    /// size of the whole tensor, also in the elements that are near zero.
    bool isOfWholeTensor = false;
    /// Lets a float agree with a float, and an integer with an integer, of another width.
    bool ignoresWidth = false;
};

/// How two values differ, such as "element [1,2] is 3 in before but 4 in after"; nothing if they agree.
///
/// NaN agrees with NaN. Lists and drawn datasets are compared item by item; other handles always agree.
std::optional<std::string> differenceBetween(const Tensor &a, const Tensor &b, const Tolerance &tolerance,
                                             std::string_view nameOfA, std::string_view nameOfB);

/// Whether the two are the same dtype but for their widths.
bool areOfOneKind(DType a, DType b);

/// Whether agreeing with it shows anything: it has an element that is finite, or is a list or a dataset with items.
bool holdsValues(const Tensor &tensor);

/// How far a tensor lies from its reference.
struct TensorError {
    enum class Kind {
        Real,
        Discrete,  ///< Integers, booleans or strings, for which near is not enough.
        NonFinite, ///< An element is NaN or infinite on one side, and something else on the other.
        OtherShape,
    };

    Kind kind = Kind::Real;
    /// The norm of the difference over the larger of the two norms, in the Euclidean or the maximum norm, whichever
    /// gives more. It is 1 for discrete values or shapes that differ at all, and infinite for NonFinite.
    double relative = 0;
    double maxAbs = 0;
    double cosine = 1;
    /// The power of the reference over that of the difference, in decibels.
    double snrDb = 0;
    /// The element that is furthest off, and what it is on each side.
    int64_t worstIndex = 0;
    double worstExpected = 0;
    double worstActual = 0;
};

/// Needs tensors of one kind that are no handles. The elements that a mask has pushed far below zero on both sides are
/// left out, since they would drown the rest. So are those that are -1e9 or the like in one, and in the other the most
/// that float16 can do, unless `masksMustAgree`.
TensorError errorBetween(const Tensor &expected, const Tensor &actual, bool masksMustAgree = false);

/// "0.12%".
std::string percentText(double fraction);

} // namespace switchyard
