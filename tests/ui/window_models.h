#pragma once

#include "tests/ui/window_driver.h"

namespace switchyard::test {

inline ui::OpenRequest openCase(const std::string &name)
{
    return {.path = casePath(name) / "model.pb"};
}

inline int64_t countOps(const Graph &graph, const std::string &op)
{
    int64_t count = 0;
    for (NodeId id = 0; id < graph.idLimit(); ++id)
        count += graph.find(id) && graph.find(id)->op.name().ends_with(op);
    return count;
}

/// A GraphDef in text of the input "x" and a Cos for each name, one after another.
inline std::string chainOf(const std::vector<std::string> &names)
{
    std::string text = R"(node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } })";
    for (size_t index = 0; index < names.size(); ++index)
        text += "\nnode { name: '" + names[index] + "' op: 'Cos' input: '" + (index > 0 ? names[index - 1] : "x")
                + "' attr { key: 'T' value { type: DT_FLOAT } } }";
    return text;
}

} // namespace switchyard::test
