#pragma once

#include <unicode/utf8.h>

#include <string>
#include <string_view>

namespace switchyard {

/// Takes one code point off a text that is not empty. If the UTF-8 is malformed, it takes the longest run of bytes
/// that could have begun a character, and returns a negative number.
inline UChar32 takeCodePoint(std::string_view &text)
{
    size_t length = 0;
    UChar32 point = 0;
    U8_NEXT(text.data(), length, text.size(), point);
    text.remove_prefix(length);
    return point;
}

inline void appendUtf8(std::string &text, char32_t point)
{
    char bytes[U8_MAX_LENGTH];
    size_t length = 0;
    U8_APPEND_UNSAFE(bytes, length, point);
    text.append(bytes, length);
}

} // namespace switchyard
