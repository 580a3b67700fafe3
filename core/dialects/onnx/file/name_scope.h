#pragma once

#include "core/graph/graph.h"

#include <absl/container/flat_hash_map.h>
#include <switchyard/onnx.pb.h>

#include <map>
#include <optional>

namespace switchyard {

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
template <class T>
using ByName = absl::flat_hash_map<std::string_view, T>;

/// The order in which a graph's nodes are read. Nodes are numbered as in the file.
struct NodeOrder {
    /// Each node after all that it or its subgraphs use, but for one edge of each cycle.
    std::vector<int> sorted;
    std::multimap<int, Diagnostic> cycles;
    /// Each node that stands before one that it uses, unless the graph has a cycle.
    std::multimap<int, Diagnostic> misplaced;
};

/// What the names mean in one graph, or in one use of a function. The names must outlive it.
class NameScope {
public:
    /// It sees the values of `outer` that were made before the region's owner. A function's scope has none.
    NameScope(Graph &graph, Region &region, const NameScope *outer) : m_graph(graph), m_region(region), m_outer(outer)
    {
    }

    /// How many scopes lie around it.
    int depth() const;

    /// Once the inputs and the initializers are defined.
    NodeOrder sort(const NodeProtos &nodes);

    /// These add to `faults` if the name is taken. An input or an initializer may hide an outer name, and an output
    /// not.
    void defineInput(std::string_view name, Value value, Diagnostics &faults);
    void defineOutput(std::string_view name, Value value, Diagnostics &faults);

    /// Null if the name is not defined, or is an argument that the caller left out.
    Value find(std::string_view name) const { return lookUp(name).value_or(Value()); }
    /// The same, but it appends a stand-in for a name that is not defined, and adds to `faults`.
    Value use(std::string_view name, Diagnostics &faults);

    /// The values that it defines itself.
    ByName<Value> values;

private:
    std::optional<Value> lookUp(std::string_view name) const;
    bool isDefinedLater(std::string_view name) const;
    std::string remedyForUndefined(std::string_view name) const;

    Graph &m_graph;
    Region &m_region;
    const NameScope *m_outer;
    /// The outputs of its nodes, each with the first node that gives it.
    ByName<int> m_producers;
    ByName<Value> m_standIns;
};

} // namespace switchyard
