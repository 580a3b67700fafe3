#pragma once

#include "core/passes/pass.h"

namespace switchyard::tflite {

/// On a fused recurrent op: the names of the tensors that hold its states, in the order of its inputs.
inline constexpr std::string_view stateNamesAttribute = "_switchyard_state_names";

/// A fused recurrent op reads its states from constants, and so acts as in the first call after loading. If state is to
/// be exposed, this makes each a variable that the op reads and writes. Otherwise it warns that calls do not continue.
///
/// Needs:  those ops in the root.
/// Gives:  the same outputs in a first call.
bool bindRecurrentState(Graph &graph, PassContext &context);

} // namespace switchyard::tflite
