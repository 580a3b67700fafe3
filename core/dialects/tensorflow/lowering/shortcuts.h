#pragma once

#include "core/dialects/onnx/building/onnx_builder.h"

namespace switchyard::lowering {

/// Marks a Cast of int64 sizes that loses nothing.
inline constexpr std::string_view fitsMark = "_switchyard_fits";
/// Marks a Transpose that only takes an image from ONNX's layout back to TensorFlow's.
inline constexpr std::string_view layoutMark = "_switchyard_layout";

/// Gives the op's results in a tidier way, or nothing if it knows none.
///
/// Ops that undo each other go. An op on values that were only just cast or transposed, as marked above, is applied
/// to what they were before, so that the Cast or Transpose moves on until it meets its inverse.
Terms takeShortcut(const Application &application);

} // namespace switchyard::lowering
