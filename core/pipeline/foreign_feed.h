#pragma once

#include "core/graph/node.h"

#include <filesystem>

// Tables and images. Only the user knows how a model wants one scaled and laid out, so none is read as a feed.

namespace switchyard {

bool hasTableOrImageEnding(std::string_view name);

/// If the file is a table or an image, says so, and how to make an .npy file of it for `wanted`.
std::optional<Error> describeForeignFeed(const std::filesystem::path &path, std::string_view bytes,
                                         const ValueType &wanted);

} // namespace switchyard
