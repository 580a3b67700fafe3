// What neutral code may know of ONNX's ops, beyond what their families have set.

#include "core/dialects/onnx/ops/onnx_ops.h"

namespace switchyard::onnx_ops {
namespace {

void addOperators(OpRegistry &ops)
{
    using enum Meaning;
    const std::initializer_list<std::pair<std::string_view, Meaning>> meanings = {{"Not", Not},
                                                                                  {"And", And},
                                                                                  {"Or", Or},
                                                                                  {"Less", Less},
                                                                                  {"LessOrEqual", LessEqual},
                                                                                  {"Greater", Greater},
                                                                                  {"GreaterOrEqual", GreaterEqual},
                                                                                  {"Equal", Equal},
                                                                                  {"Neg", Negate},
                                                                                  {"Add", Add},
                                                                                  {"Sub", Subtract},
                                                                                  {"Mul", Multiply},
                                                                                  {"Div", Divide},
                                                                                  {"Mod", Modulo},
                                                                                  {"Pow", Power},
                                                                                  {"Min", Minimum},
                                                                                  {"Max", Maximum},
                                                                                  {"Where", Select},
                                                                                  {"Gather", Gather},
                                                                                  {"MatMul", MatMul},
                                                                                  {"Cast", Cast},
                                                                                  {"Concat", Concat},
                                                                                  {"Shape", ShapeOf},
                                                                                  {"Size", ShapeOf}};
    for (const auto &[name, meaning] : meanings)
        ops.describe({name}, &Op::meaning, meaning);
    ops.describe({"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"}, &Op::meaning, Reduce);
}

/// The brackets that take `index` along an axis, such as ":, 2" or "..., 1:". Empty if that would be hard to read.
std::string alongAxis(int64_t axis, const std::string &index)
{
    constexpr std::string_view before[] = {"..., ", "", ":, ", ":, :, ", ":, :, :, "};
    return axis < -1 || axis + 1 >= std::ssize(before) ? "" : std::string(before[axis + 1]) + index;
}

std::string gatherSubscript(const Node &node, const std::function<std::string(Value)> &spell)
{
    const int64_t axis = intOr(node, "axis", 0);
    return node.inputs.size() != 2 || alongAxis(axis, ":").empty() ? "" : alongAxis(axis, spell(node.inputs[1]));
}

/// Only a constant slice of one axis.
std::string sliceSubscript(const Node &node, const std::function<std::string(Value)> &spell)
{
    int64_t numbers[] = {0, 0, 0, 1}; // The start, the end, the axis and the step.
    for (size_t i = 1; i < std::max<size_t>(node.inputs.size(), 3); ++i) {
        const Tensor *constant = i < node.inputs.size() && node.inputs[i] ? constantOf(*node.inputs[i].node) : nullptr;
        if (!constant || constant->size() != 1 || !isInteger(constant->dtype()) || i > std::size(numbers))
            return {};
        numbers[i - 1] = constant->toInt();
    }
    if (numbers[3] != 1 || alongAxis(numbers[2], ":").empty())
        return {};
    std::for_each(node.inputs.begin() + 1, node.inputs.end(), spell); // They are part of the text too.
    return alongAxis(numbers[2], (numbers[0] == 0 ? "" : std::to_string(numbers[0])) + ":"
                                     + (numbers[1] >= INT32_MAX ? "" : std::to_string(numbers[1])));
}

} // namespace

void addMeanings(OpRegistry &ops)
{
    addOperators(ops);
    addSizeRules(ops);
    ops.describe({"Compress", "ConstantOfShape", "NonMaxSuppression", "NonZero", "Range", "Unique"},
                 &Op::isSizedByValues, true);
    ops.describe({"Gather"}, &Op::subscript, gatherSubscript);
    ops.describe({"Slice"}, &Op::subscript, sliceSubscript);
}

} // namespace switchyard::onnx_ops
