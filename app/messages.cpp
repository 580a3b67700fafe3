#include "app/messages.h"

#include "core/support/text.h"

#include <cstdio>

namespace switchyard::app {

void printNote(const std::string &text)
{
    // One write, so that the lines of parallel jobs do not mix.
    std::fputs((printable(text) + "\n").c_str(), stderr);
}

void printError(const Diagnostic &error)
{
    printNote("error: " + error.text());
}

void printWarnings(const Diagnostics &warnings)
{
    constexpr size_t mostShown = 20;
    for (size_t i = 0; i < std::min(warnings.size(), mostShown); ++i)
        printNote("warning: " + warnings[i].text());
    if (warnings.size() > mostShown)
        printNote("warning: " + counted(std::ssize(warnings) - mostShown, "more warning")
                  + "; convert --report lists all.");
}

} // namespace switchyard::app
