#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/onnx/runtimes/runtime_descriptions.h"

#include <set>

namespace switchyard {
namespace {

bool tensorRtLacks(OpId op)
{
    // Sequences and optionals are not listed, since the rule on lists covers them.
    static const std::set<std::string_view> lacked = {"AffineGrid",
                                                      "Bernoulli",
                                                      "BitShift",
                                                      "BitwiseAnd",
                                                      "BitwiseNot",
                                                      "BitwiseOr",
                                                      "BitwiseXor",
                                                      "CenterCropPad",
                                                      "Col2Im",
                                                      "Compress",
                                                      "ConvInteger",
                                                      "DFT",
                                                      "Det",
                                                      "DynamicQuantizeLinear",
                                                      "ImageDecoder",
                                                      "MatMulInteger",
                                                      "MaxRoiPool",
                                                      "MaxUnpool",
                                                      "MelWeightMatrix",
                                                      "Multinomial",
                                                      "NegativeLogLikelihoodLoss",
                                                      "QLinearConv",
                                                      "QLinearMatMul",
                                                      "RegexFullMatch",
                                                      "SimplifiedLayerNormalization",
                                                      "SoftmaxCrossEntropyLoss",
                                                      "StringConcat",
                                                      "StringNormalizer",
                                                      "StringSplit",
                                                      "Swish",
                                                      "TfIdfVectorizer",
                                                      "Unique"};
    if (op.domain() == onnxDomain)
        return lacked.contains(op.name());
    // An op of any other domain may be one of its plugins.
    return op.domain() == "com.microsoft" || op.domain().starts_with("ai.onnx.");
}

} // namespace

Runtime tensorRtRuntime()
{
    return {.name = "tensorrt",
            .hasLists = false,
            .allowsShapesToVary = false,
            .needsScalarConditions = true,
            .lacksOp = tensorRtLacks,
            .oldestOpset = 9,
            .newestOpset = 24};
}

} // namespace switchyard
