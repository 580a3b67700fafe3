#pragma once

#include "core/dialects/onnx/building/terms.h"
#include "core/exec/expansion.h"

namespace switchyard::lowering {

/// What the definition of an op by expansion is given. A definition that cannot serve throws Error.
class ExpansionCall {
public:
    explicit ExpansionCall(Expansion &expansion);

    const Node &node() const { return m_expansion.node; }
    /// An input; null if the node leaves it out.
    Term operator[](int index) const { return index < std::ssize(m_inputs) ? m_inputs[index] : Term(); }
    /// These two throw Error unless the input is there, and its value is known. In a run every value is.
    Term input(int index) const;
    const Tensor &constant(int index) const;
    /// No tensor unless the input is there and its value is known.
    Tensor known(int index) const { return (*this)[index] ? m_expansion.knownInputs[index] : Tensor(); }

    /// Those past the node's last output are dropped.
    void setOutputs(const Terms &outputs);

private:
    Expansion &m_expansion;
    Diagnostics m_warnings;
    Builder m_builder;
    Terms m_inputs;
};

/// An op without state, from a lambda that captures nothing, takes an ExpansionCall and returns a Term or Terms.
template <class Definition>
Op expandedOp(OpId id, Category category, Definition)
{
    const auto expand = [](Expansion &expansion) {
        ExpansionCall call(expansion);
        call.setOutputs({Definition()(call)});
    };
    return {
        .id = id, .category = category, .infer = inferByExpansion, .evaluate = evaluateByExpansion, .expand = expand};
}

} // namespace switchyard::lowering
