#include "core/dialects/tensorflow/idioms/tensorflow_idioms.h"

#include "core/dialects/tensorflow/lowering/list_plan.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/values/random_bits.h"
#include "core/tensor/rearrange.h"

namespace switchyard {
namespace {

using lowering::ListOp;

Value emit(NodeSink &sink, std::string_view op, const Values &inputs, Attributes attributes = {})
{
    return sink.add(makeTensorFlowNode(sink.graph(), op, {}, inputs, std::move(attributes)));
}

Value numberOf(NodeSink &sink, int64_t number)
{
    return sink.constant(Tensor::scalar(static_cast<int32_t>(number)));
}

Value vectorOf(NodeSink &sink, const Dims &numbers)
{
    return sink.constant(Tensor::ofInts(DType::Int32, {std::ssize(numbers)}, numbers));
}

ListAccess::Kind kindOf(const Node &node, const ListOp &listOp)
{
    using enum ListAccess::Kind;
    if (listOp.writes != ListOp::Nothing)
        return listOp.writes == ListOp::Rows    ? Scatter
               : listOp.writes == ListOp::Parts ? Split
               : listOp.indices == ListOp::none ? Insert
                                                : Write;
    if (listOp.list == ListOp::none)
        return Make;
    if (lowering::stacksWholeList(node))
        return Stack;
    constexpr std::pair<std::string_view, ListAccess::Kind> byWord[] = {
        {"Resize", Resize}, {"PopBack", Erase}, {"ConcatLists", Join}, {"Concat", Concat},
        {"Gather", Gather}, {"Item", Read},     {"Read", Read}};
    for (const auto &[word, kind] : byWord) {
        if (listOp.name.find(word) != std::string_view::npos)
            return kind;
    }
    return Length;
}

ListAccess accessOf(const Node &node, const ListOp &listOp)
{
    using enum ListAccess::Kind;
    const auto input = [&node](int index) { return index == ListOp::none ? Value() : node.inputs[index]; };
    const bool isArray = listOp.name.starts_with("TensorArray");
    ListAccess access = {.kind = kindOf(node, listOp),
                         .list = input(listOp.list),
                         .handle = isArray && listOp.list != ListOp::none ? node.inputs[0] : Value(),
                         .index = input(listOp.indices),
                         .size = input(listOp.size),
                         .spelledShape = input(listOp.elementShape),
                         .listOutputs = listOp.output + 1};
    if (listOp.data != ListOp::none)
        access.items = {input(listOp.data)};
    if (!access.list)
        access.itemType = {node.outputs[0].elementDType, node.outputs[0].elementShape};
    else if (isArray)
        access.itemType.shape = node.attributeOr("element_shape", Shape());
    if (access.kind == Join)
        access.other = node.inputs[1];
    if (access.kind == Stack || (access.kind == Scatter && access.index && lowering::countsFromZero(access.index)))
        access.index = {};
    access.grows = node.attributeOr("dynamic_size", false) || node.attributeOr("resize_if_index_out_of_bounds", false)
                   || (!isArray && (access.kind == Scatter || access.kind == Split));
    return access;
}

class TensorFlowIdioms final : public Idioms {
public:
    DType indexType() const override { return DType::Int32; }

    /// A predicate of unknown rank is taken for a scalar, as a Switch demands.
    Value truthOf(NodeSink &sink, Value predicate) const override
    {
        const ValueType type = predicate.type();
        if (type.shape.rank() > 0)
            return emit(sink, "Less", {numberOf(sink, 0), emit(sink, "Size", {predicate})});
        const Value scalar = type.shape.hasRank() ? predicate : reshape(sink, predicate, vectorOf(sink, {}));
        if (type.dtype == DType::Bool)
            return scalar;
        return emit(sink, "NotEqual", {scalar, sink.constant(Tensor::zeros(type.dtype, {}))});
    }

    Value select(NodeSink &sink, Value condition, Value whenTrue, Value whenFalse) const override
    {
        return emit(sink, "SelectV2", {condition, whenTrue, whenFalse});
    }

    Value cast(NodeSink &sink, Value x, DType dtype) const override
    {
        return x.type().dtype == dtype ? x : emit(sink, "Cast", {x}, {{"DstT", dtype}});
    }

    Value reshape(NodeSink &sink, Value x, Value shape) const override { return emit(sink, "Reshape", {x, shape}); }

    Value transpose(NodeSink &sink, Value x, const Dims &permutation) const override
    {
        return emit(sink, "Transpose", {x, vectorOf(sink, permutation)});
    }

