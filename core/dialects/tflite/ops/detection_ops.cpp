#include "core/dialects/tensorflow/lowering/tensorflow_terms.h"
#include "core/dialects/tflite/ops/definition.h"
#include "core/support/inability.h"
#include "core/tensor/fail.h"

#include <cmath>

namespace switchyard::tflite {

using namespace lowering;

namespace {

/// A custom op's options are untyped, and writers differ on whether 10 is an integer.
double numberOr(C c, std::string_view name, std::optional<double> fallback = {})
{
    const Attribute *found = c.node().findAttribute(name);
    if (const auto *integer = std::get_if<int64_t>(found))
        return static_cast<double>(*integer);
    if (const auto *truth = std::get_if<bool>(found))
        return *truth;
    return found || !fallback ? c.attribute<float>(name) : *fallback;
}

int64_t countOr(C c, std::string_view name, std::optional<double> fallback = {})
{
    const double count = numberOr(c, name, fallback);
    if (!(count >= 1 && count <= INT32_MAX))
        math::fail("The option {} must be a positive count.", name);
    return static_cast<int64_t>(count);
}

/// Rows of [top, left, bottom, right], from offsets to the anchors' centres and sizes.
Term decodedBoxes(C c)
{
    const auto pairOf = [&c](std::string_view first, std::string_view second) {
        return c[0].builder().constant(
            Tensor::of<float>({2}, {static_cast<float>(numberOr(c, first)), static_cast<float>(numberOr(c, second))}));
    };
    const Term offsets = squeeze(c[0], {0});
    const Term sizes = slice(c[2], 1, 2, 4);
    const Term centres = slice(offsets, 1, 0, 2) / pairOf("y_scale", "x_scale") * sizes + slice(c[2], 1, 0, 2);
    const Term halves = op("Exp", {slice(offsets, 1, 2, 4) / pairOf("h_scale", "w_scale")}) * 0.5 * sizes;
    return concat({centres - halves, centres + halves}, 1);
}

/// The end of an SSD model. It gives the best boxes, their classes, their scores and their number, padded with zeros.
/// The regular way suppresses boxes within each class, and the fast one judges each box by its best class.
Terms detectionPostProcess(C c)
{
    const bool isRegular = numberOr(c, "use_regular_nms", 0) != 0;
    if (countOr(c, "max_classes_per_detection") != 1)
        throw Inability("it gives several classes for each box");
    const Term boxes = decodedBoxes(c);
    const Term most = boxes.integer(countOr(c, "max_detections"));
    // A first class that is not counted is the background.
    const Term byClass = transpose(slice(squeeze(c[1], {0}), 1, -countOr(c, "num_classes")), {1, 0});
    const Term scores = isRegular ? byClass : reduce("ReduceMax", byClass, {0}, true);
    // TFLite keeps a score that equals the threshold, and ONNX does not.
    const float threshold = std::nextafter(static_cast<float>(numberOr(c, "nms_score_threshold")), -INFINITY);
    const Term kept = op("NonMaxSuppression",
                         {unsqueeze(boxes, {0}), unsqueeze(scores, {0}),
                          asVector(isRegular ? boxes.integer(countOr(c, "detections_per_class", 100)) : most),
                          asVector(boxes.like(numberOr(c, "nms_iou_threshold"))), asVector(boxes.like(threshold))});
    const Term rows = gather(kept, kept.integer(1), 1);
    const Term columns = gather(kept, kept.integer(2), 1);
    const Term count = minimum(dimOf(kept, 0), most);
    const Terms best =
        opWithOutputs(2, "TopK", {gather(flattened(scores), rows * dimOf(scores, 1) + columns), asVector(count)});
    const Term chosen = gather(columns, best[1]);
    const Term classes =
        isRegular ? gather(rows, best[1]) : gather(op("ArgMax", {byClass}, {{"axis", 0}, {"keepdims", 0}}), chosen);
    const auto padded = [&](Term x) { return reshape(withZeroRows(x, most - count), {1, most, dimsOf(x, 1)}); };
    return {padded(gather(boxes, chosen)), padded(cast(classes, DType::Float32)), padded(best[0]),
            asVector(cast(count, DType::Float32))};
}

/// The places of the boxes that are kept, and their scores.
Terms keepUnsuppressed(C c, Term most)
{
    // TFLite also suppresses at an overlap that equals the threshold, so ONNX is given the float below it. At a
    // threshold of 0, that leaves only the best box.
    const Term overlap = asScalar(c[3]);
    const Term rows = op("NonMaxSuppression", {unsqueeze(c[0], {0}), unsqueeze(c[1], {0, 1}),
                                               asVector(where(overlap > 0, most, minimum(most, 1))),
                                               asVector(overlap * (1 - 0x1p-24)), asVector(c[4])});
    const Term places = gather(rows, rows.integer(2), 1);
    return {places, gather(c[1], places)};
}

/// The same, where each box that is kept also lowers the scores of those that it overlaps.
Terms keepSoftly(C c, Term most)
{
    // One more box, which is never kept, leaves something to choose when there are none.
    const Term boxes = withZeroRows(c[0], most.integer(1));
    const Term gone = c[1].like(-INFINITY);
    const Term lows = minimum(slice(boxes, 1, 0, 2), slice(boxes, 1, 2, 4));
    const Term highs = maximum(slice(boxes, 1, 0, 2), slice(boxes, 1, 2, 4));
    const auto areaOf = [](Term sides) { return reduce("ReduceProd", maximum(sides, 0), {1}); };
    const Term areas = areaOf(highs - lows);
    const Term places = iota(dimOf(boxes, 0));
    const Term decay = where(c[5] > 0, -0.5 / c[5], 0);
    const auto keepBest = [&](Term, const Terms &carried) -> Trip {
        const Term scores = carried[0];
        const Term best = op("ArgMax", {scores}, {{"axis", 0}, {"keepdims", 0}});
        const Term shared = areaOf(minimum(highs, gather(highs, best)) - maximum(lows, gather(lows, best)));
        const Term overlaps = where(shared > 0, shared / (areas + gather(areas, best) - shared), 0);
        const Term stays = (scores > c[4]) & (overlaps < c[3]) & ~equal(places, best);
        return {{where(stays, scores * op("Exp", {decay * overlaps * overlaps}), gone)}, {best, gather(scores, best)}};
    };
    const Terms found = boxes.builder().loop(most, {}, {concat({c[1], asVector(gone)}, 0)}, keepBest);
    const Term scores = reshape(found[2], {most});
    const Term kept = placesOf(scores > c[4]);
    return {gather(reshape(found[1], {most}), kept), gather(scores, kept)};
}

/// Gives the places, then in version 5 the scores, both padded with zeros, and then their number.
Terms suppress(C c)
{
    const Term most = asInt64(asScalar(c[2]));
    const bool isSoft = c[5] && !(c[5].constant() && c[5].constant()->toDouble() == 0);
    const Terms kept = isSoft ? keepSoftly(c, most) : keepUnsuppressed(c, most);
    const Term count = dimOf(kept[0], 0);
    const auto padded = [&](Term x) { return reshape(withZeroRows(x, most - count), {most}); };
    Terms outputs = {padded(narrowed(kept[0], DType::Int32)), narrowed(count, DType::Int32)};
    if (c[5])
        outputs.insert(outputs.begin() + 1, padded(kept[1]));
    return outputs;
}

} // namespace

void addDetectionOps(Definitions &all)
{
    all.begin(Category::Index, Definition::Kind::Computes);
    all.add("NON_MAX_SUPPRESSION_V4", "boxes scores count iou_threshold score_threshold", suppress);
    all.add("NON_MAX_SUPPRESSION_V5", "boxes scores count iou_threshold score_threshold sigma", suppress);
    all.add("TFLite_Detection_PostProcess", "boxes scores anchors", detectionPostProcess);
}

} // namespace switchyard::tflite
