#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace switchyard {

/// "1 node", "2 nodes". Give `plural` where adding an s is wrong.
std::string counted(int64_t count, std::string_view singular, std::string_view plural = {});

/// "'a', 'b' and 3 more".
std::string quotedList(std::span<const std::string> names, size_t most = 5);

/// The candidate that `name` is most likely a misspelling of, or "" if none is near.
std::string nearestName(std::string_view name, std::span<const std::string> candidates);

/// Valid UTF-8 with no control characters: other bytes become \xNN, so a name cannot drive a terminal.
std::string printable(std::string_view text);

/// At most `most` characters of valid UTF-8, ending in an ellipsis if any were cut.
std::string shortened(std::string_view text, size_t most);

/// A name made printable and cut to `most` characters. It keeps the end, which says the most.
std::string nameTail(std::string_view name, size_t most);

/// The characters, not the bytes, of valid UTF-8.
size_t characterCount(std::string_view text);

} // namespace switchyard
