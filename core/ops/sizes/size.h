#pragma once

#include "core/support/small_vector.h"

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace switchyard {

/// Bounds on an integer, both included. Either may be infinite.
struct Interval {
    double lowest = -std::numeric_limits<double>::infinity();
    double highest = std::numeric_limits<double>::infinity();
};

/// An integer that only a run knows.
struct Symbol {
    enum class Kind {
        NamedDimension, ///< Of an input, named by the file or the user.
        InputDimension, ///< Of an input, with a name that we made.
        InputElement,   ///< An element of a small integer input.
        Inner,          ///< Whatever else a node gives. In a loop it stands for one iteration's.
    };

    Kind kind = Kind::Inner;
    /// Symbols of one kind and name are the same.
    std::string name;
    Interval range;
};

/// An integer expression over symbols, such as `past + seq` or `(height + 1)//2`, in a canonical form: a sum of
/// products, whose factors are symbols, floor divisions, minima, maxima and broadcasts.
///
/// A size may also be unknown. Whatever is computed from an unknown size is unknown, and so is one that overflows or
/// grows too long to be of use.
class Size {
public:
    Size() = default;
    Size(int64_t number) : m_number(number) {}
    explicit Size(Symbol symbol);

    bool isKnown() const { return m_number || m_sum; }
    /// Nothing unless it is the same in every run.
    std::optional<int64_t> number() const { return m_number; }
    /// Null unless it is one symbol and no more.
    const Symbol *symbol() const;
    /// Each once.
    std::vector<const Symbol *> symbols() const;
    Interval range() const { return range(3); }
    /// The largest magnitude among the numbers that it adds and multiplies by.
    double largestCoefficient() const;

    /// With each symbol replaced by what `valueOf` gives for it.
    Size substituted(const std::function<Size(const Symbol &)> &valueOf) const;
    /// As Python would write it. "" unless it is made of numbers and of symbols up to the kind `lastShown`.
    std::string text(Symbol::Kind lastShown = Symbol::Kind::NamedDimension) const;
    /// Equal sizes, and no others, have equal keys. "" if it is unknown.
    std::string key() const;

    /// Whether the two are known to be equal, so an unknown size does not even equal itself.
    bool operator==(const Size &other) const;

    friend Size operator+(const Size &a, const Size &b);
    friend Size operator*(const Size &a, const Size &b);
    /// Unknown if the divisor may be negative.
    friend Size floorDivide(const Size &a, const Size &b);
    friend Size smaller(const Size &a, const Size &b);
    friend Size larger(const Size &a, const Size &b);
    /// The dimension that NumPy makes of two, given that they are equal or that one is 1.
    friend Size broadcastSize(const Size &a, const Size &b);

private:
    struct Factor;
    struct Term;
    struct Sum;
    friend struct SizeAlgebra;

    Interval range(int splits) const;

    std::optional<int64_t> m_number;
    std::shared_ptr<const Sum> m_sum;
};

using Sizes = std::vector<Size>;

Size operator+(const Size &a, const Size &b);
Size operator*(const Size &a, const Size &b);
Size floorDivide(const Size &a, const Size &b);
Size smaller(const Size &a, const Size &b);
Size larger(const Size &a, const Size &b);
Size broadcastSize(const Size &a, const Size &b);

inline Size operator-(const Size &a, const Size &b)
{
    return a + b * -1;
}

/// Whether `a <= b` is known to hold.
inline bool isAtMost(const Size &a, const Size &b)
{
    return (b - a).range().lowest >= 0;
}

Size productOf(const Sizes &sizes);

} // namespace switchyard
