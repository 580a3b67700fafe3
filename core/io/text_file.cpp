#include "core/io/text_file.h"

#include "core/io/file_content.h"

#include <absl/strings/ascii.h>

namespace switchyard {

bool hasEnding(std::string_view name, std::string_view ending)
{
    return absl::AsciiStrToLower(std::string(name)).ends_with(ending);
}

std::string decodeText(std::string_view bytes)
{
    const FileContent content = decodeContent(FileBytes::holding(std::string(bytes)));
    if (content.bytes.find_first_not_of(" \t\r\n") == std::string_view::npos)
        throw Error("The file is empty.", "Copy or save it again.");
    if (isLfsPointer(content.bytes))
        throw Error("This is a Git LFS pointer, not the file itself.", "Run 'git lfs pull' in its repository.");
    if (content.bytes.find('\0') != std::string_view::npos)
        throw Error("This is not text in UTF-8 or UTF-16.", "Check the path, or save the file as UTF-8.");
    return std::string(content.bytes);
}

std::string decodeJson(std::string_view bytes)
{
    std::string text = decodeText(bytes);
    if (text.starts_with("```"))
        throw Error("The text begins with a Markdown fence.", "Remove the lines of backquotes.");
    try {
        checkJsonSyntax(text, /*allowsComments=*/true);
    } catch (const Error &error) {
        Diagnostic fault = error.diagnostic();
        const bool hasBareNan = text.find("NaN") != std::string::npos || text.find("Infinity") != std::string::npos;
        fault.remedy = hasBareNan ? R"(Correct it. NaN and Infinity go in quotes: "nan", "inf".)" : "Correct it.";
        throw Error(std::move(fault));
    }
    return text;
}

} // namespace switchyard
