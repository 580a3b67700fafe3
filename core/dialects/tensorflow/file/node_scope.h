#pragma once

#include "core/dialects/tensorflow/file/function_library.h"
#include "core/dialects/tensorflow/file/tensor_name.h"

#include <absl/container/flat_hash_map.h>

namespace switchyard {

/// What the names mean in a graph, or in one use of a function. Nodes are numbered as in the file.
/// Every call but findSource() throws Error on a name that is taken, or that means nothing.
class NodeScope {
public:
    NodeScope(const NodeDefs &defs, const FunctionLibrary &library, const Bindings &bindings);

    /// Makes it a function's scope. `values` must outlive it.
    void bindArguments(const tf::OpDef &signature, const Values &values);
    /// The node of the next NodeDef.
    void add(Node &node);
    Node &node(int index) const { return *m_nodes[index]; }

    /// The node that an input comes from, or -1 for one of the function's arguments.
    int sourceOf(std::string_view input) const { return sourceOf(parse(input)); }
    /// The same, or -1 if there is no such node.
    int findSource(std::string_view input) const { return findSource(parse(input)); }
    /// Appends one value, or a whole list if `input` names a list. The source must have its outputs already.
    void appendValues(std::string_view input, SmallVector<Value, 2> &values) const;

private:
    TensorName parse(std::string_view input) const;
    int findSource(const TensorName &name) const;
    int sourceOf(const TensorName &name) const;
    std::pair<int, int> rangeOf(int source, std::string_view argument) const;

    const NodeDefs &m_defs;
    const FunctionLibrary &m_library;
    const Bindings &m_bindings;
    bool m_isFunction = false;
    std::vector<Node *> m_nodes;
    absl::flat_hash_map<std::string_view, int, std::hash<std::string_view>> m_indices;
    std::unordered_map<std::string_view, std::span<const Value>> m_arguments;
    /// Each guess at a misspelt name reads all the names, so there are only so many.
    mutable int m_guessesLeft = 20;
};

} // namespace switchyard
