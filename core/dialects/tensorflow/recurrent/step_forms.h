#pragma once

// A normal form for what one step of a loop computes, so that a cell is recognised however it was written.
//
// Each value is a matrix with a row for each entry of the batch. Its form is a polynomial, with element-wise products,
// over atoms: the step's inputs and states, an activation of a form, and a form times a matrix. So these are one form:
//
//     z * h + (1 - z) * n         z * (h - n) + n         {z h: 1,  n: 1,  z n: -1}

#include "core/tensor/tensor.h"

#include <deque>
#include <map>

namespace switchyard::recurrent {

/// Thrown on finding that a loop is no recurrent layer that ONNX has.
struct NoMatch {};

inline void require(bool holds)
{
    if (!holds)
        throw NoMatch();
}

/// As ONNX's recurrent ops name it.
struct Activation {
    std::string_view name;
    /// Alpha and beta, as far as it takes them.
    std::vector<float> parameters;

    bool operator==(const Activation &) const = default;
};

/// A number for each column.
using Row = std::vector<double>;
/// The numbers of atoms, sorted.
using Factors = std::vector<int>;

struct Form {
    int64_t width = 0;
    /// No coefficient is all zeros. The constant term has no factors.
    std::map<Factors, Row> terms;

    static Form constant(Row row);
    static Form constant(double number, int64_t width) { return constant(Row(width, number)); }

    /// Zeros if there is no such term.
    Row coefficientOf(const Factors &factors) const;
    /// The atoms of all its terms, each once.
    Factors atoms() const;
    /// Up to the rounding of float32 constants, such as 6 * (1 / 6).
    bool operator==(const Form &other) const;
};

/// These throw NoMatch if the widths differ, or if the result is far too long for a cell.
Form operator+(const Form &a, const Form &b);
Form operator-(const Form &a, const Form &b);
Form operator*(const Form &a, const Form &b);
Form operator*(const Form &a, double factor);

/// A form as `remainder + atom * quotient`.
struct Division {
    Form quotient;
    Form remainder;
};

Division divide(const Form &form, int atom);

struct Atom {
    enum class Kind { Given, Activated, Projected };

    Kind kind = Kind::Given;
    /// What is activated, or multiplied by the matrix.
    Form source;
    Activation activation;
    Tensor matrix;
};

/// Makes atoms, each as the form that is just that atom. No two are taken to be equal.
class Atoms {
public:
    Form given(int64_t width) { return add({}, width); }
    Form activated(Activation activation, Form source);
    Form clamped(const Form &source, double lowest, double highest);
    Form projected(Form source, Tensor matrix);

    const Atom &operator[](int number) const { return m_atoms[number]; }
    /// Null unless the form is one atom and no more.
    const Atom *find(const Form &form) const;

private:
    Form add(Atom atom, int64_t width);

    std::deque<Atom> m_atoms;
};

/// A float32 vector.
Tensor tensorOf(const Row &row);

} // namespace switchyard::recurrent
