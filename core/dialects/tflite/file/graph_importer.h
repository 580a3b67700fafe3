#pragma once

#include "core/dialects/model_file.h"
#include "core/dialects/tflite/file/model_data.h"

namespace switchyard::tflite {

/// A graph with one subgraph as its root, and a copy of each that it calls. Its inputs and outputs are those of the
/// signature, and its variables and tables have no values yet.
///
/// An operator that cannot be is a fault. Throws Error if subgraphs call each other in a circle, or copy too much.
ModelFile importGraph(const ModelData &data, const SignatureData &signature, int64_t maxNodes);

/// The signature of a subgraph that has none, in which tensors go by their own names.
SignatureData plainSignature(const ModelData &data, int subgraph);

} // namespace switchyard::tflite
