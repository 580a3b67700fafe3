#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace switchyard {

/// Nothing unless the whole text is a number that fits.
template <class Number>
std::optional<Number> parseNumber(std::string_view text)
{
    Number number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

} // namespace switchyard
