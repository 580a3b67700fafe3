#pragma once

#include "core/dialects/file_kind.h"
#include "core/dialects/model_file.h"

#include <map>

namespace switchyard {

/// The folder of a model's main file, and the only way to the other files that the model names.
class ModelFolder {
public:
    explicit ModelFolder(std::filesystem::path mainFile) : m_files{std::move(mainFile)} {}

    bool has(const std::filesystem::path &relative) const;
    /// Reads each file once. Throws Error if it is missing, or lies outside the folder.
    std::shared_ptr<const FileBytes> open(const std::filesystem::path &relative);
    /// The main file, then each that was opened.
    const std::vector<std::filesystem::path> &files() const { return m_files; }

private:
    std::vector<std::filesystem::path> m_files;
    std::map<std::filesystem::path, std::shared_ptr<const FileBytes>> m_opened;
};

/// The file that holds the graph of the model at `path`. Throws Error if a folder or a checkpoint has none.
std::filesystem::path mainFileOf(const std::filesystem::path &path);

/// The name of the newest checkpoint, as the `checkpoint` file in a folder has it; "" if there is none.
std::string latestCheckpointIn(const std::filesystem::path &folder);

/// What readModelFile() hands to the reader of a format.
struct ReadRequest {
    std::filesystem::path path;
    FileContent content;
    ModelFolder &folder;
    const ReadOptions &options;
};

ModelFile readGraphDef(const ReadRequest &request);
ModelFile readMetaGraph(const ReadRequest &request);
ModelFile readSavedModel(const ReadRequest &request);
ModelFile readTensorFlowJs(const ReadRequest &request);
ModelFile readOnnx(const ReadRequest &request);
ModelFile readTflite(const ReadRequest &request);
ModelFile readPyTorch(const ReadRequest &request);

/// The remedy for most faults in a file that a program wrote.
inline constexpr const char *exportAgain = "Export the model again.";

} // namespace switchyard
