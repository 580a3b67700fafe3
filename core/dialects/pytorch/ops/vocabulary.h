#pragma once

// What several families of ops are written with.

#include "core/dialects/pytorch/ops/definitions.h"
#include "core/dialects/tensorflow/lowering/tensorflow_terms.h"
#include "core/tensor/axes.h"
#include "core/tensor/fail.h"

namespace switchyard::pytorch {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline Term widened(Term x)
{
    return cast(x, widenedType(x.dtype()));
}

inline Term truthsOf(Term x)
{
    return cast(x, DType::Bool);
}

/// Booleans as integers, which ONNX can compute with.
inline Term numeric(Term x)
{
    return x.dtype() == DType::Bool ? cast(x, DType::Int32) : x;
}

/// The first argument, in a dtype that ONNX can order.
inline Term comparable(A a)
{
    return numeric(widened(a["self"]));
}

inline Ints toInts(const Dims &dims)
{
    return {dims.begin(), dims.end()};
}

inline Term joinedSizes(Term context, const Terms &sizes)
{
    return joined(context, {sizes.begin(), sizes.end()});
}

/// A tensor of the shape of `like`.
inline Term spread(Term x, Term like)
{
    return x.shape().isFullyKnown() && x.shape() == like.shape() ? x : expand(x, {shapeOf(like)});
}

/// A vector that broadcasts along this axis of a tensor of this rank.
inline Term along(Term vector, int axis, int rank)
{
    return unsqueeze(vector, math::axisRange(1, rank - axis));
}

/// A scalar as a vector, for an op that works along an axis.
inline Term withAnAxis(Term x)
{
    return x.rank() == 0 ? unsqueeze(x, {0}) : x;
}

inline Term withRankOf(Term result, Term x)
{
    return x.rank() == 0 ? asScalar(result) : result;
}

Term swapAxes(Term x, int first, int second);
/// Python's x[begin:end:step] along an axis. Either bound may be null.
Term sliced(Term x, int64_t axis, Term begin, Term end, Term step);
Term reversed(Term x, int64_t axis);
/// For each element, its place in row-major order.
Term placesIn(Term x);
/// For a vector of places in a tensor that is padded by "reflect", "replicate" or "circular", the places that they
/// copy.
Term placesWithin(Term places, Term length, std::string_view mode);
/// The amounts are in pairs, from the last axis backwards. A negative one crops. The mode may also be "constant".
Term padded(Term x, const Terms &amounts, std::string_view mode, Term filler = {});
/// Images of the height and width in `sides`, which are zero but at the flat places that a max pool gave.
Term unpooled(Term values, Term places, Term sides, std::string_view how);
Term floorDivided(Term x, Term y);
Term isNan(Term x);
/// The root of the sum of the squares, even where those overflow.
Term hypotenuse(Term x, Term y);
Term softplus(Term x);
/// Precise near 0 too.
Term log1p(Term x);
Term expm1(Term x);
/// The vector norm of order `p`.
Term normOf(Term x, double p, const Dims &axes, bool keepDims);

/// For an op that takes any values and shapes that its type rule accepts.
std::optional<Hazards> noHazards(const Node &);
/// For one that may fail in ways that a Hazard cannot describe.
std::optional<Hazards> unknownHazards(const Node &);

} // namespace switchyard::pytorch
