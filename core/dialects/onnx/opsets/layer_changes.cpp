// What each opset changed in the layers of networks, and in resizing.

#include "core/dialects/onnx/opsets/changes.h"
#include "core/tensor/cast.h"

#include <cmath>

namespace switchyard::opsets {
namespace {

std::string textOf(const Restatement &step, std::string_view name, const char *fallback)
{
    return step.node.attributeOr<std::string>(name, fallback);
}

Term floats(Restatement &step, const std::vector<float> &values)
{
    return step.constant(Tensor::of({std::ssize(values)}, values));
}

void scalesToInput(Restatement &step)
{
    step.setInput(1, floats(step, step.node.attribute<std::vector<float>>("scales")));
    step.node.attributes.erase("scales");
}

/// Upsample, and Resize in opset 10, place pixels in one way. The nearest is the one before where an axis grows, and
/// the one after where it shrinks.
void spellOutOldResize(Restatement &step)
{
    const std::string mode = textOf(step, "mode", "nearest");
    const auto resize = [&mode](Term x, Term scales, const char *rounding) {
        return op("Resize", {x, Term(), scales},
                  {{"mode", mode},
                   {"coordinate_transformation_mode", std::string("asymmetric")},
                   {"nearest_mode", std::string(rounding)}});
    };
    const Term scales = step.folded(1);
    const auto isAtLeastOne = [](float scale) { return scale >= 1; };
    if (mode != "nearest" || step.node.op.name() == "Upsample"
        || (scales.constant() && std::ranges::all_of(scales.constant()->values<float>(), isAtLeastOne)))
        step.replaceWith({resize(step[0], scales, "floor")});
    else
        step.replaceWith({resize(resize(step[0], minimum(scales, 1), "ceil"), maximum(scales, 1), "floor")});
}

void leaveOutEmptyInputs(Restatement &step)
{
    const std::string placement = textOf(step, "coordinate_transformation_mode", "half_pixel");
    if (placement != "tf_crop_and_resize")
        step.setInput(1, {});
    if (step[3] && step[3].shape() == Shape(Dims{0}))
        step.setInput(3, {});
    if (step[3])
        step.setInput(2, {});
    // Flooring a place is rounding the one half a pixel before it.
    if (placement == "tf_half_pixel_for_nn" && textOf(step, "mode", "nearest") == "nearest"
        && textOf(step, "nearest_mode", "") == "floor") {
        step.node.attributes.set("coordinate_transformation_mode", std::string("half_pixel"));
        step.node.attributes.set("nearest_mode", std::string("round_prefer_ceil"));
    }
    refuseValue(step, "coordinate_transformation_mode", "tf_half_pixel_for_nn");
}

void giveEmptyInputs(Restatement &step)
{
    for (const int index : {1, 2}) {
        if (!step[index])
            step.setInput(index, floats(step, {}));
    }
}

void resizeEveryAxis(Restatement &step)
{
    step.dropDefault("antialias", int64_t{0});
    step.dropDefault("keep_aspect_ratio_policy", std::string("stretch"));
    const Ints listed = step.node.attributeOr<Ints>("axes", {});
    step.node.attributes.erase("axes");
    if (listed.empty())
        return;
    const Dims axes(listed.begin(), listed.end());
    const int rank = step[0].rank();
    const Term ones = floats(step, std::vector<float>(rank, 1));
    if (step[3])
        step.setInput(3, forEveryAxis(step.folded(3), axes, shapeOf(step[0]), rank));
    else if (step[2])
        step.setInput(2, forEveryAxis(step.folded(2), axes, ones, rank));
    if (step[1] && textOf(step, "coordinate_transformation_mode", "") == "tf_crop_and_resize")
        step.setInput(1, forEveryAxis(step.folded(1), axes, concat({ones * 0, ones}, 0), rank, 2));
}

void refuseMask(Restatement &step)
{
    if (step.node.outputCount() > 1)
        throw Error("it gives a mask, on which older opsets are silent");
}

void ratioToInput(Restatement &step)
{
    refuseMask(step);
    step.setInput(1, step.constant(Tensor::scalar(step.node.attributeOr("ratio", 0.5F))));
    step.node.attributes.erase("ratio");
}

void bypassDropout(Restatement &step)
{
    const auto isZero = [&step](int index) { return step.known(index) && step.known(index).toDouble() == 0; };
    if (step[2] && !isZero(2) && !isZero(1))
        throw Error("it may be in training mode", Remedy("Pin the training switch with {}.", Setting::Pin));
    step.replaceWith({step[0], expand(step.constant(Tensor::scalar(true)), {shapeOf(step[0])})});
}

void refuseTraining(Restatement &step)
{
    if (step.node.outputCount() > 1 || step.node.attributeOr<int64_t>("training_mode", 0) != 0)
        throw Error("it is in training mode");
    step.node.attributes.erase("training_mode");
}

void normalizeInOneDType(Restatement &step)
{
    const DType own = step[0].dtype();
    if (own == DType::Unknown || (step[1].dtype() == own && step[3].dtype() == own) || step.node.outputCount() > 1)
        return;
    for (int index = 0; index < step.inputCount(); ++index)
        step.setInput(index, cast(step[index], math::computeDType(own)));
    step.replaceWith({cast(step.apply()[0], own)});
}

void putTimeFirst(Restatement &step)
{
    const bool hasBatchFirst = step.node.attributeOr<int64_t>("layout", 0) != 0;
    step.node.attributes.erase("layout");
    if (!hasBatchFirst)
        return;
    for (const int index : {0, 5, 6}) {
        if (step[index])
            step.setInput(index, transpose(step[index], {1, 0, 2}));
    }
    Terms outputs = step.apply();
    for (size_t index = 0; index < outputs.size(); ++index)
        outputs[index] = transpose(outputs[index], index == 0 ? Dims{2, 0, 1, 3} : Dims{1, 0, 2});
    step.replaceWith(outputs);
}

void dropPlainWindow(Restatement &step)
{
    step.dropDefault("dilations", Ints(step.node.attribute<Ints>("kernel_shape").size(), 1));
    if (step.node.op.name() == "LpPool")
        step.dropDefault("ceil_mode", int64_t{0});
}

int64_t windowSetting(const Node &node, std::string_view name, size_t index, int64_t fallback)
{
    const Ints given = node.attributeOr<Ints>(name, {});
    return index < given.size() ? std::max(given[index], fallback) : fallback;
}

/// Before opset 19, ONNX Runtime divides a window that hangs over the padding by the size of the whole kernel.
void refuseOverhangingAverage(Restatement &step)
{
    const Node &node = step.node;
    if (node.attributeOr<int64_t>("ceil_mode", 0) == 0 || node.attributeOr<int64_t>("count_include_pad", 0) == 0)
        return;
    const Ints &kernel = node.attribute<Ints>("kernel_shape");
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
        const int64_t stride = windowSetting(node, "strides", axis, 1);
        const int64_t pads =
            windowSetting(node, "pads", axis, 0) + windowSetting(node, "pads", kernel.size() + axis, 0);
        const int64_t dim = step[0].shape().dim(static_cast<int>(axis) + 2);
        if (stride > 1 && (dim == unknownDim || (dim + pads - kernel[axis]) % stride != 0))
            throw Error("its last window may hang over the end, and opset 19 changed what that is divided by",
                        dim == unknownDim ? giveShapes : Remedy());
    }
}

/// From opset 22, `ceil_mode` adds no window that starts past the input.
void refuseWindowInPadding(Restatement &step)
{
    const Node &node = step.node;
    if (node.attributeOr<int64_t>("ceil_mode", 0) == 0)
        return;
    const Ints &kernel = node.attribute<Ints>("kernel_shape");
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
        const int64_t stride = windowSetting(node, "strides", axis, 1);
        const int64_t after = windowSetting(node, "pads", kernel.size() + axis, 0);
        const int64_t span = (kernel[axis] - 1) * windowSetting(node, "dilations", axis, 1) + 1;
        if (after + stride <= span)
            continue;
        const int64_t dim = step[0].shape().dim(static_cast<int>(axis) + 2);
        const int64_t end = windowSetting(node, "pads", axis, 0) + dim;
        if (dim == unknownDim || (end + after - span + stride - 1) / stride * stride >= end)
            throw Error("its last window may start past the input, and opset 22 changed whether that counts",
                        dim == unknownDim ? giveShapes : Remedy());
    }
}

