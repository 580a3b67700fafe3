#pragma once

#include <string>
#include <unordered_map>

namespace switchyard {

/// Hands out names, each once.
class UniqueNames {
public:
    /// Returns false if the name is taken.
    bool claim(const std::string &name) { return m_nextSuffix.try_emplace(name, 1).second; }

    /// `wanted`, or else the first of "wanted_1", "wanted_2"... that is free.
    std::string fresh(const std::string &wanted)
    {
        std::string name = wanted;
        while (!claim(name))
            name = wanted + "_" + std::to_string(m_nextSuffix[wanted]++);
        return name;
    }

private:
    std::unordered_map<std::string, int> m_nextSuffix;
};

} // namespace switchyard
