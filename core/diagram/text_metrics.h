#pragma once

#include "core/diagram/display_list.h"

namespace switchyard::diagram {

/// The width in pixels, without kerning. Outside ASCII it is a generous guess.
double textWidth(std::string_view text, const Font &font);

/// The baseline that centres a line of text on `middle`.
inline double baselineFor(double middle, const Font &font)
{
    return middle + font.size * 0.36;
}

/// A name made printable and cut to `most` characters. It keeps the end, which says the most.
std::string nameTail(std::string_view name, size_t most);

/// A node's name less the scopes that only calls gave it: "model/lstm/while" for "model/lstm/PartitionedCall/while".
std::string withoutCallScopes(std::string_view name);

/// The characters, not the bytes, of valid UTF-8.
size_t characterCount(std::string_view text);

} // namespace switchyard::diagram
