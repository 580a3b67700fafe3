#pragma once

#include "core/diagram/display_list.h"
#include "core/support/text.h"

namespace switchyard::diagram {

/// The width in pixels, without kerning. Outside ASCII it is a generous guess.
double textWidth(std::string_view text, const Font &font);

/// The baseline that centres a line of text on `middle`.
inline double baselineFor(double middle, const Font &font)
{
    return middle + font.size * 0.36;
}

} // namespace switchyard::diagram
