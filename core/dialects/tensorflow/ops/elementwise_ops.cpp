#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/ops/values/tensor_list.h"
#include "core/tensor/reduce.h"
#include "core/tensor/special.h"

#include <bit>

namespace switchyard::tensorflow_ops {
namespace {

template <class Function>
using FunctionsByName = std::initializer_list<std::pair<std::string_view, Function>>;

void addUnary(const Family &family, FunctionsByName<Unary> table)
{
    for (const auto &[name, function] : table)
        family.add({name}, inferSameShape, unaryKernel(function));
}

void addBinary(const Family &family, FunctionsByName<Binary> table)
{
    for (const auto &[name, function] : table)
        family.add({name}, inferBroadcast, binaryKernel(function));
}

Tensor evaluateCast(KernelCall &call)
{
    const DType from = call.input(0).dtype();
    const DType to = call.attribute<DType>("DstT");
    if (isFloat(from) && isFloat(to) && from != to && elementSize(to) <= elementSize(from)
        && call.attribute<bool>("Truncate"))
        throw Inability("Switchyard can only round one float to another, and this Cast truncates.", "Unset Truncate.");
    return cast(call.input(0), to);
}

void inferBitcast(InferCall &call)
{
    if (haveRanks(call, 1))
        call.setShape(0, bitcastDims(call.shape(0).dims(), call.dtype(0), call.attribute<DType>("type")));
}

void inferCommonShape(InferCall &call)
{
    call.setShape(0, commonShape(call, 0, call.inputCount()));
}

void requireOneShape(const KernelCall &call)
{
    for (int index = 1; index < call.inputCount(); ++index)
        sameDims(call.input(0).dims(), call.input(index).dims());
}

/// Equal and NotEqual can be told to answer with a scalar for shapes that do not broadcast.
bool toleratesAnyShapes(const Node &node)
{
    return !node.attributeOr("incompatible_shape_error", true);
}

bool canBroadcast(const Dims &a, const Dims &b)
{
    const auto [first, second] = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend(),
                                               [](int64_t x, int64_t y) { return x == y || x == 1 || y == 1; });
    return first == a.rend() || second == b.rend();
}

void inferEquality(InferCall &call)
{
    const Shape &a = call.shape(0);
    const Shape &b = call.shape(1);
    const bool decided = a.isFullyKnown() && b.isFullyKnown();
    if (!toleratesAnyShapes(call.node()) || a.rank() == 0 || b.rank() == 0
        || (decided && canBroadcast(a.dims(), b.dims())))
        inferBroadcast(call);
    else if (decided)
        inferScalar(call);
}

template <Binary op>
Tensor evaluateEquality(KernelCall &call)
{
    if (!canBroadcast(call.input(0).dims(), call.input(1).dims()) && toleratesAnyShapes(call.node()))
        return Tensor::scalar(op == Binary::NotEqual);
    return apply(op, call.input(0), call.input(1));
}

/// The count is held within the bits of the dtype itself, and not those of the wider one that computes.
template <Binary op>
Tensor evaluateShift(KernelCall &call)
{
    const auto bits = static_cast<double>(elementSize(call.input(0).dtype()) * 8);
    return apply(op, call.input(0), apply(Binary::Minimum, call.input(1), bits - 1));
}

Tensor evaluatePopulationCount(KernelCall &call)
{
    const Tensor &x = call.input(0);
    if (!isInteger(x.dtype()))
        failUnsupported(x.dtype());
    Tensor counts = Tensor::zeros(DType::UInt8, x.dims());
    const std::string_view bytes = x.bytes();
    const std::span<uint8_t> out = counts.mutableValues<uint8_t>();
    for (size_t i = 0; i < bytes.size(); ++i)
        out[i / elementSize(x.dtype())] += std::popcount(static_cast<uint8_t>(bytes[i]));
    return counts;
}

/// Unlike SelectV2 it does not broadcast, but a vector of conditions picks whole rows.
Tensor evaluateSelect(KernelCall &call)
{
    const Tensor &condition = call.input(0);
    const Tensor &a = call.input(1);
    Dims dims = sameDims(a.dims(), call.input(2).dims());
    if (condition.rank() == 0)
        return choose(condition, a, call.input(2));
    if (condition.rank() == 1 && a.rank() > 1)
        std::fill(dims.begin() + 1, dims.end(), 1);
    if (condition.dims() != a.dims() && (condition.rank() != 1 || a.rank() < 2 || condition.size() != dims[0]))
        fail("A condition of shape {} cannot choose between values of shape {}.", condition.dims(), a.dims());
    return choose(condition.reshaped(dims), a, call.input(2));
}

void inferSelect(InferCall &call)
{
    const Shape &condition = call.shape(0);
    const Shape values = commonShape(call, 1, 3);
    if (condition.rank() > 1)
        call.setShape(0, commonShape(call, 0, 3));
    else if (condition.rank() == 1 && values.rank() > 0)
        call.setShape(0, withDim(values.dims(), 0, sameDim(values.dim(0), condition.dim(0))));
    else
        call.setShape(0, values);
}

Tensor evaluateClip(KernelCall &call)
{
    for (const int bound : {1, 2}) {
        if (call.input(bound).rank() > 0)
            sameDims(call.input(bound).dims(), call.input(0).dims());
    }
    return apply(Binary::Maximum, apply(Binary::Minimum, call.input(0), call.input(2)), call.input(1));
}

void evaluateCheckNumerics(KernelCall &call)
{
    for (const auto &[test, name] : {std::pair(Unary::IsNan, "NaN"), std::pair(Unary::IsInf, "Inf")}) {
        const Tensor found = apply(test, call.input(0));
        if (std::ranges::count(found.values<bool>(), true) > 0)
            fail("{}: the tensor has {} values.", call.attribute<std::string>("message"), name);
    }
    passInputOn(call);
}

void inferSum(InferCall &call)
{
    call.output(0).elementDType = call.type(0).elementDType;
    inferCommonShape(call);
}

Tensor evaluateSum(KernelCall &call)
{
    requireOneShape(call);
    Tensor sum = call.input(0);
    for (int index = 1; index < call.inputCount(); ++index)
        sum = sum.handle() ? addLists(sum, call.input(index)) : sum + call.input(index);
    return sum;
}

void addSpecialFunctions(const Family &family)
{
    using enum Special;
    const FunctionsByName<Special> table = {
        {"Digamma", Digamma},     {"Erfinv", Erfinv},     {"Ndtri", Ndtri},         {"BesselI0", BesselI0},
        {"BesselI0e", BesselI0e}, {"BesselI1", BesselI1}, {"BesselI1e", BesselI1e}, {"BesselJ0", BesselJ0},
        {"BesselJ1", BesselJ1},   {"BesselK0", BesselK0}, {"BesselK0e", BesselK0e}, {"BesselK1", BesselK1},
        {"BesselK1e", BesselK1e}, {"BesselY0", BesselY0}, {"BesselY1", BesselY1},   {"Igamma", Igamma},
        {"Igammac", Igammac},     {"Zeta", Zeta},         {"Polygamma", Polygamma}, {"Betainc", Betainc}};
    for (const auto &entry : table)
        family.add({entry.first}, inferBroadcast, [function = entry.second](KernelCall &call) {
            return specialFunction(function, inputsOf(call, 0, call.inputCount()));
        });
}

void addArithmetic(const Family &family)
{
    using enum Unary;
    addUnary(family, {{"Abs", Abs},        {"ComplexAbs", Abs}, {"Neg", Negate},    {"Sign", Sign},
                      {"Square", Square},  {"Inv", Reciprocal}, {"Sqrt", Sqrt},     {"Reciprocal", Reciprocal},
                      {"Rsqrt", Rsqrt},    {"Exp", Exp},        {"Expm1", Expm1},   {"Log", Log},
                      {"Log1p", Log1p},    {"Sin", Sin},        {"Cos", Cos},       {"Tan", Tan},
                      {"Asin", Asin},      {"Acos", Acos},      {"Atan", Atan},     {"Sinh", Sinh},
                      {"Cosh", Cosh},      {"Asinh", Asinh},    {"Acosh", Acosh},   {"Atanh", Atanh},
                      {"Erf", Erf},        {"Erfc", Erfc},      {"Lgamma", Lgamma}, {"Floor", Floor},
                      {"Ceil", Ceil},      {"Round", Round},    {"Rint", Round},    {"Conj", Conjugate},
                      {"Imag", Imaginary}, {"Real", Real},      {"Angle", Angle}});
    using enum Binary;
    addBinary(family, {{"Add", Add},
                       {"AddV2", Add},
                       {"Sub", Subtract},
                       {"Mul", Multiply},
                       {"Div", Divide},
                       {"RealDiv", Divide},
                       {"FloorDiv", FloorDivide},
                       {"TruncateDiv", TruncateDivide},
                       {"FloorMod", FloorMod},
                       {"Mod", TruncateMod},
                       {"TruncateMod", TruncateMod},
                       {"Pow", Power},
                       {"Maximum", Maximum},
                       {"Minimum", Minimum},
                       {"SquaredDifference", SquaredDifference},
                       {"Atan2", Atan2},
                       {"NextAfter", NextAfter},
                       {"DivNoNan", DivideNoNan},
                       {"MulNoNan", MultiplyNoNan},
                       {"Xdivy", Xdivy},
                       {"Xlogy", Xlogy},
                       {"Xlog1py", Xlog1py}});
    family.add({"AddN", "AccumulateNV2"}, inferSum, evaluateSum);
    family.add({"Complex"}, inferBroadcast, [](KernelCall &call) { return makeComplex(call.input(0), call.input(1)); });
    family.add({"ClipByValue"}, inferSameShape, evaluateClip);
    family.add({"CheckNumerics", "CheckNumericsV2"}, inferSameShape, evaluateCheckNumerics);
    family.add({"Cast"}, inferSameShape, evaluateCast);
    family.add({"Bitcast"}, inferBitcast,
               [](KernelCall &call) { return bitcast(call.input(0), call.attribute<DType>("type")); });
}

void addLogic(const Family &family)
{
    addUnary(family, {{"LogicalNot", Unary::Not},
                      {"Invert", Unary::Not},
                      {"IsNan", Unary::IsNan},
                      {"IsInf", Unary::IsInf},
                      {"IsFinite", Unary::IsFinite}});
    addBinary(family, {{"Less", Binary::Less},
                       {"LessEqual", Binary::LessEqual},
                       {"Greater", Binary::Greater},
                       {"GreaterEqual", Binary::GreaterEqual},
                       {"LogicalAnd", Binary::And},
                       {"LogicalOr", Binary::Or},
                       {"BitwiseAnd", Binary::And},
                       {"BitwiseOr", Binary::Or},
                       {"BitwiseXor", Binary::Xor}});
    family.add({"Equal"}, inferEquality, evaluateEquality<Binary::Equal>);
    family.add({"NotEqual"}, inferEquality, evaluateEquality<Binary::NotEqual>);
    family.add({"LeftShift"}, inferBroadcast, evaluateShift<Binary::ShiftLeft>);
    family.add({"RightShift"}, inferBroadcast, evaluateShift<Binary::ShiftRight>);
    family.add({"PopulationCount"}, inferSameShape, evaluatePopulationCount);
    family.add({"ApproximateEqual"}, inferCommonShape, [](KernelCall &call) {
        requireOneShape(call);
        const Tensor distance = apply(Unary::Abs, call.input(0) - call.input(1));
        return apply(Binary::LessEqual, distance, call.attribute<float>("tolerance"));
    });
    family.add({"ToBool"}, inferScalar, [](KernelCall &call) {
        const Tensor &x = call.input(0);
        return x.rank() > 0 ? Tensor::scalar(x.size() > 0) : apply(Binary::NotEqual, x, Tensor::zeros(x.dtype(), {}));
    });
    const Family choosers = family.copying({1, 3});
    choosers.add({"Select"}, inferSelect, evaluateSelect);
    choosers.add({"SelectV2"}, inferBroadcast,
                 [](KernelCall &call) { return choose(call.input(0), call.input(1), call.input(2)); });
}

void addActivations(const Family &family)
{
    using enum Unary;
    addUnary(family, {{"Tanh", Tanh},
                      {"Sigmoid", Sigmoid},
                      {"Relu", Relu},
                      {"Relu6", Relu6},
                      {"Elu", Elu},
                      {"Selu", Selu},
                      {"Softplus", Softplus},
                      {"Softsign", Softsign}});
    family.add({"LeakyRelu"}, inferSameShape, [](KernelCall &call) {
        return apply(Binary::LeakyRelu, call.input(0), call.attribute<float>("alpha"));
    });
    family.add({"Softmax"}, inferSameShape, [](KernelCall &call) { return softmax(call.input(0), -1); });
    family.add({"LogSoftmax"}, inferSameShape, [](KernelCall &call) { return logSoftmax(call.input(0), -1); });
}

/// 1 where `x` compares so with `limit`, and else 0.
Tensor indicator(Binary comparison, const Tensor &x, double limit)
{
    return cast(apply(comparison, x, limit), x.dtype());
}

void addGradients(const Family &family)
{
    using In = const Tensor &;
    const auto add = [&family](std::string_view name, Tensor (*formula)(In, In)) {
        family.add({name}, inferCommonShape, [formula](KernelCall &call) {
            requireOneShape(call);
            return cast(formula(widened(call.input(0)), widened(call.input(1))), call.input(0).dtype());
        });
    };
    // These take the forward op's output and then the gradient,
    add("TanhGrad", [](In y, In dy) { return dy * apply(Unary::Conjugate, 1 - y * y); });
    add("SigmoidGrad", [](In y, In dy) { return dy * apply(Unary::Conjugate, y * (1 - y)); });
    add("SqrtGrad", [](In y, In dy) { return dy * 0.5 / apply(Unary::Conjugate, y); });
    add("RsqrtGrad", [](In y, In dy) { return dy * -0.5 * apply(Unary::Conjugate, y * y * y); });
    for (const std::string_view name : {"ReciprocalGrad", "InvGrad"})
        add(name, [](In y, In dy) { return dy * -1 * apply(Unary::Conjugate, y * y); });
    // and these the gradient first.
    add("ReluGrad", [](In dy, In x) { return dy * indicator(Binary::Greater, x, 0); });
    add("Relu6Grad", [](In dy, In x) { return dy * indicator(Binary::Greater, x, 0) * indicator(Binary::Less, x, 6); });
    add("EluGrad", [](In dy, In y) { return choose(apply(Binary::Less, y, 0), dy * (y + 1), dy); });
    add("SeluGrad", [](In dy, In y) {
        return choose(apply(Binary::Less, y, 0), dy * (y + 1.7580993408473768599), dy * 1.0507009873554804934);
    });
    add("SoftplusGrad", [](In dy, In x) { return dy * apply(Unary::Sigmoid, x); });
    add("SoftsignGrad", [](In dy, In x) { return dy / apply(Unary::Square, apply(Unary::Abs, x) + 1); });
    family.add({"LeakyReluGrad"}, inferCommonShape, [](KernelCall &call) {
        requireOneShape(call);
        const Tensor &dy = call.input(0);
        return choose(apply(Binary::Greater, call.input(1), 0), dy, dy * call.attribute<float>("alpha"));
    });
}

} // namespace

void addElementwiseOps(OpRegistry &ops)
{
    addArithmetic({ops, Category::Math});
    addSpecialFunctions({ops, Category::Math});
    addLogic({ops, Category::Logic});
    addActivations({ops, Category::Activation});
    addGradients({ops, Category::Math});
}

} // namespace switchyard::tensorflow_ops
