#pragma once

#include "core/support/failure.h"

namespace switchyard::app {

/// These write to standard error, with any control characters from a model made harmless.
void printError(const Diagnostic &error);
void printWarnings(const Diagnostics &warnings);
void printNote(const std::string &text);

} // namespace switchyard::app
