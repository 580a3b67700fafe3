#include "core/dialects/tensorflow/lowering/tensorflow_terms.h"
#include "core/support/ranges.h"

#include <fmt/format.h>

#include <ranges>

namespace switchyard::lowering {
namespace {

constexpr std::pair<char, DType> letters[] = {
    {'b', DType::Bool},    {'c', DType::Int8},    {'C', DType::UInt8}, {'s', DType::Int16},  {'S', DType::UInt16},
    {'i', DType::Int32},   {'I', DType::UInt32},  {'l', DType::Int64}, {'L', DType::UInt64}, {'h', DType::Float16},
    {'f', DType::Float32}, {'d', DType::Float64}, {'t', DType::String}};

constexpr unsigned everyInput = ~0U;

/// What ONNX Runtime's processor kernels take at opset 17. An op that is not listed takes anything.
struct Support {
    std::string_view ops;
    /// In the letters above.
    std::string_view dtypes;
    /// A bit for each input that holds data rather than indices.
    unsigned dataInputs = everyInput;
    bool givesData = true;
    /// Whether it works on uint64 values that are read as int64.
    bool ignoresSign = false;

    bool has(DType dtype) const
    {
        const auto *found = std::ranges::find(letters, dtype, &std::pair<char, DType>::second);
        return found != std::end(letters) && dtypes.find(found->first) != std::string_view::npos;
    }
};

constexpr Support supports[] = {
    {"Add Sub Mul Div Abs Max Min Mod MatMul Clip Sign", "hfdilIL"},
    {"Neg Pow", "hfdil"},
    {"Less LessOrEqual Greater GreaterOrEqual", "hfdilIL", everyInput, false},
    {"Equal", "hfdilILb", everyInput, false},
    {"Ceil Floor Round Exp Log Sqrt Reciprocal Sigmoid Sin Tanh Softmax LogSoftmax", "hfd"},
    {"BatchNormalization MaxPool DepthToSpace SpaceToDepth", "hfd"},
    {"Acos Acosh Asin Asinh Atan Atanh Cos Cosh Sinh Tan Erf Elu Selu LeakyRelu Softplus Softsign", "hf"},
    {"Conv ConvTranspose AveragePool LRN", "hf"},
    {"Relu", "hfdi"},
    {"IsNaN IsInf", "fd", everyInput, false},
    {"ReduceMax ReduceMin ReduceMean ReduceL1 TopK", "hfdil", 0b1},
    {"ReduceSum ReduceProd CumSum", "fdil", 0b1, true, true},
    {"ArgMax ArgMin", "hfdil", 0b1, false},
    {"NonZero", "bfil", 0b1, false},
    {"Where", "hfdilt", 0b110, true, true},
    {"Pad", "hfdilIL", 0b101},
    {"Range", "fdil"},
    {"Resize", "f", 0b1},
    {"Unique", "fdlt", 0b1, true, true},
    {"Expand", "bcCsSiIlLhfdt", 0b1},
    {"Tile", "bcCsSiIlLfdt", 0b1},
    {"ScatterElements", "bcCsSiIlLfd", 0b101},
    {"BitShift", "CIL"},
};

const Support *supportOf(std::string_view op)
{
    static const auto byOp = [] {
        std::map<std::string_view, const Support *> map;
        for (const Support &support : supports) {
            for (const auto name : std::views::split(support.ops, ' '))
                map[std::string_view(name.begin(), name.end())] = &support;
        }
        return map;
    }();
    return valueOr(byOp, op, nullptr);
}

bool isReal(DType dtype)
{
    return dtype == DType::Bool || isInteger(dtype) || isFloat(dtype);
}

DType standInFor(DType dtype, const Support &support, const Application &application)
{
    for (const DType wider : {DType::Int32, DType::Int64, DType::UInt32, DType::Float32, DType::Float64}) {
        if (support.has(wider) && castsExactly(dtype, wider))
            return wider;
    }
    if (dtype == DType::UInt64 && support.ignoresSign)
        return DType::Int64;
    if (!isReal(dtype) || !support.has(DType::Float32))
        throw Error(fmt::format("ONNX has no {} of {} values", application.op, dtypeName(dtype)));
    const DType nearest = support.has(DType::Float64) ? DType::Float64 : DType::Float32;
    application.inputs[0].builder().warn(fmt::format("ONNX Runtime has no {} of {} values, so it is computed in {}, "
                                                     "which is less precise.",
                                                     application.op, dtypeName(dtype), dtypeName(nearest)));
    return nearest;
}

} // namespace

Terms emitInRuntimeTypes(const Application &application)
{
    Builder &builder = application.inputs[0].builder();
    const Support *support = supportOf(application.op);
    const DType dtype = support ? application.inputs[support->dataInputs & 1 ? 0 : 1].dtype() : DType::Unknown;
    if (!support || support->has(dtype))
        return builder.emit(application);
    const DType standIn = standInFor(dtype, *support, application);
    Application widened = application;
    for (size_t i = 0; i < widened.inputs.size(); ++i) {
        if (widened.inputs[i] && (support->dataInputs == everyInput || (support->dataInputs >> i & 1)))
            widened.inputs[i] = cast(widened.inputs[i], standIn);
    }
    Terms outputs = builder.emit(widened);
    if (support->givesData)
        outputs[0] = cast(outputs[0], dtype);
    return outputs;
}

} // namespace switchyard::lowering
