#pragma once

#include <cstdint>

namespace switchyard {

/// From now on, the process maps only files of at least this size, and reads the rest. A mapped file that another
/// program rewrites in place changes under its tensors, and touching a part that was cut off is fatal.
void setSmallestMappedFile(int64_t bytes);

} // namespace switchyard
