#include "core/passes/structure/structure.h"

#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"

namespace switchyard {
namespace {

/// Appends zeros that a branch can give in place of `real`. They have its rank and its known dimensions, so that the
/// conditional's output keeps those.
Value addStandIn(Graph &graph, Region &region, Value real)
{
    const ValueType &type = real.type();
    if (isHandle(type.dtype))
        return graph.dialect->appendUnusedHandle(graph, region, real);
    if (type.dtype == DType::Unknown)
        throw Error({.node = real.node->name,
                     .cause = "Its value leaves its branch, but its dtype is not known.",
                     .remedy = Remedy("Declare its op with {}.", Setting::OpDefinitions)});
    Dims dims = type.shape.dims();
    std::ranges::replace(dims, unknownDim, 0);
    Node &zeros =
        makeConstant(graph, real.node->name + "/unused", Tensor::repeatingLast(dims, Tensor::zeros(type.dtype, {0})));
    zeros.origins = real.node->origins;
    region.append(zeros);
    return zeros.output();
}

/// Makes a value of a branch a new output of its conditional.
Value exported(Graph &graph, Value value)
{
    Region &home = *value.node->parent;
    Node &owner = *home.owner;
    SWITCHYARD_ASSERT(isConditional(roleOf(owner)));
    for (Region *region : owner.regions)
        region->results.push_back(region == &home ? value : addStandIn(graph, *region, value));
    owner.outputs.push_back(value.type());
    owner.nameOutput(owner.outputCount() - 1, "");
    return owner.output(owner.outputCount() - 1);
}

} // namespace

void exportBranchValues(Graph &graph)
{
    const RegionTree tree(graph.root());
    std::unordered_map<uint64_t, Value> exports;
    const auto makeVisible = [&](Value &value, Region &user) {
        if (constantOf(*value.node) && !tree.encloses(*value.node->parent, user)) {
            Node &copy = graph.copyNode(*value.node);
            copy.controlInputs.clear();
            user.append(copy);
            value = copy.output();
        }
        while (!tree.encloses(*value.node->parent, user)) {
            Value &known = exports[keyOf(value)];
            value = known = known ? known : exported(graph, value);
        }
    };
    for (Node *node : nodesWithin(graph.root())) {
        for (Value &input : node->inputs) {
            if (input)
                makeVisible(input, *node->parent);
        }
    }
    for (Region *region : regionsWithin(graph.root())) {
        // Exporting may add results to this very region, so no reference into them is held.
        for (size_t i = 0; i < region->results.size(); ++i) {
            Value result = region->results[i];
            makeVisible(result, *region);
            region->results[i] = result;
        }
    }
}

} // namespace switchyard
