#pragma once

#include "core/graph/graph.h"
#include "core/graph/rewrite.h"

namespace switchyard {

/// An Input node of the graph's dialect that is in no region yet.
Node &makeInput(Graph &graph, const std::string &name, const ValueType &type);

/// True of "x" and "x:0".
bool spellSameTensor(const std::string &a, const std::string &b);

// Choosing a graph's outputs and inputs by name. Each throws an Error that suggests the nearest name.

/// An output's key, or a tensor of the root: "add", "split:1".
Value findTensor(const Graph &graph, const std::string &name);

GraphInput &findInput(Graph &graph, const std::string &name);

void chooseOutputs(Graph &graph, const std::vector<std::string> &names);

/// The graph's ends, less what saves, initialises, summarises or trains, and less the loose ends of conds and loops.
void chooseDefaultOutputs(Graph &graph);

/// Makes each tensor an input; one that is already loses a default that is computed. Needs inferred types.
void cutAtInputs(Graph &graph, const std::vector<std::string> &names, Diagnostics &warnings);

/// `text` is such as "1,?,3". It must agree with what the model declares.
void pinShape(GraphInput &input, const std::string &text);

/// Replaces each pinned input with a constant.
void applyPins(Graph &graph, PassReport &report);

} // namespace switchyard
