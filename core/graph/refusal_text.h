#pragma once

#include "core/graph/rewrite.h"

namespace switchyard {

/// The refusal that an error stands for.
Refusal refusalOf(const Node &node, const Error &error);

/// As describeRefusals(), but for nodes that a runtime or an opset does not take.
Diagnostic describeMisfits(const std::vector<Refusal> &refusals);

} // namespace switchyard
