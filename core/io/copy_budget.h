#pragma once

#include "core/graph/node.h"

namespace switchyard {

Error tooManyNodes(int64_t limit);

/// Bounds the memory of the nodes that are copied for each call of a function. Counting them is not enough, since one
/// node may hold a long list.
class CopyBudget {
public:
    explicit CopyBudget(int64_t maxNodes);

    /// Throws Error once the copies hold more than `maxNodes` ordinary nodes would.
    void spendOn(const Node &copy);
    void spend(size_t bytes);

private:
    int64_t m_maxNodes;
    int64_t m_spareBytes;
};

} // namespace switchyard
