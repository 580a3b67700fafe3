#pragma once

#include "core/dialects/onnx/building/terms.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/ops/sizes/value_sizes.h"

namespace switchyard::opsets {

using namespace lowering;

/// One node on its way to another opset. A rule changes its attributes and its inputs, or replaces it. The terms that
/// a rule builds are of the newest opset, and are restated in their turn.
///
/// A rule that cannot keep the node's meaning throws an Error whose cause follows "because". The model stays as it was
/// until commit().
class Restatement {
public:
    /// `analysed` is the same node in a copy of the graph that has the symbolic sizes.
    Restatement(const Node &original, const Node &analysed, Tensors knownInputs);

    /// With the op and the attributes that it has so far. Its inputs are still the original's.
    Node node;

    int inputCount() const { return static_cast<int>(m_inputs.size()); }
    /// Null if the input is left out.
    Term operator[](int index) const { return index < inputCount() ? m_inputs[index] : Term(); }
    /// The same, but as a constant if its value is known, so that what is computed from it folds.
    Term folded(int index);
    /// No tensor unless the input is there and its value is known.
    Tensor known(int index) const;
    /// Empty if the input is left out. Throws Error if it is computed.
    Dims constantInts(int index, std::string_view what) const;
    /// Of one of the original's inputs.
    ValueSizes sizes(int index) const { return sizesOf(m_analysed.inputs[index]); }

    Term constant(Tensor value) { return m_builder.constant(std::move(value)); }
    /// A null term leaves the input out.
    void setInput(int index, Term term);
    /// Removes an attribute that has this value. With any other it stays, and an opset that lacks it refuses the node.
    void dropDefault(std::string_view name, const Attribute &value);

    /// Builds the node as it now stands, for a rule that goes on from its outputs.
    Terms apply();
    void replaceWith(Terms outputs) { m_outputs = std::move(outputs); }
    bool isReplaced() const { return !m_outputs.empty(); }

    /// Makes the change to `original`, and returns the nodes that were added.
    std::vector<NodeId> commit(Graph &graph, GraphEdit &edit, Node &original);

private:
    const Node &m_analysed;
    /// By the id of an input of the piece.
    Tensors m_known;
    Graph m_piece{onnxDialect()};
    Diagnostics m_warnings;
    Builder m_builder{m_piece, m_warnings};
    Terms m_inputs;
    Terms m_outputs;
};

} // namespace switchyard::opsets
