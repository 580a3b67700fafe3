#pragma once

#include <cstdint>
#include <functional>

namespace switchyard::math {

/// With fewer multiplications than this to do, another thread does not repay waking it.
inline constexpr double operationsPerThread = 8e6;

/// Calls work(first, end) for each run of `chunk` items out of `count`, on several threads if the `operations` in all
/// repay that. The runs do not depend on the number of threads, so neither do the results. If runs throw, the earliest
/// one's exception is thrown here. `work` may call this function again, and then has its share of the threads.
void forEachChunk(int64_t count, int64_t chunk, double operations, const std::function<void(int64_t, int64_t)> &work);

/// A size of chunk that is a `multiple` and no more than `most`, which is one too. It cuts `count` into a single run or
/// an even number of like runs, so that two threads finish together.
int64_t evenChunk(int64_t count, int64_t most, int64_t multiple);

/// From this size on, a second thread repays even the cheapest elementwise op.
inline constexpr int64_t minElementsForThreads = 1 << 17;

/// The same as forEachChunk(), for elementwise work on `rows` rows of `length` elements.
void forEachRun(int64_t rows, int64_t length, const std::function<void(int64_t, int64_t)> &work);

} // namespace switchyard::math
