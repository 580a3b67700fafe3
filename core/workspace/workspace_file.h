#pragma once

#include "core/graph/nest.h"
#include "core/pipeline/feed_files.h"
#include "core/pipeline/input_guard.h"
#include "core/pipeline/model_options.h"

namespace switchyard {

/// What a NAME.switchyard.json file holds. Its paths are relative to the file; here they are ready to open.
struct Workspace {
    std::filesystem::path model;
    std::string about;
    ModelOptions options;
    /// From an input's name to its value as JSON text, or to a path that namesValueFile().
    std::map<std::string, std::string> feed;
    /// Set if "feed" names a file instead. Values laid over that file's are under "feed_overrides".
    std::filesystem::path feedFile;
    /// From the name of a loop or a conditional to the tree whose leaves name its values.
    std::map<std::string, Nest<int>> structure;
    std::filesystem::path vocabulary;
    /// Every other key, with its value as JSON text, so that saving loses nothing.
    std::map<std::string, std::string> otherKeys;

    bool operator==(const Workspace &) const = default;
};

/// By its name alone.
bool isWorkspaceFile(const std::filesystem::path &path);

/// Both throw Error, naming the file. Saving is atomic.
Workspace loadWorkspace(const std::filesystem::path &path);
void saveWorkspace(const Workspace &workspace, const std::filesystem::path &path);

/// What saveWorkspace() would write there.
std::string workspaceText(const Workspace &workspace, const std::filesystem::path &path);

/// A warning for each key that is not known but looks like one that is.
Diagnostics findMisspeltKeys(const Workspace &workspace);

/// The feed file's values under the workspace's own, fitted to the inputs of the `before` stage. Besides what
/// parseFeeds() takes, a value that is no string may be "zeros", "range", "random" or "random SEED". Throws Error.
Feeds feedsOf(const Workspace &workspace, const Graph &before);

/// The files that a workspace names besides its model: op definitions, feeds and the vocabulary.
Paths sideFilesOf(const Workspace &workspace);

/// `base`, with whatever `given` sets in place of its own.
ModelOptions overlaid(ModelOptions base, const ModelOptions &given);

/// As it would be typed.
std::string pinText(const Pin &pin);

} // namespace switchyard
