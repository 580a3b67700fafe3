#pragma once

#include "core/workspace/workspace_file.h"

namespace switchyard {

/// Whether a workspace file at `path` may name its vocabulary, which must lie with that file or with the model.
/// Any text will do as a vocabulary, and is shown, so a workspace from elsewhere must not be free to choose it.
bool isVocabularyNearby(const Workspace &workspace, const std::filesystem::path &path);

/// Copies a vocabulary to NAME.vocabulary.txt or the like, beside the workspace file NAME.switchyard.json. Returns the
/// path of the copy. Throws Error.
std::filesystem::path copyVocabularyBeside(const std::filesystem::path &vocabulary, const std::filesystem::path &path);

} // namespace switchyard
