// The colour adjustments, and resizing by area.

#include "core/dialects/tensorflow/expansions/expanded_ops.h"

namespace switchyard::lowering {
namespace {

Term withinUnit(Term x)
{
    return minimum(maximum(x, 0), 1);
}

/// Input 0, which must have at least this rank, in a dtype that is fit for a formula.
Term pixelsOf(const ExpansionCall &call, int leastRank)
{
    if (const Shape &shape = call.input(0).shape(); shape.hasRank())
        math::requireRankAtLeast(shape.dims(), leastRank, "The image");
    return widened(call.input(0));
}

/// Each keeps a last axis of 1.
Terms threeChannelsOf(Term pixels)
{
    math::sameDim(pixels.shape().dim(-1), 3);
    return split(pixels, -1, 3);
}

/// Input 1, by which the pixels are adjusted.
Term amountOf(const ExpansionCall &call, Term pixels)
{
    requireDims(call.input(1), {});
    return cast(asScalar(call.input(1)), pixels.dtype());
}

/// What hue, saturation and value are made of.
struct Colours {
    explicit Colours(Term pixels)
        : rgb(threeChannelsOf(pixels)), value(op("Max", rgb)), least(op("Min", rgb)), spread(value - least)
    {
    }

    Term saturation() const { return where(value > 0, spread / value, 0); }

    /// In sixths of a turn: red is 0, green 2 and blue 4.
    Term hue() const
    {
        const auto past = [&](int channel) { return (rgb[(channel + 1) % 3] - rgb[(channel + 2) % 3]) / spread; };
        const Term sixths = where(equal(rgb[0], value), past(0), where(equal(rgb[1], value), past(1) + 2, past(2) + 4));
        return where(spread > 0, where(sixths < 0, sixths + 6, sixths), 0);
    }

    Terms rgb;
    Term value;
    Term least;
    Term spread;
};

/// The red, green and blue of the purest colour of such a hue.
Term pureColourOf(Term hue)
{
    return withinUnit(concat({abs(hue - 3) - 1, 2 - abs(hue - 2), 2 - abs(hue - 4)}, -1));
}

Term rgbToHsv(const ExpansionCall &call)
{
    const Colours colours(pixelsOf(call, 1));
    return cast(concat({colours.hue() / 6, colours.saturation(), colours.value}, -1), call.input(0).dtype());
}

Term hsvToRgb(const ExpansionCall &call)
{
    const Terms hsv = threeChannelsOf(pixelsOf(call, 1));
    return cast((1 - hsv[1] + hsv[1] * pureColourOf(hsv[0] * 6)) * hsv[2], call.input(0).dtype());
}

Term adjustHue(const ExpansionCall &call)
{
    const Colours colours(pixelsOf(call, 3));
    const Term hue = floorMod(colours.hue() + amountOf(call, colours.value) * 6, 6);
    return cast(colours.least + colours.spread * pureColourOf(hue), call.input(0).dtype());
}

/// The brightest channel stays, and the distances of the others from it keep their proportion.
Term adjustSaturation(const ExpansionCall &call)
{
    const Term pixels = pixelsOf(call, 3);
    const Colours colours(pixels);
    const Term spread = withinUnit(colours.saturation() * amountOf(call, pixels)) * colours.value;
    const Term stretch = where(colours.spread > 0, spread / colours.spread, 0);
    return cast(colours.value - (colours.value - pixels) * stretch, call.input(0).dtype());
}

/// ONNX Runtime may take a ReduceMean for part of a layer normalisation, so the mean is a sum and a division.
Term adjustContrast(const ExpansionCall &call)
{
    const Term pixels = pixelsOf(call, 3);
    const Term count = cast(dimOf(pixels, -3) * dimOf(pixels, -2), pixels.dtype());
    const Term mean = reduce("ReduceSum", pixels, {-3, -2}, true) / count;
    return cast((pixels - mean) * amountOf(call, pixels) + mean, call.input(0).dtype());
}

/// Each new pixel is the mean of the old ones under it, weighted by how much of each it covers. The edges are worked
/// out in floats as TensorFlow does, so that they round alike.
Term averagedAlong(Term image, int axis, Term to, bool alignsCorners)
{
    const auto real = [](Term x) { return cast(x, DType::Float32); };
    const Term from = dimOf(image, axis);
    for (const Term size : {from, to}) {
        if (size.constant() && size.constant()->toInt() < 1)
            math::fail("An image must have at least one pixel, before and after it is resized.");
    }
    const Term less = alignsCorners ? asInt64((from > 1) & (to > 1)) : to.integer(0);
    const Term width = real(from - less) / real(to - less);
    const Term indices = unsqueeze(real(iota(to)), {1});
    const Term start = indices * width;
    const Term end = (indices + 1) * width;
    const Term taps = op("Floor", {start}) + real(iota(op("Ceil", {width}) + 1));
    const Term covered = where((taps < start) & (taps + 1 > end), width, minimum(taps + 1, end) - maximum(taps, start));
    const Term weights = unsqueeze(covered, math::axisRange(2, 5 - axis));
    const Term parts = gather(image, minimum(asInt64(taps), from - 1), axis) * weights;
    // A pixel that is not covered must not count, even if it is infinite.
    return reduce("ReduceSum", where(weights > 0, parts, 0), {axis + 1}) / width;
}

Term resizeArea(const ExpansionCall &call)
{
    Term image = cast(call.input(0), DType::Float32);
    requireDims(image, Dims(4, unknownDim));
    requireDims(call.input(1), {2});
    if (!image.shape().hasRank())
        image = reshape(image, {dimOf(image, 0), dimOf(image, 1), dimOf(image, 2), dimOf(image, 3)});
    for (const int axis : {1, 2})
        image = averagedAlong(image, axis, elementOf(asInt64(call.input(1)), axis - 1),
                              call.node().attribute<bool>("align_corners"));
    return image;
}

} // namespace
} // namespace switchyard::lowering

void switchyard::tensorflow_ops::addImageOps(OpRegistry &ops)
{
    using lowering::addExpanded;
    addExpanded<lowering::rgbToHsv>(ops, {"RGBToHSV"}, Category::Math);
    addExpanded<lowering::hsvToRgb>(ops, {"HSVToRGB"}, Category::Math);
    addExpanded<lowering::adjustHue>(ops, {"AdjustHue"}, Category::Math);
    addExpanded<lowering::adjustSaturation>(ops, {"AdjustSaturation"}, Category::Math);
    addExpanded<lowering::adjustContrast>(ops, {"AdjustContrastv2"}, Category::Math);
    addExpanded<lowering::resizeArea>(ops, {"ResizeArea"}, Category::Network, inferResize);
}
