#include "core/io/file_content.h"

#include "core/support/text.h"
#include "core/support/utf8.h"

#include <nlohmann/json.hpp>
#include <unicode/utf16.h>

namespace switchyard {
namespace {

std::string fromUtf16(std::string_view bytes, bool isBigEndian)
{
    std::u16string units;
    for (size_t at = 0; at + 1 < bytes.size(); at += 2)
        units += static_cast<uint8_t>(bytes[at + !isBigEndian]) << 8 | static_cast<uint8_t>(bytes[at + isBigEndian]);
    std::string text;
    for (size_t at = 0; at < units.size();) {
        UChar32 point = 0;
        U16_NEXT(units, at, units.size(), point);
        appendUtf8(text, point);
    }
    return text;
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

} // namespace

bool isTextByte(char byte)
{
    return static_cast<uint8_t>(byte) >= ' ' || (byte >= '\t' && byte <= '\r');
}

std::string_view skipBlanks(std::string_view text)
{
    while (!text.empty() && (text[0] == '#' || std::isspace(static_cast<uint8_t>(text[0]))))
        text.remove_prefix(text[0] == '#' ? std::min(text.size(), text.find('\n')) : 1);
    return text;
}

FileContent decodeContent(std::shared_ptr<const FileBytes> file)
{
    for (const bool isBigEndian : {false, true}) {
        if (isUtf16(file->view(), isBigEndian))
            file = FileBytes::holding(fromUtf16(file->view(), isBigEndian));
    }
    // Skipping the mark in place would misalign a FlatBuffer behind it.
    if (file->view().starts_with("\xef\xbb\xbf"))
        file = FileBytes::holding(std::string(file->view().substr(3)));
    FileContent content{.owner = file, .bytes = file->view()};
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
    content.encoding = skipBlanks(content.bytes).starts_with('{') ? Encoding::Json : Encoding::Text;
    return content;
}

bool isLfsPointer(std::string_view bytes)
{
    return bytes.starts_with(lfsPointerStart);
}

std::set<std::string> topJsonKeys(std::string_view text)
{
    return JsonOutline(text).paths;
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
