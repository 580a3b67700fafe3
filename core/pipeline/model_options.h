#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace switchyard {

/// The options of every command that takes a model, as the user spelled them.
struct ModelOptions {
    std::vector<std::string> outputs;
    /// Tensors at which to cut the graph.
    std::vector<std::string> inputs;
    /// From an input's name to its value as JSON text.
    std::map<std::string, std::string> pins;
    /// From an input's name to a shape such as "1,?,3".
    std::map<std::string, std::string> shapes;
    std::string signature;
    std::vector<std::filesystem::path> opDefinitions;
    bool fold = true;
    /// Declare every input of the file in the result, whether or not an output needs it.
    bool keepInputs = false;
    /// The most nodes that copying functions for their calls may add; 0 leaves the reader's own limit.
    int64_t maxNodes = 0;
    /// From a loop's or a conditional's name to names for its values: the leaves of a workspace's `structure`.
    std::map<std::string, std::vector<std::string>> variableNames;

    bool operator==(const ModelOptions &) const = default;
};

} // namespace switchyard
