#include "core/costs/count.h"

#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <cmath>

namespace switchyard {
namespace {

/// Each unit is a thousand times the one before.
std::string inUnits(double number, std::initializer_list<std::string_view> units)
{
    const std::string_view *unit = units.begin();
    for (; std::abs(number) >= 999.5 && unit + 1 != units.end(); ++unit)
        number /= 1000;
    return fmt::format("{:.3g}{}", number, *unit);
}

Size withValue(const Size &size, const Symbol &symbol, int64_t value)
{
    return size.substituted([&](const Symbol &other) {
        return other.kind == symbol.kind && other.name == symbol.name ? Size(value) : Size(other);
    });
}

} // namespace

std::string briefNumber(double number)
{
    return inUnits(number, {"", "k", "M", "G", "T", "P"});
}

std::string briefBytes(double bytes)
{
    return inUnits(bytes, {" B", " kB", " MB", " GB", " TB"});
}

std::string briefSeconds(double seconds)
{
    return seconds >= 1 ? fmt::format("{:.1f} s", seconds) : inUnits(seconds * 1e9, {" ns", " µs", " ms", " s"});
}

std::string groupedNumber(int64_t number)
{
    std::string digits = std::to_string(number);
    for (size_t place = digits.size(); place > (number < 0 ? 4U : 3U);)
        digits.insert(place -= 3, ",");
    return digits;
}

Count::Count(double number) : m_constant(std::isfinite(number) ? number : 0), m_isPartial(!std::isfinite(number)) {}

Count Count::of(const Size &size)
{
    if (size.number())
        return static_cast<double>(*size.number());
    const std::string text = size.text(Symbol::Kind::InputElement);
    if (text.empty())
        return unknown();
    // Sums and products are multiplied out, so that like terms meet. A division or a minimum stays one factor.
    for (const Symbol *symbol : size.symbols()) {
        const Size rest = withValue(size, *symbol, 0);
        const Size slope = withValue(size, *symbol, 1) - rest;
        if (rest + slope * Size(*symbol) == size) {
            Count count = of(slope) * named(symbol->name);
            count += of(rest);
            return count;
        }
    }
    return named("(" + text + ")");
}

Count Count::named(std::string symbol)
{
    Count count;
    count.add({std::move(symbol)}, 1);
    return count;
}

Count Count::unknown()
{
    return std::numeric_limits<double>::quiet_NaN();
}

Count Count::onceAtMost()
{
    Count count = 1;
    count.m_isUpperBound = true;
    return count;
}

std::optional<double> Count::number() const
{
    return m_terms.empty() && !m_isPartial ? std::optional(m_constant) : std::nullopt;
}

std::vector<std::pair<Count::Factors, double>> Count::terms() const
{
    std::vector<std::pair<Factors, double>> all(m_terms.begin(), m_terms.end());
    if (m_constant != 0)
        all.emplace_back(Factors(), m_constant);
    std::ranges::stable_sort(all, std::greater(), &std::pair<Factors, double>::second);
    return all;
}

double Count::coefficientOf(const Factors &factors) const
{
    return factors.empty() ? m_constant : valueOr(m_terms, factors, 0);
}

std::string Count::text() const
{
    std::string text;
    for (const auto &[factors, coefficient] : terms()) {
        text += coefficient < 0 ? " − " : text.empty() ? "" : " + ";
        if (std::abs(coefficient) != 1 || factors.empty())
            text += briefNumber(std::abs(coefficient)) + (factors.empty() ? "" : "·");
        text += factorsText(factors);
    }
    if (text.empty())
        return m_isPartial ? "unknown" : "0";
    return (m_isUpperBound ? "≤ " : "") + text + (m_isPartial ? " + unknown" : "");
}

void Count::add(const Factors &factors, double coefficient)
{
    if (factors.empty())
        m_constant += coefficient;
    else if ((m_terms[factors] += coefficient) == 0)
        m_terms.erase(factors);
}

Count &Count::operator+=(const Count &other)
{
    m_constant += other.m_constant;
    for (const auto &[factors, coefficient] : other.m_terms)
        add(factors, coefficient);
    m_isPartial = m_isPartial || other.m_isPartial;
    m_isUpperBound = m_isUpperBound || other.m_isUpperBound;
    return *this;
}

Count operator*(const Count &a, const Count &b)
{
    // Past these, the figure would be too long to read, and loops in loops would make it grow without end.
    constexpr size_t maxTerms = 256;
    constexpr size_t maxFactors = 16;
    Count product;
    if (a.isZero() || b.isZero())
        return product;
    if (a.m_terms.size() * b.m_terms.size() > maxTerms)
        return Count::unknown();
    product.m_isPartial = a.m_isPartial || b.m_isPartial;
    product.m_isUpperBound = a.m_isUpperBound || b.m_isUpperBound;
    for (const auto &[left, x] : a.terms()) {
        for (const auto &[right, y] : b.terms()) {
            Count::Factors factors;
            std::ranges::merge(left, right, std::back_inserter(factors));
            if (factors.size() > maxFactors || !std::isfinite(x * y))
                return Count::unknown();
            product.add(factors, x * y);
        }
    }
    return product;
}

std::string factorsText(const Count::Factors &factors)
{
    std::string text;
    for (auto factor = factors.begin(); factor != factors.end();) {
        const auto power = std::count(factor, factors.end(), *factor);
        text += (text.empty() ? "" : "·") + printable(*factor);
        text += power == 1 ? "" : power == 2 ? "²" : "^" + std::to_string(power);
        factor += power;
    }
    return text;
}

} // namespace switchyard
