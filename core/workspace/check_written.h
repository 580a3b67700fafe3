#pragma once

#include "core/formats/feeds.h"
#include "core/workspace/conversion.h"

namespace switchyard {

/// Reads back a file written from the conversion, and runs it beside `before`, on `feeds` or else on made-up inputs.
/// Throws Error if they differ or cannot be run. Warns of branches that no input reached.
Diagnostics checkWrittenFile(const Conversion &conversion, const std::filesystem::path &path, const Feeds &feeds,
                             const std::stop_token &stop);

} // namespace switchyard
