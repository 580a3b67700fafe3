#pragma once

#include "core/support/error.h"
#include "core/support/file_bytes.h"

#include <set>

namespace switchyard {

enum class Encoding { Binary, Text, Json };

/// How much of a file is looked at to tell what it is.
inline constexpr size_t sniffedBytes = 1 << 16;
inline constexpr std::string_view lfsPointerStart = "version https://git-lfs";

/// A file, ready for a parser: text is UTF-8 with no byte-order mark.
struct FileContent {
    Encoding encoding = Encoding::Binary;
    std::shared_ptr<const FileBytes> owner;
    std::string_view bytes;
};

FileContent decodeContent(std::shared_ptr<const FileBytes> file);

bool isTextByte(char byte);
bool isLfsPointer(std::string_view bytes);
/// The text from its first word or sign on, past spaces and comments.
std::string_view skipBlanks(std::string_view text);

/// The keys of a JSON object, and those of the objects right inside it as "key/innerKey", as far as it is sound.
std::set<std::string> topJsonKeys(std::string_view text);

/// Throws Error, with the line and column, unless the text is JSON.
void checkJsonSyntax(std::string_view text, bool allowsComments = false);

} // namespace switchyard
