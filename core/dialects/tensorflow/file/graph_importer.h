#pragma once

#include "core/dialects/model_file.h"
#include "core/dialects/tensorflow/file/messages.h"

namespace switchyard {

/// Makes the graph of a parsed GraphDef, with a region for each use of a function, and no results.
///
/// `ops` are the signatures that came with it. Throws Error or Cancelled.
ModelFile importGraphDef(const tf::GraphDef &graphDef, const tf::OpList &ops, const MessageParser &parser,
                         const ReadOptions &options);

} // namespace switchyard
