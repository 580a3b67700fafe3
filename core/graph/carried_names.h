#pragma once

// How a model tells its host what to carry from one call to the next.

#include <string>

namespace switchyard {

/// The output NAME_next is the input NAME of the next call.
inline const std::string nextEnding = "_next";
/// The host stacks the outputs NAME_row of all calls, and gives them to a later part as NAME_rows.
inline const std::string rowEnding = "_row";
inline const std::string rowsEnding = "_rows";
/// The value that says whether a loop that was split makes another trip.
inline const std::string continueName = "continue";

} // namespace switchyard
