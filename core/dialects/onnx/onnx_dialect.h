#pragma once

#include "core/ops/dialect.h"

namespace switchyard {

inline constexpr std::string_view onnxDomain = "ai.onnx";

/// The last opset that each of our ONNX definitions was checked against. Before raising it, read the new opset's
/// changes, and have its node tests pass in tests/interop/onnx_node_tests.py.
inline constexpr int lastCheckedOpset = 25;

const Dialect &onnxDialect();

inline OpId onnxOp(std::string_view name, int opset)
{
    return {onnxDomain, name, opset};
}

inline bool isOnnxOp(const Node &node, std::string_view name)
{
    return node.op.name() == name && node.op.domain() == onnxDomain;
}

} // namespace switchyard
