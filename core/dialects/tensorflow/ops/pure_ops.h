#pragma once

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/pure_op.h"
#include "core/tensor/indexing.h"

/// The families of TensorFlow's pure ops.
namespace switchyard::tensorflow_ops {

using namespace math;

/// A type rule or a kernel. For an op with one output, it may return that output's shape or value.
template <class Call>
struct Computation {
    Computation() = default;

    template <class Function, class Result = std::invoke_result_t<Function, Call &>>
    Computation(Function given)
    {
        // As in Callback, a plain pointer keeps the kinds of std::function few.
        using Pointer = Result (*)(Call &);
        const std::conditional_t<std::is_convertible_v<Function, Pointer>, Pointer, Function> plain = given;
        if constexpr (std::is_void_v<Result>)
            function = plain;
        else
            function = settingOutput(plain);
    }

    template <class Function>
    static std::function<void(Call &)> settingOutput(Function given)
    {
        if constexpr (std::is_same_v<Call, InferCall>)
            return [given](Call &call) { call.setShape(0, given(call)); };
        else
            return [given](Call &call) { call.setOutput(0, given(call)); };
    }

    std::function<void(Call &)> function;
};

/// Adds ops that have all in common but their type rules and kernels.
class Family {
public:
    Family(OpRegistry &ops, Op traits) : m_ops(ops), m_traits(std::move(traits)) {}
    Family(OpRegistry &ops, Category category) : Family(ops, {.category = category}) {}

    /// The family's ops that only copy elements of these inputs.
    Family copying(InputRange inputs) const;
    void add(OpNames names, const Computation<InferCall> &infer, const Computation<KernelCall> &evaluate) const;

private:
    OpRegistry &m_ops;
    Op m_traits;
};

/// Whether the attribute "data_format" puts the channels right after the batch.
bool hasChannelsFirst(const Node &node);

/// The type rule of Sum and its kin.
void inferReduction(InferCall &call);
/// Whether its axes are Range(0, Rank(x), 1), which is how all the axes of an unknown rank are spelled.
bool reducesAllAxes(const Node &node);

/// The type rule of an op whose output's dimensions follow from those of input 0.
TypeRule inferFromDims(Dims (*rule)(const Dims &));
void inferSameType(InferCall &call);
void inferTwoVectors(InferCall &call);
void inferResize(InferCall &call);

/// That of an op which is given the shape of its output.
template <int input>
Shape inferSpelledBy(InferCall &call)
{
    return call.shapeFromValue(input);
}

/// Counts the values of an input, or sums the weights that come two inputs later, in the last axis of `resultDims`.
/// Each row of the result takes the values from one of `splits` up to the next.
Tensor countIntoBins(const KernelCall &call, int input, const Dims &resultDims, const Dims &splits);

/// The row splits in the first `count` inputs, which must fit each other and the values in the next.
std::vector<Dims> splitsOf(const KernelCall &call, int count);

/// A vector of the numbers that the texts spell; no tensor if TensorFlow does not parse this dtype. Throws what
/// `refuse` makes of the place of a text that is no number, and of its printable beginning.
Tensor parseNumbers(std::span<const std::string> texts, DType dtype,
                    const std::function<Error(size_t, const std::string &)> &refuse);

// GatherNd and the ScatterNd family can be told by "bad_indices_policy" to pass over coordinates outside the tensor.
bool ignoresBadIndices(const Node &node);
/// As math::gatherNd(). Coordinates that are ignored read as zeros.
Tensor gatherNdByPolicy(const Node &node, const Tensor &x, const Tensor &indices);
/// As math::scatterNd(). The updates of coordinates that are ignored are dropped.
Tensor scatterNdByPolicy(const Node &node, const Tensor &x, const Tensor &indices, const Tensor &updates,
                         Combiner combiner);

void addElementwiseOps(OpRegistry &ops);
void addReductionOps(OpRegistry &ops);
void addShapeOps(OpRegistry &ops);
void addIndexOps(OpRegistry &ops);
void addMatrixOps(OpRegistry &ops);
void addWindowOps(OpRegistry &ops);
void addLayerOps(OpRegistry &ops);
void addLayoutOps(OpRegistry &ops);
void addSearchOps(OpRegistry &ops);
void addSparseOps(OpRegistry &ops);
void addRaggedOps(OpRegistry &ops);
void addSignalOps(OpRegistry &ops);
void addStringOps(OpRegistry &ops);
void addHashOps(OpRegistry &ops);
void addUnicodeOps(OpRegistry &ops);
// These three are in expansions/.
void addImageOps(OpRegistry &ops);
void addQuantizingOps(OpRegistry &ops);
void addSetOps(OpRegistry &ops);
/// Describes ops that have all been added.
void addMeanings(OpRegistry &ops);
void addSizeRules(OpRegistry &ops);

} // namespace switchyard::tensorflow_ops
