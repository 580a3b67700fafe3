#pragma once

#include <cstdint>
#include <string_view>

namespace switchyard {

/// FarmHash's Fingerprint64, whose values never change. TensorFlow hashes strings with it, and conda-forge has no
/// package of it.
uint64_t fingerprint64(std::string_view bytes);

} // namespace switchyard
