#pragma once

// What the peephole rules ask of a node's surroundings. A null value, such as an input that is left out, matches
// nothing.

#include "core/dialects/onnx/passes/rules.h"
#include "core/tensor/exact_casts.h"

namespace switchyard::onnx_rules {

Value inputOf(const Node &node, size_t index);
/// The node that computes it, if that is one of these ops, with an input 0 and one output.
const Node *madeBy(Value value, std::initializer_list<std::string_view> ops);
const Tensor *constantOf(Value value);
/// Whether it is a constant with at least one element, and all are this number. It tells 0.0 from -0.0.
bool isFilledWith(Value value, double number);

/// Integers that are an attribute in older opsets and an input in newer ones. Empty if the node has neither, and
/// nothing if they are computed.
std::optional<Dims> integersOf(const Node &node, size_t input, std::string_view attribute);
/// Makes the constant for such an input.
Value integers(Peephole &at, std::string_view purpose, const Dims &numbers);
/// Another op, in the opset of the node.
OpId opBeside(const Peephole &at, std::string_view name);

/// A Slice with constant arguments, which has as many of each.
struct Slicing {
    Dims starts;
    Dims ends;
    Dims axes;
    Dims steps;
};
std::optional<Slicing> slicingOf(const Node &slice);
/// Nothing if the rank is needed and unknown, or if it is no permutation.
std::optional<Dims> permutationOf(const Node &transpose);

/// Whether the two have the same dimensions in every run.
bool haveSameDims(Value a, Value b);
/// Whether broadcasting `operand` with `x` gives the dimensions of `x` in every run.
bool broadcastsInto(Value operand, Value x);

bool isLossyCast(Value value);
/// Whether it comes from a Dequantize, or goes to a Quantize. Runtimes choose integer kernels by what lies between.
bool isDequantized(Value value);
bool isQuantizedNext(const Peephole &at);

/// Bypasses the node, unless it keeps apart two others that ONNX Runtime's optimiser would then get wrong.
bool bypassIfSafe(Peephole &at, Value same, std::string reason);

} // namespace switchyard::onnx_rules
