#include "core/ops/sizes/size_form.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace switchyard {
namespace {

constexpr int maxLength = 40;
constexpr double infinity = std::numeric_limits<double>::infinity();

/// A double holds integers exactly only so far, so a bound past that gives way to a looser one.
Interval loosened(Interval range)
{
    constexpr double exact = 1e15;
    return {range.lowest < -exact ? -infinity : std::min(range.lowest, exact),
            range.highest > exact ? infinity : std::max(range.highest, -exact)};
}

Interval rangeOfNumber(int64_t number)
{
    return loosened({static_cast<double>(number), static_cast<double>(number)});
}

Interval rangeOfProduct(Interval a, Interval b)
{
    const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
    const auto [lowest, highest] = std::minmax({times(a.lowest, b.lowest), times(a.lowest, b.highest),
                                                times(a.highest, b.lowest), times(a.highest, b.highest)});
    return loosened({lowest, highest});
}

/// The divisor is at least 1, or the run fails.
Interval rangeOfQuotient(Interval a, Interval b)
{
    const double least = std::max(b.lowest, 1.0);
    const double most = std::max(b.highest, 1.0);
    return {std::floor(a.lowest / (a.lowest < 0 ? least : most)),
            std::floor(a.highest / (a.highest < 0 ? most : least))};
}

Interval rangeOfExtreme(Interval a, Interval b, bool isMinimum)
{
    return isMinimum ? Interval{std::min(a.lowest, b.lowest), std::min(a.highest, b.highest)}
                     : Interval{std::max(a.lowest, b.lowest), std::max(a.highest, b.highest)};
}

int64_t floorQuotient(int64_t a, int64_t positive)
{
    return a / positive - (a % positive < 0 ? 1 : 0);
}

} // namespace

/// What builds canonical forms.
struct SizeAlgebra {
    using Factor = Size::Factor;
    using Kind = Factor::Kind;
    using Term = Size::Term;
    using Terms = std::vector<Term>;

    static const std::string &keyOf(const std::shared_ptr<const Factor> &factor) { return factor->key; }

    static bool comesBefore(const Term &a, const Term &b)
    {
        return std::ranges::lexicographical_compare(a.factors, b.factors, {}, keyOf, keyOf);
    }

    static Terms termsOf(const Size &size) { return size.m_sum ? size.m_sum->terms : Terms{{*size.m_number, {}}}; }

    static Size sumOf(Terms given)
    {
        std::ranges::sort(given, comesBefore);
        Size::Sum sum = {.range = {0, 0}};
        for (Term &term : given) {
            if (sum.terms.empty() || comesBefore(sum.terms.back(), term))
                sum.terms.push_back(std::move(term));
            else if (int64_t &total = sum.terms.back().coefficient;
                     __builtin_add_overflow(total, term.coefficient, &total))
                return {};
        }
        std::erase_if(sum.terms, [](const Term &term) { return term.coefficient == 0; });
        if (sum.terms.empty() || sum.terms.back().factors.empty())
            return sum.terms.empty() ? 0 : sum.terms[0].coefficient;
        for (const Term &term : sum.terms) {
            Interval range = rangeOfNumber(term.coefficient);
            for (const auto &factor : term.factors) {
                sum.key += factor->key;
                sum.length += factor->length;
                range = rangeOfProduct(range, factor->range);
            }
            sum.key += '*' + std::to_string(term.coefficient) + '+';
            sum.range = loosened({sum.range.lowest + range.lowest, sum.range.highest + range.highest});
        }
        Size size;
        if (sum.length <= maxLength)
            size.m_sum = std::make_shared<Size::Sum>(std::move(sum));
        return size;
    }

    static Size alone(Factor factor) { return sumOf({{1, {std::make_shared<Factor>(std::move(factor))}}}); }

    static Size applied(Kind kind, Sizes operands, Interval range)
    {
        Factor factor = {.kind = kind, .key = '~' + std::to_string(static_cast<int>(kind)) + '(', .range = range};
        for (const Size &operand : operands) {
            factor.key += operand.key() + ',';
            factor.length += operand.m_sum ? operand.m_sum->length : 1;
        }
        factor.key += ')';
        factor.operands = std::move(operands);
        return alone(std::move(factor));
    }

