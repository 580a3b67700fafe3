#pragma once

#include "core/ops/registry.h"

namespace switchyard {

/// The domain of ONNX Runtime's own ops, which it calls contrib ops.
inline constexpr std::string_view microsoftDomain = "com.microsoft";

/// Adds those, and the few that it puts in ONNX's domain. None is ever folded: a runtime picks its kernels by them, and
/// folding would turn quantised weights into floats.
///
/// It comes after the standard ops have been described, since some share a name with one of those.
void addContribOps(OpRegistry &ops);

/// Whether that function adds the op of this domain and name.
bool isContribOp(OpId id);

} // namespace switchyard
