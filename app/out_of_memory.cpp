// Linked into the programs. Most code that runs out of memory throws bad_alloc, which becomes an error. Some cannot:
// a destructor that allocates, a stack that cannot grow, a C library that aborts or does not check, a library's
// start-up. Those crashes end here, and become the same error. Any other crash stays one.

#include "app/command.h"
#include "app/messages.h"
#include "core/support/atomic_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <exception>

namespace switchyard::app {
namespace {

std::terminate_handler usualTermination = nullptr;

/// Either the thread's last allocation failed, or not even a thread's stack would fit any more.
bool lacksMemory()
{
    constexpr size_t probeBytes = size_t{8} << 20;
    if (errno == ENOMEM)
        return true;
    void *probe = ::mmap(nullptr, probeBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (probe != MAP_FAILED)
        ::munmap(probe, probeBytes);
    return probe == MAP_FAILED;
}

/// Safe in a signal handler.
void exitIfOutOfMemory()
{
    constexpr std::string_view message = "error: There is not enough memory. Free some, or choose fewer --outputs.\n";
    if (!lacksMemory())
        return;
    // Several threads may get here at once, and the first ends them all.
    static std::atomic<bool> isExiting = false;
    while (isExiting.exchange(true))
        ::pause();
    removeOwnTemporaryFiles();
    wipeStatusLine();
    std::ignore = ::write(STDERR_FILENO, message.data(), message.size());
    ::_exit(Failed);
}

void install(int, char **, char **)
{
    static char handlerStack[1 << 16];
    const stack_t stack = {.ss_sp = handlerStack, .ss_flags = 0, .ss_size = sizeof handlerStack};
    ::sigaltstack(&stack, nullptr);
    struct sigaction action{};
    action.sa_flags = SA_ONSTACK;
    action.sa_handler = [](int number) {
        exitIfOutOfMemory();
        std::signal(number, SIG_DFL);
        std::raise(number);
    };
    for (const int number : {SIGSEGV, SIGABRT})
        ::sigaction(number, &action, nullptr);
    usualTermination = std::set_terminate([] {
        exitIfOutOfMemory();
        usualTermination();
    });
}

/// Runs before the constructors of the shared libraries, which allocate too.
[[gnu::section(".preinit_array"), gnu::used]] void (*const installFirst)(int, char **, char **) = install;

} // namespace
} // namespace switchyard::app
