// Random numbers. A stateless op gives the very numbers that TensorFlow does. A stateful one takes its key from
// the run, so that every stage and every replay draws the same.

#include "core/dialects/onnx/ops/element_type.h"
#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/ops/run_context.h"
#include "core/ops/values/random_bits.h"
#include "core/tensor/cast.h"
#include "core/tensor/fail.h"
#include "core/tensor/indexing.h"
#include "core/tensor/reduce.h"

#include <cmath>
#include <numbers>

namespace switchyard {
namespace {

enum class Distribution { Uniform, Normal, TruncatedNormal, UniformInt, FullInt };

template <class T>
T nextUniform(RandomBits &bits)
{
    if constexpr (std::is_same_v<T, float>)
        return bits.nextFloat();
    else
        return bits.nextDouble();
}

/// The Box-Muller transform.
template <class T>
std::array<T, 2> nextNormals(RandomBits &bits)
{
    const T radius = std::sqrt(T(-2) * std::log(std::max(nextUniform<T>(bits), T(1e-7))));
    const auto angle = static_cast<T>(2 * std::numbers::pi * nextUniform<T>(bits));
    return {std::sin(angle) * radius, std::cos(angle) * radius};
}

/// Fills `values`, dropping any that lie `bound` or more from zero.
template <class T>
void fillNormal(std::span<T> values, RandomBits bits, T bound)
{
    for (size_t filled = 0; filled < values.size();) {
        for (const T value : nextNormals<T>(bits)) {
            if (filled < values.size() && std::abs(value) < bound)
                values[filled++] = value;
        }
    }
}

template <class T>
Tensor drawReal(Distribution distribution, const Dims &dims, RandomBits bits, int fractionBits)
{
    Tensor tensor = Tensor::uninitialized(dtypeOf<T>, dims);
    const std::span<T> values = tensor.mutableValues<T>();
    if (distribution == Distribution::Normal) {
        fillNormal<T>(values, bits, INFINITY);
    } else if (distribution == Distribution::TruncatedNormal) {
        // TensorFlow sets 256 words aside for each value, and draws them in groups of one block's size.
        constexpr size_t group = 16 / sizeof(T);
        for (size_t first = 0; first < values.size(); first += group)
            fillNormal<T>(values.subspan(first, std::min(group, values.size() - first)), bits.skipping(first * 64), 2);
    } else {
        for (T &value : values)
            value =
                fractionBits ? std::ldexp(T(bits.next() % (1U << fractionBits)), -fractionBits) : nextUniform<T>(bits);
    }
    return tensor;
}

Tensor drawFloats(Distribution distribution, DType dtype, const Dims &dims, RandomBits bits)
{
    if (!isFloat(dtype))
        math::failUnsupported(dtype);
    if (dtype == DType::Float64)
        return drawReal<double>(distribution, dims, bits, 0);
    const int fractionBits = dtype == DType::Float16 ? 10 : dtype == DType::BFloat16 ? 7 : 0;
    return math::cast(drawReal<float>(distribution, dims, bits, fractionBits), dtype);
}

/// With a `range` of 0, any integer of the dtype.
Tensor drawIntegers(DType dtype, const Dims &dims, RandomBits bits, uint64_t lowest, uint64_t range)
{
    Tensor tensor = Tensor::uninitialized(DType::UInt64, dims);
    for (uint64_t &value : tensor.mutableValues<uint64_t>()) {
        const uint64_t drawn = elementSize(dtype) == sizeof(uint64_t) ? bits.nextWide() : bits.next();
        value = lowest + (range ? drawn % range : drawn);
    }
    return math::cast(tensor, dtype);
}

Tensor draw(const KernelCall &call, Distribution distribution, RandomBits bits)
{
    const DType dtype = call.node().outputs.at(0).dtype;
    const Dims dims = call.input(0).toInts();
    if (distribution == Distribution::FullInt)
        return drawIntegers(dtype, dims, bits, 0, 0);
    if (distribution != Distribution::UniformInt)
        return drawFloats(distribution, dtype, dims, bits);
    const int64_t lowest = call.input(call.inputCount() - 2).toInt();
    const int64_t limit = call.input(call.inputCount() - 1).toInt();
    if (lowest >= limit && elementCount(dims) > 0)
        math::fail("The lowest value, {}, must be below the limit, {}.", lowest, limit);
    return drawIntegers(dtype, dims, bits, lowest, static_cast<uint64_t>(limit) - lowest);
}

RandomBits bitsOfRun(const KernelCall &call)
{
    return RandomBits(call.context().randomKey(call.node()));
}

/// The key and the counter's upper half that TensorFlow makes of a stateless op's seed.
std::pair<uint64_t, uint64_t> scrambledSeed(const Tensor &seed)
{
    if (seed.dims() != Dims{2})
        math::fail("The seed must have the shape [2], not {}.", seed.dims());
    const Dims halves = seed.toInts();
    RandomBits bits(0x02461E29'3EC8F720, halves[0], halves[1]);
    const uint64_t key = bits.nextWide();
    return {key, bits.nextWide()};
}

constexpr int32_t philoxAlgorithm = 1;

RandomBits bitsOfKeyAndCounter(const KernelCall &call)
{
    constexpr int32_t anyAlgorithm = 3;
    if (const int64_t algorithm = call.input(3).toInt(); algorithm != philoxAlgorithm && algorithm != anyAlgorithm)
        math::failUnable("Only the Philox algorithm is supported, not number {}.", algorithm);
    const auto counter = call.input(2).values<uint64_t>();
    if (counter.size() < 2)
        throw Error("The counter must have two elements.");
    return RandomBits(call.input(1).toInt(), counter[0], counter[1]);
}

void keyAndCounter(KernelCall &call)
{
    const auto [key, counter] = scrambledSeed(call.input(0));
    call.setOutput(0, Tensor::of<uint64_t>({1}, {key}));
    call.setOutput(1, Tensor::of<uint64_t>({2}, {0, counter}));
    call.setOutput(2, Tensor::scalar(philoxAlgorithm));
}

void shuffle(KernelCall &call)
{
    const Tensor &rows = call.input(0);
    if (rows.rank() == 0)
        return call.setOutput(0, rows);
    RandomBits bits = bitsOfRun(call);
    Tensor order = math::iota(rows.dim(0));
    const std::span<int64_t> places = order.mutableValues<int64_t>();
    for (size_t count = places.size(); count > 1; --count)
        std::swap(places[count - 1], places[bits.nextWide() % count]);
    call.setOutput(0, math::gather(rows, order));
}

Tensor drawClasses(const Tensor &logits, int64_t count, DType dtype, RandomBits bits)
{
    math::requireRank(logits.dims(), 2, "The logits");
    if (logits.dim(1) == 0)
        throw Error("There must be at least one class.");
    const Tensor sums =
        math::accumulate(math::Binary::Add, math::softmax(math::cast(logits, DType::Float64), 1), 1, false, false);
    Tensor classes = Tensor::uninitialized(DType::Int64, {logits.dim(0), count});
    for (int64_t index = 0; index < classes.size(); ++index) {
        const auto row = sums.values<double>().subspan(index / count * logits.dim(1), logits.dim(1));
        const auto chosen = std::upper_bound(row.begin(), row.end() - 1, bits.nextDouble() * row.back());
        classes.mutableValues<int64_t>()[index] = chosen - row.begin();
    }
    return math::cast(classes, dtype);
}

Op randomOp(bool stateful, std::function<void(InferCall &)> infer, std::function<void(KernelCall &)> evaluate)
{
    return {
        .category = Category::Random, .stateful = stateful, .infer = std::move(infer), .evaluate = std::move(evaluate)};
}

void addDistributions(OpRegistry &ops)
{
    struct Names {
        Distribution distribution;
        std::string stateful;
        std::string stateless;
    };
    const Names all[] = {{Distribution::Uniform, "RandomUniform", "StatelessRandomUniform"},
                         {Distribution::Normal, "RandomStandardNormal", "StatelessRandomNormal"},
                         {Distribution::TruncatedNormal, "TruncatedNormal", "StatelessTruncatedNormal"},
                         {Distribution::UniformInt, "RandomUniformInt", "StatelessRandomUniformInt"},
                         {Distribution::FullInt, "", "StatelessRandomUniformFullInt"}};
    const auto infer = [](InferCall &call) { call.setShape(0, call.shapeFromValue(0)); };
    for (const Names &names : all) {
        const Distribution distribution = names.distribution;
        if (!names.stateful.empty())
            ops.addTensorFlow({names.stateful}, randomOp(true, infer, [distribution](KernelCall &call) {
                                  call.setOutput(0, draw(call, distribution, bitsOfRun(call)));
                              }));
        ops.addTensorFlow({names.stateless}, randomOp(false, infer, [distribution](KernelCall &call) {
                              const auto [key, counter] = scrambledSeed(call.input(1));
                              call.setOutput(0, draw(call, distribution, RandomBits(key, 0, counter)));
                          }));
        ops.addTensorFlow({names.stateless + "V2"}, randomOp(false, infer, [distribution](KernelCall &call) {
                              call.setOutput(0, draw(call, distribution, bitsOfKeyAndCounter(call)));
                          }));
    }
}

void addTensorFlowSamplers(OpRegistry &ops)
{
    const auto inferKey = [](InferCall &call) {
        call.setShape(0, Dims{1});
        call.setShape(1, Dims{2});
        call.setShape(2, Shape::scalar());
    };
    ops.addTensorFlow({"StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg"},
                      randomOp(false, inferKey, keyAndCounter));
    ops.addTensorFlow({"StatelessRandomGetAlg"}, randomOp(false, inferScalars, [](KernelCall &call) {
                          call.setOutput(0, Tensor::scalar(philoxAlgorithm));
                      }));
    ops.addTensorFlow({"RandomShuffle"},
                      randomOp(true, [](InferCall &call) { call.setShape(0, call.shape(0)); }, shuffle));
    const auto inferClasses = [](InferCall &call) {
        call.setShape(0, Dims{call.shape(0).dim(0), call.constant(1) ? call.constant(1)->toInt() : unknownDim});
    };
    ops.addTensorFlow({"Multinomial"}, randomOp(true, inferClasses, [](KernelCall &call) {
                          call.setOutput(0, drawClasses(call.input(0), call.input(1).toInt(),
                                                        call.attribute<DType>("output_dtype"), bitsOfRun(call)));
                      }));
}

/// The float dtype that an ONNX op's "dtype" names, else that of its input, else float32.
DType onnxFloatType(const Node &node, DType inputDType)
{
    const auto number = node.attributeOr<int64_t>("dtype", 0);
    if (number != 0 && !isFloat(dtypeOfOnnxElementType(number)))
        throw Error("The dtype must be a float.");
    return number == 0 ? inputDType : dtypeOfOnnxElementType(number);
}

Dims onnxShape(const Node &node)
{
    const Ints &shape = node.attribute<Ints>("shape");
    return {shape.begin(), shape.end()};
}

void inferOnnxRandom(InferCall &call)
{
    const bool isLike = call.hasInput(0);
    call.output(0) = {onnxFloatType(call.node(), isLike ? call.dtype(0) : DType::Float32),
                      isLike ? call.shape(0) : onnxShape(call.node())};
}

void drawForOnnx(KernelCall &call)
{
    using namespace math;
    const Node &node = call.node();
    const bool isLike = call.hasInput(0);
    const bool isNormal = node.op.name().starts_with("RandomNormal");
    const Tensor unit = drawFloats(isNormal ? Distribution::Normal : Distribution::Uniform,
                                   onnxFloatType(node, isLike ? call.input(0).dtype() : DType::Float32),
                                   isLike ? call.input(0).dims() : onnxShape(node), bitsOfRun(call));
    const float offset = node.attributeOr(isNormal ? "mean" : "low", 0.0F);
    const float scale = isNormal ? node.attributeOr("scale", 1.0F) : node.attributeOr("high", 1.0F) - offset;
    call.setOutput(0, unit * scale + offset);
}

DType onnxIndexType(const Node &node)
{
    return node.attributeOr<int64_t>("dtype", 0) == onnxElementType(DType::Int64) ? DType::Int64 : DType::Int32;
}

void addOnnxSamplers(OpRegistry &ops)
{
    const auto add = [&ops](std::string_view name, Op op) {
        op.id = OpId::onnx(name, 1);
        ops.add(std::move(op));
    };
    for (const char *name : {"RandomUniform", "RandomUniformLike", "RandomNormal", "RandomNormalLike"})
        add(name, randomOp(true, inferOnnxRandom, drawForOnnx));
    const auto inferClasses = [](InferCall &call) {
        const Node &node = call.node();
        call.output(0) = {onnxIndexType(node), Dims{call.shape(0).dim(0), node.attributeOr<int64_t>("sample_size", 1)}};
    };
    add("Multinomial", randomOp(true, inferClasses, [](KernelCall &call) {
            call.setOutput(0, drawClasses(call.input(0), call.node().attributeOr<int64_t>("sample_size", 1),
                                          onnxIndexType(call.node()), bitsOfRun(call)));
        }));
}

} // namespace

void addRandomOps(OpRegistry &ops)
{
    addDistributions(ops);
    addTensorFlowSamplers(ops);
    addOnnxSamplers(ops);
}

} // namespace switchyard
