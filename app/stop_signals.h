#pragma once

#include "app/messages.h"
#include "core/support/atomic_file.h"

#include <csignal>
#include <initializer_list>

namespace switchyard::app {

/// The usual handler: it tidies up, and then lets the signal end the program.
inline void dieOfSignal(int number)
{
    removeOwnTemporaryFiles();
    wipeStatusLine();
    std::signal(number, SIG_DFL);
    std::raise(number);
}

/// Sets the handler of Ctrl-C, `kill` and a closed terminal. One that the caller of this program ignores stays ignored.
inline void handleStopSignals(void (*handler)(int))
{
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        if (std::signal(number, handler) == SIG_IGN)
            std::signal(number, SIG_IGN);
    }
}

} // namespace switchyard::app
