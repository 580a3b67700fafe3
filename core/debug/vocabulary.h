#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace switchyard {

/// The word for each token, from a text file with one on a line, a JSON list, a vocab.json or a tokenizer.json.
/// Where a tokenizer has a sign for the space before a word, the word begins with a real one. A token that the file
/// leaves out gets its number. Throws Error, naming the file.
std::vector<std::string> readVocabulary(const std::filesystem::path &path);

} // namespace switchyard
