// Reductions, softmax and products of matrices.

#include "core/dialects/onnx/ops/onnx_ops.h"
#include "core/tensor/indexing.h"
#include "core/tensor/linear_algebra.h"
#include "core/tensor/matrix.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"

namespace switchyard::onnx_ops {
namespace {

bool keepsDims(const Node &node)
{
    return intOr(node, "keepdims", 1) != 0;
}

bool reducesAll(const Node &node, const Dims &axes)
{
    return axes.empty() && intOr(node, "noop_with_empty_axes", 0) == 0;
}

void inferReduction(InferCall &call)
{
    const bool keepDims = keepsDims(call.node());
    const std::optional<Dims> axes = intsArgument(call, 1, "axes");
    const Shape &shape = call.shape(0);
    // ONNX Runtime reduces an empty tensor even where it is told to do nothing.
    if (axes && axes->empty() && !reducesAll(call.node(), *axes) && sizeOf(call, 0) == 0)
        return;
    if (!axes)
        call.setShape(0, shapeReducedSomehow(call, keepDims));
    else if (reducesAll(call.node(), *axes) && (!keepDims || shape.hasRank()))
        call.setShape(0, Dims(keepDims ? shape.rank() : 0, 1));
    else if (shape.hasRank())
        call.setShape(0, reducedDims(shape.dims(), *axes, keepDims));
}

template <Reduction reduction>
Tensor plainly(const Tensor &x, const Dims &axes)
{
    return reduce(reduction, x, axes, true);
}

constexpr auto sumOf = plainly<Reduction::Sum>;

Tensor asFloats(const Tensor &x)
{
    return isFloat(x.dtype()) ? widened(x) : cast(x, DType::Float64);
}

Tensor logSumExp(const Tensor &given, const Dims &axes)
{
    const Tensor x = asFloats(given);
    const Tensor highest = reduce(Reduction::Max, x, axes, true);
    const Tensor shift = choose(apply(Unary::IsFinite, highest), highest, scalarOf(x.dtype(), 0));
    return apply(Unary::Log, sumOf(apply(Unary::Exp, x - shift), axes)) + shift;
}

void addReductions(const Family &family)
{
    using X = const Tensor &;
    using Axes = const Dims &;
    // Each formula keeps the reduced axes.
    const auto add = [&family](std::string_view name, Tensor (*formula)(X, Axes)) {
        family.add({name}, 1, likeInput, inferReduction, [formula](KernelCall &call) {
            const Tensor &x = call.input(0);
            const Dims given = intsArgument(call, 1, "axes");
            const Dims axes = reducesAll(call.node(), given) ? axisRange(0, x.rank()) : given;
            call.setOutput(
                0, cast(formula(x, axes), x.dtype()).reshaped(reducedDims(x.dims(), axes, keepsDims(call.node()))));
        });
    };
    add("ReduceSum", sumOf);
    add("ReduceProd", plainly<Reduction::Product>);
    add("ReduceMean", plainly<Reduction::Mean>);
    add("ReduceMin", plainly<Reduction::Min>);
    add("ReduceMax", plainly<Reduction::Max>);
    add("ReduceL1", [](X x, Axes axes) { return sumOf(apply(Unary::Abs, x), axes); });
    add("ReduceSumSquare", [](X x, Axes axes) { return sumOf(apply(Unary::Square, widened(x)), axes); });
    add("ReduceL2", [](X x, Axes axes) { return apply(Unary::Sqrt, sumOf(apply(Unary::Square, asFloats(x)), axes)); });
    add("ReduceLogSum", [](X x, Axes axes) { return apply(Unary::Log, sumOf(asFloats(x), axes)); });
    add("ReduceLogSumExp", logSumExp);
}

void inferArgReduction(InferCall &call)
{
    if (haveRanks(call, 1))
        call.setShape(0,
                      reducedDims(call.shape(0).dims(), Dims{intOr(call.node(), "axis", 0)}, keepsDims(call.node())));
}

template <Reduction reduction>
void evaluateArgReduction(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const int64_t axis = intOr(call.node(), "axis", 0);
    call.setOutput(0, argReduce(reduction, x, axis, intOr(call.node(), "select_last_index", 0) != 0)
                          .reshaped(reducedDims(x.dims(), Dims{axis}, keepsDims(call.node()))));
}

Tensor hardmax(const Tensor &x, int64_t axis)
{
    if (x.size() == 0)
        return x;
    return oneHot(argReduce(Reduction::Max, x, axis), x.dim(normalizeAxis(axis, x.rank())), axis,
                  scalarOf(x.dtype(), 1), scalarOf(x.dtype(), 0));
}

/// Before opset 13, these work on all the axes from `axis` on, as one.
void addSoftmax(const Family &family, std::string_view name, Tensor (*function)(const Tensor &, int64_t))
{
    family.add({name}, 1, likeInput, inferSameShape, [function](KernelCall &call) {
        const Tensor &x = call.input(0);
        const int axis = normalizeAxis(intOr(call.node(), "axis", 1), x.rank());
        const AxisView view(x.dims(), axis);
        call.setOutput(0, function(x.reshaped({view.outer, view.length * view.inner}), 1).reshaped(x.dims()));
    });
    family.add({name}, 13, likeInput, inferSameShape, [function](KernelCall &call) {
        call.setOutput(0, function(call.input(0), intOr(call.node(), "axis", -1)));
    });
}

/// As in NumPy, a vector counts as a matrix whose added axis goes again.
struct Factors {
    Factors(const Dims &first, const Dims &second)
        : a(first.size() == 1 ? Dims{1, first[0]} : first), b(second.size() == 1 ? Dims{second[0], 1} : second),
          product(matMulDims(a, b))
    {
        if (first.size() == 1)
            product = withoutAxis(product, -2);
        if (second.size() == 1)
            product = withoutAxis(product, -1);
    }

