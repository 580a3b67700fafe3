#include "core/dialects/model_file.h"

#include "core/dialects/readers.h"
#include "core/dialects/tensorflow/passes/start_model.h"
#include "core/io/wire_format.h"
#include "core/ops/verifier.h"
#include "core/support/failure.h"
#include "core/support/file_bytes.h"

#include <absl/strings/ascii.h>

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
                              {"ONNX", readOnnx},
                              {"TFLite", readTflite},
                              {"PyTorch", readPyTorch}};

ModelFile readContent(const ReadRequest &request)
{
    const Encoding encoding = request.content.encoding;
    const std::optional<FileKind> kind = kindOf(request.content);
    if (!kind) {
        if (encoding == Encoding::Json)
            checkJsonSyntax(request.content.bytes);
        throw describeForeign(request.content);
    }
    const Format &format = formats[static_cast<int>(*kind)];
    ModelFile model = format.read(request);
    if (!request.options.signature.empty() && kind != FileKind::SavedModel && kind != FileKind::MetaGraph
        && kind != FileKind::Tflite)
        model.warnings.push_back({.cause = "Only a SavedModel, a MetaGraph or a TFLite model has signatures.",
                                  .remedy = Remedy("Leave out {}.", Setting::Signature)});
    model.format = format.name;
    if (encoding != Encoding::Binary && kind != FileKind::TensorFlowJs)
        model.format += encoding == Encoding::Text ? " text" : " JSON";
    return model;
}

/// As in the test_data_set folders that come with ONNX models: dimensions, a data type, and nothing amiss after them.
bool isOnnxTensor(std::string_view bytes)
{
    WireReader reader(bytes);
    std::optional<WireField> field = reader.next();
    while (field && field->number == 1 && field->isVarint)
        field = reader.next();
    constexpr uint64_t farFutureDataType = 100;
    const bool hasDataType = field && field->number == 2 && field->isVarint && field->value < farFutureDataType;
    constexpr uint32_t lastField = 16;
    while (field && field->number > 1 && field->number <= lastField)
        field = reader.next();
    return hasDataType && !field && !reader.isDamaged();
}

/// Whether a file of no known kind is what a failed download or copy leaves, rather than another program's text.
/// Throws Error if it is malformed JSON.
bool isWreckage(const FileContent &content)
{
    if (content.encoding == Encoding::Json)
        checkJsonSyntax(content.bytes);
    const size_t first = content.bytes.find_first_not_of(" \t\r\n");
    return content.encoding == Encoding::Binary || first == std::string_view::npos || content.bytes[first] == '<'
           || isLfsPointer(content.bytes);
}

ModelFile readAndCheck(const ReadRequest &request)
{
    ModelFile model = readContent(request);
    findControlFlowFaults(model.graph, model.faults);
    placeFaults(model.graph, model.faults);
    for (Fault &fault : model.faults)
        fault.diagnostic.file = request.path.string();
    if (model.faults.empty()) {
        checkWellFormed(model.graph);
        startModel(model);
    } else if (!request.options.allowsFaults) {
        requireNoFaults(model.faults);
    }
    model.files = request.folder.files();
    for (Diagnostic &warning : model.warnings)
        warning.file = request.path.string();
    return model;
}

} // namespace

ModelFile readModelFile(const std::filesystem::path &path, const ReadOptions &options)
{
    const std::filesystem::path file = namingFile(path, [&] { return mainFileOf(path); });
    ModelFolder folder(file);
    return namingFile(file,
                      [&] { return readAndCheck({file, decodeContent(FileBytes::open(file)), folder, options}); });
}

ModelFile readModelBytes(std::shared_ptr<const FileBytes> bytes, const std::string &name, const ReadOptions &options)
{
    ModelFolder none({});
    return namingFile(name, [&] { return readAndCheck({name, decodeContent(std::move(bytes)), none, options}); });
}

bool isModel(const std::filesystem::path &path)
{
    std::error_code ignored;
    const std::filesystem::file_status status = std::filesystem::status(path, ignored);
    if (is_directory(status))
        return exists(path / "saved_model.pb", ignored) || exists(path / "saved_model.pbtxt", ignored)
               || exists(path / "variables/variables.index", ignored);
    const std::string name = absl::AsciiStrToLower(path.filename().string());
    const std::string ending = std::filesystem::path(name).extension().string();
    if (is_other(status) || name == "fingerprint.pb" || name == "keras_metadata.pb" || ending.starts_with(".data")
        || ending == ".index" || ending == ".yaml" || ending == ".yml")
        return false;
    const bool isCertain = ending == ".onnx" || ending == ".tflite" || ending == ".pt2";
    // Other files have these names too.
    const bool isLikely = ending == ".pbtxt" || ending == ".meta" || name == "model.json";
    try {
        const FileContent content = decodeContent(FileBytes::open(path));
        if (isCertain || ending == ".pb")
            return isCertain || !isOnnxTensor(content.bytes);
        return kindOf(content) || (isLikely && isWreckage(content));
    } catch (const Error &) {
        return isLikely || isCertain || ending == ".pb";
    }
}

} // namespace switchyard
