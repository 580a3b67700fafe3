#include "core/dialects/onnx/contrib/input_dtypes.h"

#include "core/ops/signatures.h"
#include "core/tensor/fail.h"

#include <algorithm>

namespace switchyard::contrib {
namespace {

/// An op, and a letter for each of its inputs. Inputs of one letter have one dtype, and a dot is free.
constexpr std::pair<std::string_view, std::string_view> typeLetters[] = {
    {"Attention", "TTT.TT"},
    {"BiasAdd", "TTT"},
    {"BiasGelu", "TT"},
    {"BiasSoftmax", "TT"},
    {"BiasSplitGelu", "TT"},
    {"DecoderMaskedMultiHeadAttention", "TTT.TTT...T"},
    {"DequantizeLinear", "T.T"},
    {"DynamicQuantizeLSTM", "TWWT.TTTTWTW"},
    {"DynamicQuantizeMatMul", "TWTWT"},
    {"EmbedLayerNormalization", "IITTTTTII"},
    {"FastGelu", "TT"},
    {"FusedConv", "TTTT"},
    {"FusedGemm", "TTT"},
    {"FusedMatMul", "TT"},
    {"GatherBlockQuantized", "W..W"},
    {"GemmFastGelu", "TTT"},
    {"GroupNorm", ".WW"},
    {"GroupQueryAttention", "TTTTTIITT.TT"},
    {"MatMulBnb4", "T.T"},
    {"MatMulIntegerToFloat", "AWTTAWT"},
    {"MatMulNBits", "T.T..T"},
    {"MoE", "TTTTTT"},
    {"MultiHeadAttention", "TTTT.TTT"},
    {"NhwcConv", "TTT"},
    {"QAttention", "AWTTT.AWT"},
    {"QEmbedLayerNormalization", "IIWWWWWITTTTTWWWWW"},
    {"QGemm", "ATAWTW.T"},
    {"QLinearAdd", "ATAATATA"},
    {"QLinearAveragePool", "ATATA"},
    {"QLinearConv", "ATAWTWT"},
    {"QLinearGlobalAveragePool", "ATATA"},
    {"QLinearLeakyRelu", "ATATA"},
    {"QLinearMul", "ATAATATA"},
    {"QLinearSigmoid", "ATATA"},
    {"QLinearSoftmax", "ATATA"},
    {"QLinearWhere", ".ATAATATA"},
    {"QuantizeLinear", "TT"},
    {"RotaryEmbedding", "T.TT"},
    {"SkipGroupNorm", "TWWTT"},
    {"SkipLayerNormalization", "TTTTT"},
    {"SkipSimplifiedLayerNormalization", "TTTT"},
    {"TransposeMatMul", "TT"}};

} // namespace

void requireAgreeingDTypes(const KernelCall &call)
{
    const Node &node = call.node();
    const auto *row =
        std::ranges::find_if(typeLetters, [&node](const auto &some) { return some.first == node.op.name(); });
    const std::string_view letters = row == std::end(typeLetters) ? "" : row->second.substr(0, call.inputCount());
    for (int index = 0; index < std::ssize(letters); ++index) {
        for (int other = 0; other < index && letters[index] != '.' && call.hasInput(index); ++other) {
            if (letters[other] == letters[index] && call.hasInput(other)
                && call.input(other).dtype() != call.input(index).dtype())
                math::fail("{} needs its inputs '{}' and '{}' to have one dtype, but they are {} and {}.",
                           node.op.name(), inputLabel(node, other), inputLabel(node, index), call.input(other).dtype(),
                           call.input(index).dtype());
        }
    }
}

} // namespace switchyard::contrib
