#pragma once

#include "core/graph/graph.h"

namespace switchyard::test {

/// One call of a TensorFlow kernel, as tests/generators/kernel_rows.py recorded it.
struct KernelRow {
    /// The op and the place in its file, such as "Add tensorflow.jsonl:12".
    std::string name;
    std::string op;
    Attributes attributes;
    Tensors inputs;
    /// Outputs at the end that are mere scratch space are left out.
    Tensors outputs;
    bool fails = false;
    /// TensorFlow's inference leaves a dimension unknown, even given the values of the integer inputs.
    bool open = false;
};

const std::vector<KernelRow> &kernelRows();

/// A graph of that one op, with a placeholder of the full shape for each input, named "input0" and so on.
Graph graphOf(const KernelRow &row);

/// What sets `actual` apart from `expected`, or "". Floats may differ by as much as their rounding explains.
std::string differenceFrom(const Tensor &expected, const Tensor &actual);

} // namespace switchyard::test
