#pragma once

// What C++20's containers lack.

#include <algorithm>
#include <functional>
#include <iterator>
#include <vector>

namespace switchyard {

/// What `convert` makes of each item, in order.
template <class Range, class Convert>
auto transformed(const Range &items, Convert convert)
{
    std::vector<std::remove_cvref_t<decltype(std::invoke(convert, *std::begin(items)))>> converted;
    converted.reserve(std::size(items));
    for (const auto &item : items)
        converted.push_back(std::invoke(convert, item));
    return converted;
}

/// The items that pass a test, in order.
template <class Range, class Test>
auto filtered(const Range &items, Test passes)
{
    std::vector<std::ranges::range_value_t<Range>> kept;
    std::ranges::copy_if(items, std::back_inserter(kept), passes);
    return kept;
}

template <class Stack>
auto takeLast(Stack &stack)
{
    auto last = std::move(stack.back());
    stack.pop_back();
    return last;
}

template <class Map>
typename Map::mapped_type valueOr(const Map &map, const typename Map::key_type &key, typename Map::mapped_type absent)
{
    const auto found = map.find(key);
    return found == map.end() ? absent : found->second;
}

} // namespace switchyard
