#pragma once

#include "core/support/error.h"

#include <filesystem>

namespace switchyard {

/// One spelling for all the paths that lead to a file or a folder, which need not exist.
std::filesystem::path identityOf(const std::filesystem::path &path);

/// The file that holds the graph of a model, or of the model that a workspace file stands in for. If there is none,
/// the input itself: converting it will then say why.
std::filesystem::path graphFileOf(const std::filesystem::path &input);

/// Whether the path is a folder to search, rather than one model such as a SavedModel.
bool isFolderOfModels(const std::filesystem::path &path);

/// The models and workspace files under a folder, sorted, with whatever is damaged or cannot be read, so that it
/// fails in its turn. Hidden entries and `outputFolder` are left out. Links are followed, and no folder is searched
/// twice. Warns of each model in a format that Switchyard does not read.
std::vector<std::filesystem::path> findModels(const std::filesystem::path &folder,
                                              const std::filesystem::path &outputFolder, Diagnostics &warnings);

} // namespace switchyard
