#include "core/graph/file_details.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

namespace switchyard {

std::string valueOf(const Metadata &metadata, std::string_view key)
{
    const auto found = std::ranges::find(metadata, key, &Metadata::value_type::first);
    return found == metadata.end() ? std::string() : found->second;
}

std::vector<SourceLine> parseTraceback(std::string_view text)
{
    static const RE2 framePattern(R"re(\s*File "(.*)", line (\d+), in (.*?)\s*)re");
    std::vector<SourceLine> frames;
    for (const absl::string_view piece : absl::StrSplit(absl::string_view(text.data(), text.size()), '\n')) {
        const std::string line(absl::StripAsciiWhitespace(piece));
        if (SourceLine frame; RE2::FullMatch(line, framePattern, &frame.file, &frame.line, &frame.function))
            frames.push_back(std::move(frame));
        else if (!frames.empty() && frames.back().code.empty())
            frames.back().code = line;
    }
    return frames;
}

} // namespace switchyard
