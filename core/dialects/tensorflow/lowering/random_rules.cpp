// A stateless random op promises particular numbers, which no ONNX op draws, and so has no rule.

#include "core/dialects/onnx/ops/element_type.h"
#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/ops/values/random_bits.h"

namespace switchyard::lowering {
namespace {

/// ONNX Runtime's first draw is 16807 * seed / 2^31, less its whole part, so seeds must be large and far apart. Nodes
/// with no seed get neighbouring or equal ones from it, so only one node of a model can go without.
Attributes withSeed(C c, Attributes attributes)
{
    constexpr uint64_t minSeed = 1 << 23; // A float holds each whole number up to twice this.
    const auto seed = static_cast<uint64_t>(c.attribute<int64_t>("seed"));
    const auto second = static_cast<uint64_t>(c.attribute<int64_t>("seed2"));
    if (seed != 0 || second != 0 || std::exchange(c.surroundings().isRuntimeSeedClaimed, true))
        attributes.set("seed", static_cast<float>(minSeed + mixKey(mixKey(seed, second), c.node().id) % minSeed));
    return attributes;
}

Term drawn(C c, std::string_view name, Term shape, DType dtype)
{
    const DType wide = dtype == DType::Float64 ? dtype : DType::Float32;
    const Term like = expand(c.builder().constant(Tensor::zeros(wide, {})), {shape});
    return cast(op(name, {like}, withSeed(c, {})), dtype);
}

/// TensorFlow draws only such u that 1 + u is exact. Dropout relies on it: a finer u just below 1 would make the mask
/// floor(keep_prob + u) a 2, even for a keep_prob of 1.
Term uniform(C c)
{
    const DType dtype = c.outputDType();
    const double steps = dtype == DType::Float64   ? 0x1p52
                         : dtype == DType::Float32 ? 0x1p23
                         : dtype == DType::Float16 ? 0x1p10
                                                   : 0x1p7;
    const Term fine = drawn(c, "RandomUniformLike", c[0], dtype == DType::Float64 ? dtype : DType::Float32);
    return cast(op("Floor", {fine * steps}) / steps, dtype);
}

/// Draws again for each value that lies two deviations or more from zero.
Term truncatedNormal(C c)
{
    const auto isOutside = [](Term x) { return abs(x) >= 2; };
    const auto redraw = [&](Term, const Terms &carried) -> Trip {
        const Term x = where(isOutside(carried[0]), drawn(c, "RandomNormalLike", c[0], c.outputDType()), carried[0]);
        return {.next = {x}, .goesOn = reduceAll("ReduceSum", asInt64(isOutside(x))) > 0};
    };
    const Term outside = expand(cast(c[0].integer(2), c.outputDType()), {c[0]});
    return c.builder().loop({}, c.builder().constant(Tensor::scalar(true)), {outside}, redraw)[0];
}

Term uniformInt(C c)
{
    const Term range = cast(c[2], DType::Float64) - cast(c[1], DType::Float64);
    return c[1] + cast(op("Floor", {drawn(c, "RandomUniformLike", c[0], DType::Float64) * range}), c.outputDType());
}

Term shuffle(C c)
{
    if (c[0].rank() == 0)
        return c[0];
    const Term count = asVector(dimOf(c[0], 0));
    return gather(c[0], opWithOutputs(2, "TopK", {drawn(c, "RandomUniformLike", count, DType::Float64), count})[1]);
}

/// ONNX's own op needs a constant count. Else, the largest logit after Gumbel noise is a draw.
Term multinomial(C c)
{
    if (!c[1].constant()) {
        const Term logits = cast(unsqueeze(c.atRank(0, 2), {1}), DType::Float64);
        const Term shape = joined(logits, {dimOf(logits, 0), c[1], dimOf(logits, 2)});
        const Term noise = op("Log", {-op("Log", {drawn(c, "RandomUniformLike", shape, DType::Float64)})});
        return narrowed(op("ArgMax", {logits - noise}, {{"axis", 2}, {"keepdims", 0}}), c.outputDType());
    }
    return op("Multinomial", {cast(c[0], DType::Float32)},
              withSeed(c, {{"sample_size", c.integer(1)}, {"dtype", onnxElementType(c.outputDType())}}));
}

} // namespace

void addRandomRules(Rules &rules)
{
    rules.add({"RandomUniform"}, uniform);
    rules.add({"RandomStandardNormal"}, [](C c) { return drawn(c, "RandomNormalLike", c[0], c.outputDType()); });
    rules.add({"TruncatedNormal"}, truncatedNormal);
    rules.add({"RandomUniformInt"}, uniformInt);
    rules.add({"RandomShuffle"}, shuffle);
    rules.add({"Multinomial"}, multinomial);
}

} // namespace switchyard::lowering
