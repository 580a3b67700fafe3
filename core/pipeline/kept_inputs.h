#pragma once

#include "core/dialects/model_file.h"

namespace switchyard {

/// Marks the inputs of `before` so that no pass removes them. Of a SavedModel, only the signature's count.
void keepInputs(Graph &before, const ModelFile &file);

/// A warning that names each of those inputs that `result` lacks, other than the pinned. Empty if it has them all.
Diagnostics warnOfDroppedInputs(const Graph &before, const ModelFile &file, const Graph &result);

} // namespace switchyard
