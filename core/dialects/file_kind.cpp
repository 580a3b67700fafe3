#include "core/dialects/file_kind.h"

#include "core/io/wire_format.h"
#include "core/support/text.h"
#include "core/support/utf8.h"

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include <set>

namespace switchyard {
namespace {

using namespace std::string_view_literals;

constexpr size_t sniffedBytes = 1 << 16;

std::string fromUtf16(std::string_view bytes, bool isBigEndian)
{
    const auto unitAt = [&](size_t at) -> char32_t {
        return static_cast<uint8_t>(bytes[at + !isBigEndian]) << 8 | static_cast<uint8_t>(bytes[at + isBigEndian]);
    };
    std::string text;
    for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
        char32_t point = unitAt(at);
        if (point >> 10 == 0x36 && at + 3 < bytes.size() && unitAt(at + 2) >> 10 == 0x37) {
            at += 2;
            point = 0x10000 + ((point & 0x3ff) << 10 | (unitAt(at) & 0x3ff));
        }
        appendUtf8(text, point);
    }
    return text;
}

bool isTextByte(char byte)
{
    return static_cast<uint8_t>(byte) >= ' ' || (byte >= '\t' && byte <= '\r');
}

/// Whether it has UTF-16's byte-order mark, or else begins with ASCII in UTF-16.
bool isUtf16(std::string_view bytes, bool isBigEndian)
{
    constexpr size_t tried = 16;
    if (bytes.starts_with(isBigEndian ? "\xfe\xff" : "\xff\xfe"))
        return true;
    for (size_t at = 0; at < tried; at += 2) {
        if (bytes.size() < tried || bytes[at + !isBigEndian] != 0 || !isTextByte(bytes[at + isBigEndian]))
            return false;
    }
    return true;
}

bool isWordByte(char byte)
{
    return std::isalnum(static_cast<uint8_t>(byte)) || byte == '_';
}

/// The text from its first word or sign on, past spaces and comments.
std::string_view skipBlanks(std::string_view text)
{
    while (!text.empty() && (text[0] == '#' || std::isspace(static_cast<uint8_t>(text[0]))))
        text.remove_prefix(text[0] == '#' ? std::min(text.size(), text.find('\n')) : 1);
    return text;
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

/// Finds the keys of a JSON object and of the objects right inside it, and the first fault in its syntax.
class JsonOutline : public nlohmann::json::json_sax_t {
public:
    explicit JsonOutline(std::string_view text, bool allowsComments = false)
    {
        nlohmann::json::sax_parse(text, this, nlohmann::json::input_format_t::json, true, allowsComments);
    }

    /// "key", or "key/innerKey".
    std::set<std::string> paths;
    std::string fault;
    size_t faultOffset = 1;

    bool key(string_t &name) override
    {
        if (m_depth == 1)
            m_outer = name;
        if (m_depth <= 2)
            paths.insert(m_depth == 1 ? name : m_outer + "/" + name);
        return true;
    }
    bool parse_error(size_t offset, const std::string &, const nlohmann::json::exception &error) override
    {
        const std::string_view message = error.what();
        const size_t detail = message.find(" - ");
        fault = message.substr(detail == std::string_view::npos ? message.find("] ") + 2 : detail + 3);
        fault.erase(std::min(fault.size(), fault.find("; last read")));
        faultOffset = offset;
        return false;
    }
    bool start_object(size_t) override { return step(1); }
    bool end_object() override { return step(-1); }
    bool start_array(size_t) override { return step(1); }
    bool end_array() override { return step(-1); }
    bool null() override { return true; }
    bool boolean(bool) override { return true; }
    bool number_integer(number_integer_t) override { return true; }
    bool number_unsigned(number_unsigned_t) override { return true; }
    bool number_float(number_float_t, const string_t &) override { return true; }
    bool string(string_t &) override { return true; }
    bool binary(binary_t &) override { return true; }

private:
    bool step(int change)
    {
        // Protobuf reads no deeper, and nlohmann's copies recurse.
        constexpr int deepest = 200;
        m_depth += change;
        if (m_depth > deepest)
            fault = "it is nested too deeply";
        return m_depth <= deepest;
    }

    int64_t m_depth = 0;
    std::string m_outer;
};

std::optional<FileKind> jsonKind(std::string_view text)
{
    const std::set<std::string> paths = JsonOutline(text).paths;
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
    const char *remedy;
};

constexpr std::string_view lfsPointerStart = "version https://git-lfs";
constexpr const char *exportKeras = "Load it in Keras, write a SavedModel with model.export(folder), and open that.";
constexpr const char *exportTorch = "Write it as ONNX with torch.onnx.export, and open that.";
constexpr const char *unpack = "Unpack it, and open the model inside.";
constexpr const char *getRawFile = "Download the raw file, not the page that shows it.";

constexpr ForeignKind foreignKinds[] = {
    {lfsPointerStart, 0, "", "This is a Git LFS pointer, not the model itself.",
     "Run 'git lfs pull' in its repository."},
    {"\x89HDF\r\n", 0, "", "This is an HDF5 file, such as a Keras .h5 model.", exportKeras},
    {"PK\3\4", 0, "keras_version", "This is a Keras .keras model.", exportKeras},
    {"PK\3\4", 0, "data.pkl", "This is a PyTorch model.", exportTorch},
    {"PK\3\4", 0, ".npy", "This is a NumPy archive, not a model.", "Give it to --feed."},
    {"PK\3\4", 0, "", "This is a zip archive.", unpack},
    {"\x93NUMPY", 0, "", "This is a NumPy array, not a model.", "Open a model instead."},
    {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", 0, "", "This is a PyTorch model.", exportTorch},
    {"\x80", 0, "torch", "This is a PyTorch model.", exportTorch},
    {"TFL3", 4, "", "This is a TensorFlow Lite model.", "Open the SavedModel or GraphDef that it was made from."},
    {"ORTM", 4, "", "This is a model in ONNX Runtime's own format.", "Open the .onnx file that it was made from."},
    {"GGUF", 0, "", "This is a GGUF file, which holds weights but no graph.", "Export the model as ONNX."},
    {"{\"", 8, "data_offsets", "This is a safetensors file, which holds weights but no graph.",
     "Export the model as ONNX."},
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

FileContent decodeContent(std::shared_ptr<const FileBytes> file)
{
    for (const bool isBigEndian : {false, true}) {
        if (isUtf16(file->view(), isBigEndian))
            file = FileBytes::holding(fromUtf16(file->view(), isBigEndian));
    }
    FileContent content{.owner = file, .bytes = file->view()};
    if (content.bytes.starts_with("\xef\xbb\xbf"))
        content.bytes.remove_prefix(3);
    // Every binary model has a control character among its first tags.
    const std::string_view start = content.bytes.substr(0, sniffedBytes);
    if (!std::ranges::all_of(start, isTextByte))
        return content;
    if (start.find('\r') != std::string_view::npos && content.bytes.find('\n') == std::string_view::npos) {
        std::string text(content.bytes);
        std::ranges::replace(text, '\r', '\n');
        content.owner = FileBytes::holding(std::move(text));
        content.bytes = content.owner->view();
    }
    content.encoding = skipBlanks(content.bytes).starts_with('{') ? GraphDefEncoding::Json : GraphDefEncoding::Text;
    return content;
}

std::optional<FileKind> kindOf(const FileContent &content)
{
    if (content.encoding == GraphDefEncoding::Binary)
        return binaryKind(content.bytes);
    return content.encoding == GraphDefEncoding::Json ? jsonKind(content.bytes) : textKind(content.bytes);
}

bool isLfsPointer(std::string_view bytes)
{
    return bytes.starts_with(lfsPointerStart);
}

Error describeForeign(const FileContent &content)
{
    const bool isBinary = content.encoding == GraphDefEncoding::Binary;
    const std::string_view start = (isBinary ? content.bytes : skipBlanks(content.bytes)).substr(0, sniffedBytes);
    if (start.empty())
        return Error("The file is empty.", "Copy, download or export it again.");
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
                 "Open a GraphDef, a MetaGraph, a SavedModel, a TensorFlow.js graph model or an ONNX model.");
}

void checkJsonSyntax(std::string_view text, bool allowsComments)
{
    const JsonOutline outline(text, allowsComments);
    if (outline.fault.empty())
        return;
    const std::string_view before = text.substr(0, outline.faultOffset - 1);
    throw Error({.line = static_cast<int>(std::ranges::count(before, '\n')) + 1,
                 .column = static_cast<int>(before.size() - before.rfind('\n')),
                 .cause = "The JSON is malformed: " + shortened(printable(outline.fault), 200) + ".",
                 .remedy = "Correct it, or export the model again."});
}

} // namespace switchyard
