#pragma once

#include "core/graph/graph.h"

namespace switchyard::test {

/// One call of a kernel, as kernel_rows.py or onnx_rows.py in tests/generators recorded it.
struct KernelRow {
    /// The op and the place in its file, such as "Add tensorflow.jsonl:12".
    std::string name;
    std::string op;
    /// Of an ONNX op.
    std::string domain;
    /// 0 for an op of TensorFlow.
    int opset = 0;
    Attributes attributes;
    Tensors inputs;
    /// Outputs at the end that are mere scratch space are left out. One that the runtime does not fill is no tensor.
    Tensors outputs;
    bool fails = false;
    /// The framework's inference leaves a dimension unknown, even given the values of the integer inputs.
    bool open = false;
};

/// Those of TensorFlow.
const std::vector<KernelRow> &kernelRows();
const std::vector<KernelRow> &onnxKernelRows();
/// Those of ONNX Runtime's own ops.
const std::vector<KernelRow> &contribKernelRows();

/// A graph of that one op, with an input of the full shape for each tensor, named "input0" and so on.
Graph graphOf(const KernelRow &row);

/// What sets `actual` apart from `expected`, or "". Floats may differ by as much as their rounding explains.
std::string differenceFrom(const Tensor &expected, const Tensor &actual, double floatTolerance = 1e-5);

} // namespace switchyard::test
