#include "core/dialects/onnx/ops/attention.h"

namespace switchyard::lowering {

Term splitHeads(Term x, int64_t heads)
{
    requireDims(x, Dims(3, unknownDim));
    math::divideDim(x.shape().dim(2), heads);
    return transpose(reshape(x, {dimOf(x, 0), dimOf(x, 1), heads, dimOf(x, 2) / x.integer(heads)}), {0, 2, 1, 3});
}

Term mergeHeads(Term x)
{
    return reshape(transpose(x, {0, 2, 1, 3}), {dimOf(x, 0), dimOf(x, 2), dimOf(x, 1) * dimOf(x, 3)});
}

Term repeatHeads(Term x, Piece times)
{
    const Term count = times.term ? times.term : x.integer(times.number);
    if (count.isSameAs(x.integer(1)))
        return x;
    return reshape(expand(unsqueeze(x, {2}), {1, 1, count, 1, 1}),
                   {dimOf(x, 0), dimOf(x, 1) * count, dimOf(x, 2), dimOf(x, 3)});
}

Term rotated(Term x, Term cos, Term sin, bool interleaved)
{
    const Term pairs = dimOf(cos, -1);
    const Term width = pairs * 2;
    const auto everyOther = [&](int64_t start) {
        return op("Slice", {x, x.ints({start}), asVector(width), x.ints({-1}), x.ints({2})});
    };
    const Term first = interleaved ? everyOther(0) : slice(x, -1, 0, pairs);
    const Term second = interleaved ? everyOther(1) : slice(x, -1, pairs, width);
    const Terms turned = {first * cos - second * sin, first * sin + second * cos};
    const Term front = interleaved ? reshape(stack(turned, -1), {dimsOf(x, 0, -1), width}) : concat(turned, -1);
    const Term whole = width.isSameAs(dimOf(x, -1)) ? front : concat({front, slice(x, -1, width)}, -1);
    // This tells inference the shape, and fails if the angles have broadcast to a larger one.
    return reshape(whole, {shapeOf(x)});
}

} // namespace switchyard::lowering
