#pragma once

#include "core/ops/sizes/size.h"

#include <map>

namespace switchyard {

/// "512", "12.3k", "4.5M", "1.2G": three digits at most.
std::string briefNumber(double number);
/// "512 B", "12.3 kB".
std::string briefBytes(double bytes);
/// "850 ns", "12.3 µs", "1.2 s".
std::string briefSeconds(double seconds);
/// "1,234,567".
std::string groupedNumber(int64_t number);

/// How many operations something takes: a polynomial in the open sizes, of which a part may be unknown.
///
/// Unlike a Size, it may grow to any length and pass 64 bits, since it adds up a whole model.
class Count {
public:
    /// The names of a term's factors, sorted. The constant term has none.
    using Factors = std::vector<std::string>;

    /// NaN is unknown.
    Count(double number = 0);
    /// Unknown unless people have a name for each of its symbols.
    static Count of(const Size &size);
    static Count named(std::string symbol);
    static Count unknown();
    /// A factor of 1 or 0, for something that may not run.
    static Count onceAtMost();

    /// Whether something that is not known is left out of the terms.
    bool isPartial() const { return m_isPartial; }
    /// Whether the terms hold parts that may not run.
    bool isUpperBound() const { return m_isUpperBound; }
    bool isZero() const { return m_constant == 0 && m_terms.empty() && !m_isPartial; }
    /// Nothing if it has symbols or is partial.
    std::optional<double> number() const;
    /// The terms that are not zero, the largest coefficient first.
    std::vector<std::pair<Factors, double>> terms() const;
    double coefficientOf(const Factors &factors) const;

    /// "4.1M", "≤ 98.3k·batch·seq + 256·seq²", "2k + unknown".
    std::string text() const;

    Count &operator+=(const Count &other);
    friend Count operator*(const Count &a, const Count &b);

private:
    void add(const Factors &factors, double coefficient);

    /// Apart from the other terms, so that adding up a run allocates nothing.
    double m_constant = 0;
    std::map<Factors, double> m_terms;
    bool m_isPartial = false;
    bool m_isUpperBound = false;
};

Count operator*(const Count &a, const Count &b);

/// "batch·seq²".
std::string factorsText(const Count::Factors &factors);

} // namespace switchyard
