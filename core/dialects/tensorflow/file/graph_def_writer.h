#pragma once

#include "core/graph/graph.h"
#include "core/io/file_content.h"

#include <functional>

namespace switchyard {

/// Takes a file's bytes, piece by piece.
using ByteSink = std::function<void(std::string_view)>;

/// Writes a TensorFlow graph, with a function for each region. Returns a warning for anything that is lost.
///
/// Each input is a node of the name that it has in `graph.inputs`, and each output is the tensor that its name
/// spells ("key" spells "key:0"). A named result of an If, a Case or a While in the root keeps its name too.
/// The last node lists the outputs, for our own reader.
/// Large binary weights go to the sink straight from their tensors. Throws Error.
Diagnostics writeGraphDef(const Graph &graph, Encoding encoding, const ByteSink &sink);

} // namespace switchyard
