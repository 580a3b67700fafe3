#include "core/dialects/tensorflow/recurrent/step_forms.h"

#include "core/tensor/elementwise.h"

#include <cmath>

namespace switchyard::recurrent {
namespace {

/// A few units in the last place of a float32.
constexpr double rounding = 5e-7;
/// The longest form of a cell, that of a GRU with no activation on many inputs, stays well below these.
constexpr size_t maxTerms = 64;
constexpr size_t maxFactors = 4;

void addTerm(Form &form, const Factors &factors, const Row &row)
{
    Row &sum = form.terms.try_emplace(factors, form.width, 0.0).first->second;
    for (size_t column = 0; column < sum.size(); ++column) {
        const double total = sum[column] + row[column];
        sum[column] = std::abs(total) < rounding * std::abs(row[column]) ? 0 : total;
    }
    if (std::ranges::count(sum, 0.0) == form.width)
        form.terms.erase(factors);
    require(form.terms.size() <= maxTerms && factors.size() <= maxFactors);
}

Form formOfAtom(int number, int64_t width)
{
    return {width, {{Factors{number}, Row(width, 1.0)}}};
}

} // namespace

Form Form::constant(Row row)
{
    Form form = {.width = std::ssize(row)};
    addTerm(form, {}, row);
    return form;
}

Row Form::coefficientOf(const Factors &factors) const
{
    const auto found = terms.find(factors);
    return found == terms.end() ? Row(width, 0.0) : found->second;
}

Factors Form::atoms() const
{
    Factors all;
    for (const auto &[factors, row] : terms)
        all.insert(all.end(), factors.begin(), factors.end());
    std::ranges::sort(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
}

bool Form::operator==(const Form &other) const
{
    return width == other.width && terms.size() == other.terms.size() && (*this - other).terms.empty();
}

Form operator+(const Form &a, const Form &b)
{
    require(a.width == b.width);
    Form sum = a;
    for (const auto &[factors, row] : b.terms)
        addTerm(sum, factors, row);
    return sum;
}

Form operator-(const Form &a, const Form &b)
{
    return a + b * -1;
}

Form operator*(const Form &a, const Form &b)
{
    require(a.width == b.width);
    Form product = {.width = a.width};
    for (const auto &[leftFactors, leftRow] : a.terms) {
        for (const auto &[rightFactors, rightRow] : b.terms) {
            Factors factors;
            std::ranges::merge(leftFactors, rightFactors, std::back_inserter(factors));
            Row row(a.width);
            std::ranges::transform(leftRow, rightRow, row.begin(), std::multiplies());
            addTerm(product, factors, row);
        }
    }
    return product;
}

Form operator*(const Form &a, double factor)
{
    return a * Form::constant(factor, a.width);
}

Division divide(const Form &form, int atom)
{
    Division division = {{.width = form.width}, {.width = form.width}};
    for (const auto &[factors, row] : form.terms) {
        Factors others = factors;
        if (const auto found = std::ranges::find(others, atom); found != others.end())
            others.erase(found);
        addTerm(others == factors ? division.remainder : division.quotient, others, row);
    }
    return division;
}

Form Atoms::add(Atom atom, int64_t width)
{
    m_atoms.push_back(std::move(atom));
    return formOfAtom(static_cast<int>(m_atoms.size()) - 1, width);
}

Form Atoms::activated(Activation activation, Form source)
{
    const int64_t width = source.width;
    return add({Atom::Kind::Activated, std::move(source), std::move(activation)}, width);
}

/// Every clamp is ONNX's usual HardSigmoid, clamp(0.2 x + 0.5, 0, 1), between two linear maps.
Form Atoms::clamped(const Form &source, double lowest, double highest)
{
    const double span = highest - lowest;
    require(span > 0 && std::isfinite(span));
    const Form centred = (source - Form::constant(lowest + span / 2, source.width)) * (5 / span);
    return activated({"HardSigmoid", {0.2F, 0.5F}}, centred) * span + Form::constant(lowest, source.width);
}

Form Atoms::projected(Form source, Tensor matrix)
{
    // A scale on an input or a state belongs to the matrix.
    if (const Factors inner = source.atoms();
        inner.size() == 1 && source.terms.size() == 1 && source.terms.contains(inner) && !find(source)) {
        matrix = math::apply(math::Binary::Multiply, matrix, tensorOf(source.terms[inner]).reshaped({source.width, 1}));
        source = formOfAtom(inner[0], source.width);
    }
    const int64_t width = matrix.dim(1);
    return add({.kind = Atom::Kind::Projected, .source = std::move(source), .matrix = std::move(matrix)}, width);
}

const Atom *Atoms::find(const Form &form) const
{
    const Factors inner = form.atoms();
    return inner.size() == 1 && form == formOfAtom(inner[0], form.width) ? &m_atoms[inner[0]] : nullptr;
}

Tensor tensorOf(const Row &row)
{
    return Tensor::of<float>({std::ssize(row)}, std::vector<float>(row.begin(), row.end()));
}

} // namespace switchyard::recurrent
