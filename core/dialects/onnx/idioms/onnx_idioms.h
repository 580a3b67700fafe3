#pragma once

#include "core/ops/idioms.h"

namespace switchyard {

const Idioms &onnxIdioms();

std::optional<Hazards> onnxHazardsOf(const Node &node);

} // namespace switchyard
