#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace switchyard {

/// What the user asks of the stage `fitted`, and of lowering to ONNX.
struct FitOptions {
    /// The name of a runtime that we know, or the path of a JSON file that describes one. "" is ONNX Runtime.
    std::string target;
    /// The most trips that a loop is assumed to make, by its name. "" stands for each loop whose count is not known.
    std::map<std::string, int64_t> maxTrips;
    /// The branch that a conditional is assumed to take, by its name: "then", "else" or a case's number.
    std::map<std::string, std::string> takes;
    /// Whether each variable that the model writes becomes an input and an output.
    bool stateAsIo = false;
    /// Whether a recurrent layer's loop becomes one ONNX op.
    bool fuse = true;
    /// The ONNX opset to write; 0 leaves that to the target, and else to the model.
    int opset = 0;

    bool operator==(const FitOptions &) const = default;
};

} // namespace switchyard
