// What each opset changed in the ops that move elements about.

#include "core/dialects/onnx/opsets/changes.h"

namespace switchyard::opsets {
namespace {

void sliceToInputs(Restatement &step)
{
    attributeToInput(step, "starts", 1);
    attributeToInput(step, "ends", 2);
    attributeToInput(step, "axes", 3);
}

void padToInputs(Restatement &step)
{
    attributeToInput(step, "pads", 1);
    if (const float value = step.node.attributeOr("value", 0.0F); value != 0)
        step.setInput(2, step[0].like(value));
    step.node.attributes.erase("value");
}

void padEveryAxis(Restatement &step)
{
    if (!step[3])
        return;
    const int rank = step[0].rank();
    const Term zeros = step[0].ints(Dims(2 * static_cast<size_t>(rank), 0));
    step.setInput(1, forEveryAxis(step.folded(1), step.constantInts(3, "axes"), zeros, rank, 2));
    step.setInput(3, {});
}

/// An attribute cannot hold sizes that are computed, so each part is then a Slice.
void splitToAttribute(Restatement &step)
{
    if (!step[1] || step.known(1))
        return inputToAttribute(step, "split", 1);
    Terms parts;
    Term begin = step[0].integer(0);
    for (int index = 0; index < step.node.outputCount(); ++index) {
        const Term end = begin + elementOf(step[1], index);
        parts.push_back(slice(step[0], step.node.attributeOr<int64_t>("axis", 0), begin, end));
        begin = end;
    }
    step.replaceWith(parts);
}

/// Given only their number, the last part may be smaller than the others. Before opset 18 all were equal.
void sizeSplitParts(Restatement &step)
{
    step.node.attributes.erase("num_outputs");
    if (step[1])
        return;
    const int count = step.node.outputCount();
    const Term length = dimOf(step[0], step.node.attributeOr<int64_t>("axis", 0));
    const Term part = (length + (count - 1)) / count;
    Pieces sizes(count, part);
    sizes.back() = length - part * (count - 1);
    step.setInput(1, joined(length, sizes));
}

/// ONNX Runtime refuses a number of parts for an empty axis, so one that may be empty gets their sizes.
void countSplitParts(Restatement &step)
{
    if (step[1])
        return;
    const Sizes dims = step.sizes(0).dims;
    int64_t axis = step.node.attributeOr<int64_t>("axis", 0);
    axis += axis < 0 ? std::ssize(dims) : 0;
    if (axis >= 0 && axis < std::ssize(dims) && isAtMost(1, dims[axis]))
        step.node.attributes.set("num_outputs", int64_t{step.node.outputCount()});
    else
        sizeSplitParts(step);
}

/// Whether each size that may be 0 is the input's own on that axis, so that it does not matter how a 0 is read.
bool readsZeroAlike(const Restatement &step)
{
    if (const Tensor shape = step.known(1); shape && std::ranges::count(shape.toInts(), 0) == 0)
        return true;
    const Sizes own = step.sizes(0).dims;
    const Sizes wanted = step.sizes(1).elements;
    for (size_t axis = 0; axis < wanted.size(); ++axis) {
        if (!isAtMost(1, wanted[axis]) && !isAtMost(wanted[axis], -1)
            && !(axis < own.size() && own[axis] == wanted[axis]))
            return false;
    }
    return !wanted.empty();
}

/// Without `allowzero`, a 0 copies the input's size on that axis. So the input first gets a 0 wherever the shape has
/// one, which it can, since it is then empty. For the shape [3, 0]:
///
///     [0, 5] --Reshape to [-1, 1]--> [0, 1] --Expand by [1, 0]--> [0, 0] --Reshape to [3, 0]--> [3, 0]
void reshapeWithoutAllowZero(Restatement &step)
{
    const bool allowsZero = step.node.attributeOr<int64_t>("allowzero", 0) != 0;
    step.node.attributes.erase("allowzero");
    if (!allowsZero || readsZeroAlike(step))
        return;
    const Term shape = step.folded(1);
    const int64_t rank = shape.shape().dim(0);
    const Term ones = rank > 0 ? shape.ints(Dims(rank - 1, 1)) : slice(shape * 0 + 1, 0, 1);
    const Term column = op("Reshape", {step[0], joined(shape, {-1, ones})});
    step.setInput(0, op("Expand", {column, asInt64(cast(shape, DType::Bool))}));
}

void sliceTheShape(Restatement &step)
{
    step.dropDefault("start", int64_t{0});
    if (step.node.findAttribute("start") || step.node.findAttribute("end"))
        step.replaceWith({dimsOf(step[0], step.node.attributeOr<int64_t>("start", 0),
                                 step.node.attributeOr<int64_t>("end", INT64_MAX))});
}

/// Each index gains its own place along the batch's axes.
void spellOutBatches(Restatement &step)
{
    const auto batchRank = step.node.attributeOr<int64_t>("batch_dims", 0);
    step.node.attributes.erase("batch_dims");
    const Term indices = step[1];
    Terms parts;
    for (int64_t axis = 0; axis < batchRank; ++axis) {
        Pieces along(indices.rank(), 1);
        along.at(axis) = -1;
        parts.push_back(expand(reshape(iota(dimOf(indices, axis)), along), {dimsOf(indices, 0, -1), 1}));
    }
    parts.push_back(indices);
    step.setInput(1, concat(parts, -1));
}

void dropPlainReduction(Restatement &step)
{
    refuseValue(step, "reduction", "add");
    refuseValue(step, "reduction", "mul");
    step.dropDefault("reduction", std::string("none"));
}

void refuseExtremeReduction(Restatement &step)
{
    refuseValue(step, "reduction", "max");
    refuseValue(step, "reduction", "min");
}

} // namespace

std::vector<Change> shapeChanges()
{
    using Step = Restatement &;
    return {{10, "Slice", sliceToInputs},
            {11, "Pad", padToInputs},
            {11, "Scatter", [](Step step) { step.node.op = onnxOp("ScatterElements", 11); }},
            {12, "GatherND", nullptr, spellOutBatches},
            {13, "Split", [](Step step) { attributeToInput(step, "split", 1); }, splitToAttribute},
            {13, "Squeeze Unsqueeze", [](Step step) { attributeToInput(step, "axes", 1); },
             [](Step step) { inputToAttribute(step, "axes", 1); }},
            {14, "Reshape", nullptr, reshapeWithoutAllowZero},
            {15, "Shape", nullptr, sliceTheShape},
            {16, "ScatterElements ScatterND", nullptr, dropPlainReduction},
            {18, "ScatterElements ScatterND", nullptr, refuseExtremeReduction},
            {18, "Pad", nullptr, padEveryAxis},
            {18, "Split", countSplitParts, sizeSplitParts},
            {19, "Pad", nullptr, [](Step step) { refuseValue(step, "mode", "wrap"); }}};
}

} // namespace switchyard::opsets
