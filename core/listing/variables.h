#pragma once

#include "core/listing/statements.h"

namespace switchyard::listing {

/// From each value that is not written inline, and each weight, to its identifier. Keys are keyOf() a resolved value.
using Identifiers = std::unordered_map<uint64_t, std::string>;

/// Takes a graph out of single-assignment form. The two sides of a copy share a variable unless both are live at once,
/// and the copy then disappears:
///
///     if n % 2 == 0:                         if n % 2 == 0:
///         result = n // 2                        n = n // 2
///     else:                     becomes      else:
///         result = 3 * n + 1                     n = 3 * n + 1
///     n = result
Identifiers assignVariables(const Graph &graph, const Statements &statements);

} // namespace switchyard::listing
