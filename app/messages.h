#pragma once

#include "core/support/error.h"

namespace switchyard::app {

/// These write to standard error, with any control characters from a model made harmless.
void printError(const Diagnostic &error);
void printWarnings(const Diagnostics &warnings);
void printNote(const std::string &text);

/// What to tell the user of the exception that is being handled, whatever its type.
Diagnostic describeCurrentException();

} // namespace switchyard::app