    Dims a;
    Dims b;
    Dims product;
};

template <int secondInput>
void inferMatMul(InferCall &call)
{
    if (call.shape(0).hasRank() && call.shape(secondInput).hasRank())
        call.setShape(0, Factors(call.shape(0).dims(), call.shape(secondInput).dims()).product);
}

Tensor multiply(const Tensor &a, const Tensor &b)
{
    if (a.rank() > 1 && b.rank() > 1)
        return matMul(a, b);
    const Factors factors(a.dims(), b.dims());
    return matMul(a.reshaped(factors.a), b.reshaped(factors.b)).reshaped(factors.product);
}

/// A vector of scales or zero points belongs to the rows of the first factor, or the columns of the second.
Tensor perRow(const Tensor &values)
{
    return values.rank() == 1 && values.size() > 1 ? values.reshaped({values.size(), 1}) : values;
}

Tensor integerProduct(const Tensor &a, const Tensor &zeroA, const Tensor &b, const Tensor &zeroB)
{
    const DType dtype = isFloat(a.dtype()) || isFloat(b.dtype()) ? DType::Float32 : DType::Int32;
    return multiply(cast(lessZeroPoint(a, zeroA ? perRow(zeroA) : zeroA), dtype), cast(lessZeroPoint(b, zeroB), dtype));
}

void evaluateQuantizedMatMul(KernelCall &call)
{
    const Tensor product = integerProduct(call.input(0), call.input(2), call.input(3), call.input(5));
    const Tensor scale = broadcastTo(perRow(call.input(1)) * call.input(4), product.dims());
    call.setOutput(0, quantize(cast(product, DType::Float32) * cast(scale, DType::Float32), scalarInput(call, 6),
                               scalarInput(call, 7), call.input(7).dtype()));
}

void inferGemm(InferCall &call)
{
    call.setShape(0, matMulDims(dimsAtRank(call, 0, 2), dimsAtRank(call, 1, 2), intOr(call.node(), "transA", 0) != 0,
                                intOr(call.node(), "transB", 0) != 0));
}

void evaluateGemm(KernelCall &call)
{
    const Node &node = call.node();
    requireRank(call.input(0).dims(), 2, "The first factor");
    requireRank(call.input(1).dims(), 2, "The second factor");
    const auto scaled = [&node](const Tensor &x, std::string_view name) {
        const float factor = floatOr(node, name, 1);
        return factor == 1 ? x : cast(asFloats(x) * factor, x.dtype());
    };
    const Tensor product = scaled(
        matMul(call.input(0), call.input(1), intOr(node, "transA", 0) != 0, intOr(node, "transB", 0) != 0), "alpha");
    const Tensor result =
        call.hasInput(2) && floatOr(node, "beta", 1) != 0 ? product + scaled(call.input(2), "beta") : product;
    sameDims(result.dims(), product.dims());
    call.setOutput(0, result);
}

void addProducts(const Family &family)
{
    family.add({"MatMul"}, 1, likeInput, inferMatMul<1>,
               [](KernelCall &call) { call.setOutput(0, multiply(call.input(0), call.input(1))); });
    family.add({"MatMulInteger"}, 10, DType::Int32, inferMatMul<1>, [](KernelCall &call) {
        call.setOutput(0, integerProduct(call.input(0), optionalInput(call, 2), call.input(1), optionalInput(call, 3)));
    });
    family.add(
        {"QLinearMatMul"}, 10, likeInput,
        [](InferCall &call) {
            call.output(0).dtype = call.dtype(7);
            inferMatMul<3>(call);
        },
        evaluateQuantizedMatMul);
    family.add({"Gemm"}, 1, likeInput, inferGemm, evaluateGemm);
    family.add({"Det"}, 11, likeInput, inferDeterminant,
               [](KernelCall &call) { call.setOutput(0, determinant(call.input(0))); });
    family.add({"Einsum"}, 12, likeInput, inferEinsum, evaluateEinsum);
}

} // namespace

void addReductionOps(OpRegistry &ops)
{
    const Family arithmetic(ops, Category::Math);
    addReductions(arithmetic);
    arithmetic.add({"ArgMin"}, 1, DType::Int64, inferArgReduction, evaluateArgReduction<Reduction::Min>);
    arithmetic.add({"ArgMax"}, 1, DType::Int64, inferArgReduction, evaluateArgReduction<Reduction::Max>);
    arithmetic.add({"CumSum"}, 11, likeInput, inferSameShape, [](KernelCall &call) {
        call.setOutput(0, accumulate(Binary::Add, call.input(0), call.input(1).toInt(),
                                     intOr(call.node(), "exclusive", 0) != 0, intOr(call.node(), "reverse", 0) != 0));
    });
    const Family activations(ops, Category::Activation);
    addSoftmax(activations, "Softmax", softmax);
    addSoftmax(activations, "LogSoftmax", logSoftmax);
    addSoftmax(activations, "Hardmax", hardmax);
    addProducts({ops, Category::Network});
}

} // namespace switchyard::onnx_ops
