#include "core/dialects/tensorflow/file/messages.h"

#include "core/support/text.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>
#include <switchyard/saved_model.pb.h>

namespace switchyard {
namespace {

namespace protobuf = google::protobuf;

#if GOOGLE_PROTOBUF_VERSION < 4022000
using protobuf::LogSilencer;
#else
/// Newer releases log through Abseil, whose settings belong to the whole program.
struct [[maybe_unused]] LogSilencer {};
#endif

enum WireMessage {
    SavedModel,
    MetaGraph,
    GraphDef,
    Library,
    FunctionDef,
    NodeDef,
    AttrEntry,
    AttrValue,
    TensorProto,
    Other
};

constexpr WeightStep weightSteps[] = {
    {SavedModel, 2, MetaGraph},  {MetaGraph, 2, GraphDef},      {GraphDef, 1, NodeDef},  {GraphDef, 2, Library},
    {Library, 1, FunctionDef},   {FunctionDef, 3, NodeDef},     {NodeDef, 5, AttrEntry}, {AttrEntry, 2, AttrValue},
    {AttrValue, 8, TensorProto}, {TensorProto, 4, weightBytes},
};

WireMessage wireMessageOf(const protobuf::Message &message)
{
    const std::string_view name = message.GetDescriptor()->name();
    return name == "GraphDef"       ? GraphDef
           : name == "MetaGraphDef" ? MetaGraph
           : name == "SavedModel"   ? SavedModel
                                    : Other;
}

void checkSize(size_t size)
{
    if (size > largestMessage)
        throw Error("The graph takes more than 2 GB, which is the most that protobuf reads.",
                    "Keep the weights in variables, or use ONNX with external data.");
}

/// Protobuf's message as a sentence of ours.
std::string sentence(std::string message)
{
    constexpr std::string_view package = "switchyard.tf.";
    for (size_t at = 0; (at = message.find(package, at)) != std::string::npos;)
        message.erase(at, package.size());
    message = shortened(printable(message.substr(0, message.find('\n'))), 300);
    return message.ends_with('.') ? message : message + ".";
}

class FirstFault : public protobuf::io::ErrorCollector {
public:
#if GOOGLE_PROTOBUF_VERSION < 4022000
    void AddError(int line, int column, const std::string &message) override
#else
    void RecordError(int line, int column, absl::string_view message) override
#endif
    {
        if (!diagnostic.cause.empty())
            return;
        diagnostic = {.line = line + 1,
                      .column = column + 1,
                      .cause = sentence(std::string(message)),
                      .remedy = "Correct the text."};
        if (message.starts_with("Interpreting non ascii")) {
            diagnostic.cause = "Only a string or a comment may hold a character that is not ASCII.";
            diagnostic.remedy = "Retype it: pasting can bring in no-break spaces and curly quotes.";
        }
    }

