#include "core/io/node_order.h"

#include "core/support/error.h"
#include "core/support/text.h"

#include <algorithm>

namespace switchyard {
namespace {

std::string describeCycle(std::span<const int> cycle, const std::function<std::string(int)> &nameOf)
{
    constexpr size_t mostNamed = 5;
    std::vector<std::string> names;
    std::ranges::transform(cycle.first(std::min(cycle.size(), mostNamed)), std::back_inserter(names), nameOf);
    return "It depends on itself, in a cycle of "
           + (cycle.size() > mostNamed ? counted(std::ssize(cycle), "node") + ", among them " : "") + quotedList(names)
           + ".";
}

} // namespace

std::span<const int> Dependencies::sourcesOf(int node) const
{
    const size_t end = node + 1 < std::ssize(m_starts) ? m_starts[node + 1] : m_sources.size();
    return std::span(m_sources).subspan(m_starts[node], end - m_starts[node]);
}

std::vector<int> Dependencies::sorted(const std::function<std::string(int)> &nameOf, const char *remedy) const
{
    return sorted(nameOf, [&](int node, std::string cause) {
        throw Error({.node = nameOf(node), .cause = std::move(cause), .remedy = remedy});
    });
}

std::vector<int> Dependencies::sorted(const std::function<std::string(int)> &nameOf,
                                      const std::function<void(int, std::string)> &onCycle) const
{
    enum State : char { New, Open, InCycle, Done };
    std::vector<State> states(m_starts.size(), New);
    std::vector<size_t> nextSource(m_starts.size());
    std::vector<int> order;
    std::vector<int> path;
    for (int first = 0; first < std::ssize(m_starts); ++first) {
        if (states[first] == New)
            path.push_back(first);
        while (!path.empty()) {
            const int node = path.back();
            states[node] = std::max(states[node], Open);
            if (nextSource[node] == sourcesOf(node).size()) {
                states[node] = Done;
                order.push_back(node);
                path.pop_back();
                continue;
            }
            const int source = sourcesOf(node)[nextSource[node]++];
            if (states[source] == Open) {
                states[source] = InCycle;
                onCycle(source, describeCycle({std::ranges::find(path, source), path.end()}, nameOf));
            }
            if (states[source] == New)
                path.push_back(source);
        }
    }
    return order;
}

} // namespace switchyard
