#pragma once

#include "core/support/remedy.h"

#include <cstdint>
#include <exception>
#include <functional>
#include <stop_token>

namespace switchyard {

enum class Phase;

/// What a front end decides for the work that it starts. It is current for a thread instead of being passed along,
/// since even the making of a tensor needs it. Whoever hands work to another thread installs a copy there.
struct Context {
    /// The largest tensor to make, outside any AllocationLimit.
    size_t maxTensorBytes = size_t{4} << 30;
    /// How deep subgraphs may nest; 0 leaves it to the reader or the writer.
    int maxNesting = 0;
    /// Smaller files are read instead. A mapped file that another program rewrites in place changes under its
    /// tensors, and touching a part that was cut off is fatal.
    int64_t minMappedBytes = 16 << 20;
    /// For one kernel; 0 stands for one on each core.
    int maxThreads = 0;
    std::stop_token stop;
    /// Hears each phase as it begins.
    std::function<void(Phase)> onPhase;
    HintSpelling spelling = nullptr;
};

/// This thread's innermost ScopedContext, or else the defaults.
const Context &currentContext();

/// A context that is current for its thread while it lives. Its owner may change it meanwhile.
class ScopedContext : public Context {
public:
    explicit ScopedContext(Context initial = currentContext());
    ScopedContext(const ScopedContext &) = delete;
    ScopedContext &operator=(const ScopedContext &) = delete;
    ~ScopedContext();

private:
    const Context *m_outer;
};

/// Thrown by long work when the context's stop token was triggered.
class Cancelled : public std::exception {
public:
    const char *what() const noexcept override { return "Cancelled."; }
};

inline bool isStopRequested()
{
    return currentContext().stop.stop_requested();
}

/// A tight loop looks the context up once, and passes it.
inline void throwIfStopped(const Context &context = currentContext())
{
    if (context.stop.stop_requested())
        throw Cancelled();
}

} // namespace switchyard
