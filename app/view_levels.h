#pragma once

#include "app/command.h"
#include "core/diagram/view_state.h"
#include "core/support/parse_number.h"

namespace switchyard::app {

/// The value of --expand, as ViewState::levels. Throws UsageError.
inline std::optional<int> parseLevels(const std::string &text)
{
    if (text.empty())
        return std::nullopt;
    if (text == "all")
        return diagram::allLevels;
    const std::optional<int> levels = parseNumber<int>(text);
    if (!levels || *levels < 0)
        throw UsageError("--expand cannot be '" + text + "'.", "Give a number of levels, or 'all'.");
    return levels;
}

} // namespace switchyard::app
