#pragma once

#include <exception>
#include <stop_token>

namespace switchyard {

/// Thrown by long work whose stop token was triggered.
class Cancelled : public std::exception {
public:
    const char *what() const noexcept override { return "Cancelled."; }
};

inline void throwIfStopped(const std::stop_token &stop)
{
    if (stop.stop_requested())
        throw Cancelled();
}

} // namespace switchyard
