#pragma once

#include "core/graph/file_details.h"
#include "core/listing/listing.h"

#include <functional>

namespace switchyard::listing {

/// The modules that hold a node, outermost first, each path going on from the last after a dot. Empty if it may go with
/// any neighbours.
using ModulesOf = std::function<std::vector<SourceModule>(const Node &)>;

/// Puts each run of lines that one of the author's modules made into a block, and moves no line:
///
///     with module("h.0"):                     # GPT2Block
///         ln_1 = layer_normalization(x)
///         with module("attn"):                # GPT2Attention
///             ...
///
/// A module of a line or two, or of one loop, gets no block, nor does one that holds nearly everything.
void addModuleBlocks(std::vector<Line> &lines, const ModulesOf &modulesOf);

bool opensModule(const Line &line);

} // namespace switchyard::listing
