#pragma once

#include "core/graph/graph.h"

#include <map>

namespace switchyard {

/// From what users call a tensor to its name in the graph, such as "dense/Softmax:0".
using TensorsByKey = std::map<std::string, std::string>;

/// Makes the tensors the root's results. Both throw Error if the graph has no such tensor.
void setOutputs(Graph &graph, const TensorsByKey &outputs);

/// Names the inputs, and puts them first. A tensor that is computed gives way to a new Placeholder.
void setInputs(Graph &graph, const TensorsByKey &inputs);

/// Makes these tensors the outputs, in this order. Returns false, and changes nothing, if the graph has been edited
/// since they were listed: one is gone, or there are nodes that none of them needs.
bool setListedOutputs(Graph &graph, const std::vector<std::string> &names);

} // namespace switchyard