void placeRegionsAsBefore(Restatement &step)
{
    step.node.attributes.set("coordinate_transformation_mode", std::string("output_half_pixel"));
}

void requireOldRegionPlaces(Restatement &step)
{
    if (textOf(step, "coordinate_transformation_mode", "half_pixel") != "output_half_pixel")
        throw Error("it shifts its regions by half a pixel");
    step.node.attributes.erase("coordinate_transformation_mode");
}

void dropBiPrefix(Restatement &step)
{
    if (const std::string mode = textOf(step, "mode", ""); mode.starts_with("bi"))
        step.node.attributes.set("mode", mode.substr(2));
}

void addBiPrefix(Restatement &step)
{
    if (std::max(step[0].shape().rank(), step[1].shape().rank()) != 4)
        throw Error("it is not known to sample an image of two dimensions");
    if (const std::string mode = textOf(step, "mode", ""); mode == "linear" || mode == "cubic")
        step.node.attributes.set("mode", "bi" + mode);
}

enum AttentionInput { Key = 1, Mask = 3, PastKey = 4 };

/// A mask that is too short for the keys is broadcast in opset 23, and from 24 hides the rest. Returns the number of
/// keys, or null if the mask is known to be that long.
Term keysBeyondMask(const Restatement &step)
{
    if (!step[Mask])
        return {};
    const auto length = [&step](int input, size_t fromEnd) {
        const Sizes dims = step.sizes(input).dims;
        return dims.size() < fromEnd ? Size() : dims[dims.size() - fromEnd];
    };
    if (length(Mask, 1) == length(Key, 2) + (step[PastKey] ? length(PastKey, 2) : 0))
        return {};
    return step[PastKey] ? dimOf(step[Key], -2) + dimOf(step[PastKey], -2) : dimOf(step[Key], -2);
}

