#pragma once

#include <string>
#include <string_view>

// The small files that people write or save themselves: feeds, workspaces, vocabularies, beam searches.

namespace switchyard {

/// Whether a file's name ends so, in any case. `ending` is in lower case.
bool hasEnding(std::string_view name, std::string_view ending);

/// The bytes of a text file as UTF-8 with no byte-order mark. Throws Error if they are no text, or blank.
std::string decodeText(std::string_view bytes);

/// The same, but throws Error, with the line and column, unless the text is JSON. It may have comments.
std::string decodeJson(std::string_view bytes);

template <class Json>
Json parseJsonFile(std::string_view bytes)
{
    return Json::parse(decodeJson(bytes), nullptr, true, /*ignore_comments=*/true);
}

} // namespace switchyard
