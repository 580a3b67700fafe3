#pragma once

#include "core/support/unique_names.h"

#include <switchyard/onnx.pb.h>

namespace switchyard {

/// An If or a Loop needs an output, and before opset 11 a Loop needs a carried value. Where pruning has left none,
/// this passes a zero through the node.
void addFillers(onnx::ModelProto &model, int opset, UniqueNames &valueNames, UniqueNames &nodeNames);

} // namespace switchyard
