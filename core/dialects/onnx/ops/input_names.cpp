#include "core/dialects/onnx/ops/input_names.h"

namespace switchyard {
namespace {

struct InputNames {
    std::string_view op;
    /// With spaces between. Later opsets of these ops only add inputs at the end.
    std::string_view names;
};

constexpr InputNames inputNames[] = {
    {"Add", "A B"},
    {"And", "A B"},
    {"BatchNormalization", "X scale B mean var"},
    {"Clip", "input min max"},
    {"Conv", "X W B"},
    {"ConvTranspose", "X W B"},
    {"CumSum", "x axis"},
    {"DequantizeLinear", "x x_scale x_zero_point"},
    {"Div", "A B"},
    {"Dropout", "data ratio training_mode"},
    {"Equal", "A B"},
    {"Expand", "input shape"},
    {"GRU", "X W R B sequence_lens initial_h"},
    {"Gather", "data indices"},
    {"GatherElements", "data indices"},
    {"GatherND", "data indices"},
    {"Gemm", "A B C"},
    {"Greater", "A B"},
    {"GreaterOrEqual", "A B"},
    {"InstanceNormalization", "input scale B"},
    {"LSTM", "X W R B sequence_lens initial_h initial_c P"},
    {"LayerNormalization", "X Scale B"},
    {"Less", "A B"},
    {"LessOrEqual", "A B"},
    {"MatMul", "A B"},
    {"Mod", "A B"},
    {"Mul", "A B"},
    {"NonMaxSuppression", "boxes scores max_output_boxes_per_class iou_threshold score_threshold"},
    {"OneHot", "indices depth values"},
    {"Or", "A B"},
    {"PRelu", "X slope"},
    {"Pad", "data pads constant_value axes"},
    {"Pow", "X Y"},
    {"QuantizeLinear", "x y_scale y_zero_point"},
    {"RNN", "X W R B sequence_lens initial_h"},
    {"Range", "start limit delta"},
    {"ReduceMax", "data axes"},
    {"ReduceMean", "data axes"},
    {"ReduceMin", "data axes"},
    {"ReduceProd", "data axes"},
    {"ReduceSum", "data axes"},
    {"Reshape", "data shape"},
    {"ScatterElements", "data indices updates"},
    {"ScatterND", "data indices updates"},
    {"SequenceAt", "input_sequence position"},
    {"SequenceInsert", "input_sequence tensor position"},
    {"Slice", "data starts ends axes steps"},
    {"Split", "input split"},
    {"Squeeze", "data axes"},
    {"Sub", "A B"},
    {"Tile", "input repeats"},
    {"TopK", "X K"},
    {"Unsqueeze", "data axes"},
    {"Where", "condition X Y"},
    {"Xor", "A B"},
};

} // namespace

std::string_view onnxInputName(const Node &node, int index)
{
    const auto *found = std::ranges::find(inputNames, node.op.name(), &InputNames::op);
    if (found == std::end(inputNames) || node.op.domain() != onnxDomain)
        return {};
    std::string_view rest = found->names;
    for (; index > 0 && !rest.empty(); --index)
        rest.remove_prefix(std::min(rest.find(' '), rest.size() - 1) + 1);
    return rest.substr(0, rest.find(' '));
}

} // namespace switchyard
