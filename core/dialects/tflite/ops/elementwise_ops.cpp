#include "core/dialects/onnx/building/elementwise_terms.h"
#include "core/dialects/tensorflow/lowering/borrowed_rule.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/dialects/tflite/ops/definition.h"

#include <cmath>
#include <numbers>

namespace switchyard::tflite {

using namespace lowering;

namespace {

using enum Definition::Kind;
using Namesakes = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void addWithKernels(Definitions &all, std::string_view inputs, Namesakes namesakes)
{
    for (const auto &[name, namesake] : namesakes)
        all.addLike(name, inputs, namesake).borrowsKernel = true;
}

/// TFLite divides floats in float64, so 1 // 0.1 is 9, where TensorFlow's quotient is rounded up to 10 first.
Term floorDivided(C c)
{
    const Term floor = asTensorFlow("FloorDiv", c.inputs())[0];
    if (!isFloat(floor.dtype()))
        return floor;
    const Term wasRoundedUp = equal(floor, c[0] / c[1]) & (floorMod(c[0], c[1]) / c[1] > 0.5);
    return where(wasRoundedUp, floor - 1, floor);
}

Term gelu(C c)
{
    const Term x = c[0];
    if (!c.flag("approximate"))
        return x * (op("Erf", {x / std::numbers::sqrt2}) + 1) * 0.5;
    return x * (op("Tanh", {(x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)}) + 1) * 0.5;
}

Term softmax(C c)
{
    const float beta = c.attribute<float>("beta");
    const Term shares = op("Softmax", {beta == 1 ? c[0] : c[0] * beta}, {{"axis", -1}});
    // The Min keeps ONNX Runtime from choosing its integer kernel, in which a share of 1 can overflow to 0.
    return elementSize(c.outputDType()) == 1 ? minimum(shares, 1) : shares;
}

/// From float32 to three of the integers, TFLite saturates. Its other casts wrap around.
Term converted(C c)
{
    const Term x = c[0];
    const DType to = c.outputDType();
    if (x.dtype() == DType::Float32 && (to == DType::UInt8 || to == DType::Int16))
        return cast(to == DType::UInt8 ? clip(x, 0, UINT8_MAX) : clip(x, INT16_MIN, INT16_MAX), to);
    // What is too low becomes the lowest int32 by itself.
    if (x.dtype() == DType::Float32 && to == DType::Int32)
        return where(x < 0x1p31, cast(x, to), INT32_MAX);
    return cast(x, to);
}

void addActivations(Definitions &all)
{
    all.begin(Category::Activation, Computes);
    addWithKernels(all, "x", {{"RELU", "Relu"}, {"RELU6", "Relu6"}, {"TANH", "Tanh"}, {"ELU", "Elu"}});
    Definition &logistic = all.add("LOGISTIC", "x", [](C c) { return sigmoid(c[0]); });
    logistic.namesake = tensorFlowOp("Sigmoid");
    logistic.borrowsKernel = true;
    all.addLike("LEAKY_RELU", "x", "LeakyRelu");
    all.addLike("LOG_SOFTMAX", "x", "LogSoftmax");
    all.add("RELU_N1_TO_1", "x", [](C c) { return clip(c[0], -1, 1); });
    all.add("RELU_0_TO_1", "x", [](C c) { return clip(c[0], 0, 1); });
    all.add("HARD_SWISH", "x", [](C c) { return op("HardSwish", {c[0]}); });
    all.add("GELU", "x", gelu);
    all.add("SOFTMAX", "x", softmax);
    all.add("PRELU", "x alpha", [](C c) {
        const Term x = c[0];
        const Term alpha = c[1];
        // ONNX's slope may not make the result larger than the input.
        bool fits = x.shape().hasRank() && alpha.shape().isFullyKnown() && alpha.rank() <= x.rank();
        for (int axis = -1; fits && axis >= -alpha.rank(); --axis)
            fits = alpha.shape().dim(axis) == 1 || alpha.shape().dim(axis) == x.shape().dim(axis);
        return fits ? op("PRelu", {x, alpha}) : where(x < 0, x * alpha, x);
    });
}

void addConversions(Definitions &all)
{
    all.begin(Category::Data, Computes);
    all.add("QUANTIZE", "x", [](C c) { return c[0]; });
    all.add("DEQUANTIZE", "x", [](C c) {
        if (isInteger(c[0].dtype()))
            throw Error("its input has no scale");
        return cast(c[0], DType::Float32);
    });
    all.addLike("FAKE_QUANT", "x", "FakeQuantWithMinMaxArgs");
    all.begin(Category::Data, Moves);
    all.add("CAST", "x", converted).namesake = tensorFlowOp("Cast");
    // The reader has made the constant dense.
    all.add("DENSIFY", "x", [](C c) { return c[0]; });
}

} // namespace

void addElementwiseOps(Definitions &all)
{
    all.begin(Category::Math, Computes);
    addWithKernels(all, "x",
                   {{"ABS", "Abs"},
                    {"NEG", "Neg"},
                    {"SIGN", "Sign"},
                    {"CEIL", "Ceil"},
                    {"FLOOR", "Floor"},
                    {"ROUND", "Round"},
                    {"EXP", "Exp"},
                    {"LOG", "Log"},
                    {"SIN", "Sin"},
                    {"COS", "Cos"},
                    {"SQRT", "Sqrt"},
                    {"RSQRT", "Rsqrt"},
                    {"SQUARE", "Square"}});
    addWithKernels(all, "x y",
                   {{"ADD", "AddV2"},
                    {"SUB", "Sub"},
                    {"MUL", "Mul"},
                    {"DIV", "Div"},
                    {"FLOOR_MOD", "FloorMod"},
                    {"POW", "Pow"},
                    {"MAXIMUM", "Maximum"},
                    {"MINIMUM", "Minimum"},
                    {"SQUARED_DIFFERENCE", "SquaredDifference"},
                    {"ATAN2", "Atan2"},
                    {"BITWISE_XOR", "BitwiseXor"},
                    {"RIGHT_SHIFT", "RightShift"}});
    all.add("FLOOR_DIV", "x y", floorDivided).namesake = tensorFlowOp("FloorDiv");
    addWithKernels(all, "values*", {{"ADD_N", "AddN"}});

    all.begin(Category::Logic, Computes);
    addWithKernels(all, "x", {{"LOGICAL_NOT", "LogicalNot"}});
    addWithKernels(all, "x y",
                   {{"LOGICAL_AND", "LogicalAnd"},
                    {"LOGICAL_OR", "LogicalOr"},
                    {"LESS", "Less"},
                    {"LESS_EQUAL", "LessEqual"},
                    {"GREATER", "Greater"},
                    {"GREATER_EQUAL", "GreaterEqual"},
                    {"EQUAL", "Equal"},
                    {"NOT_EQUAL", "NotEqual"}});
    all.begin(Category::Logic, Moves);
    addWithKernels(all, "condition x y", {{"SELECT", "Select"}, {"SELECT_V2", "SelectV2"}});

    addActivations(all);
    addConversions(all);
}

} // namespace switchyard::tflite
