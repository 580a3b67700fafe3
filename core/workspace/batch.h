#pragma once

#include "core/workspace/save_model.h"

namespace switchyard {

struct BatchJob {
    /// A model, or a workspace file that stands in for one.
    std::filesystem::path input;
    std::filesystem::path output;
    OutputFormat format = OutputFormat::Binary;
};

/// Whether the path is a folder to search, rather than one model such as a SavedModel.
bool isFolderOfModels(const std::filesystem::path &path);

/// One job for each model named, and for each found under a folder, whose tree is mirrored under `outputFolder`.
/// With no format, an ONNX model stays one and the rest become binary GraphDefs.
///
/// Throws Error if there is no model, if two would share an output, or if an output would replace an input.
std::vector<BatchJob> planBatch(const std::vector<std::filesystem::path> &inputs,
                                const std::filesystem::path &outputFolder, std::optional<OutputFormat> format);

/// Whether the output is newer than the input and every file that the model was read from.
bool isUpToDate(const BatchJob &job, const Model &model);

/// Removes from `options` each of `given`'s pins and shapes that names no input of the model, and returns the names.
std::vector<std::string> dropUnknownPins(ModelOptions &options, const ModelOptions &given, const Model &model);

} // namespace switchyard
