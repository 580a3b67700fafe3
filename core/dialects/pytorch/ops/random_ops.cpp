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
    ops.add("randperm", "n dtype=", uniform,
            [](A a) { return opWithOutputs(2, "TopK", {a["draws"], shapeOf(a["draws"])})[1]; });
}

} // namespace switchyard::pytorch
