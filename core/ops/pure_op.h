#pragma once

// What the pure ops of TensorFlow and of ONNX share: pieces of type rules, and of kernels.

#include "core/ops/registry.h"
#include "core/tensor/axes.h"
#include "core/tensor/cast.h"
#include "core/tensor/elementwise.h"
#include "core/tensor/fail.h"

namespace switchyard {

using TypeRule = std::function<void(InferCall &)>;
using Kernel = std::function<void(KernelCall &)>;

/// A type rule or a kernel on its way into the registry. A lambda that captures nothing is passed on as a plain
/// pointer, since hundreds of kinds of std::function would be slow to compile.
template <class Call>
struct Callback {
    template <class Function>
    Callback(Function given)
        : function(std::conditional_t<std::is_convertible_v<Function, void (*)(Call &)>, void (*)(Call &), Function>(
              std::move(given)))
    {
    }

    std::function<void(Call &)> function;
};

inline constexpr InputRange firstInput = {0, 1};
inline constexpr InputRange secondInput = {1, 2};
inline constexpr InputRange allInputs = {0, 0};

Dims toDims(std::span<const int64_t> values);

/// The elements of an integer input, if all are known.
std::optional<Dims> knownInts(const InferCall &call, int index);
std::optional<int64_t> knownInt(const InferCall &call, int index);
/// A size that a scalar input gives, or unknownDim.
int64_t dimFromValue(const InferCall &call, int index);
/// The number of elements of an input, or unknownDim.
int64_t sizeOf(const InferCall &call, int index);
/// The dimensions of an input that must have this rank.
Dims dimsAtRank(const InferCall &call, int index, int rank);
/// Whether the ranks of the first `count` inputs are known.
bool haveRanks(const InferCall &call, int count);

/// What holds if the inputs from `first` up to `end` must have one shape.
Shape commonShape(const InferCall &call, int first, int end);
/// The shape of those inputs once concatenated.
Shape concatShape(const InferCall &call, int first, int end, std::optional<int64_t> axis);
/// The result of a reshape, where an unknown dimension in `wanted` is either -1 or not known.
Shape reshapedShape(const Shape &shape, const Shape &wanted);
/// The result of a reduction over the axes in input 1, when those are not known.
Shape shapeReducedSomehow(const InferCall &call, bool keepDims);

/// Sets the shapes of the first outputs.
void setShapes(InferCall &call, std::initializer_list<Dims> shapes);

// Rules that set the shape of output 0.
void inferSameShape(InferCall &call);
void inferSameRank(InferCall &call);
void inferScalar(InferCall &call);
void inferUnknownVector(InferCall &call);
/// Of all the inputs.
void inferBroadcast(InferCall &call);
/// Input 1 holds the multiples.
void inferTile(InferCall &call);
void inferRange(InferCall &call);
void inferEinsum(InferCall &call);
/// Sets every output.
void inferDeterminant(InferCall &call);

/// The inputs from `first` up to `end`.
Tensors inputsOf(const KernelCall &call, int first, int end);
/// Throws Error unless there is a value for each output.
void setOutputs(KernelCall &call, Tensors values);
/// The integers in an input that must be a vector.
Dims vectorOf(const KernelCall &call, int index);
/// An input that must have one element, as a scalar.
Tensor scalarInput(const KernelCall &call, int index);
/// A vector of Int32 or Int64. Throws Error if a value does not fit.
Tensor intVector(DType dtype, const Dims &values);

Kernel unaryKernel(math::Unary op);
Kernel binaryKernel(math::Binary op);
/// Combines any number of inputs, from left to right.
Kernel foldingKernel(math::Binary op);
void passInputOn(KernelCall &call);
void evaluateEinsum(KernelCall &call);

} // namespace switchyard
