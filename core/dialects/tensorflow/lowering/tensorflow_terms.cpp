#include "core/dialects/tensorflow/lowering/tensorflow_terms.h"

#include "core/dialects/onnx/ops/element_type.h"
#include "core/tensor/rearrange.h"

#include <numeric>

namespace switchyard::lowering {
namespace {

/// There is no reduction by minimum or maximum in this opset's scatters, so a loop takes one row at a time.
Term scatterExtremes(Term target, Term indices, Term rows, std::string_view extreme)
{
    const auto step = [&](Term index, const Terms &carried) -> Trip {
        const Term place = asVector(gather(indices, index));
        const Term old = gather(carried[0], place);
        const Term given = gather(rows, asVector(index));
        const Term row = extreme == "Min" ? lesser(old, given) : greater(old, given);
        return {{scatterRows(carried[0], place, row, "none")}};
    };
    return target.builder().loop(dimOf(indices, 0), {}, {target}, step, {target.value().type()})[0];
}

} // namespace

Terms emitForRuntimes(const Application &application)
{
    if (Terms shorter = takeShortcut(application); !shorter.empty())
        return shorter;
    const Term detour = takeDetour(application);
    return detour ? Terms{detour} : emitInRuntimeTypes(application);
}

Term narrowed(Term sizes, DType dtype)
{
    return op("Cast", {sizes}, {{"to", onnxElementType(dtype)}, {std::string(fitsMark), true}});
}

bool needsInt64(Term x)
{
    if (x.dtype() != DType::Int64 || (x.madeBy("Cast") && castsExactly(x.operand(0).dtype(), DType::Int32)))
        return false;
    const auto fits = [](int64_t number) { return std::in_range<int32_t>(number); };
    return !x.constant() || !std::ranges::all_of(x.constant()->values<int64_t>(), fits);
}

Dims distinctAxes(Term x, Dims axes)
{
    for (int64_t &axis : axes)
        axis = x.shape().hasRank() ? math::normalizeAxis(axis, x.rank()) : axis;
    std::ranges::sort(axes);
    axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
    return axes;
}

Term channelsFirst(Term image)
{
    return moveAxis(image, -1, 1);
}

Term channelsLast(Term image)
{
    const Dims order = math::movingAxis(image.rank(), 1, -1);
    return op("Transpose", {image}, {{"perm", Ints(order.begin(), order.end())}, {std::string(layoutMark), true}});
}

Term scatterRows(Term target, Term indices, Term rows, std::string_view how)
{
    indices = asInt64(indices);
    if (how == "none")
        return op("ScatterND", {target, unsqueeze(indices, {1}), rows});
    if (how == "min" || how == "max")
        return scatterExtremes(target, indices, rows, how == "min" ? "Min" : "Max");
    // ONNX Runtime's ScatterND works in parallel, and so loses updates where indices repeat.
    const Term places = expand(unsqueeze(indices, math::axisRange(1, target.rank())), {shapeOf(rows)});
    return op("ScatterElements", {target, places, rows}, {{"axis", 0}, {"reduction", std::string(how)}});
}

Term asRows(Term data, Term indices)
{
    return indices.rank() == 1 ? data : reshape(data, {sizeOf(indices), dimsOf(data, indices.rank())});
}

Term lesser(Term a, Term b)
{
    return needsInt64(a) || needsInt64(b) ? where(a < b, a, b) : minimum(a, b);
}

Term greater(Term a, Term b)
{
    return needsInt64(a) || needsInt64(b) ? where(a > b, a, b) : maximum(a, b);
}

Term bitsOf(Term x)
{
    std::vector<uint64_t> places(8 * elementSize(x.dtype()));
    std::iota(places.begin(), places.end(), 0);
    const Term wide = unsqueeze(cast(x, DType::UInt64), {-1});
    const Term shifts = x.builder().constant(Tensor::of({std::ssize(places)}, places));
    const Term raised = op("BitShift", {wide, 63 - shifts}, {{"direction", std::string("LEFT")}});
    return cast(op("BitShift", {raised, raised.like(63)}, {{"direction", std::string("RIGHT")}}), DType::Bool);
}

Term fromBits(Term bits, DType dtype)
{
    // ONNX Runtime's MatMul is exact for int64, and its ReduceSum is not.
    Dims weights;
    for (size_t place = 0; place < 8 * elementSize(dtype); ++place)
        weights.push_back(static_cast<int64_t>(uint64_t{1} << place));
    return cast(op("MatMul", {asInt64(bits), bits.ints(weights)}), dtype);
}

Term truthOf(Term x)
{
    if (x.shape().rank() > 0)
        return sizeOf(x) > 0;
    const Term isNonZero = x.dtype() == DType::String ? ~equal(x, 0) : cast(x, DType::Bool);
    if (x.shape().hasRank())
        return isNonZero;
    return where(rankOf(x) > 0, sizeOf(x), reduceAll("ReduceSum", asInt64(flattened(isNonZero)))) > 0;
}

} // namespace switchyard::lowering
