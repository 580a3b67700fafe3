#include "core/dialects/onnx/idioms/onnx_idioms.h"

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/onnx/ops/element_type.h"
#include "core/dialects/onnx/signature_table.h"
#include "core/ops/values/random_bits.h"
#include "core/support/ranges.h"

#include <fmt/format.h>

#include <bit>

namespace switchyard {
namespace {

constexpr int firstOpsetWithSequences = 11;
/// On a SequenceEmpty that flattening made, and will remove.
constexpr std::string_view itemShapeAttribute = "_switchyard_item_shape";

Value emitAt(int opset, NodeSink &sink, std::string_view op, const Values &inputs, Attributes attributes = {})
{
    Node &node = sink.graph().makeNode(onnxOp(op, std::min(opset, lastCheckedOpset)), {});
    node.inputs.assign(inputs.begin(), inputs.end());
    node.attributes = std::move(attributes);
    node.outputs = {{inputs.empty() ? DType::Unknown : inputs[0].type().dtype}};
    return sink.add(node);
}

/// `since` is the first opset in which the op takes these arguments.
Value emit(NodeSink &sink, std::string_view op, int since, const Values &inputs, Attributes attributes = {})
{
    const int opset = sink.graph().opset;
    if (opset < since)
        throw Error(fmt::format("opset {} lacks the {} that would take its place", opset, op),
                    Remedy("Write a later one with {}.", {Setting::Opset, {}, "13"}));
    return emitAt(opset, sink, op, inputs, std::move(attributes));
}

Value emitOnSequence(NodeSink &sink, std::string_view op, const Values &inputs, Attributes attributes = {})
{
    return emitAt(std::max(sink.graph().opset, firstOpsetWithSequences), sink, op, inputs, std::move(attributes));
}

Value vectorOf(NodeSink &sink, const Dims &numbers)
{
    return sink.constant(Tensor::ofInts(DType::Int64, {std::ssize(numbers)}, numbers));
}

/// The first opset in which an op takes this axis.
int opsetFor(int64_t axis)
{
    return axis < 0 ? 11 : 1;
}

Value unsqueeze(NodeSink &sink, Value x, int64_t axis)
{
    if (sink.graph().opset < 13)
        return emit(sink, "Unsqueeze", opsetFor(axis), {x}, {{"axes", Ints{axis}}});
    return emit(sink, "Unsqueeze", 13, {x, vectorOf(sink, {axis})});
}

/// A dtype that holds all values of this one, and for which ONNX Runtime has a Where.
DType selectableDType(DType dtype)
{
    if (dtype == DType::UInt32 || dtype == DType::UInt64)
        return DType::Int64;
    if (isInteger(dtype) && elementSize(dtype) < 4)
        return DType::Int32;
    return dtype == DType::BFloat16 || isNarrow(dtype) ? DType::Float32 : dtype;
}

class OnnxIdioms final : public Idioms {
public:
    DType indexType() const override { return DType::Int64; }

    Value truthOf(NodeSink &sink, Value predicate) const override
    {
        return predicate.type().shape.rank() == 0 ? predicate : reshape(sink, predicate, vectorOf(sink, {}));
    }

    Value select(NodeSink &sink, Value condition, Value whenTrue, Value whenFalse) const override
    {
        const DType dtype = whenTrue.type().dtype;
        if (dtype == DType::Bool) {
            const Value first = emit(sink, "And", 7, {condition, whenTrue});
            const Value second = emit(sink, "And", 7, {emit(sink, "Not", 1, {condition}), whenFalse});
            return emit(sink, "Or", 7, {first, second});
        }
        const DType wide = selectableDType(dtype);
        const Values inputs = {condition, cast(sink, whenTrue, wide), cast(sink, whenFalse, wide)};
        return cast(sink, emit(sink, "Where", 9, inputs), dtype);
    }

    Value cast(NodeSink &sink, Value x, DType dtype) const override
    {
        return x.type().dtype == dtype ? x : emit(sink, "Cast", 6, {x}, {{"to", onnxElementType(dtype)}});
    }

    Value reshape(NodeSink &sink, Value x, Value shape) const override
    {
        const Tensor *constant = constantOf(*shape.node);
        if (!canReshapeToEmpty(sink.graph()) || (constant && std::ranges::count(constant->toInts(), 0) == 0))
            return emit(sink, "Reshape", 5, {x, shape});
        return emit(sink, "Reshape", 14, {x, shape}, {{"allowzero", int64_t{1}}});
    }

    bool canReshapeToEmpty(const Graph &graph) const override { return graph.opset >= 14; }

    Value transpose(NodeSink &sink, Value x, const Dims &permutation) const override
    {
        return emit(sink, "Transpose", 1, {x}, {{"perm", Ints(permutation.begin(), permutation.end())}});
    }

    Value fill(NodeSink &sink, Value shape, Value scalar) const override
    {
        return emit(sink, "Expand", 8, {scalar, shape});
    }

    Value range(NodeSink &sink, Value count) const override
    {
        const auto number = [&sink](int64_t value) { return sink.constant(Tensor::scalar(value)); };
        return emit(sink, "Range", 11, {number(0), count, number(1)});
    }

    Value stack(NodeSink &sink, const Values &parts, int64_t axis) const override
    {
        return concat(sink, transformed(parts, [&](Value part) { return unsqueeze(sink, part, axis); }), axis);
    }

    Value concat(NodeSink &sink, const Values &parts, int64_t axis) const override
    {
        return parts.size() == 1 ? parts[0] : emit(sink, "Concat", opsetFor(axis), parts, {{"axis", axis}});
    }

    Value gather(NodeSink &sink, Value x, Value indices, int64_t axis) const override
    {
        return emit(sink, "Gather", 1, {x, indices}, {{"axis", axis}});
    }

