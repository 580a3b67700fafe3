#pragma once

#include "core/graph/graph.h"
#include "core/graph/tensor_names.h"

#include <algorithm>
#include <set>

namespace switchyard {

/// Hands out names for new inputs and outputs. None is that of another, with or without ":0".
class InterfaceNames {
public:
    explicit InterfaceNames(const Graph &graph)
    {
        for (const GraphInput &input : graph.inputs)
            m_taken.insert(withOutputIndex(input.name));
        for (const std::string &name : graph.outputNames)
            m_taken.insert(withOutputIndex(name));
    }

    /// `wanted`, or else the first of "wanted_1", "wanted_2"... that is free with each of the endings too.
    std::string fresh(const std::string &wanted, std::vector<std::string> endings = {})
    {
        endings.emplace_back();
        std::string name = wanted;
        const auto isTaken = [&](const std::string &end) { return m_taken.contains(withOutputIndex(name + end)); };
        for (int number = 1; std::ranges::any_of(endings, isTaken); ++number)
            name = wanted + "_" + std::to_string(number);
        for (const std::string &ending : endings)
            m_taken.insert(withOutputIndex(name + ending));
        return name;
    }

private:
    std::set<std::string> m_taken;
};

} // namespace switchyard
