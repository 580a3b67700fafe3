#pragma once

#include "core/graph/file_details.h"
#include "core/listing/listing.h"

namespace switchyard::listing {

/// Puts each run of lines that one of the author's modules made into a block, and moves no line:
///
///     with module("h.0"):                     # GPT2Block
///         ln_1 = layer_normalization(x)
///         with module("attn"):                # GPT2Attention
///             ...
///
/// A module of a line or two gets no block, nor does one that holds nearly everything.
void addModuleBlocks(std::vector<Line> &lines, const FileDetails &details);

bool opensModule(const Line &line);

} // namespace switchyard::listing
