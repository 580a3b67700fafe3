#pragma once

#include "core/ops/dialect.h"

namespace switchyard::tflite {

inline constexpr std::string_view domain = "tflite";
/// For the custom ops that we have no definition of.
inline constexpr std::string_view customDomain = "tflite.custom";

const Dialect &dialect();

} // namespace switchyard::tflite
