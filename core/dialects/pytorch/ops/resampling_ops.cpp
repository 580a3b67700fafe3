// Resizing and sampling of images.

#include "core/dialects/onnx/building/products.h"
#include "core/dialects/pytorch/ops/vocabulary.h"

#include <cmath>

namespace switchyard::pytorch {
namespace {

/// The new length of each spatial axis, and the factors if the model gives those instead.
struct Resizing {
    Resizing(A a, Term x)
    {
        if (a.has("output_size"))
            lengths = a.sizes("output_size");
        else
            factors = a.numbers("scale_factors");
        for (int64_t axis = 2; const double factor : factors)
            lengths.push_back(asInt64(cast(dimOf(x, axis++), DType::Float64) * factor));
        if (std::ssize(lengths) != x.rank() - 2)
            math::fail("There must be a size or a factor for each spatial axis.");
    }

    /// The factors as ONNX's Resize takes them. None is rounded down, which would cut a length short.
    Term scales(Term context) const
    {
        std::vector<float> all = {1, 1};
        for (const double factor : factors) {
            const auto rounded = static_cast<float>(factor);
            all.push_back(rounded < factor ? std::nextafter(rounded, std::numeric_limits<float>::max()) : rounded);
        }
        return context.builder().constant(Tensor::of({std::ssize(all)}, all));
    }

    /// A linear resize copies an axis whose length stays, as a short one's does under a factor just above 1.
    Term linearScales(Term x) const
    {
        const Term all = scales(x);
        if (std::ranges::none_of(factors, [](double factor) { return factor > 1 && factor < 1.5; }))
            return all;
        const Term stays = equal(joinedSizes(x, lengths), dimsOf(x, 2));
        return concat({slice(all, 0, 0, 2), where(stays, 1, slice(all, 0, 2))}, 0);
    }

