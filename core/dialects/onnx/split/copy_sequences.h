#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// Makes each sequence that a step gives a copy, from opset 14, before which ONNX has no way to make one.
///
/// In ONNX Runtime 1.24 the items of a sequence that comes out share the memory of the Python arrays that went in, but
/// do not keep those alive. So a host that replaces NAME with NAME_next would read freed memory. An Identity copies the
/// items, and inside an If it is safe from the optimiser.
void copySequenceOutputs(Graph &step);

} // namespace switchyard
