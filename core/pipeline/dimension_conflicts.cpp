#include "core/pipeline/dimension_conflicts.h"

#include <fmt/format.h>

#include <set>

namespace switchyard {

Diagnostics findDimensionConflicts(const Graph &before, const Feeds &feeds)
{
    Diagnostics warnings;
    std::set<std::string> reported;
    std::map<std::string, std::pair<std::string, int64_t>> firstSeen;
    for (const GraphInput &input : before.inputs) {
        const auto fed = feeds.find(input.name);
        for (int axis = 0; fed != feeds.end() && axis < fed->second.rank(); ++axis) {
            const std::string name = dimensionName(input, axis);
            const int64_t size = fed->second.dim(axis);
            const auto &[otherInput, otherSize] = firstSeen.try_emplace(name, input.name, size).first->second;
            const auto bound = before.dimensionBounds.find(name);
            const bool isOutside =
                bound != before.dimensionBounds.end() && (size < bound->second.lowest || size > bound->second.highest);
            if ((size == otherSize && !isOutside) || !reported.insert(name).second)
                continue;
            if (isOutside)
                warnings.push_back(
                    {.node = input.name,
                     .cause = fmt::format("Its dimension '{}' is {}, but folding took it to lie in {}.", name, size,
                                          rangeText(bound->second)),
                     .remedy = Remedy("Widen the bound with {}.", {Setting::Dimension, {name}, "LOW..HIGH"})});
            else
                warnings.push_back({.node = input.name,
                                    .cause = fmt::format("Its dimension '{}' is {}, but is {} on '{}'. Folding takes "
                                                         "dimensions of one name to be equal.",
                                                         name, size, otherSize, otherInput),
                                    .remedy = Remedy("If they may differ, give it another name with {}.",
                                                     {Setting::Shape, {input.name}, "NAME,..."})});
        }
    }
    return warnings;
}

} // namespace switchyard
