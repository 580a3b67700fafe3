#pragma once

#include "tests/support/paths.h"

#include <QTemporaryFile>

#include <algorithm>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

namespace switchyard::test {

struct CommandResult {
    /// -1 if it did not start, or was killed.
    int status = -1;
    /// Its output and its messages.
    std::string printed;
};

/// Runs `switchyard`. QProcess starts its child with a kind of clone() that TSan cannot follow.
inline CommandResult runSwitchyard(std::vector<std::string> arguments)
{
    arguments.insert(arguments.begin(), programPath("switchyard"));
    std::vector<char *> words(arguments.size() + 1);
    std::ranges::transform(arguments, words.begin(), [](std::string &word) { return word.data(); });
    QTemporaryFile printed;
    if (!printed.open())
        return {};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
        posix_spawn_file_actions_adddup2(&actions, printed.handle(), stream);
    pid_t child = 0;
    int status = 0;
    const bool hasExited = posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ) == 0
                           && waitpid(child, &status, 0) == child && WIFEXITED(status);
    posix_spawn_file_actions_destroy(&actions);
    printed.seek(0);
    return {hasExited ? WEXITSTATUS(status) : -1, printed.readAll().toStdString()};
}

} // namespace switchyard::test
