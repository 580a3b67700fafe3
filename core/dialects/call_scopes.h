#pragma once

#include <string>

namespace switchyard {

/// A node's name less the scopes that only calls gave it: "model/lstm/while" for "model/lstm/PartitionedCall/while".
std::string withoutCallScopes(std::string_view name);

} // namespace switchyard
