#pragma once

#include "core/dialects/tflite/file/model_data.h"

namespace switchyard::tflite {

/// Gives a node the op and the attributes of an operator that calls no subgraph. Its inputs and outputs are set
/// already. Throws Error if they do not suit the op.
void defineNode(Node &node, const OperatorData &op, const SubgraphData &subgraph);

} // namespace switchyard::tflite
