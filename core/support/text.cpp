#include "core/support/text.h"

#include "core/support/utf8.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace switchyard {
namespace {

/// The length of the printable character that `text` starts with, or 0.
size_t printableLength(std::string_view text)
{
    std::string_view rest = text;
    const UChar32 point = takeCodePoint(rest);
    const bool isControl = point < 0x20 || (point >= 0x7F && point < 0xA0);
    const bool breaksOrReordersLine = (point >= 0x2028 && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
    return isControl || breaksOrReordersLine || point == 0xFFFE || point == 0xFFFF ? 0 : text.size() - rest.size();
}

/// Gives `bound` as soon as the distance is seen to reach it, or if the comparison would overdraw `budget`.
size_t editDistance(std::string_view a, std::string_view b, size_t bound, size_t &budget)
{
    if (std::max(a.size(), b.size()) - std::min(a.size(), b.size()) >= bound)
        return bound;
    const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        if (budget < row.size() || std::ranges::min(row) >= bound)
            return bound;
        budget -= row.size();
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b.size(); ++j) {
            const size_t replaced = diagonal + (lower(letter) != lower(b[j - 1]));
            diagonal = row[j];
            row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
        }
    }
    return row.back();
}

} // namespace

std::string counted(int64_t count, std::string_view singular, std::string_view plural)
{
    if (count == 1)
        return fmt::format("1 {}", singular);
    return plural.empty() ? fmt::format("{} {}s", count, singular) : fmt::format("{} {}", count, plural);
}

std::string quotedList(std::span<const std::string> names, size_t most)
{
    const size_t shown = std::min(names.size(), most);
    std::string result;
    for (size_t i = 0; i < shown; ++i)
        result += fmt::format("{}'{}'", i == 0 ? "" : i + 1 == names.size() ? " and " : ", ", names[i]);
    if (shown < names.size())
        result += fmt::format(" and {} more", names.size() - shown);
    return result;
}

std::string nearestName(std::string_view name, std::span<const std::string> candidates)
{
    std::string nearest;
    size_t least = std::max<size_t>(2, name.size() / 2) + 1;
    size_t budget = 30'000'000; // A guess is not worth a wait.
    for (const std::string &candidate : candidates) {
        // People often leave the name scope out.
        const std::string_view leaf = std::string_view(candidate).substr(candidate.rfind('/') + 1);
        const size_t distance =
            std::min(editDistance(name, candidate, least, budget), editDistance(name, leaf, least, budget) + 1);
        if (distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

std::string printable(std::string_view text)
{
    std::string result;
    while (!text.empty()) {
        const size_t length = printableLength(text);
        if (length > 0)
            result += text.substr(0, length);
        else
            result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
        text.remove_prefix(std::max<size_t>(length, 1));
    }
    return result;
}

std::string shortened(std::string_view text, size_t most)
{
    size_t characters = 0;
    size_t cut = 0;
    for (size_t at = 0; at < text.size(); ++at) {
        if (U8_IS_TRAIL(text[at]))
            continue;
        if (++characters > most)
            return std::string(text.substr(0, cut)) + "…";
        cut = at;
    }
    return std::string(text);
}

size_t characterCount(std::string_view text)
{
    return std::ranges::count_if(text, [](char byte) { return !U8_IS_TRAIL(byte); });
}

std::string nameTail(std::string_view name, size_t most)
{
    std::string text = printable(name);
    if (characterCount(text) <= most)
        return text;
    size_t start = text.size();
    for (size_t kept = 1; kept < most; kept += !U8_IS_TRAIL(text[start]))
        --start;
    const size_t slash = text.find('/', start);
    if (slash != std::string::npos && text.size() - slash > most / 3)
        start = slash;
    return "…" + text.substr(start);
}

} // namespace switchyard
