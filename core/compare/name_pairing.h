#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace switchyard {

/// For each input or output of one graph, the place of its twin among another's.
///
/// A writer may have had to rename some. So names are paired if they spell the same tensor, then if they have the same
/// letters and digits, and last in their order, if equally many are left on both sides.
std::vector<std::optional<size_t>> pairNames(std::span<const std::string> first, std::span<const std::string> second);

} // namespace switchyard
