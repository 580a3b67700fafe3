#pragma once

#include "core/pipeline/feed_files.h"
#include "core/pipeline/input_guard.h"

namespace switchyard {

/// One set of inputs for each argument that is a file, or a single set if none is. Each lies over `base`, and under
/// every NAME=VALUE. Throws Error.
std::vector<Feeds> trialsFromArguments(std::span<const std::string> arguments, const Feeds &base, const Graph &before);

/// The files that such arguments name.
Paths feedFilesOf(std::span<const std::string> arguments);

/// The conversion made again, with each input of unknown rank given the rank that the trials feed it. It is the same
/// one if there is no such input. An input that is fed with several ranks keeps none.
std::shared_ptr<const Conversion> withRanksOf(const std::vector<Feeds> &trials,
                                              std::shared_ptr<const Conversion> conversion);

} // namespace switchyard
