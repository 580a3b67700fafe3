#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// What is known of a value's elements before a run: all of them, some or none.
struct KnownValue {
    /// No tensor if nothing is known.
    Tensor elements;
    /// If only some are known, a Bool tensor of the same shape that says which.
    Tensor mask;

    const Tensor *constant() const { return elements && !mask ? &elements : nullptr; }
};

/// One use of a type rule. The outputs come with unknown shapes and, for a TensorFlow op, the signature's dtypes.
///
/// Folding trusts a rule, so it must claim only what holds in every run that succeeds. If the inputs cannot
/// work it may throw Error, and the shapes then stay unknown: the node may be in a branch that never runs.
class InferCall {
public:
    InferCall(Node &node, std::span<const KnownValue *const> inputs, std::span<KnownValue> outputs)
        : m_node(node), m_inputs(inputs), m_outputs(outputs)
    {
    }

    const Node &node() const { return m_node; }

    template <class T>
    const T &attribute(std::string_view name) const
    {
        return m_node.attribute<T>(name);
    }

    int inputCount() const { return static_cast<int>(m_node.inputs.size()); }
    bool hasInput(int index) const { return index >= 0 && index < inputCount() && m_node.inputs[index]; }
    const ValueType &type(int index) const;
    const Shape &shape(int index) const { return type(index).shape; }
    DType dtype(int index) const { return type(index).dtype; }

    /// Null unless all of the input's elements are known.
    const Tensor *constant(int index) const;
    /// The elements of an integer input whose size is known and small, each if it is known.
    std::optional<std::vector<std::optional<int64_t>>> partialInts(int index) const;
    /// The shape that an integer vector spells. Unknown and negative elements give unknown dimensions, and a
    /// scalar gives an unknown rank.
    Shape shapeFromValue(int index) const;

    int outputCount() const { return m_node.outputCount(); }
    /// Setting an optional output that the node leaves out has no effect.
    ValueType &output(int index) { return index < outputCount() ? m_node.outputs[index] : m_unused; }
    void setShape(int index, Shape shape) { output(index).shape = std::move(shape); }

    /// For ops such as Size and Rank, whose value follows from the input's type.
    void setValue(int index, Tensor value);
    /// For Shape: the output, whose dtype is set already, is a vector of these dimensions, perhaps unknown ones.
    void setValueToDims(int index, const Dims &dims);

private:
    Node &m_node;
    std::span<const KnownValue *const> m_inputs;
    std::span<KnownValue> m_outputs;
    ValueType m_unused;
};

} // namespace switchyard
