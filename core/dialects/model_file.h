#pragma once

#include "core/ops/faults.h"

#include <filesystem>

namespace switchyard {

class FileBytes;

struct ReadOptions {
    /// For a SavedModel; "" means serving_default, or the only signature.
    std::string signature;
    /// Files that each hold an OpList, for ops that are not TensorFlow's own.
    std::vector<std::filesystem::path> opDefinitions;
    /// The most nodes that copying a function for each of its calls may add.
    int64_t maxNodes = 1'000'000;
    /// Read an invalid model too, and list its faults, rather than throw Error.
    bool allowsFaults = false;
};

/// Set to true on a Placeholder whose empty shape means "unknown" only because its graph is old or has no version.
/// It is usually a scalar.
inline constexpr std::string_view legacyScalarAttribute = "_switchyard_legacy_scalar";

/// A model as its file has it, nothing pruned.
///
/// The graph passes the verifier. Every node is its own origin and has its dtypes, but shapes are not inferred.
/// `graph.inputs` lists all of the root's Input nodes. The root has results only if the file says what the
/// outputs are: a signature does, and so does an ONNX graph.
struct ModelFile {
    Graph graph;
    /// For people: "GraphDef", "GraphDef text", "SavedModel".
    std::string format;
    /// The keys of a SavedModel's signatures.
    std::vector<std::string> signatures;
    /// Every file that was read: the graph's, then any that hold weights.
    std::vector<std::filesystem::path> files;
    Diagnostics warnings;
    /// If there are any, the graph is only fit to be shown: it has stand-ins, and its dtypes may disagree.
    Faults faults;
};

/// Tells the format from the content. Throws Error, naming the file, or Cancelled.
///
/// `path` may also be the folder of a SavedModel, a checkpoint or a TensorFlow.js model, or a checkpoint's prefix.
ModelFile readModelFile(const std::filesystem::path &path, const ReadOptions &options = {});
/// As readModelFile(), for a file's content. Messages call it `name`. It has no folder, so it can name no other file.
ModelFile readModelBytes(std::shared_ptr<const FileBytes> bytes, const std::string &name, const ReadOptions &options);

/// For searching folders: whether this is a SavedModel's folder, or a file that is a model or a damaged one.
/// Weights, checkpoint indexes and other files that lie beside a model are not.
bool isModel(const std::filesystem::path &path);

} // namespace switchyard
