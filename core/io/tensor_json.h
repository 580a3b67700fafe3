#pragma once

#include "core/graph/feeds.h"

#include <nlohmann/json_fwd.hpp>

#include <map>

namespace switchyard {

// Each function that takes `wanted` checks the result against it, and otherwise throws an Error that says what is
// wanted. The caller names the input. Whatever `wanted` leaves unknown is taken from the value.

/// Reads the VALUE of --set and --feed: JSON as tensorFromJson() takes it, and also True, False, nan, inf and, for a
/// string, text with no quotes.
Tensor parseTensorText(std::string_view text, const ValueType &wanted = {});

/// Reads a number, a boolean, a string or a nested list, which takes the wanted dtype; or an object with "dtype",
/// "shape" and flat "data", which goes through fitTensor().
Tensor tensorFromJson(const nlohmann::json &json, const ValueType &wanted = {});

/// The entries of a file that holds a JSON object, but for those that are null. Throws Error.
std::map<std::string, nlohmann::json> parseJsonValues(std::string_view bytes);

/// {"dtype": "float32", "shape": [2], "data": [1.0, "nan"]}, with the shortest digits that read back the same.
/// A complex number is a string such as "1+2j", and a handle is its summary.
std::string tensorJsonText(const Tensor &tensor);

/// A JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string jsonQuoted(std::string_view text);

} // namespace switchyard
