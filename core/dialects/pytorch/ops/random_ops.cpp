// An expansion has no state, so the reader gives each of these one more input, "draws", from a node that has.

#include "core/dialects/pytorch/ops/vocabulary.h"

namespace switchyard::pytorch {

void defineRandomOps(const Family &ops)
{
    constexpr Traits uniform = {.hazards = noHazards, .drawnBy = "RandomUniform"};
    constexpr Traits normal = {.hazards = noHazards, .drawnBy = "RandomStandardNormal"};
    const auto drawn = [](A a) { return a["draws"]; };
    ops.add("rand", "size dtype=", uniform, drawn);
    ops.add("randn", "size dtype=", normal, drawn);
    ops.add("rand_like", "self dtype=", uniform, drawn);
    ops.add("randn_like", "self dtype=", normal, drawn);
    ops.add("randint randint.low", "size low=0 high= dtype=", uniform,
            [](A a) { return a["low"] + asInt64(a["draws"] * cast(a["high"] - a["low"], a["draws"].dtype())); });
    ops.add("uniform_", "self from=0 to=1", uniform,
            [](A a) { return a.real("from") + a.real("draws") * (a.real("to") - a.real("from")); });
    ops.add("normal_", "self mean=0 std=1", normal,
            [](A a) { return a.real("mean") + a.real("draws") * a.real("std"); });
    ops.add("exponential_", "self lambd=1", uniform, [](A a) { return -log1p(-a.real("draws")) / a.real("lambd"); });
    ops.add("bernoulli", "self", uniform, [](A a) { return a["draws"] < a["self"]; });
    // Each class waits for a time that is exponential at the rate of its weight, and the first ones are taken.
    ops.add("multinomial", "self num_samples= replacement=0", {.drawnBy = uniform.drawnBy}, [](A a) {
        if (a.flag("replacement") && a.integer("num_samples") != 1)
            refuse("draw more than one sample with replacement");
        const Term speeds = a.as("self", DType::Float64) / -op("Log", {a["draws"]});
        return opWithOutputs(2, "TopK", {speeds, asVector(a["num_samples"])})[1];
    });
    ops.add("randperm", "n dtype=", uniform,
            [](A a) { return opWithOutputs(2, "TopK", {a["draws"], shapeOf(a["draws"])})[1]; });
}

} // namespace switchyard::pytorch
