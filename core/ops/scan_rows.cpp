#include "core/ops/scan_rows.h"

#include "core/ops/control_flow.h"

namespace switchyard {
namespace {

std::string rowShapeAttribute(const Node &loop, int output)
{
    return "_switchyard_rows_of_" + loop.output(output).name();
}

} // namespace

void declareRowShape(Node &loop, int output, const Shape &shape)
{
    if (shape.hasRank())
        loop.attributes.set(rowShapeAttribute(loop, output), shape);
}

ValueType emptyRowType(const Node &loop, int output)
{
    const LoopForm form = loopForm(loop);
    ValueType type = form.body->results[form.firstResult + output].type();
    type.shape =
        meetShapes(type.shape, loop.attributeOr(rowShapeAttribute(loop, output), Shape())).value_or(type.shape);
    return type;
}

} // namespace switchyard
