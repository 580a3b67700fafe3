#pragma once

#include "core/diagram/folding.h"

namespace switchyard::diagram {

/// A part of the model that its author named: a name scope, or a module of PyTorch.
struct Module {
    /// The root, which is 0, is its own parent.
    int parent = 0;
    int depth = 0;
    /// Within its parent, such as "layers.0" or "self_attn".
    std::string name;
    /// Such as "LlamaAttention"; "" if the file does not say.
    std::string className;
    /// An ancestor, chosen so that any other is a logarithmic number of jumps and parents away (Myers, 1983).
    int jump = 0;
};

struct Modules {
    std::vector<Module> all;
    /// By node id, for the nodes that have a card.
    std::vector<int> ofNode;

    /// The innermost module that holds both.
    int common(int a, int b) const;
    /// The child of `outer` that is or holds `inner`; `outer` itself if there is none.
    int childTowards(int outer, int inner) const;
    /// The names from below `outer` down to `inner`, with slashes between.
    std::string path(int outer, int inner) const;
};

/// Gives each node the module that the file's metadata, its name or its value's name tells. If few have one, the names
/// of weights are asked too. A node with none goes with its neighbours, and one that an optimiser left in the first of
/// several like modules that use it moves out to their parent. `nodes` are in program order.
Modules findModules(const Graph &graph, const std::vector<Node *> &nodes, const Folding &folding);

/// A name less the number that tells it from its like: "layer" for "layer.3", "conv_relu" for "conv_12_relu".
std::string stemOf(std::string_view name);

} // namespace switchyard::diagram
