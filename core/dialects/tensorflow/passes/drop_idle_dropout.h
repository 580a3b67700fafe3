#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// Drops each tf.nn.dropout that keeps everything, as one does once its rate is pinned to 0 or its keep_prob to 1. It
/// has no op of its own, and TensorFlow has spelled it in three ways, where `u` is uniform in [0, 1):
///
///     x / keep_prob * floor(keep_prob + u)        x * scale * cast(u >= rate)        where(u >= rate, x * scale, 0)
///
/// Needs:  folded constants, so it may take a second round. It does nothing if folding is off.
bool dropIdleDropout(Graph &graph, PassContext &context);

} // namespace switchyard
