#include "core/formats/model_file.h"

#include "core/formats/readers.h"
#include "core/ops/verifier.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

namespace switchyard {
namespace {

struct Format {
    const char *name;
    ModelFile (*read)(const ReadRequest &);
};

/// In the order of FileKind.
constexpr Format formats[] = {{"GraphDef", readGraphDef},
                              {"MetaGraph", readMetaGraph},
                              {"SavedModel", readSavedModel},
                              {"TensorFlow.js", readTensorFlowJs},
                              {"ONNX", readOnnx}};

ModelFile readContent(const ReadRequest &request)
{
    const GraphDefEncoding encoding = request.content.encoding;
    const std::optional<FileKind> kind = kindOf(request.content);
    if (!kind) {
        if (encoding == GraphDefEncoding::Json)
            checkJsonSyntax(request.content.bytes);
        throw describeForeign(request.content);
    }
    const Format &format = formats[static_cast<int>(*kind)];
    ModelFile model = format.read(request);
    if (!request.options.signature.empty() && kind != FileKind::SavedModel && kind != FileKind::MetaGraph)
        model.warnings.push_back(
            {.cause = "Only a SavedModel or a MetaGraph has signatures.", .remedy = "Leave out --signature."});
    model.format = format.name;
    if (encoding != GraphDefEncoding::Binary && kind != FileKind::TensorFlowJs)
        model.format += encoding == GraphDefEncoding::Text ? " text" : " JSON";
    return model;
}

} // namespace

Error tooManyNodes(int64_t limit)
{
    return Error(fmt::format("With a copy of each function for each call, the graph has more than {} nodes.", limit),
                 "Raise the limit with --max-nodes if the model is sound.");
}

ModelFile readModelFile(const std::filesystem::path &path, const ReadOptions &options, const std::stop_token &stop)
{
    std::filesystem::path file = path;
    try {
        file = mainFileOf(path);
        ModelFolder folder(file);
        ModelFile model = readContent({file, decodeContent(FileBytes::open(file)), folder, options, stop});
        verifyGraph(model.graph);
        model.files = folder.files();
        for (Diagnostic &warning : model.warnings)
            warning.file = file.string();
        return model;
    } catch (const Error &error) {
        throw error.inFile(file.string());
    }
}

bool isModel(const std::filesystem::path &path)
{
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored))
        return exists(path / "saved_model.pb", ignored) || exists(path / "saved_model.pbtxt", ignored);
    const std::string name = path.filename().string();
    if (!std::filesystem::is_regular_file(path, ignored) || name == "fingerprint.pb" || name == "keras_metadata.pb")
        return false;
    std::string ending = path.extension().string();
    absl::AsciiStrToLower(&ending);
    if (ending == ".pb" || ending == ".onnx")
        return true;
    if (ending.starts_with(".data") || ending == ".index")
        return false;
    // Other files have these names too.
    const bool isLikely = ending == ".pbtxt" || ending == ".meta" || name == "model.json";
    try {
        const FileContent content = decodeContent(FileBytes::open(path));
        return kindOf(content) || (isLikely && (content.bytes.empty() || isLfsPointer(content.bytes)));
    } catch (const Error &) {
        return isLikely;
    }
}

} // namespace switchyard
