#include "core/dialects/tensorflow/lowering/sparse_terms.h"

namespace switchyard::lowering {
namespace {

/// The distance between neighbours along each axis of a shape.
Term stridesOf(Term shape)
{
    const Term axes = iota(sizeOf(shape));
    return reduce("ReduceProd", where(axes > unsqueeze(axes, {1}), shape, 1), {1});
}

} // namespace

Term flatPlaces(Term coordinates, Term shape)
{
    return reduce("ReduceSum", coordinates * stridesOf(shape), {1});
}

Term coordinatesOf(Term places, Term shape)
{
    return floorMod(unsqueeze(places, {1}) / maximum(stridesOf(shape), 1), maximum(shape, 1));
}

Term countsOf(Term numbers, Term limit)
{
    return op("ScatterElements",
              {expand(numbers.integer(0), {limit}), numbers, expand(numbers.integer(1), {shapeOf(numbers)})},
              {{"reduction", std::string("add")}});
}

Term longestOf(Term lengths)
{
    return reduceAll("ReduceMax", joined(lengths, {lengths, 0}));
}

} // namespace switchyard::lowering
