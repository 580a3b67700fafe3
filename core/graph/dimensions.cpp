#include "core/graph/dimensions.h"

#include "core/graph/graph.h"
#include "core/support/error.h"
#include "core/support/parse_number.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <set>

namespace switchyard {
namespace {

bool isWordLetter(char letter)
{
    return absl::ascii_isalnum(letter) || letter == '_';
}

bool isName(std::string_view word)
{
    return !word.empty() && !absl::ascii_isdigit(word[0]) && word != "None" && std::ranges::all_of(word, isWordLetter);
}

} // namespace

NamedShape parseNamedShape(const std::string &text)
{
    std::string list = text;
    std::erase_if(list, [](char letter) { return std::string_view("[]() ").find(letter) != std::string_view::npos; });
    Dims dims;
    std::vector<std::string> names;
    for (const std::string &word :
         list.empty() ? std::vector<std::string>() : std::vector<std::string>(absl::StrSplit(list, ','))) {
        const bool isOpen = word == "?" || word == "None" || isName(word);
        const std::optional<int64_t> dim = isOpen ? unknownDim : parseNumber<int64_t>(word);
        if (!dim || *dim < unknownDim)
            throw Error(fmt::format("'{}' is not a shape.", text),
                        "Write it as 1,?,3, with ? or a name for an open dimension.");
        dims.push_back(*dim);
        names.push_back(isName(word) ? word : "");
    }
    if (std::ranges::all_of(names, &std::string::empty))
        names.clear();
    return {Shape(std::move(dims)), std::move(names)};
}

std::string shapeText(const NamedShape &shape)
{
    std::string text;
    for (size_t axis = 0; axis < shape.dims().size(); ++axis) {
        const int64_t dim = shape.dims()[axis];
        const bool isNamed = axis < shape.names.size() && !shape.names[axis].empty();
        text += (axis == 0 ? "" : ",") + (dim != unknownDim ? std::to_string(dim) : isNamed ? shape.names[axis] : "?");
    }
    return text;
}

DimensionRange parseDimensionRange(const std::string &text)
{
    std::string bare = text;
    std::erase(bare, ' ');
    const std::vector<std::string> ends = absl::StrSplit(bare, "..");
    const auto endAt = [](const std::string &end, int64_t open) {
        return end.empty() ? open : parseNumber<int64_t>(end);
    };
    const std::optional<int64_t> lowest = endAt(ends.front(), 0);
    const std::optional<int64_t> highest = endAt(ends.back(), INT64_MAX);
    if (ends.size() > 2 || (ends.front().empty() && ends.back().empty()) || !lowest || !highest || *lowest < 0
        || *highest < *lowest)
        throw Error(fmt::format("'{}' is neither a size nor a range of sizes.", text),
                    "Write it as 8, or as 1..4096 with the lower end first.");
    return {*lowest, *highest};
}

std::string rangeText(const DimensionRange &range)
{
    if (range.lowest == range.highest)
        return std::to_string(range.lowest);
    return fmt::format("{}..{}", range.lowest, range.highest == INT64_MAX ? "" : std::to_string(range.highest));
}

std::string givenDimensionName(const GraphInput &input, int axis)
{
    return axis < std::ssize(input.dimensionNames) ? input.dimensionNames[axis] : "";
}

std::string dimensionName(const GraphInput &input, int axis)
{
    const std::string given = givenDimensionName(input, axis);
    return given.empty() ? fmt::format("{}_dim{}", input.name, axis) : given;
}

std::vector<std::string> openDimensionNames(const Graph &graph)
{
    std::vector<std::string> names;
    std::set<std::string> seen;
    for (const GraphInput &input : graph.inputs) {
        const Shape &shape = input.node->outputs[0].shape;
        for (int axis = 0; axis < shape.rank(); ++axis) {
            if (shape.dim(axis) == unknownDim && seen.insert(dimensionName(input, axis)).second)
                names.push_back(dimensionName(input, axis));
        }
    }
    return names;
}

bool hasGivenDimensionNames(const Graph &graph)
{
    return std::ranges::any_of(graph.inputs, [](const GraphInput &input) {
        return !std::ranges::all_of(input.dimensionNames, &std::string::empty);
    });
}

} // namespace switchyard
