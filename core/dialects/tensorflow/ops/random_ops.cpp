// Random numbers. A stateless op gives the very numbers that TensorFlow does.

#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/ops/random_draws.h"
#include "core/tensor/indexing.h"

namespace switchyard {
namespace {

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

Tensor shuffle(KernelCall &call)
{
    const Tensor &rows = call.input(0);
    if (rows.rank() == 0)
        return rows;
    RandomBits bits = bitsOfRun(call);
    Tensor order = math::iota(rows.dim(0));
    const std::span<int64_t> places = order.mutableValues<int64_t>();
    for (size_t count = places.size(); count > 1; --count)
        std::swap(places[count - 1], places[bits.nextWide() % count]);
    return math::gather(rows, order);
}

} // namespace

void addRandomOps(OpRegistry &ops)
{
    const Family stateful(ops, randomOp(true, {}, {}));
    const Family stateless(ops, randomOp(false, {}, {}));
    const auto add = [&](Distribution distribution, const std::string &statefulName, const std::string &statelessName) {
        const auto infer = tensorflow_ops::inferSpelledBy<0>;
        if (!statefulName.empty())
            stateful.add({statefulName}, infer,
                         [distribution](KernelCall &call) { return draw(call, distribution, bitsOfRun(call)); });
        stateless.add({statelessName}, infer, [distribution](KernelCall &call) {
            const auto [key, counter] = scrambledSeed(call.input(1));
            return draw(call, distribution, RandomBits(key, 0, counter));
        });
        stateless.add({statelessName + "V2"}, infer,
                      [distribution](KernelCall &call) { return draw(call, distribution, bitsOfKeyAndCounter(call)); });
    };
    add(Distribution::Uniform, "RandomUniform", "StatelessRandomUniform");
    add(Distribution::Normal, "RandomStandardNormal", "StatelessRandomNormal");
    add(Distribution::TruncatedNormal, "TruncatedNormal", "StatelessTruncatedNormal");
    add(Distribution::UniformInt, "RandomUniformInt", "StatelessRandomUniformInt");
    add(Distribution::FullInt, "", "StatelessRandomUniformFullInt");

    const auto inferKey = [](InferCall &call) { setShapes(call, {{1}, {2}, {}}); };
    stateless.add({"StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg"}, inferKey, keyAndCounter);
    stateless.add({"StatelessRandomGetAlg"}, inferScalars,
                  [](KernelCall &) { return Tensor::scalar(philoxAlgorithm); });
    stateful.add({"RandomShuffle"}, [](InferCall &call) { return call.shape(0); }, shuffle);
    const auto inferClasses = [](InferCall &call) { return Dims{call.shape(0).dim(0), dimFromValue(call, 1)}; };
    stateful.add({"Multinomial"}, inferClasses, [](KernelCall &call) {
        return drawClasses(call.input(0), call.input(1).toInt(), call.attribute<DType>("output_dtype"),
                           bitsOfRun(call));
    });
}

} // namespace switchyard
