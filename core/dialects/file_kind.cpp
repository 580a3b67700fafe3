#include "core/dialects/file_kind.h"

#include "core/dialects/pytorch_files.h"
#include "core/io/wire_format.h"
#include "core/support/text.h"

#include <absl/strings/ascii.h>

namespace switchyard {
namespace {

using namespace std::string_view_literals;

bool isWordByte(char byte)
{
    return std::isalnum(static_cast<uint8_t>(byte)) || byte == '_';
}

std::optional<std::string_view> firstBytesField(std::string_view message, uint32_t number)
{
    WireReader reader(message);
    while (const auto field = reader.next()) {
        if (field->number == number)
            return field->isBytes ? std::optional(field->payload) : std::nullopt;
    }
    return std::nullopt;
}

/// Its first node has a name and an op. Where a NodeDef has its op, no message that is like it has a word.
bool isGraphDef(std::string_view message)
{
    const std::string_view node = firstBytesField(message, 1).value_or("");
    const std::string_view op = firstBytesField(node, 2).value_or("");
    return firstBytesField(node, 1) && !op.empty() && isWordByte(op[0]) && std::ranges::all_of(op, isTextByte);
}

bool isMetaGraph(std::string_view message)
{
    if (const auto graph = firstBytesField(message, 2))
        return isGraphDef(*graph);
    // A file that is cut short may end inside its list of ops.
    const std::string_view ops = firstBytesField(firstBytesField(message, 1).value_or(""), 2).value_or("");
    const std::string_view name = firstBytesField(firstBytesField(ops, 1).value_or(""), 1).value_or("");
    return !name.empty() && std::ranges::all_of(name, isWordByte);
}

bool isOnnx(std::string_view message)
{
    constexpr uint64_t farFutureIrVersion = 100;
    const auto version = WireReader(message).next();
    return version && version->number == 1 && version->isVarint && version->value < farFutureIrVersion
           && firstBytesField(message, 7);
}

std::optional<FileKind> binaryKind(std::string_view bytes)
{
    if (bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3")
        return FileKind::Tflite;
    if (isExportArchive(bytes))
        return FileKind::PyTorch;
    if (isGraphDef(bytes))
        return FileKind::GraphDef;
    if (isOnnx(bytes))
        return FileKind::Onnx;
    if (isMetaGraph(bytes))
        return FileKind::MetaGraph;
    if (isMetaGraph(firstBytesField(bytes, 2).value_or("")))
        return FileKind::SavedModel;
    return std::nullopt;
}

/// The kind of file that has this field at its top, spelled in snake case or camel case.
std::optional<FileKind> kindWithField(std::string field)
{
    std::erase(field, '_');
    absl::AsciiStrToLower(&field);
    if (field == "node" || field == "library" || field == "versions" || field == "debuginfo")
        return FileKind::GraphDef;
    if (field == "metainfodef" || field == "graphdef")
        return FileKind::MetaGraph;
    if (field == "savedmodelschemaversion" || field == "metagraphs")
        return FileKind::SavedModel;
    return std::nullopt;
}

std::optional<FileKind> textKind(std::string_view text)
{
    text = skipBlanks(text);
    const auto wordEnd = std::ranges::find_if_not(text, isWordByte);
    const std::string_view rest = skipBlanks({wordEnd, text.end()});
    if (rest.empty() || "{:<"sv.find(rest[0]) == std::string_view::npos)
        return std::nullopt;
    // A misspelt first field is best explained by the parser.
    const bool hasNodes = text.substr(0, sniffedBytes).find(" op: ") != std::string_view::npos;
    const std::optional<FileKind> kind = kindWithField({text.begin(), wordEnd});
    return kind || !hasNodes ? kind : FileKind::GraphDef;
}

std::optional<FileKind> jsonKind(std::string_view text)
{
    const std::set<std::string> paths = topJsonKeys(text);
    if (paths.contains("modelTopology/node"))
        return FileKind::TensorFlowJs;
    for (const std::string &path : paths) {
        // Other JSON files have a "library" or "versions" too.
        if (const auto kind = kindWithField(path); kind && (kind != FileKind::GraphDef || path == "node"))
            return kind;
    }
    return std::nullopt;
}

struct ForeignKind {
    std::string_view magic;
    size_t offset;
    /// Also to be found near the start, if not empty.
    std::string_view mention;
    const char *cause;
    Remedy remedy;
};

constexpr const char *exportKeras = "Load it in Keras, write a SavedModel with model.export(folder), and open that.";
constexpr const char *unpack = "Unpack it, and open the model inside.";
constexpr const char *getRawFile = "Download the raw file, not the page that shows it.";

const ForeignKind foreignKinds[] = {
    {lfsPointerStart, 0, "", "This is a Git LFS pointer, not the model itself.",
     "Run 'git lfs pull' in its repository."},
    {"\x89HDF\r\n", 0, "", "This is an HDF5 file, such as a Keras .h5 model.", exportKeras},
    {"PK\3\4", 0, "keras_version", "This is a Keras .keras model.", exportKeras},
    {"PK\3\4", 0, ".npy", "This is a NumPy archive, not a model.", Remedy("Give it to {}.", Setting::FeedFile)},
    {"PK\3\4", 0, "", "This is a zip archive.", unpack},
    {"\x93NUMPY", 0, "", "This is a NumPy array, not a model.", "Open a model instead."},
    {"ORTM", 4, "", "This is a model in ONNX Runtime's own format.", "Open the .onnx file that it was made from."},
    {"GGUF", 0, "", "This is a GGUF file, which holds weights but no graph.", "Export the model as ONNX."},
    {"{\"", 8, "data_offsets", "This is a safetensors file, which holds weights but no graph.",
     "Save the model with torch.export.save, or export it as ONNX."},
    {"\x1f\x8b", 0, "", "This is a gzip archive.", unpack},
    {"BZh", 0, "", "This is a bzip2 archive.", unpack},
    {"\xfd\x37zXZ", 0, "", "This is an xz archive.", unpack},
    {"\x28\xb5\x2f\xfd", 0, "", "This is a zstd archive.", unpack},
    {"7z\xbc\xaf", 0, "", "This is a 7-Zip archive.", unpack},
    {"Rar!", 0, "", "This is a RAR archive.", unpack},
    {"ustar", 257, "", "This is a tar archive.", unpack},
    {"<", 0, "html", "This is an HTML page, not a model.", getRawFile},
    {"<", 0, "HTML", "This is an HTML page, not a model.", getRawFile},
    {"{", 0, "\"modelTopology\"", "This is a TensorFlow.js layers model, which holds Keras layers but no graph.",
     "Convert it with 'tensorflowjs_converter --output_format tfjs_graph_model'."},
    {"{", 0, "\"class_name\"", "This is the configuration of a Keras model, which holds no graph.", exportKeras},
    {"{", 0, "\"model\"", "This JSON holds no graph.", "If it is a workspace file, end its name in .switchyard.json."},
    {"```", 0, "", "The text begins with a Markdown fence.", "Remove the lines of backquotes."},
    {"//", 0, "", "The text begins with a // comment.", "In a text graph, write it with #. JSON has no comments."},
    {"ir_version", 0, "", "This is an ONNX model as text.", "Save it as binary with onnx.save, and open that."},
};

} // namespace

std::optional<FileKind> kindOf(const FileContent &content)
{
    if (content.encoding == Encoding::Binary)
        return binaryKind(content.bytes);
    return content.encoding == Encoding::Json ? jsonKind(content.bytes) : textKind(content.bytes);
}

Error describeForeign(const FileContent &content)
{
    const bool isBinary = content.encoding == Encoding::Binary;
    const std::string_view start = (isBinary ? content.bytes : skipBlanks(content.bytes)).substr(0, sniffedBytes);
    if (start.empty())
        return Error("The file is empty.", "Copy, download or export it again.");
    if (const std::optional<Error> described = describeUnreadExport(content.bytes))
        return *described;
    for (const ForeignKind &kind : foreignKinds) {
        if (start.substr(std::min(kind.offset, start.size())).starts_with(kind.magic)
            && start.find(kind.mention) != std::string_view::npos)
            return Error(kind.cause, kind.remedy);
    }
    if (const std::string_view text(start.begin(), std::ranges::find_if_not(start, isTextByte));
        isBinary && (textKind(text) || start.find("\nnode {") != std::string_view::npos))
        return Error({.line = static_cast<int>(std::ranges::count(text, '\n')) + 1,
                      .cause = "The text has the control character " + printable(start.substr(text.size(), 1)) + ".",
                      .remedy = "Remove it, or export the model again."});
    return Error("This is not a model that Switchyard reads, or its beginning is damaged.",
                 "Open a GraphDef, a MetaGraph, a SavedModel, a TensorFlow.js graph model, a TFLite model, a PyTorch "
                 ".pt2 archive or an ONNX model.");
}

} // namespace switchyard
