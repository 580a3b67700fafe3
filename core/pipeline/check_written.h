#pragma once

#include "core/pipeline/conversion.h"
#include "core/pipeline/feed_files.h"

namespace switchyard {

/// Reads back a file written from the conversion, and runs it beside `before` in each trial, with made-up values for
/// the inputs that a trial leaves out. Throws Error unless they agree. Warns of what no run checked.
Diagnostics checkWrittenFile(const Conversion &conversion, const std::filesystem::path &path,
                             const std::vector<Feeds> &trials);

} // namespace switchyard