    /// Null unless the size is one factor of this kind.
    static const Factor *loneFactor(const Size &size, Kind kind)
    {
        const Term *term = size.m_sum && size.m_sum->terms.size() == 1 ? size.m_sum->terms.data() : nullptr;
        const bool isLone = term && term->coefficient == 1 && term->factors.size() == 1;
        return isLone && term->factors[0]->kind == kind ? term->factors[0].get() : nullptr;
    }

    /// A minimum, a maximum or a broadcast. `wins` says whether one operand makes another needless.
    static Size chosenFrom(Kind kind, const Size &a, const Size &b, bool (*wins)(const Size &, const Size &))
    {
        if (!a.isKnown() || !b.isKnown())
            return {};
        if (wins(a, b) || wins(b, a))
            return wins(a, b) ? a : b;
        Sizes kept;
        for (const Size &side : {a, b}) {
            const Factor *inner = loneFactor(side, kind);
            for (const Size &operand : inner ? inner->operands : Sizes{side}) {
                if (std::ranges::any_of(kept, [&](const Size &other) { return wins(other, operand); }))
                    continue;
                std::erase_if(kept, [&](const Size &other) { return wins(operand, other); });
                kept.push_back(operand);
            }
        }
        std::ranges::sort(kept, {}, &Size::key);
        Interval range = rangeOfExtreme(a.range(), b.range(), kind == Kind::Minimum);
        if (kind == Kind::Broadcast)
            range.lowest = std::min(a.range().lowest, b.range().lowest);
        return kept.size() == 1 ? kept[0] : applied(kind, std::move(kept), range);
    }

    /// Unknown unless `divisor` times one term is `dividend`, or each of its terms is a multiple of `divisor`.
    static Size exactQuotient(const Size &dividend, const Size &divisor)
    {
        const Term leading = termsOf(divisor).back();
        Size total = 0;
        for (const Term &term : termsOf(dividend)) {
            if (leading.coefficient <= 0 || term.coefficient % leading.coefficient != 0
                || !std::ranges::includes(term.factors, leading.factors, {}, keyOf, keyOf))
                continue;
            Term rest = {term.coefficient / leading.coefficient, {}};
            std::ranges::set_difference(term.factors, leading.factors, std::back_inserter(rest.factors), {}, keyOf,
                                        keyOf);
            if (sumOf({rest}) * divisor == dividend)
                return sumOf({rest});
            total = total + sumOf({rest});
        }
        return total * divisor == dividend ? total : Size();
    }

    /// Whole multiples go outside, so (4*a + b + 5)//4 is a + 1 + (b + 1)//4.
    static Size quotientByNumber(const Size &dividend, int64_t divisor)
    {
        Terms whole = termsOf(dividend);
        Terms rest = whole;
        int64_t common = divisor;
        for (size_t i = 0; i < whole.size(); ++i) {
            // A negative multiple of a symbol stays inside, where it reads better.
            whole[i].coefficient = whole[i].factors.empty() ? floorQuotient(whole[i].coefficient, divisor)
                                                            : whole[i].coefficient / divisor;
            rest[i].coefficient %= divisor;
            if (rest[i].factors.empty())
                rest[i].coefficient += rest[i].coefficient < 0 ? divisor : 0;
            else
                common = std::gcd(common, rest[i].coefficient);
        }
        for (Term &term : rest)
            term.coefficient /= common;
        divisor /= common;
        const int64_t added = rest[0].factors.empty() ? rest[0].coefficient : 0;
        const Size remainder = sumOf(std::move(rest));
        // (a//2 + 1)//3 is (a + 2)//6.
        if (const Size unshifted = remainder - added; const Factor *inner = loneFactor(unshifted, Kind::FloorDivision))
            return sumOf(whole)
                   + floorDivide(inner->operands[0] + inner->operands[1] * added, inner->operands[1] * divisor);
        return sumOf(whole) + plainQuotient(remainder, divisor);
    }

    static Size plainQuotient(const Size &dividend, const Size &divisor)
    {
        if (!dividend.isKnown())
            return {};
        const Interval range = rangeOfQuotient(dividend.range(), divisor.range());
        return range.lowest == range.highest ? Size(static_cast<int64_t>(range.lowest))
                                             : applied(Kind::FloorDivision, {dividend, divisor}, range);
    }

