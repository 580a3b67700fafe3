#pragma once

#include <csignal>
#include <initializer_list>

namespace switchyard::app {

/// Sets the handler of Ctrl-C, `kill` and a closed terminal. One that the caller of this program ignores stays ignored.
inline void handleStopSignals(void (*handler)(int))
{
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        if (std::signal(number, handler) == SIG_IGN)
            std::signal(number, SIG_IGN);
    }
}

} // namespace switchyard::app