    Terms lengths;
    std::vector<double> factors;
};

Term nearest(A a)
{
    Term x = a["input"];
    const Resizing resizing(a, x);
    const bool isExact = a.op().find("exact") != std::string_view::npos;
    const auto isWhole = [](double factor) { return factor == std::floor(factor); };
    if (!resizing.factors.empty() && std::ranges::all_of(resizing.factors, isWhole) && x.dtype() == DType::Float32)
        return op(
            "Resize", {x, {}, resizing.scales(x)},
            {{"coordinate_transformation_mode", std::string("asymmetric")}, {"nearest_mode", std::string("floor")}});
    // Runtimes round a place that falls on a boundary in their own ways, so PyTorch's is spelled out.
    for (size_t i = 0; i < resizing.lengths.size(); ++i) {
        const auto axis = static_cast<int64_t>(i + 2);
        const Term length = dimOf(x, axis);
        const Term places = cast(iota(resizing.lengths[i]), DType::Float32);
        const Term ratio = cast(length, DType::Float32) / cast(resizing.lengths[i], DType::Float32);
        Term step = resizing.factors.empty() ? ratio : places.like(1 / resizing.factors[i]);
        // PyTorch's kernel for small images ignores the factor if a length stays or doubles.
        if (constexpr int smallSides = 128; !resizing.factors.empty() && !isExact && resizing.lengths.size() == 2) {
            const Term isSmall = resizing.lengths[0] + resizing.lengths[1] <= smallSides;
            step = where(isSmall & (equal(ratio, 1) | equal(ratio, 0.5)), ratio, step);
        }
        x = gather(x, minimum(asInt64((isExact ? places + 0.5 : places) * step), length - 1), axis);
    }
    return x;
}

Term interpolated(A a)
{
    const Term x = a.real("input");
    const Resizing resizing(a, x);
    if (!isFloat(x.dtype()))
        refuse("interpolate integers", "Convert the image to float first, and export the model again.");
    const bool alignsCorners = a.flag("align_corners");
    const bool isCubic = a.op() == "upsample_bicubic2d";
    const Attributes attributes = {
        {"mode", std::string(isCubic ? "cubic" : "linear")},
        {"coordinate_transformation_mode", std::string(alignsCorners ? "align_corners" : "half_pixel")}};
    if (!resizing.factors.empty() && !alignsCorners)
        return op("Resize", {x, {}, isCubic ? resizing.scales(x) : resizing.linearScales(x)}, attributes);
    return op("Resize", {x, {}, {}, joined(x, {dimsOf(x, 0, 2), joinedSizes(x, resizing.lengths)})}, attributes);
}

/// As [place before, place after], the weights of a resize along one axis whose filter widens as the image shrinks.
Term antialiasingWeights(Term length, Term newLength, Term step, bool isCubic)
{
    const auto centresOf = [step](Term count) { return cast(iota(count), step.dtype()) + 0.5; };
    const Term x = abs(along(centresOf(length), 0, 2) - centresOf(newLength) * step) / maximum(step, 1);
    const Term weights =
        isCubic ? where(x < 1, (x * 1.5 - 2.5) * x * x + 1, where(x < 2, ((5 - x) * x - 8) * x * 0.5 + 2, 0))
                : maximum(1 - x, 0);
    return weights / reduce("ReduceSum", weights, {0}, true);
}

Term antialiased(A a)
{
    Term x = a.real(a.has("input") ? "input" : "self");
    if (!isFloat(x.dtype()) || x.rank() != 4)
        refuse("interpolate integers", "Convert the image to float first, and export the model again.");
    const Resizing resizing(a, x);
    for (const int axis : {0, 1}) {
        const Term length = dimOf(x, axis + 2);
        const Term newLength = resizing.lengths[axis];
        const std::string_view scale = axis == 0 ? "scales_h" : "scales_w";
        const double factor = a.has(scale) ? a.number(scale) : resizing.factors.empty() ? 0 : resizing.factors[axis];
        Term step = factor > 0 ? x.like(1 / factor) : cast(length, x.dtype()) / cast(newLength, x.dtype());
        if (a.flag("align_corners"))
            step = where(newLength > 1, cast(length - 1, x.dtype()) / cast(newLength - 1, x.dtype()), 0);
        // An axis whose length stays is copied.
        const Term weights = antialiasingWeights(length, newLength, where(equal(length, newLength), 1, step),
                                                 a.op() == "_upsample_bicubic2d_aa");
        x = axis == 0 ? multiplied(swapAxes(weights, 0, 1), x) : multiplied(x, weights);
    }
    return x;
}

Term affineGrid(A a)
{
    const Term theta = a.real("theta");
    const Terms sizes = a.sizes("size");
    const auto rank = static_cast<int>(sizes.size()) - 2;
    if (rank < 2 || rank > 3)
        math::fail("The size must be that of images or of volumes.");
    // The columns of theta go with x, y, any z and 1, and so with the axes in reverse.
    const auto column = [&](int index) {
        return unsqueeze(gather(theta, theta.integer(index), 2), math::axisRange(1, rank + 1));
    };
    Term grid = column(rank);
    for (int axis = 0; axis < rank; ++axis) {
        const Term length = cast(sizes[axis + 2], theta.dtype());
        const Term places = cast(iota(sizes[axis + 2]), theta.dtype()) * 2 + 1 - length;
        const Term centred = places / (a.flag("align_corners") ? maximum(length - 1, 1) : length);
        grid = grid + along(centred, axis, rank + 1) * column(rank - 1 - axis);
    }
    return grid;
}

Term sampled(A a)
{
    const Term x = a.real("input");
    const bool hasNewNames = x.builder().opset() >= 20;
    const std::array<std::string, 3> modes = {hasNewNames ? "linear" : "bilinear", "nearest",
                                              hasNewNames ? "cubic" : "bicubic"};
    const std::array<std::string, 3> paddings = {"zeros", "border", "reflection"};
    const auto mode = static_cast<size_t>(a.integer("interpolation_mode"));
    const auto padding = static_cast<size_t>(a.integer("padding_mode"));
    if (x.rank() != 4 || mode >= modes.size() || padding >= paddings.size())
        refuse("sample anything but an image of two axes, in one of the usual modes");
    // ONNX moves the point into the image first, and PyTorch each of its neighbours.
    if (modes[mode].ends_with("cubic") && padding != 0)
        refuse("sample by cubics with any padding but zeros");
    return op("GridSample", {x, a.real("grid")},
              {{"mode", modes[mode]},
               {"padding_mode", paddings[padding]},
               {"align_corners", int64_t{a.flag("align_corners")}}});
}

} // namespace

void defineResamplingOps(const Family &ops)
{
    ops.add("upsample_nearest1d.vec upsample_nearest2d.vec upsample_nearest3d.vec _upsample_nearest_exact1d.vec "
            "_upsample_nearest_exact2d.vec _upsample_nearest_exact3d.vec",
            "input output_size= scale_factors=", nearest);
    ops.add("upsample_linear1d.vec upsample_bilinear2d.vec upsample_trilinear3d.vec upsample_bicubic2d.vec",
            "input output_size= align_corners= scale_factors=", interpolated);
    ops.add("_upsample_bilinear2d_aa.vec _upsample_bicubic2d_aa.vec",
            "input output_size= align_corners= scale_factors=", antialiased);
    ops.add("_upsample_bilinear2d_aa _upsample_bicubic2d_aa",
            "self output_size= align_corners= scales_h= scales_w=", antialiased);
    ops.add("affine_grid_generator", "theta size= align_corners=", affineGrid);
    ops.add("grid_sampler grid_sampler_2d", "input grid interpolation_mode= padding_mode= align_corners=", sampled);
}

} // namespace switchyard::pytorch
