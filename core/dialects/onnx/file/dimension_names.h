#pragma once

#include "core/dialects/onnx/file/attribute_codec.h"
#include "core/graph/graph.h"

#include <set>

namespace switchyard {

/// As GraphInput::dimensionNames, from what an input declares.
std::vector<std::string> declaredDimensionNames(const onnx::TypeProto &type);

/// Writes symbolic sizes as the names of open dimensions.
class DimensionNamer {
public:
    /// Unless `keepsDeclared`, the user has changed the inputs' dimensions, so a declared name may no longer hold.
    DimensionNamer(const Graph &graph, bool keepsDeclared);

    /// Whether a value that the file does not declare is worth an entry in value_info.
    static bool hasNames(Value value);
    void name(onnx::TypeProto &type, Value value) const;

private:
    bool isWorthKeeping(const std::string &declared) const;

    bool m_keepsDeclared;
    /// A model from another format gets names for all its inputs' open dimensions, so that a runtime can pin them.
    bool m_namesAll;
    std::set<std::string> m_inputNames;
};

} // namespace switchyard
