#pragma once

#include "core/pipeline/conversion.h"

namespace switchyard {

using Paths = std::vector<std::filesystem::path>;

/// Every file that went into a conversion: the graph's, its weights' and the op definitions.
Paths filesReadFor(const Conversion &conversion);

/// Throws Error if `output` is one of the inputs, under any spelling or through any link.
void requireNoInputAt(const std::filesystem::path &output, const Paths &inputs);

} // namespace switchyard
