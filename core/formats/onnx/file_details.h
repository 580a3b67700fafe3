#pragma once

#include "core/graph/graph.h"

#include <map>

namespace switchyard {

/// What the ONNX reader leaves for the writer.
struct OnnxDetails : FileDetails {
    /// The serialised ModelProto without its graph and functions: versions, opsets and metadata.
    std::string header;
    std::string graphName;
    /// The serialised TypeProto of each input and output of a graph or subgraph, by name. They say what a ValueType
    /// cannot: the names of dimensions, optionals and maps. It is "" for a name that has two types.
    std::map<std::string, std::string> declaredTypes;
    /// If so, a Variant need not be a sequence.
    bool hasOptionalsOrMaps = false;
};

} // namespace switchyard
