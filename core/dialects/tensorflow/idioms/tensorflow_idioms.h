#pragma once

#include "core/ops/idioms.h"

namespace switchyard {

const Idioms &tensorFlowIdioms();

std::optional<Hazards> tensorFlowHazardsOf(const Node &node);

} // namespace switchyard
