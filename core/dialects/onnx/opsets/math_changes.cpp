// What each opset changed in arithmetic, reductions, casts and quantisers.

#include "core/dialects/onnx/ops/element_type.h"
#include "core/dialects/onnx/opsets/changes.h"
#include "core/tensor/axes.h"

#include <fmt/format.h>

namespace switchyard::opsets {
namespace {

void clipToInputs(Restatement &step)
{
    for (int index = 1; const char *name : {"min", "max"}) {
        if (step.node.findAttribute(name))
            step.setInput(index, step[0].like(step.node.attribute<float>(name)));
        step.node.attributes.erase(name);
        ++index;
    }
}

/// Opset 11 clips no integers, and ONNX Runtime there no float64.
void clipByExtremes(Restatement &step)
{
    if (!isInteger(step[0].dtype()) && step[0].dtype() != DType::Float64)
        return;
    const Term x = atLeastInt32(step[0]);
    const Term raised = step[1] ? maximum(x, atLeastInt32(step[1])) : x;
    step.replaceWith({cast(step[2] ? minimum(raised, atLeastInt32(step[2])) : raised, step[0].dtype())});
}

void rectifyIntegers(Restatement &step)
{
    if (isInteger(step[0].dtype()))
        step.replaceWith({cast(maximum(atLeastInt32(step[0]), 0), step[0].dtype())});
}

void selectIntegerExtreme(Restatement &step)
{
    if (!isInteger(step[0].dtype()))
        return;
    Term best = atLeastInt32(step[0]);
    for (int index = 1; index < step.inputCount(); ++index) {
        const Term other = atLeastInt32(step[index]);
        best = where(step.node.op.name() == "Max" ? other > best : other < best, other, best);
    }
    step.replaceWith({cast(best, step[0].dtype())});
}

void raiseInOneFloatType(Restatement &step)
{
    const DType base = step[0].dtype();
    const DType exponent = step[1].dtype();
    if (base == DType::Unknown || exponent == DType::Unknown || (base == exponent && isFloat(base)))
        return;
    if (base == DType::Int64)
        throw Error("no float holds all of its int64 values");
    const bool fitsSingle = isFloat(base) && base != DType::Float64 && exponent != DType::Float64;
    for (const int index : {0, 1})
        step.setInput(index, cast(step[index], fitsSingle ? DType::Float32 : DType::Float64));
    step.replaceWith({cast(step.apply()[0], base)});
}

/// The last extreme is the first of the reversed values.
void selectFirstIndex(Restatement &step)
{
    const bool selectsLast = step.node.attributeOr<int64_t>("select_last_index", 0) != 0;
    step.node.attributes.erase("select_last_index");
    if (!selectsLast)
        return;
    const Term x = step[0];
    const auto axis = step.node.attributeOr<int64_t>("axis", 0);
    step.setInput(0, op("Slice", {x, x.ints({-1}), x.ints({INT64_MIN}), x.ints({axis}), x.ints({-1})}));
    step.replaceWith({dimOf(x, axis) - 1 - step.apply()[0]});
}

void axesToInput(Restatement &step)
{
    attributeToInput(step, "axes", 1);
}

void axesToAttribute(Restatement &step)
{
    const bool mayBeIdle = step.node.attributeOr<int64_t>("noop_with_empty_axes", 0) != 0;
    step.node.attributes.erase("noop_with_empty_axes");
    inputToAttribute(step, "axes", 1);
    if (!mayBeIdle || step.node.findAttribute("axes"))
        return;
    // ReduceL1 and its kin still apply their function to each element, so it reduces an axis of 1.
    step.setInput(0, unsqueeze(step[0], {0}));
    step.node.attributes.set("axes", Ints{0});
    step.node.attributes.set("keepdims", int64_t{0});
}

/// Whether all axes after this one have a size of 1.
bool isLastAxis(Term x, int64_t axis)
{
    if (axis == -1 || !x.shape().hasRank())
        return axis == -1;
    const Dims &dims = x.shape().dims();
    return std::all_of(dims.begin() + math::normalizeAxis(axis, x.rank()) + 1, dims.end(),
                       [](int64_t dim) { return dim == 1; });
}

/// Before opset 13, Softmax and its kin work on all axes from `axis` on, as one.
void softmaxAlongOneAxis(Restatement &step)
{
    const Term x = step[0];
    const auto axis = step.node.attributeOr<int64_t>("axis", 1);
    step.node.attributes.set("axis", isLastAxis(x, axis) ? axis : -1);
    if (isLastAxis(x, axis))
        return;
    step.setInput(0, op("Flatten", {x}, {{"axis", axis}}));
    step.replaceWith({reshape(step.apply()[0], {shapeOf(x)})});
}

void softmaxAlongLastAxes(Restatement &step)
{
    const Term x = step[0];
    const auto axis = step.node.attributeOr<int64_t>("axis", -1);
    step.node.attributes.set("axis", isLastAxis(x, axis) ? axis : -1);
    if (isLastAxis(x, axis))
        return;
    step.setInput(0, moveAxis(x, static_cast<int>(axis), -1));
    step.replaceWith({moveAxis(step.apply()[0], -1, static_cast<int>(axis))});
}

void fourierAxisToInput(Restatement &step)
{
    step.setInput(2, step[0].integer(step.node.attributeOr<int64_t>("axis", 1)));
    step.node.attributes.erase("axis");
}

void fourierAxisToAttribute(Restatement &step)
{
    const int64_t axis = step[2] ? step.constantInts(2, "axes").at(0) : -2;
    step.node.attributes.set("axis", axis < 0 ? axis + step[0].rank() : axis);
    step.setInput(2, {});
}

/// The attribute matters only for 8-bit floats, which an opset without it lacks as well.
void dropSaturation(Restatement &step)
{
    step.node.attributes.erase("saturate");
}

void refuseSaturatedInfinity(Restatement &step)
{
    const DType dtype = step.node.outputs[0].dtype;
    if ((dtype == DType::Float8E4M3FNUZ || dtype == DType::Float8E5M2FNUZ)
        && step.node.attributeOr<int64_t>("saturate", 1) != 0)
        throw Error(fmt::format("opset 24 changed what an infinity becomes in {}", dtypeName(dtype)));
}

void dropRoundMode(Restatement &step)
{
    refuseSaturatedInfinity(step);
    step.node.attributes.erase("round_mode");
}

void requireOneScale(Restatement &step)
{
    if (const Shape &shape = step[1].shape(); shape != Shape::scalar() && shape != Shape(Dims{1}))
        throw Error("it has a scale for each place along an axis");
    step.node.attributes.erase("axis");
}

void dropBlockSize(Restatement &step)
{
    step.dropDefault("block_size", int64_t{0});
}

void typeByZeroPoint(Restatement &step)
{
    dropBlockSize(step);
    const DType dtype = dtypeOfOnnxElementType(step.node.attributeOr<int64_t>("output_dtype", 0));
    step.node.attributes.erase("output_dtype");
    if (dtype == DType::Unknown || step[2])
        return;
    if (!step[1].shape().isFullyKnown())
        throw Error("the shape of its scale is not known", giveShapes);
    step.setInput(2, step.constant(Tensor::zeros(dtype, step[1].shape().dims())));
}

/// For an attribute that names a dtype, which is the scale's unless it says otherwise.
void dropDTypeOfScale(Restatement &step, std::string_view name)
{
    step.dropDefault(name, int64_t{0});
    step.dropDefault(name, onnxElementType(step[1].dtype()));
}

void countToInput(Restatement &step)
{
    step.setInput(1, step[0].ints({step.node.attribute<int64_t>("k")}));
    step.node.attributes.erase("k");
}

} // namespace

std::vector<Change> mathChanges()
{
    return {{10, "TopK", countToInput},
            {11, "Clip", clipToInputs},
            {12, "ArgMax ArgMin", nullptr, selectFirstIndex},
            {12, "Clip", nullptr, clipByExtremes},
            {12, "Max Min", nullptr, selectIntegerExtreme},
            {12, "Pow", nullptr, raiseInOneFloatType},
            {13, "DequantizeLinear QuantizeLinear", nullptr, requireOneScale},
            {13, "Hardmax LogSoftmax Softmax", softmaxAlongOneAxis, softmaxAlongLastAxes},
            {13, "ReduceSum", axesToInput, axesToAttribute},
            {14, "Relu", nullptr, rectifyIntegers},
            {18,
             "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare",
             axesToInput, axesToAttribute},
            {19, "Cast CastLike QuantizeLinear", nullptr, dropSaturation},
            {20, "DFT", fourierAxisToInput, fourierAxisToAttribute},
            {21, "DequantizeLinear", nullptr, dropBlockSize},
            {21, "QuantizeLinear", nullptr, typeByZeroPoint},
            {23, "DequantizeLinear", nullptr, [](Restatement &step) { dropDTypeOfScale(step, "output_dtype"); }},
            {23, "QuantizeLinear", nullptr, [](Restatement &step) { dropDTypeOfScale(step, "precision"); }},
            {24, "Cast CastLike", refuseSaturatedInfinity, dropRoundMode}};
}

} // namespace switchyard::opsets
