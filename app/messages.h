#pragma once

#include "core/support/failure.h"

#include <functional>

namespace switchyard::app {

/// These write to standard error, with any control characters from a model made harmless.
void printError(const Diagnostic &error);
void printWarnings(const Diagnostics &warnings);
void printNote(const std::string &text);

/// From now on, each line of those goes to `send` instead.
void redirectMessages(std::function<void(const std::string &)> send);

/// Keeps a line at the foot of the terminal, below every message, until it is called with "". For any thread.
void setStatusLine(const std::string &line);

/// Wipes that line off the terminal, and does nothing else, so a signal handler may call it.
void wipeStatusLine();

} // namespace switchyard::app
