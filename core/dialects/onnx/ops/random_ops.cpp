#include "core/dialects/onnx/ops/element_type.h"
#include "core/dialects/onnx/ops/onnx_ops.h"
#include "core/ops/random_draws.h"

namespace switchyard::onnx_ops {
namespace {

/// The float dtype that an ONNX op's "dtype" names, else that of its input, else float32.
DType onnxFloatType(const Node &node, DType inputDType)
{
    const auto number = node.attributeOr<int64_t>("dtype", 0);
    if (number != 0 && !isFloat(dtypeOfOnnxElementType(number)))
        throw Error("The dtype must be a float.");
    return number == 0 ? inputDType : dtypeOfOnnxElementType(number);
}

void inferOnnxRandom(InferCall &call)
{
    const bool isLike = call.hasInput(0);
    call.output(0) = {onnxFloatType(call.node(), isLike ? call.dtype(0) : DType::Float32),
                      isLike ? call.shape(0) : toDims(call.attribute<Ints>("shape"))};
}

void drawForOnnx(KernelCall &call)
{
    const Node &node = call.node();
    const bool isLike = call.hasInput(0);
    const bool isNormal = node.op.name().starts_with("RandomNormal");
    const Tensor unit =
        drawFloats(isNormal ? Distribution::Normal : Distribution::Uniform,
                   onnxFloatType(node, isLike ? call.input(0).dtype() : DType::Float32),
                   isLike ? call.input(0).dims() : toDims(node.attribute<Ints>("shape")), bitsOfRun(call));
    const float offset = node.attributeOr(isNormal ? "mean" : "low", 0.0F);
    const float scale = isNormal ? node.attributeOr("scale", 1.0F) : node.attributeOr("high", 1.0F) - offset;
    call.setOutput(0, unit * scale + offset);
}

void inferBernoulli(InferCall &call)
{
    call.output(0) = {inferredDType(call.node(), "dtype", call.dtype(0)), call.shape(0)};
}

void drawBernoulli(KernelCall &call)
{
    const Tensor chances = widened(call.input(0));
    const Tensor draws = drawFloats(Distribution::Uniform, chances.dtype(), chances.dims(), bitsOfRun(call));
    call.setOutput(0, cast(apply(Binary::Less, draws, chances), dtypeOr(call.node(), "dtype", call.input(0).dtype())));
}

DType onnxIndexType(const Node &node)
{
    return node.attributeOr<int64_t>("dtype", 0) == onnxElementType(DType::Int64) ? DType::Int64 : DType::Int32;
}

} // namespace

void addRandomOps(OpRegistry &ops)
{
    const auto add = [&ops](std::string_view name, Op op) {
        op.id = onnxOp(name, 1);
        ops.add(std::move(op));
    };
    for (const char *name : {"RandomUniform", "RandomUniformLike", "RandomNormal", "RandomNormalLike"})
        add(name, randomOp(true, inferOnnxRandom, drawForOnnx));
    add("Bernoulli", randomOp(true, inferBernoulli, drawBernoulli));
    const auto inferClasses = [](InferCall &call) {
        const Node &node = call.node();
        call.output(0) = {onnxIndexType(node), Dims{call.shape(0).dim(0), node.attributeOr<int64_t>("sample_size", 1)}};
    };
    add("Multinomial", randomOp(true, inferClasses, [](KernelCall &call) {
            call.setOutput(0, drawClasses(call.input(0), call.node().attributeOr<int64_t>("sample_size", 1),
                                          onnxIndexType(call.node()), bitsOfRun(call)));
        }));
}

} // namespace switchyard::onnx_ops
