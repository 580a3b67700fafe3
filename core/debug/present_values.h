#pragma once

#include "core/exec/machine.h"

// A machine keeps each value until it is computed again, so what it holds comes from many moments. When
//
//     while (v > 1) v = v / 2;
//
// has ended, `v` is 1, and `v / 2` is still the 1 that the last iteration made of a 2. Side by side they would say
// that 1 / 2 = 1. These functions pick the values that belong together: a loop's body has values only while it runs,
// and a dataset's function only until its element has been passed on.

namespace switchyard {

/// Whether what the machine holds for the node's outputs belongs to the moment at which it stands.
/// A loop variable keeps its last value once the loop has ended.
bool isPresent(const Machine &machine, const Node &node);

/// By node id: whether it lies in a loop's body or a dataset's function that is not running.
/// `hasFailed` says that the machine's last step threw.
std::vector<bool> findIdleNodes(const Machine &machine, bool hasFailed);

} // namespace switchyard