    Value fill(NodeSink &sink, Value shape, Value scalar) const override { return emit(sink, "Fill", {shape, scalar}); }

    Value range(NodeSink &sink, Value count) const override
    {
        return emit(sink, "Range", {numberOf(sink, 0), count, numberOf(sink, 1)});
    }

    Value stack(NodeSink &sink, const Values &parts, int64_t axis) const override
    {
        return emit(sink, "Pack", parts, {{"axis", axis}});
    }

    Value concat(NodeSink &sink, const Values &parts, int64_t axis) const override
    {
        if (parts.size() == 1)
            return parts[0];
        Values inputs = parts;
        inputs.push_back(numberOf(sink, axis));
        return emit(sink, "ConcatV2", inputs);
    }

    Value gather(NodeSink &sink, Value x, Value indices, int64_t axis) const override
    {
        return emit(sink, "GatherV2", {x, indices, numberOf(sink, axis)});
    }

    /// x[:, :, begin:end], or for a negative axis x[..., begin:end, :].
    Value slice(NodeSink &sink, Value x, int64_t axis, Value begin, Value end) const override
    {
        const int64_t count = axis < 0 ? 1 - axis : axis + 1;
        const int64_t place = axis < 0 ? 1 : axis;
        const auto boundsWith = [&](Value bound) {
            Values entries(count, numberOf(sink, 0));
            entries[place] = bound;
            return stack(sink, entries, 0);
        };
        const int64_t whole = ((int64_t{1} << count) - 1) & ~(int64_t{1} << place) & ~int64_t{axis < 0};
        return emit(sink, "StridedSlice", {x, boundsWith(begin), boundsWith(end), vectorOf(sink, Dims(count, 1))},
                    {{"begin_mask", whole}, {"end_mask", whole}, {"ellipsis_mask", int64_t{axis < 0}}});
    }

    std::optional<Hazards> hazardsOf(const Node &node) const override { return tensorFlowHazardsOf(node); }

    /// Without seeds, each node draws its own.
    void reseed(Node &node, uint64_t salt) const override
    {
        const auto second = node.attributeOr<int64_t>("seed2", 0);
        if (second != 0 || node.attributeOr<int64_t>("seed", 0) != 0)
            node.attributes.set("seed2", static_cast<int64_t>(1 + mixKey(second, salt) % INT32_MAX));
    }

    std::optional<ListAccess> listAccessOf(const Node &node) const override
    {
        using enum ListAccess::Kind;
        if (const ListOp *listOp = lowering::listOpOf(node))
            return accessOf(node, *listOp);
        const std::string &op = node.op.name();
        if (!isTensorFlowOp(node)
            || !(op.starts_with("TensorList") || op.starts_with("TensorArray") || op.starts_with("Optional")))
            return std::nullopt;
        if (op == "OptionalFromValue" || op == "OptionalNone")
            return {{.kind = Make,
                     .items = {node.inputs.begin(), node.inputs.end()},
                     .listOutputs = 1,
                     .isOptional = true}};
        return {{.kind = op == "OptionalHasValue"     ? IsFilled
                         : op == "OptionalGetValue"   ? Unwrap
                         : op == "TensorArrayCloseV3" ? Close
                                                      : Other,
                 .list = node.inputs.empty() ? Value() : node.inputs[0]}};
    }

    Value emptyList(NodeSink &sink, const ValueType &itemType) const override
    {
        const Value shape = itemType.shape.hasRank() ? vectorOf(sink, itemType.shape.dims()) : numberOf(sink, -1);
        return emit(sink, "EmptyTensorList", {shape, numberOf(sink, -1)}, {{"element_dtype", itemType.dtype}});
    }

    Value appended(NodeSink &sink, Value list, Value item) const override
    {
        return emit(sink, "TensorListPushBack", {list, item});
    }

    Value stacked(NodeSink &sink, Value list, int64_t axis) const override
    {
        const Value rows =
            emit(sink, "TensorListStack", {list, numberOf(sink, -1)}, {{"element_dtype", list.type().elementDType}});
        if (axis != 0 && !rows.type().shape.hasRank())
            throw Error("the rank of its rows is not known");
        return axis == 0 ? rows : transpose(sink, rows, math::movingAxis(rows.type().shape.rank(), 0, axis));
    }
};

} // namespace

const Idioms &tensorFlowIdioms()
{
    static const TensorFlowIdioms idioms;
    return idioms;
}

} // namespace switchyard