    Diagnostic diagnostic;
};

/// Text spells out an Any under TensorFlow's name for its type. The only ones that we look into are assets.
class AssetFinder : public protobuf::TextFormat::Finder {
public:
    const protobuf::Descriptor *FindAnyType(const protobuf::Message &, const std::string &,
                                            const std::string &) const override
    {
        return tf::AssetFileDef::descriptor();
    }
};

void parseText(std::string_view text, protobuf::Message &message, bool skipUnknownFields, TextPlace::Tree *places)
{
    FirstFault fault;
    const AssetFinder finder;
    protobuf::TextFormat::Parser parser;
    parser.SetFinder(&finder);
    parser.RecordErrorsTo(&fault);
    parser.WriteLocationsTo(places);
    parser.AllowUnknownField(skipUnknownFields);
    parser.SetRecursionLimit(100);
    protobuf::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
    if (!parser.Parse(&stream, &message) || !fault.diagnostic.cause.empty())
        throw Error(fault.diagnostic);
}

std::string jsonOf(const tf::GraphDef &graphDef)
{
    // Going through our own bytes keeps the order of maps fixed.
    const std::unique_ptr<protobuf::util::TypeResolver> resolver(
        protobuf::util::NewTypeResolverForDescriptorPool("types", protobuf::DescriptorPool::generated_pool()));
    protobuf::util::JsonPrintOptions options;
    options.add_whitespace = true;
    std::string json;
    const auto status = protobuf::util::BinaryToJsonString(
        resolver.get(), "types/" + std::string(graphDef.GetTypeName()), serialised(graphDef), &json, options);
    if (!status.ok())
        throw Error("The graph cannot be written as JSON: " + sentence(std::string(status.message())),
                    "Write it as binary.");
    return json;
}

} // namespace

TextPlace TextPlace::field(int number, int index) const
{
    TextPlace inner = *this;
    if (!m_tree)
        return inner;
    const protobuf::FieldDescriptor *descriptor = m_message->FindFieldByNumber(number);
    if (const auto location = m_tree->GetLocation(descriptor, index); location.line >= 0) {
        inner.m_line = location.line + 1;
        inner.m_column = location.column + 1;
    }
    inner.m_tree = m_tree->GetTreeForNested(descriptor, index);
    if (inner.m_tree)
        inner.m_message = descriptor->message_type();
    return inner;
}

Diagnostic TextPlace::locate(Diagnostic diagnostic) const
{
    if (diagnostic.line == 0) {
        diagnostic.line = m_line;
        diagnostic.column = m_column;
    }
    return diagnostic;
}

void MessageParser::parseInto(protobuf::Message &message, const FileContent &content)
{
    // Places take several times the memory of the text.
    constexpr size_t longestLocatedText = 8 << 20;
    const LogSilencer silencer;
    const WireMessage kind = wireMessageOf(message);
    if (content.encoding == Encoding::Binary) {
        weights.owner = content.owner;
        const std::string slim = detachWeights(content.bytes, weightSteps, kind, weights);
        checkSize(slim.size());
        if (!message.ParseFromString(slim))
            throw Error("The file is damaged.", "Copy, download or export it again.");
        return;
    }
    checkSize(content.bytes.size());
    if (content.encoding == Encoding::Json) {
        checkJsonSyntax(content.bytes);
        parseJson(content.bytes, message, kind != GraphDef);
        return;
    }
    if (kind == GraphDef && content.bytes.size() <= longestLocatedText)
        top = {&m_places, message.GetDescriptor()};
    parseText(content.bytes, message, kind != GraphDef, top ? &m_places : nullptr);
}

void parseJson(std::string_view text, protobuf::Message &message, bool skipUnknownFields)
{
    const LogSilencer silencer;
    protobuf::util::JsonParseOptions options;
    options.ignore_unknown_fields = skipUnknownFields;
    const auto status = protobuf::util::JsonStringToMessage({text.data(), text.size()}, &message, options);
    if (!status.ok())
        throw Error(fmt::format("The JSON is no {}: {}", message.GetDescriptor()->name(),
                                sentence(std::string(status.message()))),
                    "Correct it, or export the model again.");
}

std::string serialised(const protobuf::Message &message)
{
    const LogSilencer silencer;
    const size_t size = message.ByteSizeLong();
    checkSize(size);
    std::string bytes(size, 0);
    protobuf::io::ArrayOutputStream array(bytes.data(), static_cast<int>(size));
    protobuf::io::CodedOutputStream stream(&array);
    stream.SetSerializationDeterministic(true);
    message.SerializeWithCachedSizes(&stream);
    stream.Trim();
    return bytes;
}

void printGraphDef(const tf::GraphDef &graphDef, const DetachedWeights &weights, Encoding encoding,
                   const ByteSink &sink)
{
    if (encoding == Encoding::Binary) {
        const std::string slim = serialised(graphDef);
        const SplicedMessage whole(slim, weightSteps, GraphDef, weights);
        checkSize(whole.size());
        std::ranges::for_each(whole.pieces(), sink);
        return;
    }
    std::string text;
    if (encoding == Encoding::Json)
        text = jsonOf(graphDef);
    else
        protobuf::TextFormat::PrintToString(graphDef, &text);
    checkSize(text.size());
    sink(text);
}

} // namespace switchyard
