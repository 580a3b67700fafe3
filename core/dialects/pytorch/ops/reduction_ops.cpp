// Reductions and running sums.

#include "core/dialects/pytorch/ops/vocabulary.h"

namespace switchyard::pytorch {
namespace {

/// No `dim`, or an empty one, means all.
Dims axesOf(A a)
{
    const int rank = a["self"].rank();
    return a.has("dim") && rank > 0 ? a.axes("dim", rank) : math::axisRange(0, rank);
}

Term reduced(A a, std::string_view name, Term x)
{
    return reduce(name, x, axesOf(a), a.flag("keepdim"));
}

Term countOf(A a, DType dtype)
{
    Term count = a["self"].integer(1);
    for (const int64_t axis : axesOf(a))
        count = count * dimOf(a["self"], axis);
    return cast(count, dtype);
}

/// The dtype comes first, so that booleans are counted and floats are truncated before they are summed.
Term summand(A a)
{
    return numeric(widened(a.as("self", a.dtype())));
}

Term mean(A a)
{
    // The mean of nothing is NaN, where runtimes give 0.
    const Term x = summand(a);
    const auto isFilled = [x](int64_t axis) { return x.shape().dim(static_cast<int>(axis)) > 0; };
    return std::ranges::all_of(axesOf(a), isFilled) ? reduced(a, "ReduceMean", x)
                                                    : reduced(a, "ReduceSum", x) / countOf(a, x.dtype());
}

Term placeOfExtreme(A a)
{
    const bool hasAxis = a.has("dim") && a["self"].rank() > 0;
    const Term x = hasAxis ? comparable(a) : flattened(comparable(a));
    const Attributes attributes = {{"axis", hasAxis ? a.integer("dim") : 0},
                                   {"keepdims", int64_t{hasAxis && a.flag("keepdim")}}};
    Term place = op(a.op().ends_with("max") ? "ArgMax" : "ArgMin", {x}, attributes);
    // PyTorch takes the first NaN. A run does too, but what is written would pay for that in every model.
    if (isFloat(x.dtype()) && a.known("self")) {
        const Term isMissing = numeric(isNan(x));
        const Term count =
            reduce("ReduceSum", isMissing, {hasAxis ? a.integer("dim") : 0}, hasAxis && a.flag("keepdim"));
        place = where(count > 0, op("ArgMax", {isMissing}, attributes), place);
    }
    return !hasAxis && a.flag("keepdim") ? unsqueeze(place, math::axisRange(0, a["self"].rank())) : place;
}

Term extreme(A a)
{
    return reduced(a, a.op().ends_with("max") ? "ReduceMax" : "ReduceMin", comparable(a));
}

/// The variance or the deviation, and the mean.
Terms spreadAndMean(A a)
{
    const Term x = a.real("self");
    const Term deviations = x - reduce("ReduceMean", x, axesOf(a), true);
    const double correction = a.has("correction") ? a.number("correction") : a.number("unbiased");
    const Term variance =
        reduced(a, "ReduceSum", deviations * deviations) / maximum(countOf(a, x.dtype()) - correction, 0);
    return {a.op().starts_with("std") ? op("Sqrt", {variance}) : variance, mean(a)};
}

Term anyOrAll(A a)
{
    const bool isAll = a.op() == "all";
    const Term truths = truthsOf(a["self"]);
    // Here an empty `dim` means none.
    if (a.isGiven("dim") && !a.has("dim"))
        return truths;
    const Term count = reduced(a, "ReduceSum", cast(isAll ? ~truths : truths, DType::Int32));
    return isAll ? equal(count, 0) : count > 0;
}

Term runningProduct(A a)
{
    const Term x = withAnAxis(summand(a));
    const int axis = a.axis("dim", x.rank());
    const Term places = iota(dimOf(x, axis));
    const Term isEarlier = unsqueeze(places <= along(places, 0, 2), math::axisRange(2, x.rank() - axis + 1));
    return withRankOf(reduce("ReduceProd", where(isEarlier, unsqueeze(x, {axis}), 1), {axis + 1}), a["self"]);
}

std::optional<Hazards> hazardsOfExtreme(const Node &)
{
    return Hazards{{Hazard::Kind::Dimensions}};
}

} // namespace

void defineReductions(const Family &ops)
{
    constexpr Traits reduction = {.meaning = Meaning::Reduce};
    constexpr Traits ofSomething = {.meaning = Meaning::Reduce, .hazards = hazardsOfExtreme};
    ops.add("sum sum.dim_IntList", "self dim= keepdim=0 dtype=", reduction,
            [](A a) { return reduced(a, "ReduceSum", summand(a)); });
    ops.add("prod prod.dim_int", "self dim= keepdim=0 dtype=", reduction,
            [](A a) { return reduced(a, "ReduceProd", summand(a)); });
    ops.add("mean mean.dim", "self dim= keepdim=0 dtype=", reduction, mean);
    ops.add("nansum nanmean", "self dim= keepdim=0 dtype=", reduction, [](A a) {
        const Term isNumber = ~isNan(a["self"]);
        const Term sum = reduced(a, "ReduceSum", where(isNumber, summand(a), 0));
        return a.op() == "nansum" ? sum : sum / reduced(a, "ReduceSum", cast(isNumber, sum.dtype()));
    });
    ops.add("aminmax", "self dim= keepdim=0", {.hazards = hazardsOfExtreme},
            [](A a) { return Terms{reduced(a, "ReduceMin", comparable(a)), reduced(a, "ReduceMax", comparable(a))}; });
    ops.add("amax amin max min", "self dim= keepdim=0", ofSomething, extreme);
    ops.add("argmax argmin", "self dim= keepdim=0", {.hazards = hazardsOfExtreme}, placeOfExtreme);
    ops.add("max.dim min.dim", "self dim= keepdim=0", {.hazards = hazardsOfExtreme},
            [](A a) { return Terms{extreme(a), placeOfExtreme(a)}; });
    ops.add("any any.dim any.dims all all.dim all.dims", "self dim= keepdim=0", reduction, anyOrAll);
    ops.add("var var.dim var.correction std std.dim std.correction var_mean var_mean.dim "
            "var_mean.correction std_mean std_mean.dim std_mean.correction",
            "self dim= unbiased=1 correction= keepdim=0", spreadAndMean);
    ops.add("logsumexp", "self dim= keepdim=0", ofSomething, [](A a) {
        const Term x = a.real("self");
        const Term highest = reduce("ReduceMax", x, axesOf(a), true);
        const Term shift = where(op("IsInf", {highest}), 0, highest);
        return op("Log", {reduced(a, "ReduceSum", op("Exp", {x - shift}))})
               + (a.flag("keepdim") ? shift : squeeze(shift, axesOf(a)));
    });
    ops.add("linalg_vector_norm", "self ord=2 dim= keepdim=0 dtype=", reduction,
            [](A a) { return normOf(a.real("self"), a.number("ord"), axesOf(a), a.flag("keepdim")); });
    ops.add("linalg_norm", "self ord= dim= keepdim=0 dtype=", reduction, [](A a) {
        if (a.has("ord") && axesOf(a).size() != 1)
            refuse("take this norm of a matrix");
        return normOf(a.real("self"), a.has("ord") ? a.number("ord") : 2, axesOf(a), a.flag("keepdim"));
    });
    ops.add("norm.Scalar norm.ScalarOpt_dim", "self p=2 dim= keepdim=0", reduction,
            [](A a) { return normOf(a.real("self"), a.number("p"), axesOf(a), a.flag("keepdim")); });
    ops.add("cumsum", "self dim= dtype=", alsoInPlace,
            [](A a) { return withRankOf(op("CumSum", {withAnAxis(summand(a)), a["dim"]}), a["self"]); });
    ops.add("cumprod", "self dim= dtype=", runningProduct);
    ops.add("diff", "self prepend append n=1 dim=-1", [](A a) {
        const int64_t axis = a.integer("dim");
        Terms parts;
        for (const std::string_view name : {"prepend", "self", "append"}) {
            if (a.has(name))
                parts.push_back(a.as(name, a.dtype()));
        }
        constexpr int64_t maxOrder = 64;
        if (a.integer("n") > maxOrder)
            refuse("take differences of so high an order");
        Term x = a.integer("n") == 0 ? a["self"] : concat(parts, axis);
        for (int64_t order = 0; order < a.integer("n"); ++order)
            x = cast(numeric(slice(x, axis, 1)) - numeric(slice(x, axis, 0, -1)), x.dtype());
        return x;
    });
}

} // namespace switchyard::pytorch
