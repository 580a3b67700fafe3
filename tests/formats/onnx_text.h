#pragma once

#include <onnx/defs/parser.h>

// Models in ONNX's own syntax.

namespace switchyard::test {

inline const std::string functionHeader = R"(<domain: "local", opset_import: ["" : 16, "local" : 1]>)";

inline onnx::ModelProto parsed(const std::string &text, int irVersion = 8, int opset = 16)
{
    const std::string header = "<ir_version: " + std::to_string(irVersion)
                               + ", opset_import: [\"\" : " + std::to_string(opset) + ", \"local\" : 1]>";
    onnx::ModelProto model;
    if (const auto status = onnx::OnnxParser::Parse(model, (header + text).c_str()); !status.IsOK())
        throw std::runtime_error(status.ErrorMessage());
    return model;
}

} // namespace switchyard::test
