#include "core/compare/name_pairing.h"

#include "core/graph/tensor_names.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>

namespace switchyard {
namespace {

std::string lettersAndDigitsOf(const std::string &name)
{
    std::string kept = withOutputIndex(name);
    std::erase_if(kept, [](char letter) { return !absl::ascii_isalnum(letter); });
    return kept;
}

} // namespace

std::vector<std::optional<size_t>> pairNames(std::span<const std::string> first, std::span<const std::string> second)
{
    std::vector<std::optional<size_t>> places(first.size());
    std::vector<bool> isTaken(second.size());
    const auto pairBy = [&](auto keyOf) {
        std::multimap<std::string, size_t> free;
        for (size_t i = 0; i < second.size(); ++i) {
            if (!isTaken[i])
                free.emplace(keyOf(second[i]), i);
        }
        for (size_t i = 0; i < first.size(); ++i) {
            const std::string key = keyOf(first[i]);
            if (const auto found = free.lower_bound(key); !places[i] && found != free.end() && found->first == key) {
                isTaken[places[i].emplace(found->second)] = true;
                free.erase(found);
            }
        }
    };
    pairBy(withOutputIndex);
    pairBy(lettersAndDigitsOf);
    if (first.size() == second.size())
        pairBy([](const std::string &) { return std::string(); });
    return places;
}

} // namespace switchyard