    static Size substituted(const Factor &factor, const std::function<Size(const Symbol &)> &valueOf)
    {
        if (factor.kind == Kind::Symbol)
            return valueOf(factor.symbol);
        const auto combine = factor.kind == Kind::FloorDivision ? floorDivide
                             : factor.kind == Kind::Minimum     ? smaller
                             : factor.kind == Kind::Maximum     ? larger
                                                                : broadcastSize;
        Size result = factor.operands[0].substituted(valueOf);
        for (size_t i = 1; i < factor.operands.size(); ++i)
            result = combine(result, factor.operands[i].substituted(valueOf));
        return result;
    }
};

Size::Size(Symbol symbol)
{
    // No name holds a zero byte, and with one at its end "past" still sorts before "past_length".
    Factor factor = {.key = symbol.name + '\0' + std::to_string(static_cast<int>(symbol.kind)),
                     .range = loosened(symbol.range)};
    factor.symbol = std::move(symbol);
    *this = SizeAlgebra::alone(std::move(factor));
}

const Symbol *Size::symbol() const
{
    const Factor *factor = SizeAlgebra::loneFactor(*this, Factor::Kind::Symbol);
    return factor ? &factor->symbol : nullptr;
}

std::vector<const Symbol *> Size::symbols() const
{
    std::vector<const Symbol *> found;
    substituted([&found](const Symbol &symbol) {
        const auto isSame = [&](const Symbol *other) {
            return other->kind == symbol.kind && other->name == symbol.name;
        };
        if (std::ranges::none_of(found, isSame))
            found.push_back(&symbol);
        return Size();
    });
    return found;
}

// Ranges of the factors alone cannot show that n - min(n, 8) or n - n//2 is never negative. So a factor that chooses
// gives way to each of its operands in turn, and a division to its dividend less any remainder.
Interval Size::range(int splits) const
{
    if (!m_sum)
        return m_number ? rangeOfNumber(*m_number) : Interval();
    const auto isSplittable = [](const Term &term) {
        const Factor *factor = term.factors.size() == 1 ? term.factors[0].get() : nullptr;
        return factor && factor->kind != Factor::Kind::Symbol && factor->kind != Factor::Kind::Broadcast
               && (factor->kind != Factor::Kind::FloorDivision || factor->operands[1].number());
    };
    const auto term = std::ranges::find_if(m_sum->terms, isSplittable);
    const size_t variableCount = m_sum->terms.size() - (m_sum->terms[0].factors.empty() ? 1 : 0);
    if (splits == 0 || variableCount < 2 || term == m_sum->terms.end())
        return m_sum->range;

    const Factor &factor = *term->factors[0];
    const Size rest = *this - SizeAlgebra::sumOf({*term});
    const auto rangeWith = [&](const Size &others, const Size &value) {
        return (others + value * term->coefficient).range(splits - 1);
    };
    Interval found;
    if (factor.kind == Factor::Kind::FloorDivision) {
        const Size &divisor = factor.operands[1];
        const Interval exact = rangeWith(rest * divisor, factor.operands[0]);
        const Interval reduced = rangeWith(rest * divisor, factor.operands[0] - divisor + 1);
        const auto by = static_cast<double>(*divisor.number());
        found = {std::ceil(std::min(exact.lowest, reduced.lowest) / by),
                 std::floor(std::max(exact.highest, reduced.highest) / by)};
    } else {
        found = rangeWith(rest, factor.operands[0]);
        for (size_t i = 1; i < factor.operands.size(); ++i)
            found = rangeOfExtreme(found, rangeWith(rest, factor.operands[i]),
                                   (factor.kind == Factor::Kind::Minimum) == (term->coefficient > 0));
    }
    return {std::max(found.lowest, m_sum->range.lowest), std::min(found.highest, m_sum->range.highest)};
}

double Size::largestCoefficient() const
{
    double largest = 0;
    for (const Term &term : isKnown() ? SizeAlgebra::termsOf(*this) : std::vector<Term>())
        largest = std::max(largest, std::abs(static_cast<double>(term.coefficient)));
    return largest;
}

Size Size::substituted(const std::function<Size(const Symbol &)> &valueOf) const
{
    if (!m_sum)
        return *this;
    Size total = 0;
    for (const Term &term : m_sum->terms) {
        Size product = term.coefficient;
        for (const auto &factor : term.factors)
            product = product * SizeAlgebra::substituted(*factor, valueOf);
        total = total + product;
    }
    return total;
}

