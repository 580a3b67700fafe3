#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// For a runtime with loops but no sequences, marks the ops of each list that would be lowered to one. Flattening can
/// often take such a list out before lowering, but seldom after.
///
/// Needs:  inferred types.
/// Gives:  only marks, so it returns false.
/// Cost:   linear.
bool markSequences(Graph &graph, PassContext &context);

} // namespace switchyard
