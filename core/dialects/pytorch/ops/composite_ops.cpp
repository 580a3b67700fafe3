// Conveniences of PyTorch's that a default export leaves whole, and that decomposing would spell out.

#include "core/dialects/onnx/building/products.h"
#include "core/dialects/pytorch/ops/vocabulary.h"
#include "core/ops/arithmetic_rules.h"
#include "core/support/ranges.h"

namespace switchyard::pytorch {
namespace {

Term countAlongLastAxis(Term truths)
{
    return reduce("ReduceSum", asInt64(truths), {-1});
}

/// For each value, how many of the sorted `bounds` come before it.
Term placesAmong(A a, std::string_view bounds, std::string_view values)
{
    const DType dtype = widenedType(a.promoted({bounds, values}));
    const Term sorted = a[bounds].rank() > 1 ? unsqueeze(a.as(bounds, dtype), {-2}) : a.as(bounds, dtype);
    const Term x = unsqueeze(a.as(values, dtype), {-1});
    // NaN sorts last.
    return countAlongLastAxis(a.flag("right") || a.text("side") == "right" ? ~(sorted > x) : ~(sorted >= x));
}

Term repeatedByCounts(A a)
{
    const Term x = a.has("dim") ? a["self"] : flattened(a["self"]);
    const int64_t axis = a.has("dim") ? a.integer("dim") : 0;
    const Term counts = expand(asInt64(a["repeats"]), {dimOf(x, axis)});
    const Term ends = op("CumSum", {counts, x.integer(0)});
    return gather(x, countAlongLastAxis(ends <= along(iota(reduceAll("ReduceSum", counts)), 0, 2)), axis);
}

Term takenAlong(A a)
{
    if (!a.has("dim"))
        return gather(flattened(a["self"]), flattened(a["indices"]));
    // The two are broadcast along every other axis.
    const int axis = a.axis("dim", a["self"].rank());
    const auto widenedTo = [axis](Term x, Term other) {
        return expand(x, {dimsOf(other, 0, axis), 1, dimsOf(other, axis + 1)});
    };
    return op("GatherElements", {widenedTo(a["self"], a["indices"]), widenedTo(a["indices"], a["self"])},
              {{"axis", int64_t{axis}}});
}

Term stackedSideways(A a)
{
    const int leastRank = a.op() == "vstack" ? 2 : 1;
    const Terms parts = transformed(a.tensors("tensors"), [&](Term x) {
        return unsqueeze(cast(x, a.dtype()), math::axisRange(0, std::max(leastRank - x.rank(), 0)));
    });
    return concat(parts, a.op() == "hstack" && parts.at(0).rank() > 1 ? 1 : 0);
}

Term tensorProduct(A a)
{
    const Terms operands = {a["self"], a["other"]};
    const Dims left = a.has("dims_self") ? a.axes("dims_self", operands[0].rank()) : Dims();
    const Dims right = a.has("dims_other") ? a.axes("dims_other", operands[1].rank()) : Dims();
    if (left.size() != right.size() || (!left.empty() && std::min(operands[0].rank(), operands[1].rank()) == 0))
        math::fail("The axes to sum over do not pair up.");
    std::vector<std::string> labels(3);
    for (char label = 1; const int side : {0, 1}) {
        for (int axis = 0; axis < operands[side].rank(); ++axis)
            labels[side] += label++;
    }
    labels[2] = labels[0] + labels[1];
    for (size_t pair = 0; pair < left.size(); ++pair) {
        std::erase(labels[2], labels[0][left[pair]]);
        std::erase(labels[2], std::exchange(labels[1][right[pair]], labels[0][left[pair]]));
    }
    return einsumByMatMul(operands, labels);
}

/// The last axis becomes a diagonal of two new ones, which are then moved to `first` and `second`.
Term onDiagonal(Term x, int64_t offset, int first, int second)
{
    const int rank = x.rank();
    const Term places = iota(dimOf(x, -1) + abs(x.integer(offset)));
    // Padding puts each element under the column that it belongs in.
    const Term row = padded(x, {maximum(x.integer(offset), 0), maximum(-x.integer(offset), 0)}, "constant", x.like(0));
    const Term matrices = where(equal(places - along(places, 0, 2), x.integer(offset)), unsqueeze(row, {-2}), 0);
    Dims order = math::axisRange(0, rank - 1);
    if (first == second)
        math::fail("The two axes of a diagonal must differ.");
    order.insert(order.begin() + std::min(first, second), first < second ? rank - 1 : rank);
    order.insert(order.begin() + std::max(first, second), first < second ? rank : rank - 1);
    return transpose(matrices, order);
}

Term crossProduct(A a)
{
    const auto turned = [&](std::string_view name, const Dims &order) {
        return gather(a.real(name), a[name].ints(order), a.integer("dim"));
    };
    return turned("self", {1, 2, 0}) * turned("other", {2, 0, 1})
           - turned("self", {2, 0, 1}) * turned("other", {1, 2, 0});
}

Term weightNorm(A a)
{
    const Term v = a.real("v");
    Dims axes = math::axisRange(0, v.rank());
    // Here -1 means the norm of the whole weight.
    if (a.integer("dim") != -1)
        axes = math::withoutAxis(axes, math::normalizeAxis(a.integer("dim"), v.rank()));
    return v * (a.real("g") / normOf(v, 2, axes, true));
}

} // namespace

void defineCompositeOps(const Family &ops)
{
    ops.add("logit", "self eps=", [](A a) {
        const Term x =
            a.has("eps") ? minimum(maximum(a.real("self"), a.number("eps")), 1 - a.number("eps")) : a.real("self");
        return op("Log", {x / (1 - x)});
    });
    ops.add("xlogy.Tensor", "self other", [](A a) {
        const Term x = a.real("self");
        return where(equal(x, 0) & ~op("IsNaN", {a.real("other")}), 0, x * op("Log", {a.real("other")}));
    });
    ops.add("_safe_softmax", "self dim= dtype=", [](A a) {
        const Term x = a.real("self");
        return where(equal(reduce("ReduceMax", x, {a.integer("dim")}, true), -infinity), 0,
                     op("Softmax", {x}, {{"axis", a.integer("dim")}}));
    });
    ops.add("linalg_cross", "self other dim=-1", crossProduct);
    ops.add("_weight_norm", "v g dim=0", weightNorm);
    ops.add("tensordot", "self other dims_self= dims_other=", {.arithmetic = arithmetic::unknown}, tensorProduct);
    ops.add("count_nonzero count_nonzero.dim_IntList", "self dim=", {.meaning = Meaning::Reduce}, [](A a) {
        const Term ones = asInt64(truthsOf(a["self"]));
        return a.has("dim") ? reduce("ReduceSum", ones, a.ints("dim")) : reduceAll("ReduceSum", ones);
    });
    ops.add("isin.Tensor_Tensor", "elements test_elements assume_unique= invert=0", [](A a) {
        const DType dtype = widenedType(a.promoted({"elements", "test_elements"}));
        const Term count = countAlongLastAxis(
            equal(unsqueeze(a.as("elements", dtype), {-1}), flattened(a.as("test_elements", dtype))));
        return a.flag("invert") ? equal(count, 0) : count > 0;
    });

    const Family picking = ops.of(Category::Index);
    constexpr Traits harmless = {.hazards = noHazards};
    picking.add("bucketize.Tensor", "self boundaries out_int32= right=0", harmless,
                [](A a) { return placesAmong(a, "boundaries", "self"); });
    picking.add("searchsorted.Tensor", "sorted_sequence self out_int32= right=0 side=", harmless,
                [](A a) { return placesAmong(a, "sorted_sequence", "self"); });
    picking.add("repeat_interleave.self_Tensor", "self repeats dim= output_size=", {.isSizedByValues = true},
                repeatedByCounts);
    picking.add("take_along_dim", "self indices dim=", takenAlong);
    picking.add("where", "condition", {.hazards = noHazards, .isSizedByValues = true}, [](A a) {
        const Term places = op("NonZero", {truthsOf(withAnAxis(a["condition"]))});
        return transformed(math::axisRange(0, a.outputCount()),
                           [places](int64_t axis) { return elementOf(places, axis); });
    });

    const Family arranging = ops.of(Category::Shape);
    arranging.add("hstack vstack", "tensors*", harmless, stackedSideways);
    arranging.add("diag_embed", "self offset=0 dim1=-2 dim2=-1", harmless, [](A a) {
        const int rank = a["self"].rank() + 1;
        return onDiagonal(a["self"], a.integer("offset"), a.axis("dim1", rank), a.axis("dim2", rank));
    });
}

} // namespace switchyard::pytorch
