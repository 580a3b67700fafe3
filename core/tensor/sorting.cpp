#include "core/tensor/sorting.h"

#include "core/tensor/dispatch.h"
#include "core/tensor/indexing.h"
#include "core/tensor/rearrange.h"

#include <bit>
#include <cmath>
#include <numeric>

namespace switchyard::math {
namespace {

using Keys = std::vector<uint64_t>;

constexpr uint64_t signBit = uint64_t{1} << 63;
constexpr uint64_t nanKey = UINT64_MAX;

std::vector<int64_t> placesUpTo(int64_t count)
{
    AllocationLimit::check(count, sizeof(int64_t));
    std::vector<int64_t> places(count);
    std::iota(places.begin(), places.end(), 0);
    return places;
}

Keys stringKeys(std::span<const std::string> texts)
{
    std::vector<std::string_view> sorted(texts.begin(), texts.end());
    std::sort(sorted.begin(), sorted.end());
    Keys keys;
    for (const std::string_view text : texts)
        keys.push_back(std::lower_bound(sorted.begin(), sorted.end(), text) - sorted.begin());
    return keys;
}

/// Numbers that order as the elements do, so that one sort serves every dtype.
Keys orderKeys(const Tensor &x)
{
    if (x.dtype() == DType::String)
        return stringKeys(x.values<std::string>());
    Keys keys;
    keys.reserve(x.size());
    if (isFloat(x.dtype())) {
        const Tensor doubles = cast(x, DType::Float64);
        for (const double value : doubles.values<double>()) {
            const auto bits = std::bit_cast<uint64_t>(std::abs(value));
            keys.push_back(std::isnan(value) ? nanKey : value < 0 ? signBit - bits : signBit + bits);
        }
    } else {
        for (const int64_t value : x.toInts())
            keys.push_back(static_cast<uint64_t>(value) ^ (x.dtype() == DType::UInt64 ? 0 : signBit));
    }
    return keys;
}

} // namespace

Tensor topPlaces(const Tensor &x, int64_t k, int64_t axis, bool largest)
{
    const Tensor rows = moveAxis(x, axis, -1);
    const int64_t length = rows.dim(-1);
    if (k < 0 || k > length)
        fail("k must be in [0, {}] for the shape {}, but is {}.", length, x.dims(), k);
    const Keys keys = orderKeys(rows);
    Tensor result = Tensor::uninitialized(DType::Int64, withDim(rows.dims(), -1, k));
    int64_t *out = result.mutableValues<int64_t>().data();
    std::vector<std::pair<uint64_t, int64_t>> order;
    for (int64_t row = 0; row * k < result.size(); ++row) {
        order.clear();
        for (int64_t place = 0; place < length; ++place)
            order.emplace_back(keys[row * length + place] ^ (largest ? UINT64_MAX : 0), place);
        std::partial_sort(order.begin(), order.begin() + k, order.end());
        for (int64_t i = 0; i < k; ++i)
            *out++ = order[i].second;
    }
    return moveAxis(result, -1, axis);
}

Distinct distinct(const Tensor &x, int64_t axis, bool sorted)
{
    const Tensor rows = moveAxis(x, axis, 0);
    const Keys keys = orderKeys(rows);
    const int64_t width = AxisView(rows.dims(), 0).inner;
    const auto keysOf = [&](int64_t row) { return std::span(keys).subspan(row * width, width); };
    std::vector<int64_t> order = placesUpTo(rows.dim(0));
    std::stable_sort(order.begin(), order.end(),
                     [&](int64_t a, int64_t b) { return std::ranges::lexicographical_compare(keysOf(a), keysOf(b)); });

    Dims leaders(order.size()); // For each row, the first that equals it.
    for (size_t i = 0; i < order.size(); ++i) {
        const auto own = keysOf(order[i]);
        const bool repeats = i > 0 && std::ranges::equal(own, keysOf(order[i - 1]))
                             && !(isFloat(x.dtype()) && std::ranges::count(own, nanKey) > 0);
        leaders[order[i]] = repeats ? leaders[order[i - 1]] : order[i];
    }
    Distinct result = {.inverse = Dims(order.size())};
    for (const int64_t row : sorted ? order : placesUpTo(rows.dim(0))) {
        if (leaders[row] == row) {
            result.inverse[row] = std::ssize(result.counts);
            result.firstPlaces.push_back(row);
            result.counts.push_back(0);
        }
        result.inverse[row] = result.inverse[leaders[row]];
        ++result.counts[result.inverse[row]];
    }
    result.values = gather(x, Tensor::ofInts(DType::Int64, {std::ssize(result.counts)}, result.firstPlaces), axis);
    return result;
}

Tensor searchSorted(const Tensor &sorted, const Tensor &values, bool afterEquals)
{
    requireRank(sorted.dims(), 2, "The sorted input");
    const Keys keys = orderKeys(concat(Tensors{sorted, values}, 1));
    Tensor result = Tensor::uninitialized(DType::Int64, values.dims());
    const std::span<int64_t> places = result.mutableValues<int64_t>();
    const int64_t length = sorted.dim(1);
    const int64_t count = values.dim(1);
    for (int64_t i = 0; i < result.size(); ++i) {
        const uint64_t *row = keys.data() + i / count * (length + count);
        const uint64_t key = row[length + i % count];
        places[i] = std::partition_point(row, row + length,
                                         [&](uint64_t other) { return afterEquals ? other <= key : other < key; })
                    - row;
    }
    return result;
}

} // namespace switchyard::math
