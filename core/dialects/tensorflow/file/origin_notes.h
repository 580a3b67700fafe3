#pragma once

// What TensorFlow's files say of who made them and of where their nodes came from, for TensorFlowDetails to tell.

#include "core/dialects/readers.h"
#include "core/dialects/tensorflow/file/file_details.h"

namespace switchyard {

namespace tf {
class GraphDef;
class MetaGraphDef;
} // namespace tf

/// Gives the graph a copy of its details, which may be changed.
TensorFlowDetails &changeDetails(Graph &graph);

/// The tracebacks, and the names that nodes had before TensorFlow's optimiser merged them.
void noteNodeOrigins(const tf::GraphDef &graphDef, const Graph &graph, TensorFlowDetails &details);
/// The version of TensorFlow, the tags and the signatures.
void noteMetaGraph(const tf::MetaGraphDef &metaGraph, ModelFile &model);
/// The tracebacks that a SavedModel may have in a file of their own. The model does not need them, so a damaged file is
/// passed over.
void noteDebugFile(ModelFolder &folder, Graph &graph);

} // namespace switchyard
