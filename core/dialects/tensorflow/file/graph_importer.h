#pragma once

#include "core/dialects/model_file.h"
#include "core/dialects/tensorflow/file/messages.h"

#include <map>

namespace switchyard {

/// Makes the graph of a parsed GraphDef, with a region for each use of a function, and no results.
///
/// `ops` are the signatures that came with it. An input that names nothing, and a node that does not fit its
/// signature, are listed as faults. Throws Error or Cancelled.
ModelFile importGraphDef(const tf::GraphDef &graphDef, const tf::OpList &ops, const MessageParser &parser,
                         const ReadOptions &options);

/// Makes each For a While with the same name, body and outputs. Its counter is one more loop variable, the last.
/// An Assert refuses a step that leads away from the limit, as For does.
void restateForLoops(Graph &graph);

/// Restates the ops that the TensorFlow.js converter invents, or bends, in TensorFlow's own. The last node of each
/// keeps the name. Throws Error.
void splitFusedOps(tf::GraphDef &graphDef);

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
