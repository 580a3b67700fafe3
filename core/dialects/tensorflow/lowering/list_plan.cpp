#include "core/dialects/tensorflow/lowering/list_plan.h"

#include "core/analysis/trip_count.h"
#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/ops/control_flow.h"
#include "core/support/ranges.h"

#include <fmt/format.h>

#include <unordered_set>

namespace switchyard::lowering {
namespace {

constexpr ListOp listOps[] = {
    {.name = "EmptyTensorList", .elementShape = 0, .output = 0},
    {.name = "TensorListReserve", .elementShape = 0, .size = 1, .output = 0},
    {.name = "TensorListFromTensor", .data = 0, .elementShape = 1, .writes = ListOp::Rows, .output = 0},
    {.name = "TensorListScatter", .indices = 1, .data = 0, .elementShape = 2, .writes = ListOp::Rows, .output = 0},
    {"TensorListScatterV2", ListOp::none, 1, 0, 2, 3, ListOp::Rows, 0},
    {.name = "TensorListSplit", .indices = 2, .data = 0, .elementShape = 1, .writes = ListOp::Parts, .output = 0},
    {.name = "TensorListPushBack", .list = 0, .data = 1, .writes = ListOp::Item, .output = 0},
    {.name = "TensorListSetItem", .list = 0, .indices = 1, .data = 2, .writes = ListOp::Item, .output = 0},
    {"TensorListScatterIntoExistingList", 0, 2, 1, ListOp::none, ListOp::none, ListOp::Rows, 0},
    {.name = "TensorListResize", .list = 0, .size = 1, .output = 0},
    {.name = "TensorListPopBack", .list = 0, .elementShape = 1, .output = 0},
    {.name = "TensorListConcatLists", .list = 0, .output = 0},
    {.name = "TensorListGetItem", .list = 0, .indices = 1, .elementShape = 2},
    {.name = "TensorListGather", .list = 0, .indices = 1, .elementShape = 2},
    {.name = "TensorListStack", .list = 0, .elementShape = 1},
    {.name = "TensorListConcat", .list = 0},
    {.name = "TensorListConcatV2", .list = 0, .elementShape = 1},
    {.name = "TensorListLength", .list = 0},
    {.name = "TensorArrayV3", .size = 0, .output = 1},
    {.name = "TensorArrayWriteV3", .list = 3, .indices = 1, .data = 2, .writes = ListOp::Item, .output = 0},
    {.name = "TensorArrayScatterV3", .list = 3, .indices = 1, .data = 2, .writes = ListOp::Rows, .output = 0},
    {.name = "TensorArraySplitV3", .list = 3, .indices = 2, .data = 1, .writes = ListOp::Parts, .output = 0},
    {.name = "TensorArrayReadV3", .list = 2, .indices = 1},
    {.name = "TensorArrayGatherV3", .list = 2, .indices = 1},
    {.name = "TensorArrayConcatV3", .list = 1},
    {.name = "TensorArraySizeV3", .list = 1},
};

/// The shape that a list was declared with, as far as an op on it knows. An array's handle has it.
const Shape &declaredShape(const Node &node)
{
    return (listOpOf(node)->list == ListOp::none ? node.outputs[0] : node.inputs[0].type()).elementShape;
}

Shape writtenShape(const Node &node, const ListOp &listOp)
{
    const Shape &data = node.inputs[listOp.data].type().shape;
    const Shape row = data.rank() < 1 ? Shape() : withoutLeadingDim(data);
    const Shape item = listOp.writes == ListOp::Item   ? data
                       : listOp.writes == ListOp::Rows ? row
                                                       : withLeadingDim(unknownDim, row);
    return meetShapes(item, declaredShape(node)).value_or(Shape());
}

/// The places that are one with output `index` of an If, a Case or a While.
void addCarried(const Node &owner, int index, Values &values)
{
    values.push_back(owner.output(index));
    if (roleOf(owner) == Role::Loop)
        values.push_back(owner.inputs[index]);
    for (const Region *region : owner.regions) {
        if (!region->parameters.empty())
            values.push_back(region->parameters[index]->output());
        if (region->kind != RegionKind::Condition)
            values.push_back(region->results[index]);
    }
}

bool carriesValues(const Node *node)
{
    return node && (isConditional(roleOf(*node)) || roleOf(*node) == Role::Loop);
}

/// Adds the values that `value` is another version of. False if it comes from something that we cannot follow.
bool addSources(Value value, Values &values)
{
    const Node &node = *value.node;
    if (const ListOp *listOp = listOpOf(node); listOp && listOp->output == value.index) {
        if (listOp->list != ListOp::none)
            values.push_back(node.inputs[listOp->list]);
        if (listOp->name == "TensorListConcatLists")
            values.push_back(node.inputs[1]);
    } else if (node.isParameter() && carriesValues(node.parent->owner)) {
        addCarried(*node.parent->owner, parameterIndex(node), values);
    } else if (carriesValues(&node)) {
        addCarried(node, value.index, values);
    } else if (passesOn(node)) {
        values.push_back(node.inputs[value.index]);
    } else {
        return false;
    }
    return true;
}

/// The same for what a use makes of it.
bool addHeirs(const Use &use, Values &values)
{
    const Node *node = use.node ? use.node : use.region->owner;
    if (const ListOp *listOp = use.node ? listOpOf(*node) : nullptr) {
        if (listOp->output != ListOp::none)
            values.push_back(node->output(listOp->output));
        return use.index == listOp->list || listOp->name == "TensorListConcatLists";
    }
    if (use.node ? roleOf(*node) == Role::Loop : carriesValues(node) && use.region->kind != RegionKind::Condition)
        addCarried(*node, use.index, values);
    else if (use.node && passesOn(*node))
        values.push_back(node->output(use.index));
    else
        return false;
    return true;
}

} // namespace

const ListOp *listOpOf(const Node &node)
{
    if (!isTensorFlowOp(node) || node.op.name().find("Tensor") == std::string::npos)
        return nullptr;
    const auto *found = std::ranges::find(listOps, node.op.name(), &ListOp::name);
    return found == std::end(listOps) ? nullptr : found;
}

bool isBlankMaker(const Node &node)
{
    const ListOp *listOp = listOpOf(node);
    return listOp && listOp->list == ListOp::none && listOp->writes == ListOp::Nothing;
}

bool passesOn(const Node &node)
{
    return roleOf(node) == Role::Identity || isTensorFlowOp(node, "StopGradient");
}

bool countsFromZero(Value indices)
{
    if (const Tensor *constant = constantOf(*indices.node)) {
        int64_t next = 0;
        return std::ranges::all_of(constant->toInts(), [&next](int64_t index) { return index == next++; });
    }
    const Node &range = *indices.node;
    return isTensorFlowOp(range, "Range") && isConstantInt(range.inputs[0], 0) && isConstantInt(range.inputs[2], 1);
}

bool stacksWholeList(const Node &node)
{
    if (!isTensorFlowOp(node, "TensorArrayGatherV3"))
        return isTensorFlowOp(node, "TensorListStack");
    const Node &range = *node.inputs[1].node;
    if (!isTensorFlowOp(range, "Range") || !countsFromZero(node.inputs[1]))
        return false;
    const Node &limit = *range.inputs[1].node;
    if (isTensorFlowOp(limit, "TensorArraySizeV3"))
        return limit.inputs[1] == node.inputs[2];
    const Node &maker = *node.inputs[0].node;
    return isTensorFlowOp(maker, "TensorArrayV3") && maker.inputs[0] == range.inputs[1]
           && !maker.attribute<bool>("dynamic_size");
}

ValueType ListFamily::loweredType() const
{
    if (form == Form::Buffer)
        return {.dtype = dtype, .shape = withLeadingDim(unknownDim, elementShape)};
    return {.dtype = DType::Variant, .shape = Shape::scalar(), .elementDType = dtype};
}

ListPlan::ListPlan(const Graph &graph, const Uses &uses) : m_uses(uses)
{
    for (const Node *node : nodesWithin(graph.root())) {
        const ListOp *listOp = listOpOf(*node);
        if (!listOp || familyOf(*node))
            continue;
        ListFamily &family = m_families.emplace_back();
        gather(listOp->list == ListOp::none ? node->output(listOp->output) : node->inputs[listOp->list], family);
        if (family.obstacle.empty())
            decide(family);
        if (!family.obstacle.empty())
            family.form = ListFamily::Form::Kept;
    }
}

void ListPlan::gather(Value first, ListFamily &family)
{
    for (Values pending = {first}; !pending.empty();) {
        const Value value = takeLast(pending);
        if (!m_familyOf.emplace(keyOf(value), &family).second)
            continue;
        family.values.push_back(value);
        if (!addSources(value, pending))
            family.obstacle = fmt::format("the list comes from the {} '{}'", value.node->op.name(), value.node->name);
        else if (listOpOf(*value.node))
            family.ops.push_back(value.node);
        for (const Use &use : m_uses.of(value)) {
            if (!addHeirs(use, pending))
                family.obstacle = use.node ? fmt::format("the list goes into a {}", use.node->op.name())
                                           : "the list itself is an output";
        }
    }
}

void ListPlan::decide(ListFamily &family)
{
    std::optional<Shape> written;
    for (const Node *node : family.ops) {
        const ListOp &listOp = *listOpOf(*node);
        if (listOp.list == ListOp::none) {
            family.makers.push_back(node);
            family.dtype = node->outputs[0].elementDType;
            family.grows |= node->attributeOr("dynamic_size", false);
        }
        if (listOp.writes != ListOp::Nothing)
            written = joinShapes(written.value_or(writtenShape(*node, listOp)), writtenShape(*node, listOp));
    }
    for (const Node *maker : family.makers) {
        if (!written || !meetShapes(*written, declaredShape(*maker)))
            written = joinShapes(written.value_or(declaredShape(*maker)), declaredShape(*maker));
    }
    family.elementShape = written.value_or(Shape());
    if (isHandle(family.dtype) || isComplex(family.dtype) || family.dtype == DType::Unknown) {
        family.obstacle = fmt::format("the list holds {} values", dtypeName(family.dtype));
        return;
    }

    std::vector<ScannedList> scanned;
    std::unordered_set<const Node *> equalWrites;
    for (const Value &value : family.values) {
        // ONNX Runtime crashes on a scan output of strings.
        std::optional<ScannedList> list = family.dtype == DType::String ? std::nullopt : findScannedList(value, m_uses);
        if (list && hasEqualRows(value, family))
            equalWrites.insert({list->write, list->opening});
        if (list)
            scanned.push_back(std::move(*list));
    }
    family.isSingle = !family.grows && std::ranges::all_of(family.ops, [](const Node *node) {
        const ListOp &listOp = *listOpOf(*node);
        if (isBlankMaker(*node))
            return listOp.size != ListOp::none && isConstantInt(node->inputs[listOp.size], 1);
        return listOp.writes == ListOp::Item && listOp.indices != ListOp::none
               && !node->attributeOr("resize_if_index_out_of_bounds", false);
    });
    const auto keepsRowsEqual = [&](const Node *node) {
        const ListOp &listOp = *listOpOf(*node);
        if (isBlankMaker(*node))
            return true;
        if (listOp.writes == ListOp::Rows)
            return listOp.list == ListOp::none || isBlankMaker(*node->inputs[listOp.list].node);
        return equalWrites.contains(node);
    };
    if (!family.elementShape.isFullyKnown() && !family.isSingle && !std::ranges::all_of(family.ops, keepsRowsEqual))
        return;
    family.form = ListFamily::Form::Buffer;
    for (ScannedList &list : scanned)
        addScanned(std::move(list));
}

void ListPlan::addScanned(ScannedList list)
{
    for (const Node *write : {list.opening, list.write}) {
        if (write)
            m_elementsAtHand[write] = write->inputs[listOpOf(*write)->data];
    }
    for (const Node *read : list.readsOfNewest)
        m_elementsAtHand[read] = list.write->output();
    for (const Node *read : list.readsOfPrevious)
        m_elementsAtHand[read] = list.write->inputs[listOpOf(*list.write)->list];
    const uint64_t key = keyOf(list.output);
    m_scanned.emplace(key, std::move(list));
}

/// Rows of different shapes would fail in TensorFlow too if the array forbids them, or is always stacked.
bool ListPlan::hasEqualRows(Value output, const ListFamily &family) const
{
    const auto forbids = [](const Node *maker) { return maker->attributeOr("identical_element_shapes", false); };
    return std::ranges::all_of(family.makers, forbids) || std::ranges::any_of(m_uses.of(output), [&](const Use &use) {
               return use.node && use.region == output.node->parent && stacksWholeList(*use.node);
           });
}

const ListFamily *ListPlan::familyOf(Value value) const
{
    return valueOr(m_familyOf, keyOf(value), nullptr);
}

const ListFamily *ListPlan::familyOf(const Node &node) const
{
    const ListOp *listOp = listOpOf(node);
    if (!listOp)
        return nullptr;
    return familyOf(listOp->list == ListOp::none ? node.output(listOp->output) : node.inputs[listOp->list]);
}

const ScannedList *ListPlan::scannedList(Value output) const
{
    const auto found = m_scanned.find(keyOf(output));
    return found == m_scanned.end() ? nullptr : &found->second;
}

Value ListPlan::elementAtHand(const Node &node) const
{
    return valueOr(m_elementsAtHand, &node, Value());
}

} // namespace switchyard::lowering
