// Linked into the programs along with jemalloc. That gives any free run of 8 MiB back to the system at once, so a
// network's activations would be faulted in again at every layer. Below the threshold here, free memory decays instead.

#include <jemalloc/jemalloc.h>

const char *malloc_conf = "oversize_threshold:67108864" SWITCHYARD_MALLOC_CONF; // NOLINT(readability-identifier-naming)

namespace {

/// jemalloc 5.3 makes its first arena before it applies that setting.
[[gnu::constructor]] void raiseThresholdOfFirstArena()
{
    size_t threshold = 0;
    size_t size = sizeof threshold;
    if (mallctl("opt.oversize_threshold", &threshold, &size, nullptr, 0) == 0 && threshold > 0)
        mallctl("arena.0.oversize_threshold", nullptr, nullptr, &threshold, sizeof threshold);
}

} // namespace
