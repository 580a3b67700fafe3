#include "core/listing/tokens.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace switchyard::listing {
namespace {

using TokenKind = Token::Kind;

constexpr std::string_view keywords[] = {"and", "break", "def", "elif", "else",   "for",   "if",  "in",
                                         "is",  "not",   "or",  "pass", "return", "while", "with"};
constexpr std::string_view literals[] = {"True", "False", "None", "inf", "nan"};

TokenKind kindOfWord(std::string_view word, std::string_view rest)
{
    if (std::ranges::count(keywords, word) > 0)
        return TokenKind::Keyword;
    if (absl::ascii_isdigit(word[0]) || std::ranges::count(literals, word) > 0)
        return TokenKind::Number;
    if (word.starts_with("weights."))
        return TokenKind::Weight;
    if (rest.starts_with('('))
        return TokenKind::Function;
    return rest.starts_with('=') && !rest.starts_with("==") ? TokenKind::Argument : TokenKind::Name;
}

size_t endOfString(std::string_view code, size_t begin)
{
    size_t end = begin + 1;
    while (end < code.size() && code[end] != '"')
        end += code[end] == '\\' ? 2 : 1;
    return std::min(end + 1, code.size());
}

size_t endOfWord(std::string_view code, size_t begin)
{
    const bool isNumber = absl::ascii_isdigit(code[begin]);
    const bool mayHaveDot = isNumber || code.substr(begin).starts_with("weights.");
    const auto belongs = [&](size_t at) {
        const bool signsExponent = isNumber && (code[at] == '-' || code[at] == '+') && code[at - 1] == 'e';
        return isNameCharacter(code[at]) || (mayHaveDot && code[at] == '.') || signsExponent;
    };
    size_t end = begin + 1;
    while (end < code.size() && belongs(end))
        ++end;
    return end;
}

} // namespace

bool isNameCharacter(char character)
{
    return absl::ascii_isalnum(character) || character == '_';
}

std::vector<Token> tokenize(std::string_view code)
{
    std::vector<Token> tokens;
    for (size_t at = 0; at < code.size();) {
        if (code[at] == '"') {
            tokens.push_back({TokenKind::String, at, endOfString(code, at)});
        } else if (isNameCharacter(code[at])) {
            const size_t end = endOfWord(code, at);
            tokens.push_back({kindOfWord(code.substr(at, end - at), code.substr(end)), at, end});
        } else {
            ++at;
            continue;
        }
        at = tokens.back().end;
    }
    return tokens;
}

} // namespace switchyard::listing
