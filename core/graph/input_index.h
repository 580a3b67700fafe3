#pragma once

#include "core/graph/graph.h"

#include <unordered_map>

namespace switchyard {

/// Finds a graph's inputs in constant time, for whoever looks for many. They must not change while it lives. Each
/// function gives null if there is no such input.
class InputIndex {
public:
    explicit InputIndex(const Graph &graph);

    const GraphInput *withName(std::string_view name) const;
    /// As inputNamed(), beside which it is defined.
    const GraphInput *meantBy(std::string_view name) const;

private:
    using ByName = std::unordered_map<std::string_view, const GraphInput *>;

    ByName m_byName;
    ByName m_byBareName;
    ByName m_byNodeName;
};

} // namespace switchyard
