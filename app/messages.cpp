#include "app/messages.h"

#include "core/support/text.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <mutex>

namespace switchyard::app {
namespace {

constexpr std::string_view wipeSequence = "\r\x1b[K";

std::mutex terminalMutex;
std::string statusLine;
std::atomic<bool> showsStatusLine = false;
std::function<void(const std::string &)> sendMessage;

/// In one write, so that nothing flickers.
void replaceStatusLine(const std::string &textAbove, const std::string &line)
{
    const std::string text = std::string(statusLine.empty() ? "" : wipeSequence) + textAbove + line;
    statusLine = line;
    showsStatusLine = !line.empty();
    std::fputs(text.c_str(), stderr);
}

} // namespace

void printNote(const std::string &text)
{
    const std::lock_guard lock(terminalMutex);
    if (sendMessage)
        sendMessage(printable(text));
    else
        replaceStatusLine(printable(text) + "\n", statusLine);
}

void printError(const Diagnostic &error)
{
    printNote("error: " + error.text());
}

void printWarnings(const Diagnostics &warnings)
{
    constexpr size_t maxShown = 20;
    for (size_t i = 0; i < std::min(warnings.size(), maxShown); ++i)
        printNote("warning: " + warnings[i].text());
    if (warnings.size() > maxShown)
        printNote("warning: " + counted(std::ssize(warnings) - maxShown, "more warning")
                  + "; convert --report lists all.");
}

void redirectMessages(std::function<void(const std::string &)> send)
{
    sendMessage = std::move(send);
}

void setStatusLine(const std::string &line)
{
    const std::lock_guard lock(terminalMutex);
    if (line != statusLine)
        replaceStatusLine("", line);
}

void wipeStatusLine()
{
    if (showsStatusLine)
        std::ignore = ::write(STDERR_FILENO, wipeSequence.data(), wipeSequence.size());
}

} // namespace switchyard::app