std::string Size::key() const
{
    return m_sum ? m_sum->key : m_number ? std::to_string(*m_number) : "";
}

bool Size::operator==(const Size &other) const
{
    return m_sum && other.m_sum ? m_sum == other.m_sum || m_sum->key == other.m_sum->key
                                : m_number && m_number == other.m_number;
}

Size operator+(const Size &a, const Size &b)
{
    if (int64_t sum = 0; a.number() && b.number())
        return __builtin_add_overflow(*a.number(), *b.number(), &sum) ? Size() : sum;
    if (!a.isKnown() || !b.isKnown())
        return {};
    if (a == 0 || b == 0)
        return a == 0 ? b : a;
    auto terms = SizeAlgebra::termsOf(a);
    std::ranges::move(SizeAlgebra::termsOf(b), std::back_inserter(terms));
    return SizeAlgebra::sumOf(std::move(terms));
}

Size operator*(const Size &a, const Size &b)
{
    if (int64_t product = 0; a.number() && b.number())
        return __builtin_mul_overflow(*a.number(), *b.number(), &product) ? Size() : product;
    if (!a.isKnown() || !b.isKnown())
        return {};
    if (a == 1 || b == 1)
        return a == 1 ? b : a;
    SizeAlgebra::Terms terms;
    for (const auto &left : SizeAlgebra::termsOf(a)) {
        for (const auto &right : SizeAlgebra::termsOf(b)) {
            auto &term = terms.emplace_back();
            if (__builtin_mul_overflow(left.coefficient, right.coefficient, &term.coefficient))
                return {};
            std::ranges::merge(left.factors, right.factors, std::back_inserter(term.factors), {}, SizeAlgebra::keyOf,
                               SizeAlgebra::keyOf);
        }
    }
    return SizeAlgebra::sumOf(std::move(terms));
}

Size floorDivide(const Size &a, const Size &b)
{
    if (!a.isKnown() || b == 0 || b.range().lowest < 0)
        return {};
    if (b.number())
        return a.number() ? floorQuotient(*a.number(), *b.number()) : SizeAlgebra::quotientByNumber(a, *b.number());
    const Size exact = SizeAlgebra::exactQuotient(a, b);
    return exact.isKnown() ? exact : SizeAlgebra::plainQuotient(a, b);
}

Size smaller(const Size &a, const Size &b)
{
    if (a.number() && b.number())
        return std::min(*a.number(), *b.number());
    return SizeAlgebra::chosenFrom(SizeAlgebra::Kind::Minimum, a, b, isAtMost);
}

Size larger(const Size &a, const Size &b)
{
    if (a.number() && b.number())
        return std::max(*a.number(), *b.number());
    return SizeAlgebra::chosenFrom(SizeAlgebra::Kind::Maximum, a, b,
                                   [](const Size &x, const Size &y) { return isAtMost(y, x); });
}

Size broadcastSize(const Size &a, const Size &b)
{
    // The result is x, unless x is 1 and y is not. So `seq` wins over `min(seq, 512)`.
    const auto wins = [](const Size &x, const Size &y) {
        // The operands of a broadcast are asked one by one. Substituting in the whole would take exponential time.
        const Symbol *lone = SizeAlgebra::loneFactor(y, SizeAlgebra::Kind::Broadcast) ? nullptr : x.symbol();
        const auto oneForIt = [lone](const Symbol &symbol) {
            return symbol.kind == lone->kind && symbol.name == lone->name ? Size(1) : Size(symbol);
        };
        return x == y || y == 1 || isAtMost(2, x) || isAtMost(x, 0) || (lone && y.substituted(oneForIt) == 1);
    };
    // Each trip of an unrolled loop may add an operand, and a long list tells nothing.
    constexpr size_t maxOperands = 3;
    const Size result = SizeAlgebra::chosenFrom(SizeAlgebra::Kind::Broadcast, a, b, wins);
    const auto *factor = SizeAlgebra::loneFactor(result, SizeAlgebra::Kind::Broadcast);
    return factor && factor->operands.size() > maxOperands ? Size() : result;
}

Size productOf(const Sizes &sizes)
{
    return std::accumulate(sizes.begin(), sizes.end(), Size(1), std::multiplies());
}

} // namespace switchyard
