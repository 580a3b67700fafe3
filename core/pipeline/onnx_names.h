#pragma once

#include "core/pipeline/conversion.h"

namespace switchyard {

/// A copy of a stage with "x" as "x:0", which is how ONNX models made from TensorFlow's name a tensor. The keys of a
/// signature stay as they are, and so do the inputs and outputs that a pass added.
Graph withOnnxNames(const Conversion &conversion, Stage stage, Diagnostics &warnings);

} // namespace switchyard
