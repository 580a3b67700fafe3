#pragma once

#include "core/dialects/pytorch/file/aliases.h"

#include <unordered_map>

namespace switchyard::pytorch {

/// Reads the nodes of one graph of a program, into the writer's present region.
class GraphReader {
public:
    GraphReader(const Json &graph, NodeWriter &writer, Aliases &aliases)
        : m_graph(graph), m_writer(writer), m_aliases(aliases)
    {
    }

    /// The items of the graph's "inputs" or "outputs", less any None.
    std::vector<Item> listed(const char *key) const;
    TensorMeta metaOf(const Item &item) const;
    void bind(const Item &item, Alias &alias);
    /// A number gets a constant of this name.
    Alias &find(const Item &item, const std::string &name);
    void readNodes();

private:
    /// A node as the file has it.
    struct Call {
        const Json &argument(size_t index) const;

        OpId op;
        std::string name;
        std::vector<std::pair<std::string, const Json *>> arguments;
        std::vector<Item> outputs;
    };

    /// The arguments of a plain node, in the form that it holds them.
    struct Operands;

    void readNode(const Json &node);
    void readPlainNode(const Call &call);
    Operands readOperands(const Call &call, const Definition *definition);
    /// Notes in `operands` what the op's definition needs to know of complex numbers and of memory, or cannot serve.
    void examineLayout(const Call &call, const Definition &definition, Operands &operands);
    void bindOutputs(const Call &call, Node &node, Sharing sharing, const std::vector<Alias *> &sources);

    /// Returns false if it is none that we know.
    bool readHigherOrderOp(const Call &call);
    void readControlFlow(const Call &call, const std::vector<Alias *> &inputs, const std::vector<Alias *> &captured);
    std::vector<Alias *> operandsOf(const Call &call, size_t first, size_t end);
    /// Gives its results. The first of its inputs become parameters of `region`, as far as `arguments` do not reach.
    std::vector<Alias *> readSubgraph(const Json &argument, const std::vector<Alias *> &arguments,
                                      Region *region = nullptr);
    void readRegion(Node &owner, RegionKind kind, const Json &argument, const std::vector<Alias *> &captured,
                    const std::string &attributeName = {});
    void place(Node &owner);

    const Json &m_graph;
    NodeWriter &m_writer;
    Aliases &m_aliases;
    std::unordered_map<std::string, Alias *> m_byName;
    /// The outputs that nodes were made without, by their names.
    std::unordered_map<std::string, Node *> m_ungiven;
};

} // namespace switchyard::pytorch