    Value slice(NodeSink &sink, Value x, int64_t axis, Value begin, Value end) const override
    {
        const Tensor *from = constantOf(*begin.node);
        const Tensor *to = constantOf(*end.node);
        if (sink.graph().opset < 10 && from && to)
            return emit(sink, "Slice", opsetFor(axis), {x},
                        {{"starts", Ints{from->toInt()}}, {"ends", Ints{to->toInt()}}, {"axes", Ints{axis}}});
        return emit(sink, "Slice", std::max(10, opsetFor(axis)),
                    {x, unsqueeze(sink, begin, 0), unsqueeze(sink, end, 0), vectorOf(sink, {axis})});
    }

    std::optional<Hazards> hazardsOf(const Node &node) const override { return onnxHazardsOf(node); }

    /// ONNX Runtime gives nodes without a seed equal or neighbouring ones, so each copy needs its own. They must be
    /// large and far apart, and a float must hold them.
    bool isDefault(const Node &node, const Attributes::Entry &attribute) const override
    {
        return isOnnxDefault(node, attribute);
    }

    void reseed(Node &node, uint64_t salt) const override
    {
        constexpr uint64_t minSeed = 1 << 23;
        const Attribute *given = node.findAttribute("seed");
        const float *real = given ? std::get_if<float>(given) : nullptr;
        const int64_t *whole = given ? std::get_if<int64_t>(given) : nullptr;
        const uint64_t seed = minSeed
                              + mixKey(real    ? std::bit_cast<uint32_t>(*real)
                                       : whole ? *whole
                                               : 0,
                                       salt)
                                    % minSeed;
        if (isOnnxOp(node, "Dropout") && node.op.version() >= 12)
            node.attributes.set("seed", static_cast<int64_t>(seed));
        else if (!isOnnxOp(node, "Dropout") && node.op.domain() == onnxDomain)
            node.attributes.set("seed", static_cast<float>(seed));
    }

    std::optional<ListAccess> listAccessOf(const Node &node) const override
    {
        using enum ListAccess::Kind;
        const std::string &op = node.op.name();
        if (node.op.domain() != onnxDomain || (op.find("Sequence") == std::string::npos && !op.starts_with("Optional"))
            || op == "ReverseSequence")
            return std::nullopt;
        const auto input = [&node](size_t index) { return index < node.inputs.size() ? node.inputs[index] : Value(); };
        const auto axis = node.attributeOr<int64_t>("axis", 0);
        const Values given = filtered(node.inputs, [](Value value) { return bool(value); });
        const ValueType made = {node.outputs.at(0).elementDType, node.attributeOr(itemShapeAttribute, Shape())};
        if (op == "SequenceEmpty" || op == "SequenceConstruct" || op == "Optional")
            return {{.kind = Make, .items = given, .itemType = made, .listOutputs = 1, .isOptional = op == "Optional"}};
        if (op == "SplitToSequence") {
            const bool keepsAxis = input(1) || node.attributeOr<int64_t>("keepdims", 1) != 0;
            // Given one length for all pieces, ONNX Runtime heeds `keepdims`, which the standard says to ignore.
            const bool isDisputed =
                input(1) && input(1).type().shape.rank() != 1 && node.attributeOr<int64_t>("keepdims", 1) == 0;
            const ListAccess::Kind kind = keepsAxis ? Split : Scatter;
            return {{.kind = isDisputed ? Other : kind,
                     .index = input(1),
                     .items = {input(0)},
                     .itemType = made,
                     .axis = axis,
                     .listOutputs = 1}};
        }
        if (op == "SequenceInsert")
            return {{.kind = Insert,
                     .list = input(0),
                     .index = input(2),
                     .items = {input(1)},
                     .listOutputs = 1,
                     .wraps = true}};
        if (op == "SequenceErase")
            return {{.kind = Erase, .list = input(0), .index = input(1), .listOutputs = 1, .wraps = true}};
        if (op == "SequenceAt")
            return {{.kind = Read, .list = input(0), .index = input(1), .wraps = true}};
        if (op == "SequenceLength")
            return {{.kind = Length, .list = input(0)}};
        if (op == "ConcatFromSequence")
            return {{.kind = node.attributeOr<int64_t>("new_axis", 0) != 0 ? Stack : Concat,
                     .list = input(0),
                     .axis = axis}};
        if (op == "OptionalHasElement" || op == "OptionalGetElement") {
            // From opset 18, a tensor stands for an optional that holds it, and no input for an empty one.
            const bool isList = input(0) && isHandle(input(0).type().dtype);
            return {{.kind = op == "OptionalHasElement" ? IsFilled : Unwrap,
                     .list = isList ? input(0) : Value(),
                     .items = isList ? Values() : given,
                     .isOptional = true}};
        }
        return {{.list = input(0), .listOutputs = node.outputCount()}};
    }

    Value emptyList(NodeSink &sink, const ValueType &itemType) const override
    {
        return emitOnSequence(
            sink, "SequenceEmpty", {},
            {{"dtype", onnxElementType(itemType.dtype)}, {std::string(itemShapeAttribute), itemType.shape}});
    }

    Value appended(NodeSink &sink, Value list, Value item) const override
    {
        return emitOnSequence(sink, "SequenceInsert", {list, item});
    }

    Value stacked(NodeSink &sink, Value list, int64_t axis) const override
    {
        return emitOnSequence(sink, "ConcatFromSequence", {list}, {{"axis", axis}, {"new_axis", int64_t{1}}});
    }
};

} // namespace

const Idioms &onnxIdioms()
{
    static const OnnxIdioms idioms;
    return idioms;
}

} // namespace switchyard
