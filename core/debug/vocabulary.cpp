#include "core/debug/vocabulary.h"

#include "core/io/text_file.h"
#include "core/support/failure.h"
#include "core/support/file_bytes.h"
#include "core/support/parse_number.h"
#include "core/support/text.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <optional>

namespace switchyard {
namespace {

using Json = nlohmann::json;
using WordsByToken = std::map<int64_t, std::string>;

[[noreturn]] void failAsOtherJson(const std::string &detail)
{
    throw Error("This is JSON, but no vocabulary: " + detail + ".",
                "Give a vocab.json, a tokenizer.json, or text with the word for each token on a line of its own.");
}

std::vector<std::string> wordsOfLines(std::string_view rest)
{
    std::vector<std::string> words;
    while (!rest.empty()) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(rest.size(), line.size() + 1));
        // Many vocabularies put a count after a tab.
        const std::string_view word = line.substr(0, line.find_first_of("\t\r"));
        const size_t last = word.find_last_not_of(' ');
        words.emplace_back(last == std::string_view::npos ? word : word.substr(0, last + 1));
    }
    return words;
}

int64_t tokenOf(const Json &number, const std::string &word)
{
    constexpr double maxToken = 4'000'000;
    const double token = number.is_number() ? number.get<double>() : -1;
    if (token < 0 || token > maxToken || token != static_cast<double>(static_cast<int64_t>(token)))
        failAsOtherJson(fmt::format("'{}' has no token from 0 to {}", shortened(printable(word), 40), maxToken));
    return static_cast<int64_t>(token);
}

/// Reads {"word": 0}, {"0": "word"}, ["word"], and a Unigram model's [["word", score]].
WordsByToken wordsOfTable(const Json &table)
{
    if (!table.is_structured() || table.empty())
        failAsOtherJson("it has no words");
    WordsByToken words;
    for (const auto &[key, entry] : table.items()) {
        const Json &value = table.is_array() && entry.is_array() && !entry.empty() ? entry.front() : entry;
        const std::optional<int64_t> keyNumber = parseNumber<int64_t>(key);
        if (table.is_array() && !value.is_string())
            failAsOtherJson("its item " + key + " is no word");
        const bool isByToken = keyNumber && value.is_string();
        const std::string word = isByToken ? value.get<std::string>() : key;
        const int64_t token = tokenOf(isByToken ? Json(*keyNumber) : value, word);
        if (!words.emplace(token, word).second)
            failAsOtherJson(fmt::format("two words have the token {}", token));
    }
    return words;
}

/// GPT-2's tokenizer spells each byte as one character: a visible one of Latin-1 as itself, and the other 68 as the
/// characters from U+0100 on. So a space is "Ġ". Gives nothing for a word that is not spelled so.
std::optional<std::string> bytesOfWord(std::string_view word)
{
    static const std::map<int, char> byteOfCharacter = [] {
        std::map<int, char> table;
        for (int byte = 0, spare = 0x100; byte < 256; ++byte) {
            const bool isVisible = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
            table[isVisible ? byte : spare++] = static_cast<char>(byte);
        }
        return table;
    }();
    std::string bytes;
    for (size_t index = 0; index < word.size(); ++index) {
        int character = static_cast<unsigned char>(word[index]);
        if ((character & 0xe0) == 0xc0 && index + 1 < word.size())
            character = (character & 0x1f) << 6 | (word[++index] & 0x3f);
        else if (character >= 0x80)
            return std::nullopt;
        const auto byte = byteOfCharacter.find(character);
        if (byte == byteOfCharacter.end())
            return std::nullopt;
        bytes += byte->second;
    }
    return bytes;
}

void decodeSpellings(WordsByToken &words)
{
    // A vocabulary of letters may have a real "Ġ", but few words begin with it.
    const auto beginsWithSpace = [](const auto &entry) { return entry.second.starts_with("Ġ"); };
    const bool isOfBytes = std::ranges::count_if(words, beginsWithSpace) * 20 > std::ssize(words);
    for (auto &[token, word] : words)
        word = isOfBytes ? bytesOfWord(word).value_or(word) : absl::StrReplaceAll(word, {{"▁", " "}});
}

std::vector<std::string> wordsOfJson(const Json &json)
{
    const bool isTokenizer = json.contains("model") && json["model"].contains("vocab");
    WordsByToken known = wordsOfTable(isTokenizer ? json["model"]["vocab"] : json);
    decodeSpellings(known);
    if (isTokenizer && json.contains("added_tokens")) {
        for (const Json &added : json["added_tokens"]) {
            if (!added.contains("id") || !added.contains("content") || !added["content"].is_string())
                failAsOtherJson("one of its added_tokens lacks its id or its content");
            const std::string word = added["content"];
            known[tokenOf(added["id"], word)] = word;
        }
    }
    std::vector<std::string> words;
    for (auto &[token, word] : known) {
        while (std::ssize(words) < token)
            words.push_back(std::to_string(words.size()));
        words.push_back(std::move(word));
    }
    return words;
}

} // namespace

std::vector<std::string> readVocabulary(const std::filesystem::path &path)
{
    return namingFile(path.string(), [&] {
        const std::string text = decodeText(FileBytes::open(path)->view());
        // BERT's list of words begins with "[PAD]", so a bracket alone does not make it JSON.
        const std::string_view start = std::string_view(text).substr(text.find_first_not_of(" \t\r\n"));
        const bool isJson = hasEnding(path.native(), ".json") || start.starts_with("{\"")
                            || (start.find_first_of("{[") == 0 && Json::accept(text));
        return isJson ? wordsOfJson(parseJsonFile<Json>(text)) : wordsOfLines(text);
    });
}

} // namespace switchyard
