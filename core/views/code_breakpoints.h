#pragma once

#include "core/debug/breakpoint.h"
#include "core/views/stage_code.h"

namespace switchyard {

/// The line at which a breakpoint that is asked for at `line` stops: the first from there on that computes something
/// in the same block. Nothing if there is none.
std::optional<int> breakableLine(const Code &code, int line);

/// From each line that has breakpoints to their indices.
std::map<int, std::vector<size_t>> breakpointsByLine(const Code &code, std::span<const Breakpoint> breakpoints);

/// A condition that uses the variables of a breakable line, in the names that a run knows. Other names stay as they
/// are. Throws Error if the result is no Expression, or needs a value that the line's step does not have yet.
std::string conditionForRun(const Code &code, int line, std::string_view condition);
/// The way back, for showing and editing.
std::string conditionForLine(const Code &code, int line, std::string_view condition);

} // namespace switchyard
