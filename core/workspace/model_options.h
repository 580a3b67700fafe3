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

    bool operator==(const ModelOptions &) const = default;
};

} // namespace switchyard
