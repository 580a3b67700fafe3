#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/ops/values/tensor_list.h"
#include "core/support/inability.h"
#include "core/tensor/reduce.h"
#include "core/tensor/special.h"

#include <bit>

namespace switchyard::tensorflow_ops {
namespace {

template <class Function>
struct Named {
    std::string_view name;
    Function function;
};

void addUnary(const Family &family, std::initializer_list<Named<Unary>> table)
{
    for (const auto &[name, function] : table)
        family.add({name}, inferSameShape, unaryKernel(function));
}

void addBinary(const Family &family, std::initializer_list<Named<Binary>> table)
{
    for (const auto &[name, function] : table)
        family.add({name}, inferBroadcast, binaryKernel(function));
}

void evaluateCast(KernelCall &call)
{
    const DType from = call.input(0).dtype();
    const DType to = call.attribute<DType>("DstT");
    if (isFloat(from) && isFloat(to) && from != to && elementSize(to) <= elementSize(from)
        && call.attribute<bool>("Truncate"))
        throw Inability("Switchyard can only round one float to another, and this Cast truncates.", "Unset Truncate.");
    call.setOutput(0, cast(call.input(0), to));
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
    return !node.attribute<bool>("incompatible_shape_error");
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
void evaluateEquality(KernelCall &call)
{
    if (!canBroadcast(call.input(0).dims(), call.input(1).dims()) && toleratesAnyShapes(call.node()))
        call.setOutput(0, Tensor::scalar(op == Binary::NotEqual));
    else
        call.setOutput(0, apply(op, call.input(0), call.input(1)));
}

/// The count is held within the bits of the dtype itself, and not those of the wider one that computes.
template <Binary op>
void evaluateShift(KernelCall &call)
{
    const auto bits = static_cast<double>(elementSize(call.input(0).dtype()) * 8);
    call.setOutput(0, apply(op, call.input(0), apply(Binary::Minimum, call.input(1), bits - 1)));
}

void evaluatePopulationCount(KernelCall &call)
{
    const Tensor &x = call.input(0);
    if (!isInteger(x.dtype()))
        failUnsupported(x.dtype());
    Tensor counts = Tensor::zeros(DType::UInt8, x.dims());
    const std::string_view bytes = x.bytes();
    const std::span<uint8_t> out = counts.mutableValues<uint8_t>();
    for (size_t i = 0; i < bytes.size(); ++i)
        out[i / elementSize(x.dtype())] += std::popcount(static_cast<uint8_t>(bytes[i]));
    call.setOutput(0, std::move(counts));
}

/// Unlike SelectV2 it does not broadcast, but a vector of conditions picks whole rows.
void evaluateSelect(KernelCall &call)
{
    const Tensor &condition = call.input(0);
    const Tensor &a = call.input(1);
    Dims dims = sameDims(a.dims(), call.input(2).dims());
    if (condition.rank() == 0) {
        call.setOutput(0, choose(condition, a, call.input(2)));
        return;
    }
    if (condition.rank() == 1 && a.rank() > 1)
        std::fill(dims.begin() + 1, dims.end(), 1);
    if (condition.dims() != a.dims() && (condition.rank() != 1 || a.rank() < 2 || condition.size() != dims[0]))
        fail("A condition of shape {} cannot choose between values of shape {}.", condition.dims(), a.dims());
    call.setOutput(0, choose(condition.reshaped(dims), a, call.input(2)));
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

void evaluateClip(KernelCall &call)
{
    for (const int bound : {1, 2}) {
        if (call.input(bound).rank() > 0)
            sameDims(call.input(bound).dims(), call.input(0).dims());
    }
    call.setOutput(0, apply(Binary::Maximum, apply(Binary::Minimum, call.input(0), call.input(2)), call.input(1)));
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

void evaluateSum(KernelCall &call)
{
    requireOneShape(call);
    Tensor sum = call.input(0);
    for (int index = 1; index < call.inputCount(); ++index)
        sum = sum.handle() ? addLists(sum, call.input(index)) : sum + call.input(index);
    call.setOutput(0, std::move(sum));
}

void addSpecialFunctions(const Family &family)
{
    using enum Special;
    const std::initializer_list<Named<Special>> table = {
        {"Digamma", Digamma},     {"Erfinv", Erfinv},     {"Ndtri", Ndtri},         {"BesselI0", BesselI0},
        {"BesselI0e", BesselI0e}, {"BesselI1", BesselI1}, {"BesselI1e", BesselI1e}, {"BesselJ0", BesselJ0},
        {"BesselJ1", BesselJ1},   {"BesselK0", BesselK0}, {"BesselK0e", BesselK0e}, {"BesselK1", BesselK1},
        {"BesselK1e", BesselK1e}, {"BesselY0", BesselY0}, {"BesselY1", BesselY1},   {"Igamma", Igamma},
        {"Igammac", Igammac},     {"Zeta", Zeta},         {"Polygamma", Polygamma}, {"Betainc", Betainc}};
    for (const Named<Special> &entry : table)
        family.add({entry.name}, inferBroadcast, [function = entry.function](KernelCall &call) {
            call.setOutput(0, specialFunction(function, inputsOf(call, 0, call.inputCount())));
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
    addBinary(family, {{"Add", Binary::Add},
                       {"AddV2", Binary::Add},
                       {"Sub", Binary::Subtract},
                       {"Mul", Binary::Multiply},
                       {"Div", Binary::Divide},
                       {"RealDiv", Binary::Divide},
                       {"FloorDiv", Binary::FloorDivide},
                       {"TruncateDiv", Binary::TruncateDivide},
                       {"FloorMod", Binary::FloorMod},
                       {"Mod", Binary::TruncateMod},
                       {"TruncateMod", Binary::TruncateMod},
                       {"Pow", Binary::Power},
                       {"Maximum", Binary::Maximum},
                       {"Minimum", Binary::Minimum},
                       {"SquaredDifference", Binary::SquaredDifference},
                       {"Atan2", Binary::Atan2},
                       {"NextAfter", Binary::NextAfter},
                       {"DivNoNan", Binary::DivideNoNan},
                       {"MulNoNan", Binary::MultiplyNoNan},
                       {"Xdivy", Binary::Xdivy},
                       {"Xlogy", Binary::Xlogy},
                       {"Xlog1py", Binary::Xlog1py}});
    family.add({"AddN", "AccumulateNV2"}, inferSum, evaluateSum);
    family.add({"Complex"}, inferBroadcast,
               [](KernelCall &call) { call.setOutput(0, makeComplex(call.input(0), call.input(1))); });
    family.add({"ClipByValue"}, inferSameShape, evaluateClip);
    family.add({"CheckNumerics", "CheckNumericsV2"}, inferSameShape, evaluateCheckNumerics);
    family.add({"Cast"}, inferSameShape, evaluateCast);
    family.add(
        {"Bitcast"},
        [](InferCall &call) {
            if (haveRanks(call, 1))
                call.setShape(0, bitcastDims(call.shape(0).dims(), call.dtype(0), call.attribute<DType>("type")));
        },
        [](KernelCall &call) { call.setOutput(0, bitcast(call.input(0), call.attribute<DType>("type"))); });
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
        call.setOutput(0, apply(Binary::LessEqual, distance, call.attribute<float>("tolerance")));
    });
    family.add({"ToBool"}, inferScalar, [](KernelCall &call) {
        const Tensor &x = call.input(0);
        call.setOutput(0, x.rank() > 0 ? Tensor::scalar(x.size() > 0)
                                       : apply(Binary::NotEqual, x, Tensor::zeros(x.dtype(), {})));
    });
    family.add({"Select"}, inferSelect, evaluateSelect, InputRange{1, 3});
    family.add(
        {"SelectV2"}, inferBroadcast,
        [](KernelCall &call) { call.setOutput(0, choose(call.input(0), call.input(1), call.input(2))); },
        InputRange{1, 3});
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
        call.setOutput(0, apply(Binary::LeakyRelu, call.input(0), call.attribute<float>("alpha")));
    });
    family.add({"Softmax"}, inferSameShape, [](KernelCall &call) { call.setOutput(0, softmax(call.input(0), -1)); });
    family.add({"LogSoftmax"}, inferSameShape,
               [](KernelCall &call) { call.setOutput(0, logSoftmax(call.input(0), -1)); });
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
            call.setOutput(0, cast(formula(widened(call.input(0)), widened(call.input(1))), call.input(0).dtype()));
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
        call.setOutput(0, choose(apply(Binary::Greater, call.input(1), 0), dy, dy * call.attribute<float>("alpha")));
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
