#include "core/tensor/parallel.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace switchyard::math {
namespace {

/// Starting a thread costs about as much as a million multiplications.
constexpr double operationsPerThread = 8e6;

} // namespace

void forEachChunk(int64_t count, int64_t chunk, double operations, const std::function<void(int64_t, int64_t)> &work)
{
    static const double cores = std::max(1U, std::thread::hardware_concurrency());
    const int64_t chunks = (count + chunk - 1) / chunk;
    const double threads = std::min({cores, operations / operationsPerThread, static_cast<double>(chunks)});

    std::atomic<int64_t> next = 0;
    const auto takeChunks = [&] {
        for (int64_t first = next.fetch_add(chunk); first < count; first = next.fetch_add(chunk))
            work(first, std::min(first + chunk, count));
    };
    std::vector<std::future<void>> others;
    for (int thread = 2; thread <= threads; ++thread)
        others.push_back(std::async(takeChunks));
    takeChunks();
    for (std::future<void> &other : others)
        other.get();
}

void forEachRun(int64_t rows, int64_t length, const std::function<void(int64_t, int64_t)> &work)
{
    const double threads = 2 * static_cast<double>(rows * length) / minElementsForThreads;
    forEachChunk(rows, std::max<int64_t>(minElementsForThreads / 8 / length, 1), threads * operationsPerThread, work);
}

} // namespace switchyard::math
