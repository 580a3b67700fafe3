#pragma once

// A TFLite file as plain values. Every index in them is in range.

#include "core/dialects/tflite/ops/quantization.h"
#include "core/graph/file_details.h"
#include "core/io/file_content.h"

namespace switchyard::tflite {

struct TensorData {
    std::string name;
    ValueType type;
    /// The dimensions that the interpreter starts with, which are 1 where `type` has open ones.
    Dims firstDims;
    /// No tensor unless it is a constant.
    Tensor value;
    Quantization quantization;
    /// It has a kind of quantisation that scales and zero points do not describe.
    bool hasOtherQuantization = false;
    bool isSparse = false;
    /// A recurrent op keeps its state in it.
    bool isVariable = false;
};

struct OperatorData {
    std::string name;
    bool isCustom = false;
    /// An input of -1 is left out.
    std::vector<int> inputs;
    std::vector<int> outputs;
    Attributes options;
    /// Its options have a field, or a value of one, that is newer than our schema.
    bool hasUnknownOption = false;
    std::string_view customOptions;
};

struct SubgraphData {
    std::string name;
    std::vector<TensorData> tensors;
    std::vector<int> inputs;
    std::vector<int> outputs;
    std::vector<OperatorData> operators;
};

struct SignatureData {
    using Keys = std::vector<std::pair<std::string, int>>;

    std::string key;
    int subgraph = 0;
    Keys inputs;
    Keys outputs;
};

struct ModelData {
    /// Never empty.
    std::vector<SubgraphData> subgraphs;
    std::vector<SignatureData> signatures;
    Metadata metadata;
};

/// Weights and custom options stay in the file. Throws Error if it is damaged.
ModelData decodeModel(const FileContent &content);

/// `what` follows "The file is damaged: ".
Error damaged(const std::string &what);

/// "CONV_2D", or "BUILTIN_300" for a code that is newer than our list.
std::string builtinName(int code);

} // namespace switchyard::tflite
