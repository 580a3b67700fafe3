#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace switchyard {

/// What each of a file's nodes waits for. Nodes are numbered as they come in the file.
class Dependencies {
public:
    /// Begins the list of the next node.
    void addNode() { m_starts.push_back(m_sources.size()); }
    void addSource(int source) { m_sources.push_back(source); }

    /// Each node after its sources, and otherwise in the file's order. It leaves out one edge of each cycle, and tells
    /// `onCycle` of the node that this edge leaves, with a sentence that describes the cycle.
    std::vector<int> sorted(const std::function<std::string(int)> &nameOf,
                            const std::function<void(int, std::string)> &onCycle) const;
    /// The same, but it throws Error, with `remedy`, on a cycle.
    std::vector<int> sorted(const std::function<std::string(int)> &nameOf, const char *remedy) const;

private:
    std::span<const int> sourcesOf(int node) const;

    std::vector<size_t> m_starts;
    std::vector<int> m_sources;
};

} // namespace switchyard
