#pragma once

#include "core/graph/dimensions.h"
#include "core/passes/flatten/fit_options.h"
#include "core/tensor/tensor.h"

#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace switchyard {

/// A value as parseTensorText() reads it. What it means depends on its input: 1 may be a float, true or a string.
struct Literal {
    std::string text;

    bool operator==(const Literal &) const = default;
};

using Pin = std::variant<Tensor, Literal>;

/// The options of every command that takes a model.
struct ModelOptions {
    std::vector<std::string> outputs;
    /// Tensors at which to cut the graph.
    std::vector<std::string> inputs;
    /// These two go by an input's name.
    std::map<std::string, Pin> pins;
    std::map<std::string, NamedShape> shapes;
    /// Pins and bounds, by the name of a dimension.
    DimensionRanges dimensions;
    std::string signature;
    std::vector<std::filesystem::path> opDefinitions;
    bool fold = true;
    /// Declare every input of the file in the result, whether or not an output needs it.
    bool keepInputs = false;
    /// The most nodes that copying functions for their calls, or unrolling, may add; 0 leaves the usual limit.
    int64_t maxNodes = 0;
    /// From a loop's or a conditional's name to names for its values: the leaves of a workspace's `structure`.
    std::map<std::string, std::vector<std::string>> variableNames;
    FitOptions fit;

    bool operator==(const ModelOptions &) const = default;
};

} // namespace switchyard
