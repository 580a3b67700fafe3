#include "core/diagram/text_metrics.h"

#include "core/support/utf8.h"

#include <cmath>

namespace switchyard::diagram {
namespace {

// The advances of Inter 4 from ' ' to '~', in hundredths of the font size. Other weights lie between.
constexpr uint8_t regularAdvances[] = {28, 28, 40, 63, 64, 81, 64, 22, 36, 36, 50, 66, 28, 46, 28, 36, 62, 46, 61,
                                       64, 64, 61, 62, 57, 62, 62, 28, 28, 66, 66, 66, 51, 94, 68, 65, 73, 72, 60,
                                       59, 74, 74, 26, 54, 65, 56, 89, 75, 76, 63, 76, 64, 64, 64, 74, 68, 95, 64,
                                       66, 62, 36, 36, 36, 47, 45, 50, 56, 62, 56, 62, 58, 36, 61, 59, 24, 24, 54,
                                       24, 87, 59, 60, 61, 61, 37, 52, 36, 58, 56, 81, 54, 56, 54, 36, 33, 36, 66};
constexpr uint8_t boldAdvances[] = {23, 32, 39, 65, 65, 86, 67, 21, 41, 41, 56, 68, 30, 47,  30, 39, 69, 49,  63,
                                    66, 68, 64, 66, 59, 66, 66, 30, 30, 68, 68, 68, 56, 103, 75, 66, 75, 73,  61,
                                    58, 76, 75, 28, 57, 69, 57, 91, 74, 78, 65, 78, 66, 65,  67, 73, 75, 104, 71,
                                    72, 67, 41, 39, 41, 49, 48, 50, 58, 64, 59, 64, 60, 39,  63, 62, 27, 27,  58,
                                    27, 91, 62, 61, 63, 63, 41, 56, 39, 62, 59, 85, 57, 59,  57, 41, 37, 41,  68};
constexpr double monoAdvance = 60.3;

double advanceOf(UChar32 point, const Font &font)
{
    if (point >= 0x3000) // East Asian scripts and emoji are wide.
        return 105;
    if (font.typeface == Typeface::Mono)
        return monoAdvance;
    if (point < ' ' || point > '~')
        return point >= 0x2000 ? 90 : 66; // Arrows, dashes and other symbols are wider than letters.
    return std::lerp(regularAdvances[point - ' '], boldAdvances[point - ' '], (font.weight - 400) / 300.0);
}

} // namespace

double textWidth(std::string_view text, const Font &font)
{
    double hundredths = 0;
    while (!text.empty())
        hundredths += advanceOf(takeCodePoint(text), font);
    return std::ceil(hundredths * font.size / 100);
}

} // namespace switchyard::diagram
