#pragma once

#include <string_view>
#include <vector>

namespace switchyard::listing {

struct Token {
    enum class Kind {
        Name,
        Keyword,
        Function,
        Argument, ///< The name in `axis=1`.
        Weight,
        Number, ///< Also True, False and None.
        String,
    };

    Kind kind = Kind::Name;
    /// In bytes.
    size_t begin = 0;
    size_t end = 0;
};

bool isNameCharacter(char character);

/// The words, numbers and strings of one line's code, in order. Signs and spaces are left out.
std::vector<Token> tokenize(std::string_view code);

} // namespace switchyard::listing
