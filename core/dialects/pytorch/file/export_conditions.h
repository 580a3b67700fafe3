#pragma once

#include "core/dialects/model_file.h"
#include "core/dialects/pytorch/file/archive.h"
#include "core/graph/input_conditions.h"
#include "core/passes/pass.h"

namespace switchyard::pytorch {

/// What PyTorch's own module checks of its inputs' sizes: their ranges, the equalities that their symbols imply, and
/// the guards. Also gives the model its declared ranges, and a warning if a guard cannot be read.
std::vector<InputCondition> readExportConditions(const Json &program, ModelFile &model);

/// Changes nothing. Warns of the conditions on open sizes that the shapes of an ONNX model's inputs cannot state.
bool warnOfUnstatedConditions(Graph &graph, PassContext &context);

} // namespace switchyard::pytorch
