#pragma once

#include "core/graph/feeds.h"

#include <filesystem>

namespace switchyard {

/// Whether the text of a value is a path: that of an .npy file, or of another file of data that exists.
bool namesValueFile(const std::string &text);

/// One value, as parseTensorText() takes it or as the path of an .npy file or of an ONNX TensorProto. Throws Error.
Tensor parseFeedValue(const std::string &text, const ValueType &type);

// These give each value its input's name and dtype. Pass the `before` stage, which has every input that the
// file had. They throw Error if there is no such input, or if a value does not fit it.

/// An .npz file; a JSON object, in which null leaves an input out; an .npy file, if the graph has one input or one
/// named as the file; ONNX's input_N.pb, or a folder of them, which go by the name inside or else by N.
Feeds readFeedFile(const std::filesystem::path &path, const Graph &graph);
/// Tensors that a program holds already.
Feeds fitFeeds(const Feeds &given, const Graph &graph);
/// From an input's name to its value, as parseFeedValue() takes it.
Feeds parseFeeds(const std::map<std::string, std::string> &texts, const Graph &graph);
/// Each argument is a file or NAME=VALUE, and a later value replaces an earlier one.
Feeds feedsFromArguments(std::span<const std::string> arguments, const Graph &graph);

/// Whether such an argument is a file.
bool isFeedFile(const std::string &argument);

/// Values that a runtime recorded, from an .npz file, a JSON object, or ONNX's output_N.pb or a folder of them.
///
/// An output's value comes under its name in `graph.outputNames`, with or without ":0" in the file, and any other
/// under the file's name for it. Plain JSON takes the dtype of the tensor that it names; nothing else is fitted.
/// An output_N.pb whose name is not the graph's is output N. Throws Error, naming the file.
Feeds readRecordedValues(const std::filesystem::path &path, const Graph &graph);

} // namespace switchyard
