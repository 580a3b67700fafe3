#pragma once

#include "core/graph/node.h"

namespace switchyard {

class RunContext;

/// One evaluation of a node. A kernel sets every output, or throws Error with the cause alone: its caller adds the
/// node, the iteration and the input shapes.
class KernelCall {
public:
    KernelCall(const Node &node, std::span<const Tensor *const> inputs, std::span<Tensor> outputs, RunContext *context)
        : m_node(node), m_inputs(inputs), m_outputs(outputs), m_context(context)
    {
    }

    const Node &node() const { return m_node; }

    template <class T>
    const T &attribute(std::string_view name) const
    {
        return m_node.attribute<T>(name);
    }

    int inputCount() const { return static_cast<int>(m_inputs.size()); }
    /// False for an optional input that is left out.
    bool hasInput(int index) const { return index >= 0 && index < inputCount() && m_inputs[index]; }

    const Tensor &input(int index) const
    {
        if (!hasInput(index))
            throw Error("Input " + std::to_string(index) + " is missing.");
        return *m_inputs[index];
    }

    int outputCount() const { return static_cast<int>(m_outputs.size()); }

    /// Ignored if the node leaves that optional output out.
    void setOutput(int index, Tensor value)
    {
        if (index < outputCount())
            m_outputs[index] = std::move(value);
    }

    /// The state of the run. Throws Error while folding, where there is none.
    RunContext &context() const
    {
        if (!m_context)
            throw Error("This op can only be evaluated during a run.");
        return *m_context;
    }

private:
    const Node &m_node;
    std::span<const Tensor *const> m_inputs;
    std::span<Tensor> m_outputs;
    RunContext *m_context;
};

} // namespace switchyard
