#pragma once

#include "core/support/parse_number.h"

namespace switchyard {

/// A tensor as a file spells it: "node", "node:1", "^node", and inside a function "node:output_arg:1".
struct TensorName {
    explicit TensorName(std::string_view text) : isControl(text.starts_with('^')), node(text.substr(isControl))
    {
        const size_t colon = node.rfind(':');
        const int number = colon == node.npos ? -1 : parseNumber<int>(node.substr(colon + 1)).value_or(-1);
        if (number >= 0) {
            index = number;
            hasIndex = true;
            node = node.substr(0, colon);
        }
    }

    /// Splits the output argument off `node`.
    void splitArgument()
    {
        if (const size_t colon = node.find(':'); colon != std::string_view::npos) {
            argument = node.substr(colon + 1);
            node = node.substr(0, colon);
        }
    }

    bool isControl;
    std::string_view node;
    std::string_view argument;
    int index = 0;
    bool hasIndex = false;
};

} // namespace switchyard
