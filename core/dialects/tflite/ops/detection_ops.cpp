#include "core/dialects/tensorflow/lowering/borrowed_rule.h"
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

Terms suppress(C c)
{
    Terms inputs = c.inputs();
    if (inputs.size() == 6 && c.constant(5).toDouble() != 0)
        throw Inability("it suppresses softly");
    if (inputs.size() == 6)
        inputs[5] = inputs[5].like(0);
    Terms outputs = asTensorFlow(inputs.size() == 6 ? "NonMaxSuppressionV5" : "NonMaxSuppressionV4", inputs,
                                 {{"pad_to_max_output_size", true}});
    for (Term &padded : std::span(outputs).first(outputs.size() - 1))
        padded = reshape(padded, {inputs[2]});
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
