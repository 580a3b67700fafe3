#include "core/api/language.h"

#include <switchyard/error.h>
#include <switchyard/model.h>

#include "core/api/spellings.h"

#include <atomic>
#include <cctype>
#include <sstream>

namespace switchyard::api {
namespace {

std::atomic<Language> callersLanguage = Language::Cpp;

std::string pythonString(const std::string &text)
{
    std::string quoted = "\"";
    for (const char letter : text)
        quoted += (letter == '"' || letter == '\\' ? "\\" : "") + std::string(1, letter);
    return quoted + '"';
}

/// A number and a word in capitals, which stands for the user's choice, stay as they are.
std::string pythonWord(const std::string &word)
{
    if (word == "?")
        return "None";
    return std::ranges::any_of(word, [](unsigned char letter) { return std::islower(letter); }) ? pythonString(word)
                                                                                                : word;
}

std::string pythonValue(const Hint &hint)
{
    const std::string &value = hint.value;
    if (hint.setting == Setting::Pin)
        return value == "true" ? "True" : value == "false" ? "False" : value;
    if (const size_t dots = value.find(".."); hint.setting == Setting::Dimension && dots != std::string::npos)
        return "(" + value.substr(0, dots) + ", " + value.substr(dots + 2) + ")";
    if (hint.setting != Setting::Shape || value == "DIMS")
        return pythonWord(value);
    std::string dims;
    std::istringstream words(value);
    for (std::string word; std::getline(words, word, ',');)
        dims += (dims.empty() ? "" : ", ") + pythonWord(word);
    return "[" + dims + "]";
}

/// inputs=["a", "b"] or pins={"x": False}
std::string spellAsKeyword(const Hint &hint)
{
    std::string keyword = namesOf(hint.setting).keyword;
    const size_t dots = keyword.find("...");
    if (dots == std::string::npos || (hint.names.empty() && hint.value.empty()))
        return keyword;
    if (hint.setting == Setting::MaxTrips && hint.names.empty())
        return "max_trips=" + hint.value;
    std::string argument;
    for (const std::string &name : hint.names)
        argument += (argument.empty() ? "" : ", ")
                    + (hint.setting == Setting::WatchBefore ? "'\"" + name + "\"'" : pythonString(name));
    if (hint.names.empty())
        argument = pythonValue(hint);
    else if (keyword[dots - 1] == '{')
        argument += ": " + pythonValue(hint);
    return keyword.replace(dots, 3, argument);
}

} // namespace

void spellOptionsFor(Language language)
{
    callersLanguage = language;
}

std::string spellForCaller(const Hint &hint)
{
    return callersLanguage == Language::Python ? spellAsKeyword(hint) : spellAsField(hint);
}

std::string optionName(const std::string &field)
{
    if (callersLanguage == Language::Cpp)
        return field;
    std::string keyword;
    for (const unsigned char letter : field)
        keyword += (std::isupper(letter) ? "_" : "") + std::string(1, static_cast<char>(std::tolower(letter)));
    return keyword;
}

void requireNotNegative(double value, const std::string &field)
{
    if (!(value >= 0))
        throw Error(optionName(field) + " cannot be negative.");
}

} // namespace switchyard::api
