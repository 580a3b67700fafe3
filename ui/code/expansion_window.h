#pragma once

#include "core/graph/graph.h"

class QWidget;

namespace switchyard::ui {

/// Opens a window of its own on what a node of `graph` computes. `inputs` is as ExpansionCode takes it.
void showExpansion(QWidget *parent, std::shared_ptr<const Graph> graph, const Node &node, Tensors inputs);

} // namespace switchyard::ui
