#pragma once

#include <algorithm>
#include <vector>

namespace switchyard {

/// Union and find over small numbers. A set is named by its least member.
class DisjointSets {
public:
    int find(int item)
    {
        while (item >= std::ssize(m_parents))
            m_parents.push_back(static_cast<int>(m_parents.size()));
        while (m_parents[item] != item)
            item = m_parents[item] = m_parents[m_parents[item]];
        return item;
    }

    /// Returns false if they were in one set already.
    bool unite(int a, int b)
    {
        a = find(a);
        b = find(b);
        m_parents[std::max(a, b)] = std::min(a, b);
        return a != b;
    }

private:
    std::vector<int> m_parents;
};

} // namespace switchyard