void broadcastMask(Restatement &step)
{
    if (const Term keys = keysBeyondMask(step))
        step.setInput(Mask, expand(step[Mask], {keys}));
}

void padMask(Restatement &step)
{
    const Term keys = keysBeyondMask(step);
    if (!keys)
        return;
    const Term mask = step[Mask];
    const Term hidden = mask.like(mask.dtype() == DType::Bool ? 0 : -INFINITY);
    step.setInput(Mask, concat({mask, expand(hidden, {dimsOf(mask, 0, -1), keys - dimOf(mask, -1)})}, -1));
}

} // namespace

std::vector<Change> layerChanges()
{
    using Step = Restatement &;
    return {{9, "BatchNormalization", [](Step step) { step.dropDefault("spatial", int64_t{1}); }},
            {9, "Upsample", scalesToInput},
            {10, "Dropout", refuseMask},
            {10, "Upsample", spellOutOldResize},
            {11, "Resize", spellOutOldResize},
            {12, "Dropout", ratioToInput, bypassDropout},
            {13, "Resize", leaveOutEmptyInputs, giveEmptyInputs},
            {14, "BatchNormalization", refuseTraining, refuseTraining},
            {14, "GRU LSTM RNN", nullptr, putTimeFirst},
            {15, "BatchNormalization", nullptr, normalizeInOneDType},
            {16, "RoiAlign", placeRegionsAsBefore, requireOldRegionPlaces},
            {18, "LpPool", nullptr, dropPlainWindow},
            {18, "Resize", nullptr, resizeEveryAxis},
            {19, "AveragePool", refuseOverhangingAverage,
             [](Step step) {
                 dropPlainWindow(step);
                 refuseOverhangingAverage(step);
             }},
            {19, "Resize", nullptr,
             [](Step step) { refuseValue(step, "coordinate_transformation_mode", "half_pixel_symmetric"); }},
            {20, "GridSample", dropBiPrefix, addBiPrefix},
            {22, "AveragePool MaxPool", refuseWindowInPadding, refuseWindowInPadding},
            {24, "Attention", broadcastMask, padMask}};
}

} // namespace switchyard::opsets
