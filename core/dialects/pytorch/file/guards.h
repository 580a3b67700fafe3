#pragma once

#include "core/graph/input_conditions.h"

namespace switchyard::pytorch {

/// Gives the name of the input at a path such as {"batch", "ids", "0"}, or nothing if there is none.
using InputFinder = std::function<std::optional<std::string>(const std::vector<std::string> &path)>;

/// Reads one line of a program's `guards_code`, such as "(L['x'].size()[0] % 2) == 0". It is Python, but is never
/// executed: only arithmetic, comparisons and logic on sizes are understood, and anything else gives nothing.
std::optional<InputCondition> parseGuard(std::string_view code, const InputFinder &findInput);

} // namespace switchyard::pytorch
