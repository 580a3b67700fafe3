#pragma once

// Messages name options in the language that spellOptionsFor() chose.

#include "core/support/remedy.h"

#include <cstdint>

namespace switchyard::api {

std::string spellForCaller(const Hint &hint);

/// For an option that is no Setting: "maxSteps" as it is, or in Python "max_steps".
std::string optionName(const std::string &field);

void requireNotNegative(double value, const std::string &field);

} // namespace switchyard::api
