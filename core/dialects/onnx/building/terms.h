#pragma once

// The vocabulary in which lowering rules and expansions are written. Sizes and indices are int64 throughout.

#include "core/dialects/onnx/building/onnx_builder.h"

namespace switchyard::lowering {

/// Applies an ONNX op, in the way that the builder was told to. Throws Error if it cannot.
Term op(std::string_view name, Terms inputs, Attributes attributes = {});
Terms opWithOutputs(int count, std::string_view name, Terms inputs, Attributes attributes = {});

/// A stretch of a vector of sizes: a number, or an integer term that is a scalar or a vector.
struct Piece {
    Piece(int64_t given) : number(given) {}
    Piece(Term given) : term(given) {}

    Term term;
    int64_t number = 0;
};

using Pieces = std::vector<Piece>;

/// The pieces end to end. `context` is any term.
Term joined(Term context, const Pieces &pieces);

Term cast(Term x, DType dtype);
Term asInt64(Term x);
/// A tensor of one element as a scalar, and a scalar or a vector as a vector.
Term asScalar(Term x);
Term asVector(Term x);

Term shapeOf(Term x);
/// The dimensions from `begin` up to `end`, which count from the end if negative.
Term dimsOf(Term x, int64_t begin, int64_t end = INT64_MAX);
/// These three are scalars.
Term dimOf(Term x, int64_t axis);
Term sizeOf(Term x);
Term rankOf(Term x);
Term productOf(Term sizes);
Term elementOf(Term vector, int64_t index);

Term reshape(Term x, const Pieces &dims);
Term flattened(Term x);
Term expand(Term x, const Pieces &dims);
Term unsqueeze(Term x, const Dims &axes);
Term squeeze(Term x, const Dims &axes);
Term transpose(Term x, const Dims &permutation);
Term moveAxis(Term x, int from, int to);

Term concat(Terms parts, int64_t axis);
Term stack(Terms parts, int64_t axis);
Terms split(Term x, int64_t axis, int count);
Term slice(Term x, int64_t axis, Piece begin, Piece end = INT64_MAX);
Term gather(Term x, Term indices, int64_t axis = 0);
/// `before` and `after` have an entry for each axis. Without `filler`, it pads with zeros.
Term pad(Term x, const Pieces &before, const Pieces &after, Term filler = {});
/// With `count` more rows of zeros.
Term withZeroRows(Term x, Term count);
/// 0, 1, ... up to a scalar.
Term iota(Term count);
/// The places at which a vector is true.
Term placesOf(Term mask);

/// `name` is as in "ReduceSum". With no axes, it gives `x`.
Term reduce(std::string_view name, Term x, Dims axes, bool keepDims = false);
Term reduceAll(std::string_view name, Term x);

/// A term, or a number that takes the dtype of the other operand.
struct Operand {
    Operand(double given) : number(given) {}
    Operand(Term given) : term(given) {}

    Term beside(const Operand &other) const { return term ? term : other.term.like(number); }

    Term term;
    double number = 0;
};

Term where(Term condition, Operand whenTrue, Operand whenFalse);
Term minimum(Operand a, Operand b);
Term maximum(Operand a, Operand b);
Term equal(Operand a, Operand b);
/// With the sign of the divisor.
Term floorMod(Operand a, Operand b);
Term abs(Term x);
Term atan2(Term y, Term x);
Term operator+(Operand a, Operand b);
Term operator-(Operand a, Operand b);
Term operator*(Operand a, Operand b);
Term operator/(Operand a, Operand b);
Term operator<(Operand a, Operand b);
Term operator<=(Operand a, Operand b);
Term operator>(Operand a, Operand b);
Term operator>=(Operand a, Operand b);
Term operator-(Term x);
Term operator&(Term a, Term b);
Term operator|(Term a, Term b);
Term operator~(Term x);

} // namespace switchyard::lowering
