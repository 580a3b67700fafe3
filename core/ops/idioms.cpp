#include "core/ops/idioms.h"

namespace switchyard {

Value Idioms::emptyList(NodeSink &, const ValueType &) const
{
    failAssertion("a dialect whose loops stack rows has lists", __FILE__, __LINE__);
}

Value Idioms::appended(NodeSink &sink, Value, Value) const
{
    return Idioms::emptyList(sink, {});
}

Value Idioms::stacked(NodeSink &sink, Value, int64_t) const
{
    return Idioms::emptyList(sink, {});
}

} // namespace switchyard
