#pragma once

#include "core/dialects/tensorflow/recurrent/cell.h"
#include "core/dialects/tensorflow/recurrent/knowledge.h"
#include "core/graph/graph_edit.h"
#include "core/passes/pass.h"

namespace switchyard::recurrent {

/// What the fusing of one graph shares.
struct Fusion {
    Graph &graph;
    PassContext &context;
    Knowledge knowledge{graph};
    GraphEdit edit{graph};

    /// Throws NoMatch if the runtime lacks the cell's op.
    void requireInRuntime(const Cell &cell) const;
};

/// Puts Recurrence nodes, and TensorFlow's ops around them, in the place of one node. Whoever makes one has found the
/// match already, since no edit can be taken back.
class LayerWriter {
public:
    LayerWriter(Fusion &fusion, Node &replaced);

    Value op(std::string_view name, const Values &inputs, Attributes attributes = {});
    Value constant(Tensor value);
    Value integer(int32_t number) { return constant(Tensor::scalar(number)); }
    Value cast(Value value, DType dtype);
    /// Between [time, batch, features] and [batch, time, features].
    Value swapped(Value value);
    /// Side by side in the last axis.
    Value joined(Values parts);

    struct Arguments {
        Value x;
        /// Null for zeros.
        Values first;
        Value lengths;
        bool backwards = false;
        bool broadcasts = false;
    };

    /// Gives the hidden state of every step, then the last states.
    Values layer(const Cell &cell, const Arguments &arguments);

    /// Replaces a node with one output that read an output of the replaced node. `make` may add nodes before it.
    void replaceReader(const Node &reader, const std::function<Value()> &make);
    /// Removes the replaced node and records the rewrite. `what` is as in "While".
    void finish(std::string_view what, std::string reason);

private:
    Node &add(Node &node);

    Fusion &m_fusion;
    Node &m_replaced;
    const Node *m_anchor;
    std::vector<Node *> m_layers;
    Rewrite m_rewrite;
};

// Each of these replaces one node, or throws NoMatch or Error before it has changed anything.

void fuseLoop(Fusion &fusion, Node &loop);
void fuseBlockLstm(Fusion &fusion, Node &node);
void fuseCudnnRnn(Fusion &fusion, Node &node);

} // namespace switchyard::recurrent
