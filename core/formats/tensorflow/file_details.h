#pragma once

#include "core/graph/graph.h"

#include <map>

namespace switchyard {

/// What TensorFlow's readers leave for the GraphDef writer.
struct TensorFlowDetails : FileDetails {
    /// The version decides which old ops TensorFlow still accepts, so it is written back as it was.
    int producer = 0;
    int minConsumer = 0;
    /// The serialised FunctionDefs that opaque attributes reach, by name.
    std::map<std::string, std::string> functions;
};

/// Up to this version, TensorFlow reads an empty Placeholder shape as unknown.
inline constexpr int lastLegacyScalarProducer = 21;

/// On an op with no signature inside a function: how the file spelled each output, such as "y:0".
inline constexpr std::string_view outputSpellingsAttribute = "_switchyard_output_spellings";

} // namespace switchyard
