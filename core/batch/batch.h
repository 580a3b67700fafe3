#pragma once

#include "core/pipeline/input_guard.h"
#include "core/pipeline/save_model.h"
#include "core/workspace/workspace_file.h"

namespace switchyard {

struct BatchJob {
    /// A model, or a workspace file that stands in for one.
    std::filesystem::path input;
    std::filesystem::path output;
    OutputFormat format = OutputFormat::Binary;
    /// Empty if none is wanted.
    std::filesystem::path picture;

    /// All that it may write.
    Paths outputs() const;
};

struct BatchPlan {
    std::vector<BatchJob> jobs;
    /// Of files that get no job.
    Diagnostics warnings;
};

/// One job for each model named, and for each found under a folder, whose tree is mirrored under `outputFolder`.
/// With no format, an ONNX model stays one and the rest become binary GraphDefs. `sideFiles` are not taken for models.
/// Throws Error if a folder holds no model.
BatchPlan planBatch(const Paths &inputs, const std::filesystem::path &outputFolder, std::optional<OutputFormat> format,
                    const Paths &sideFiles);

/// Throws Error if two jobs would write one file, or if a job or the report, which may be empty, would replace an
/// input.
void requireSeparateFiles(const std::vector<BatchJob> &jobs, const std::filesystem::path &report,
                          const Paths &sideFiles);

/// Removes from `options` each of `given`'s pins and shapes that names no input of the model, and returns the names.
std::vector<std::string> dropUnknownPins(ModelOptions &options, const ModelOptions &given, const Model &model);

/// The same for `given`'s bounds and branches that name no loop or conditional of the model, as it is after conversion.
std::vector<std::string> dropUnknownAssumptions(FitOptions &options, const FitOptions &given, const Graph &after);

} // namespace switchyard
