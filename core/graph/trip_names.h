#pragma once

#include "core/graph/node.h"

namespace switchyard {

// A file has no place for Node::trips, so the name of a copy tells them too: "while/add" becomes "while/trip_3/add".

/// For the copy of a node or a value of the loop.
std::string nameInTrip(std::string_view loopName, int64_t trip, std::string_view name);

/// Outermost first. Which loops they are of is not known.
std::vector<UnrolledTrip> tripsInName(std::string_view name);
std::string withoutTrips(std::string_view name);
/// What follows the last trip, with which the original's name ends.
std::string_view nameAfterTrips(std::string_view name);

} // namespace switchyard
