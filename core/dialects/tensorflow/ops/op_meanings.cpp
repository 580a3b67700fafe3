// What neutral code may know of TensorFlow's ops, beyond what their families have set.

#include "core/dialects/tensorflow/ops/pure_ops.h"

namespace switchyard::tensorflow_ops {
namespace {

void addOperators(OpRegistry &ops)
{
    using enum Meaning;
    const std::initializer_list<std::pair<std::vector<std::string_view>, Meaning>> meanings = {
        {{"LogicalNot"}, Not},
        {{"LogicalAnd"}, And},
        {{"LogicalOr"}, Or},
        {{"Less"}, Less},
        {{"LessEqual"}, LessEqual},
        {{"Greater"}, Greater},
        {{"GreaterEqual"}, GreaterEqual},
        {{"Equal"}, Equal},
        {{"NotEqual"}, NotEqual},
        {{"Neg"}, Negate},
        {{"Add", "AddV2"}, Add},
        {{"Sub"}, Subtract},
        {{"Mul"}, Multiply},
        {{"Div", "RealDiv"}, Divide},
        {{"FloorDiv"}, FloorDivide},
        {{"FloorMod"}, Modulo},
        {{"Pow"}, Power},
        {{"Minimum"}, Minimum},
        {{"Maximum"}, Maximum},
        {{"SelectV2", "Select"}, Select},
        {{"Gather"}, Gather},
        {{"MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}, MatMul},
        {{"BiasAdd"}, AddBias},
        {{"Cast"}, Cast},
        {{"Concat", "ConcatV2"}, Concat},
        {{"Sum", "Mean", "Max", "Min", "Prod", "All", "Any"}, Reduce},
        {{"Shape", "ShapeN", "Size", "Rank"}, ShapeOf},
        {{"TensorArraySizeV2", "TensorArraySizeV3"}, LengthOf},
        {{"ReadVariableOp"}, ReadVariable},
        {{"Assert"}, Assert},
        {{"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}, BatchNorm},
        {{"GatherTree", "Addons>GatherTree"}, GatherTree}};
    for (const auto &[names, meaning] : meanings) {
        for (const std::string_view name : names)
            ops.describe({name}, &Op::meaning, meaning);
    }
}

/// StridedSlice is Python's own slicing, with a bit of each mask for each part.
std::string sliceSubscript(const Node &node, const std::function<std::string(Value)> &spell)
{
    std::vector<std::string> bounds[3];
    for (size_t i = 0; i < std::size(bounds); ++i) {
        const Node &source = *node.inputs.at(i + 1).node;
        const Tensor *constant = constantOf(source);
        for (const int64_t number : constant &&isInteger(constant->dtype()) ? constant->toInts() : Dims())
            bounds[i].push_back(std::to_string(number));
        if (!constant || bounds[i].size() != bounds[0].size() || bounds[i].size() > 31)
            return {};
    }
    for (size_t i = 1; i < node.inputs.size(); ++i)
        spell(node.inputs[i]); // They are part of the text, though not word for word.
    std::string text;
    for (size_t part = 0; part < bounds[0].size(); ++part) {
        const auto has = [&](std::string_view mask) { return (node.attributeOr<int64_t>(mask, 0) >> part & 1) != 0; };
        text += part > 0 ? ", " : "";
        text += has("ellipsis_mask")   ? "..."
                : has("new_axis_mask") ? "None"
                : has("shrink_axis_mask")
                    ? bounds[0][part]
                    : (has("begin_mask") ? "" : bounds[0][part]) + ":" + (has("end_mask") ? "" : bounds[1][part])
                          + (bounds[2][part] == "1" ? "" : ":" + bounds[2][part]);
    }
    return text;
}

} // namespace

void addMeanings(OpRegistry &ops)
{
    addOperators(ops);
    addSizeRules(ops);
    ops.describe({"ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape", "VarIsInitializedOp",
                  "DisableCopyOnRead", "IsVariableInitialized"},
                 &Op::effect, Effect::Reads);
    ops.describe({"Assert", "Print", "PrintV2"}, &Op::effect, Effect::Reports);
    ops.describe({"Iterator", "IteratorV2", "OneShotIterator", "AnonymousIterator", "AnonymousIteratorV2",
                  "AnonymousIteratorV3"},
                 &Op::effect, Effect::Chained);
    ops.describe({"Where", "DynamicPartition", "Fill", "Range", "Unique", "UniqueWithCounts", "StringSplit",
                  "StringSplitV2", "NonMaxSuppressionV2", "NonMaxSuppressionV3", "NonMaxSuppressionV4",
                  "NonMaxSuppressionV5"},
                 &Op::isSizedByValues, true);
    ops.describe({"StridedSlice"}, &Op::subscript, sliceSubscript);
}

} // namespace switchyard::tensorflow_ops
