#include "core/dialects/tensorflow/lowering/scanned_list.h"

#include "core/analysis/trip_count.h"
#include "core/dialects/tensorflow/lowering/list_plan.h"
#include "core/dialects/tensorflow/ops/state_ops.h"

namespace switchyard::lowering {
namespace {

std::optional<int64_t> constantIndex(Value value)
{
    const Tensor *constant = constantOf(*value.node);
    const bool isIndex = constant && constant->rank() == 0 && constant->dtype() == DType::Int32;
    return isIndex ? std::optional(constant->toInt()) : std::nullopt;
}

/// By how much an index in a loop's body exceeds the number of the iteration, if always by the same.
std::optional<int64_t> leadOverIteration(const Node &loop, Value index)
{
    int64_t lead = 0;
    for (const Node *node = index.node; !node->isParameter();) {
        const bool adds = meaningOf(*node) == Meaning::Add;
        if (!adds && !isTensorFlowOp(*node, "Sub"))
            return std::nullopt;
        const int side = adds && constantIndex(node->inputs[0]) ? 0 : 1;
        const std::optional<int64_t> step = constantIndex(node->inputs[side]);
        if (!step)
            return std::nullopt;
        lead += adds ? *step : -*step;
        index = node->inputs[1 - side];
        node = index.node;
    }
    if (index.node->parent != loop.regions[1])
        return std::nullopt;
    const int counter = parameterIndex(*index.node);
    const std::optional<int64_t> first = constantIndex(loop.inputs[counter]);
    return first && isCounter(loop, counter) ? std::optional(*first + lead) : std::nullopt;
}

bool writesItem(const Node &node)
{
    const ListOp *listOp = listOpOf(node);
    return listOp && listOp->writes == ListOp::Item;
}

bool readsItem(const Node &node)
{
    return isTensorFlowOp(node, "TensorListGetItem") || isTensorFlowOp(node, "TensorArrayReadV3");
}

/// Whether a write puts the element at `place`, which is its index less the number of the iteration of any `loop`.
bool writesAt(const Node &write, const Node &maker, const Node *loop, int64_t place)
{
    const int indices = listOpOf(write)->indices;
    if (indices == ListOp::none)
        return isTensorFlowOp(maker, "EmptyTensorList");
    return (loop ? leadOverIteration(*loop, write.inputs[indices]) : constantIndex(write.inputs[indices])) == place;
}

} // namespace

std::optional<ScannedList> findScannedList(Value output, const Uses &uses)
{
    const Node &loop = *output.node;
    if (roleOf(loop) != Role::Loop)
        return std::nullopt;
    const Region &body = *loop.regions[1];
    const Value parameter = body.parameters[output.index]->output();
    ScannedList list = {
        .output = output, .maker = loop.inputs[output.index].node, .write = body.results[output.index].node};
    if (writesItem(*list.maker)) {
        list.opening = list.maker;
        list.maker = list.opening->inputs[listOpOf(*list.opening)->list].node;
        if (uses.of(list.opening->output()).size() != 1 || !writesAt(*list.opening, *list.maker, nullptr, 0))
            return std::nullopt;
    }
    const int64_t newest = list.opening ? 1 : 0;
    if (!isBlankMaker(*list.maker) || !writesItem(*list.write)
        || list.write->inputs[listOpOf(*list.write)->list] != parameter
        || !writesAt(*list.write, *list.maker, &loop, newest)
        || !uses.of(loop.regions[0]->parameters[output.index]->output()).empty() || !mayCopyCondition(loop))
        return std::nullopt;

    for (const Value version : {parameter, list.write->output()}) {
        for (const Use &use : uses.of(version)) {
            if (use.node ? use.node == list.write
                         : version != parameter && use.region == &body && use.index == output.index)
                continue;
            if (!use.node || !readsItem(*use.node))
                return std::nullopt;
            const std::optional<int64_t> place =
                leadOverIteration(loop, use.node->inputs[listOpOf(*use.node)->indices]);
            if (place == newest && version != parameter)
                list.readsOfNewest.push_back(use.node);
            else if (place == newest - 1)
                list.readsOfPrevious.push_back(use.node);
            else
                return std::nullopt;
        }
    }
    return list;
}

} // namespace switchyard::lowering
