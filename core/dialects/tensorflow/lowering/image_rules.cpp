#include "core/dialects/tensorflow/lowering/rules.h"

namespace switchyard::lowering {
namespace {

Term asFloat(Term x)
{
    return cast(x, DType::Float32);
}

Term floorOf(Term x)
{
    return op("Floor", {x});
}

/// Where the middle of each new pixel lies, worked out in floats as TensorFlow does, so that it rounds alike.
Term resizePlaces(C c, Term from, Term to)
{
    const Term less = c.attribute<bool>("align_corners") ? asInt64(to > 1) : to.integer(0);
    const Term indices = asFloat(iota(to));
    return (c.attribute<bool>("half_pixel_centers") ? indices + 0.5 : indices)
           * (asFloat(from - less) / asFloat(to - less));
}

Term resize(Term image, Term size, const Attributes &attributes)
{
    const Term planes = channelsFirst(image);
    const Term resized =
        op("Resize", {planes, {}, {}, joined(image, {dimsOf(planes, 0, 2), reshape(size, {2})})}, attributes);
    image.builder().refine(resized, Dims{planes.shape().dim(0), planes.shape().dim(1), unknownDim, unknownDim});
    return channelsLast(resized);
}

/// ONNX's Resize rounds in its own way, and so is used only to repeat each pixel 2, 4 or 8 times.
Term resizeNearest(C c)
{
    Term image = c.atRank(0, 4);
    const bool corners = c.attribute<bool>("align_corners");
    const auto repeats = [&](int axis) {
        const int64_t from = image.shape().dim(axis);
        return std::ranges::count(Dims{from, 2 * from, 4 * from, 8 * from}, c.ints(1).at(axis - 1)) > 0;
    };
    if (!corners && c[1].constant() && c.constant(1).size() == 2 && repeats(1) && repeats(2))
        return resize(
            image, c[1],
            {{"coordinate_transformation_mode", std::string("asymmetric")}, {"nearest_mode", std::string("floor")}});
    for (const int axis : {1, 2}) {
        const Term from = dimOf(image, axis);
        const Term places = resizePlaces(c, from, elementOf(asInt64(c[1]), axis - 1));
        image = gather(image, minimum(asInt64(floorOf(corners ? places + 0.5 : places)), from - 1), axis);
    }
    return image;
}

Term resizeBilinear(C c)
{
    const std::string mode = c.attribute<bool>("align_corners")        ? "align_corners"
                             : c.attribute<bool>("half_pixel_centers") ? "half_pixel"
                                                                       : "asymmetric";
    return resize(asFloat(c.atRank(0, 4)), c[1],
                  {{"mode", std::string("linear")}, {"coordinate_transformation_mode", mode}});
}

/// TensorFlow looks the weights up in a table of 1024. With half-pixel centres, it leaves out taps past the edge.
Term resizeBicubic(C c)
{
    const bool centers = c.attribute<bool>("half_pixel_centers");
    const double a = centers ? -0.5 : -0.75;
    Term image = asFloat(c.atRank(0, 4));
    for (const int axis : {1, 2}) {
        const Term from = dimOf(image, axis);
        const Term places = resizePlaces(c, from, elementOf(asInt64(c[1]), axis - 1)) - (centers ? 0.5 : 0);
        const Term sources = unsqueeze(op("Round", {places * 1024}) / 1024, {1});
        const Term taps = asInt64(floorOf(sources)) + from.ints({-1, 0, 1, 2});
        const Term inside = minimum(maximum(taps, 0), from - 1);
        const Term x = abs(asFloat(taps) - sources);
        Term weights = where(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1, ((a * x - 5 * a) * x + 8 * a) * x - 4 * a);
        if (centers) {
            weights = where(equal(taps, inside), weights, 0);
            weights = weights / reduce("ReduceSum", weights, {1}, true);
        }
        image = reduce("ReduceSum", gather(image, inside, axis) * unsqueeze(weights, axis == 1 ? Dims{2, 3} : Dims{2}),
                       {axis + 1});
    }
    return image;
}

/// Where the samples of each crop fall along one axis of the images, shaped to broadcast to [crop, row, column].
struct CropSamples {
    CropSamples(C c, Term images, int axis)
    {
        const auto side = [&](int column) { return slice(c.atRank(1, 2), 1, column, column + 1); };
        const Term from = side(axis - 1);
        const Term to = side(axis + 1);
        const Term count = elementOf(asInt64(c[3]), axis - 1);
        const Term last = asFloat(dimOf(images, axis) - 1);
        const Term spread = from * last + asFloat(iota(count)) * ((to - from) * last / asFloat(count - 1));
        place = unsqueeze(where(count > 1, spread, 0.5 * (from + to) * last), {axis == 1 ? 2 : 1});
        isInside = (place >= 0) & (place <= last);
        place = where(isInside, place, 0);
    }

