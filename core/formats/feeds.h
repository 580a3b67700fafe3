#pragma once

#include "core/graph/graph.h"

#include <filesystem>
#include <map>

namespace switchyard {

/// From an input's name, as in GraphInput::name, to its value.
using Feeds = std::map<std::string, Tensor>;

/// The input that a user's name means: "x" or "x:0", a signature's key or its node. Null if there is none.
const GraphInput *inputNamed(const Graph &graph, std::string_view name);

/// One value, as parseTensorText() takes it or as the path of an .npy file. Throws Error.
Tensor parseFeedValue(const std::string &text, const ValueType &type);

// These three give each value its input's name and dtype. Pass the `before` stage, which has every input that the
// file had. They throw Error if there is no such input, or if a value does not fit it.

/// An .npz file, a JSON object, or an .npy file if the graph has one input or one named as the file.
Feeds readFeedFile(const std::filesystem::path &path, const Graph &graph);
/// From an input's name to its value, as parseTensorText() takes it or as the path of an .npy file.
Feeds parseFeeds(const std::map<std::string, std::string> &texts, const Graph &graph);
/// Each argument is a file or NAME=VALUE, and a later value replaces an earlier one.
Feeds feedsFromArguments(std::span<const std::string> arguments, const Graph &graph);

/// Whether such an argument is a file.
bool isFeedFile(const std::string &argument);

/// `base`, with the values of `given` in place of its own.
Feeds overlaid(Feeds base, Feeds given);

} // namespace switchyard
