// The ops that make tensors from sizes and numbers. An empty tensor may hold anything, so it holds zeros.

#include "core/dialects/pytorch/ops/vocabulary.h"

namespace switchyard::pytorch {
namespace {

Term fillerOf(A a, Term context)
{
    const bool isOne = a.op().find("ones") != std::string_view::npos;
    return cast(a.has("fill_value") ? a["fill_value"] : context.integer(isOne ? 1 : 0), a.dtype());
}

Term filled(A a)
{
    const Term context = a["size"];
    return expand(fillerOf(a, context), {joinedSizes(context, a.sizes("size"))});
}

Term range(A a)
{
    if (!isFloat(a.promoted({"start", "end", "step"})))
        return op("Range", {asInt64(a["start"]), asInt64(a["end"]), asInt64(a["step"])});
    // PyTorch counts and steps in float64, whatever the result's dtype.
    const Term start = a.as("start", DType::Float64);
    const Term step = a.as("step", DType::Float64);
    if (!isFloat(a.dtype()))
        refuse("make a range of integers from floats", "Give it integer bounds, and export the model again.");
    const Term count = op("Ceil", {(a.as("end", DType::Float64) - start) / step});
    return start + cast(iota(count), DType::Float64) * step;
}

/// Constant sizes cannot fail. Computed ones are each an input, which a guard keeps from being negative.
std::optional<Hazards> hazardsOfSizes(const Node &node)
{
    Hazards hazards;
    for (const int input : inputsNamed(node, "size"))
        hazards.push_back({Hazard::Kind::Size, input});
    return hazards;
}

} // namespace

void defineCreationOps(const Family &ops)
{
    constexpr Traits sized = {.hazards = hazardsOfSizes, .isSizedByValues = true};
    constexpr Traits harmless = {.hazards = noHazards};
    ops.add("zeros ones empty.memory_format", "size dtype=", sized, filled);
    ops.add("empty_strided", "size stride= dtype=", sized, filled);
    ops.add("empty_permuted", "size physical_layout= dtype=", sized, filled);
    ops.add("full", "size fill_value dtype=", sized, filled);
    ops.add("new_zeros new_ones new_empty", "self size dtype=", sized, filled);
    ops.add("new_full", "self size fill_value dtype=", sized, filled);
    const auto filledLike = [](A a) { return spread(fillerOf(a, a["self"]), a["self"]); };
    ops.add("zeros_like ones_like empty_like zero_", "self dtype=", harmless, filledLike);
    ops.add("full_like", "self fill_value dtype=", harmless, filledLike);
    ops.add("fill.Scalar fill.Tensor", "self value", {.hasInPlaceForm = true, .hazards = noHazards},
            [](A a) { return spread(a.as("value", a.dtype()), a["self"]); });
    ops.add("scalar_tensor", "s dtype=", harmless, [](A a) { return a["s"]; });
    constexpr Traits counted = {.isSizedByValues = true};
    ops.add("arange arange.start arange.start_step", "end start=0 step=1 dtype=", counted, range);
    ops.add("linspace", "start end steps= dtype=", counted, [](A a) {
        if (!isFloat(a.dtype()))
            refuse("space integers evenly");
        const Term start = a.as("start", DType::Float64);
        const Term step = (a.as("end", DType::Float64) - start) / cast(maximum(a["steps"] - 1, 1), DType::Float64);
        return start + cast(iota(a["steps"]), DType::Float64) * step;
    });
    ops.add("eye eye.m", "n m= dtype=", counted,
            [](A a) { return equal(along(iota(a["n"]), 0, 2), iota(a[a.has("m") ? "m" : "n"])); });
}

} // namespace switchyard::pytorch
