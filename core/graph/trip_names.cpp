#include "core/graph/trip_names.h"

#include "core/support/parse_number.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

namespace switchyard {
namespace {

constexpr std::string_view tripWord = "trip_";

std::vector<std::string> partsOf(std::string_view name)
{
    return absl::StrSplit(std::string(name), '/');
}

std::optional<int32_t> tripIn(const std::string &part)
{
    return part.starts_with(tripWord) ? parseNumber<int32_t>(part.substr(tripWord.size())) : std::nullopt;
}

} // namespace

std::string nameInTrip(std::string_view loopName, int64_t trip, std::string_view name)
{
    const std::string scope = std::string(loopName) + '/';
    const size_t shared = std::ranges::mismatch(scope, name).in1 - scope.begin();
    // One past "not found" is 0.
    name.remove_prefix(name.substr(0, shared).rfind('/') + 1);
    return fmt::format("{}{}{}/{}", scope, tripWord, trip, name);
}

std::vector<UnrolledTrip> tripsInName(std::string_view name)
{
    std::vector<UnrolledTrip> trips;
    for (const std::string &part : partsOf(name)) {
        if (const std::optional<int32_t> trip = tripIn(part))
            trips.push_back({.iteration = *trip});
    }
    return trips;
}

std::string withoutTrips(std::string_view name)
{
    std::vector<std::string> parts = partsOf(name);
    std::erase_if(parts, tripIn);
    return absl::StrJoin(parts, "/");
}

std::string_view nameAfterTrips(std::string_view name)
{
    const size_t last = name.rfind(fmt::format("/{}", tripWord));
    return last == std::string_view::npos ? name : name.substr(name.find('/', last + 1) + 1);
}

} // namespace switchyard