    Term place;
    Term isInside;
};

Term cropAndResize(C c)
{
    const Term images = c.atRank(0, 4);
    const CropSamples y(c, images, 1);
    const CropSamples x(c, images, 2);
    const Term pixels = reshape(asFloat(images), {productOf(dimsOf(images, 0, 3)), dimOf(images, 3)});
    const Term firstRows = unsqueeze(asInt64(c.atRank(2, 1)), {1, 2}) * dimOf(images, 1);
    const auto at = [&](Term row, Term column) {
        return gather(pixels, (firstRows + asInt64(row)) * dimOf(images, 2) + asInt64(column));
    };
    const auto mix = [](Term place, const auto &sample) {
        const Term low = sample(floorOf(place));
        return low + (sample(op("Ceil", {place})) - low) * unsqueeze(place - floorOf(place), {3});
    };
    const Term crops =
        c.attribute<std::string>("method") == "nearest"
            ? at(floorOf(y.place + 0.5), floorOf(x.place + 0.5))
            : mix(y.place, [&](Term row) { return mix(x.place, [&](Term column) { return at(row, column); }); });
    return where(unsqueeze(y.isInside & x.isInside, {3}), crops, c.attribute<float>("extrapolation_value"));
}

/// Rows of [image, class, box], for boxes of [images, count, 4] and scores of [images, classes, count].
Term suppress(Term boxes, Term scores, Term most, Term overlap, Term threshold)
{
    const auto scalar = [](Term x) { return x ? asVector(asFloat(x)) : x; };
    return op("NonMaxSuppression",
              {asFloat(boxes), asFloat(scores), joined(boxes, {most}), scalar(overlap), scalar(threshold)});
}

/// Each version has one more input than the last. V4 also gives the count, and V5 the scores before that.
Terms nonMaxSuppression(C c)
{
    if (c[5] && c.constant(5).toDouble() != 0)
        throw Error("ONNX has no soft suppression");
    const Term overlap = c[3] ? c[3] : c[0].like(c.attribute<float>("iou_threshold"));
    const Term rows = suppress(unsqueeze(c[0], {0}), unsqueeze(c[1], {0, 1}), c[2], overlap, c[4]);
    const Term kept = gather(rows, rows.integer(2), 1);
    const Term count = dimOf(kept, 0);
    const auto padded = [&](Term x) {
        return c.node().attributeOr("pad_to_max_output_size", false) ? withZeroRows(x, asInt64(c[2]) - count) : x;
    };
    Terms outputs = {padded(narrowed(kept, DType::Int32)), narrowed(count, DType::Int32)};
    if (c.outputCount() == 3)
        outputs.insert(outputs.begin() + 1, padded(gather(c[1], kept)));
    return outputs;
}

/// The best detections of one image, from boxes of [classes or 1, count, 4] and scores of [classes, count].
Terms detect(C c, Term boxes, Term scores, Term most)
{
    boxes = expand(boxes, {dimOf(scores, 0), 1, 1});
    const Term rows = suppress(boxes, unsqueeze(scores, {1}), c[2], c[4], c[5]);
    const Term labels = gather(rows, rows.integer(0), 1);
    const Term places = labels * dimOf(scores, 1) + gather(rows, rows.integer(2), 1);
    const Term count = minimum(dimOf(places, 0), most);
    const Terms best = opWithOutputs(2, "TopK", {gather(flattened(scores), places), asVector(count)});
    Term chosen = gather(reshape(boxes, {-1, 4}), gather(places, best[1]));
    if (c.attribute<bool>("clip_boxes"))
        chosen = minimum(maximum(chosen, 0), 1);
    return {withZeroRows(chosen, most - count), withZeroRows(best[0], most - count),
            withZeroRows(asFloat(gather(labels, best[1])), most - count), narrowed(count, DType::Int32)};
}

Terms combinedSuppression(C c)
{
    const Term boxes = transpose(c.atRank(0, 4), {0, 2, 1, 3});
    const Term scores = transpose(c.atRank(1, 3), {0, 2, 1});
    const Term total = asInt64(c[3]);
    const Term most = c.attribute<bool>("pad_per_class") ? minimum(total, asInt64(c[2]) * dimOf(scores, 1)) : total;
    const Term batch = dimOf(scores, 0);
    const Terms found = c.builder().loop(batch, {}, {}, [&](Term image, const Terms &) -> Trip {
        return {.rows = detect(c, gather(boxes, image), gather(scores, image), most)};
    });
    return {reshape(found[0], {batch, most, 4}), reshape(found[1], {batch, most}), reshape(found[2], {batch, most}),
            found[3]};
}

} // namespace

void addImageRules(Rules &rules)
{
    rules.add({"ResizeNearestNeighbor"}, resizeNearest);
    rules.add({"ResizeBilinear"}, resizeBilinear);
    rules.add({"ResizeBicubic"}, resizeBicubic);
    rules.add({"CropAndResize"}, cropAndResize);
    rules.add({"NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3", "NonMaxSuppressionV4",
               "NonMaxSuppressionV5"},
              nonMaxSuppression);
    rules.add({"CombinedNonMaxSuppression"}, combinedSuppression);
}

} // namespace switchyard::lowering
