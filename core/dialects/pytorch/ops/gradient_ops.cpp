// The backward ops of the Core ATen set, which a program holds if it was exported with its gradients.

#include "core/dialects/onnx/building/products.h"
#include "core/dialects/pytorch/ops/vocabulary.h"
#include "core/ops/arithmetic_rules.h"

namespace switchyard::pytorch {
namespace {

/// A node may lack the outputs that its `output_mask` does not ask for.
Terms askedFor(A a, const Terms &gradients)
{
    const Dims mask = a.ints("output_mask", 3);
    Terms asked;
    for (size_t index = 0; index < gradients.size(); ++index) {
        if (mask[index] != 0 || a.outputCount() == 3)
            asked.push_back(gradients[index]);
    }
    return asked;
}

/// All but the axis of the channels.
Dims axesBesideChannels(Term x)
{
    return math::joinDims({0}, math::axisRange(2, x.rank()));
}

Terms convolutionGradients(A a)
{
    const Term gradient = a.real("grad_output");
    const Term x = a.real("input");
    const Term weight = a.real("weight");
    const int rank = weight.rank() - 2;
    const Dims strides = a.ints("stride", rank);
    const Dims dilations = a.ints("dilation", rank);
    const Dims padding = a.ints("padding", rank);
    const int64_t groups = a.integer("groups");
    const auto convolve = [&](std::string_view name, Term image, Term kernel, const Dims &steps, const Dims &gaps) {
        const Dims pads = name == "Conv" ? math::joinDims(padding, padding) : Dims(size_t{2} * rank, 0);
        return op(name, {image, kernel},
                  {{"strides", toInts(steps)}, {"dilations", toInts(gaps)}, {"pads", toInts(pads)}, {"group", groups}});
    };
    const auto cutTo = [](Term y, const Dims &starts, Term like) {
        return op("Slice", {y, y.ints(starts), y.ints(starts) + shapeOf(like)});
    };
    const bool isTransposed = a.flag("transposed");
    const Dims origin(rank + 2, 0);
    // The end of an image that no window reached has no gradient.
    const Term ofInput = isTransposed ? cutTo(convolve("Conv", gradient, weight, strides, dilations), origin, x)
                                      : cutTo(pad(convolve("ConvTranspose", gradient, weight, strides, dilations),
                                                  {x.ints(origin)}, {x.ints(math::joinDims({0, 0}, strides))}),
                                              math::joinDims({0, 0}, padding), x);
    // For the weight, the batch takes the place of each group's channels, and strides change places with dilations.
    const Term image = isTransposed ? gradient : x;
    const Term grouped = reshape(image, {dimOf(image, 0), groups, dimOf(weight, 1), dimsOf(image, 2)});
    const Term turned =
        reshape(swapAxes(grouped, 0, 2), {dimOf(weight, 1), dimOf(image, 0) * x.integer(groups), dimsOf(image, 2)});
    const Term sums = convolve("Conv", turned, swapAxes(isTransposed ? x : gradient, 0, 1), dilations, strides);
    return askedFor(a, {ofInput, cutTo(swapAxes(sums, 0, 1), origin, weight),
                        reduce("ReduceSum", gradient, axesBesideChannels(gradient))});
}

/// From the gradient of what was normalised along `axes`, that of what it was made from.
Term throughNormalization(Term gradient, Term normalized, Term inverseDeviation, const Dims &axes)
{
    const auto mean = [&axes](Term y) { return reduce("ReduceMean", y, axes, true); };
    return (gradient - mean(gradient) - normalized * mean(gradient * normalized)) * inverseDeviation;
}

Terms layerNormGradients(A a)
{
    const Term gradient = a.real("grad_out");
    const Term normalized = (a.real("input") - a.real("mean")) * a.real("rstd");
    const int64_t first = gradient.rank() - std::ssize(a.sizes("normalized_shape"));
    const Term scaled = a.has("weight") ? gradient * a.real("weight") : gradient;
    const Dims outer = math::axisRange(0, first);
    return askedFor(a,
                    {throughNormalization(scaled, normalized, a.real("rstd"), math::axisRange(first, gradient.rank())),
                     reduce("ReduceSum", gradient * normalized, outer), reduce("ReduceSum", gradient, outer)});
}

Terms groupNormGradients(A a)
{
    const Term gradient = a.real("grad_out");
    const Term shape = shapeOf(gradient);
    const auto grouped = [&](Term y) {
        return reshape(y, {dimOf(y, 0), a["group"], productOf(dimsOf(y, 1)) / a["group"]});
    };
    const Term inverseDeviation = grouped(a.real("rstd"));
    const Term normalized = (grouped(a.real("input")) - grouped(a.real("mean"))) * inverseDeviation;
    const Term scaled = a.has("weight") ? gradient * along(a.real("weight"), 1, gradient.rank()) : gradient;
    const Dims others = axesBesideChannels(gradient);
    return askedFor(a, {reshape(throughNormalization(grouped(scaled), normalized, inverseDeviation, {2}), {shape}),
                        reduce("ReduceSum", gradient * reshape(normalized, {shape}), others),
                        reduce("ReduceSum", gradient, others)});
}

Term embeddingGradient(A a)
{
    const Term indices = flattened(asInt64(a["indices"]));
    const Term width = dimOf(a["grad_output"], -1);
    const Term rows = reshape(a.real("grad_output"), {dimOf(indices, 0), width});
    const auto summed = [&](Term parts) {
        return scatterRows(expand(rows.like(0), {a["num_weights"], width}), indices, parts, "add");
    };
    const Term sums = summed(where(along(equal(indices, a["padding_idx"]), 0, 2), 0, rows));
    return a.flag("scale_grad_by_freq") ? sums / maximum(summed(spread(rows.like(1), rows)), 1) : sums;
}

/// Along one axis of a pool: where each window starts and ends, and what it divides by.
struct PoolWindows {
    Term starts;
    Term ends;
    Term divisors;
};

/// Shares out each window's gradient among its elements. `windowsOf` takes 0 or 1, a length and the windows' numbers.
template <class WindowsOf>
Term sharedOut(A a, WindowsOf windowsOf)
{
    Term gradient = a.real("grad_output");
    for (const int axis : {0, 1}) {
        const Term length = dimOf(a["self"], axis - 2);
        const PoolWindows windows = windowsOf(axis, length, along(iota(dimOf(gradient, axis - 2)), 0, 2));
        const Term isInside = (iota(length) >= windows.starts) & (iota(length) < windows.ends);
        const Term shares = cast(isInside, gradient.dtype()) / cast(windows.divisors, gradient.dtype());
        gradient = axis == 0 ? multiplied(swapAxes(shares, 0, 1), gradient) : multiplied(gradient, shares);
    }
    return gradient;
}

Term averagePoolGradient(A a)
{
    return sharedOut(a, [&a](int axis, Term length, Term numbers) {
        const auto setting = [&](std::string_view name) { return length.integer(a.ints(name, 2)[axis]); };
        const Term starts = numbers * setting(a.has("stride") ? "stride" : "kernel_size") - setting("padding");
        const Term ends = minimum(starts + setting("kernel_size"), length + setting("padding"));
        if (a.has("divisor_override"))
            return PoolWindows{starts, ends, axis == 0 ? a["divisor_override"] : length.integer(1)};
        return PoolWindows{starts, ends,
                           a.flag("count_include_pad") ? ends - starts : minimum(ends, length) - maximum(starts, 0)};
    });
}

Term adaptivePoolGradient(A a)
{
    return sharedOut(a, [](int, Term length, Term numbers) {
        const Term count = dimOf(numbers, 0);
        const Term starts = numbers * length / count;
        const Term ends = ((numbers + 1) * length + count - 1) / count;
        return PoolWindows{starts, ends, ends - starts};
    });
}

} // namespace

void defineGradientOps(const Family &ops)
{
    constexpr Traits gradient = {.arithmetic = arithmetic::unknown, .hazards = unknownHazards};
    ops.add("convolution_backward",
            "grad_output input weight bias_sizes= stride= padding= dilation= transposed= output_padding= groups= "
            "output_mask=",
            gradient, convolutionGradients);
    ops.add("native_layer_norm_backward",
            "grad_out input mean rstd weight bias normalized_shape= output_mask=", gradient, layerNormGradients);
    ops.add("native_group_norm_backward", "grad_out input mean rstd weight N= C= HxW= group= output_mask=", gradient,
            groupNormGradients);
    ops.add("embedding_dense_backward", "grad_output indices num_weights= padding_idx= scale_grad_by_freq=", gradient,
            embeddingGradient);
    ops.add("avg_pool2d_backward",
            "grad_output self kernel_size= stride= padding= ceil_mode= count_include_pad= divisor_override=", gradient,
            averagePoolGradient);
    ops.add("_adaptive_avg_pool2d_backward", "grad_output self", gradient, adaptivePoolGradient);
    ops.add("max_pool2d_with_indices_backward",
            "grad_output self indices kernel_size= stride= padding= dilation= ceil_mode=", gradient,
            [](A a) { return unpooled(a.real("grad_output"), a["indices"], dimsOf(a["self"], -2), "add"); });
}

} // namespace switchyard::pytorch
