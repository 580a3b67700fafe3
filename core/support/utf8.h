#pragma once

#include <string>

namespace switchyard {

inline void appendUtf8(std::string &text, char32_t point)
{
    const int trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    constexpr unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    text += static_cast<char>(leads[trailing] | point >> 6 * trailing);
    for (int i = trailing - 1; i >= 0; --i)
        text += static_cast<char>(0x80 | (point >> 6 * i & 0x3f));
}

} // namespace switchyard
