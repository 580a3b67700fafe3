#pragma once

#include "core/graph/dimensions.h"
#include "core/graph/node.h"

namespace switchyard {

class Dialect;
class FileDetails;
struct DataflowScopes;

struct GraphInput {
    /// What users call it: a signature's key, else the node's name.
    std::string name;
    /// A node of the root with the Input role. It has a default value if it has an input.
    Node *node = nullptr;
    /// The value given by --set, until a pass makes it a constant.
    Tensor pinned;
    /// Empty, or for each axis a name or "". Dimensions of one name are equal, on whichever input they stand.
    std::vector<std::string> dimensionNames;
};

/// A tree of regions. It owns every node and region in flat lists, so nothing recurses on the nesting.
class Graph {
public:
    /// Whoever makes one with no dialect sets that before adding a node.
    Graph();
    explicit Graph(const Dialect &ownDialect) : Graph() { dialect = &ownDialect; }
    Graph(Graph &&) noexcept;
    Graph &operator=(Graph &&) noexcept;
    ~Graph();

    /// A copy without the removed nodes. Nodes keep their ids, and tensors share their bytes.
    Graph clone() const;

    Region &root() { return *m_regions.front(); }
    const Region &root() const { return *m_regions.front(); }

    /// A node with no origin that is in no region yet. ops/node_factory.h makes complete ones.
    Node &makeNode(OpId op, std::string name);
    /// A copy of a node, with the same inputs and origins but no regions, that is in no region yet.
    Node &copyNode(const Node &node);
    Region &addRegion(Node &owner, RegionKind kind);
    Node &addParameter(Region &region, std::string name, ValueType type);

    /// Null if the node is not part of this stage.
    const Node *find(NodeId id) const;
    Node *find(NodeId id);
    /// Above every id, for tables indexed by it.
    size_t idLimit() const { return m_nodes.size(); }
    /// No node that is made from now on gets an id below `limit`.
    void reserveIds(size_t limit);

    /// The family of ops that it is made of.
    const Dialect *dialect = nullptr;
    /// For an ONNX graph, its version of the default domain.
    int opset = 0;
    std::vector<GraphInput> inputs;
    /// For each of the root's results, what users call it: "out:0", a signature's key, an ONNX name.
    std::vector<std::string> outputNames;
    /// What the user promised of named dimensions. Only a rewrite that checks the promise may rely on it.
    DimensionRanges dimensionBounds;
    /// What the file says that its author tried. It guides made-up inputs, but runs outside it may work too.
    DimensionRanges declaredRanges;
    /// Null for a graph that was built or lowered.
    std::shared_ptr<const FileDetails> fileDetails;
    /// For a stage with Switches, where conversion found its needed nodes to run. A clone has none.
    std::shared_ptr<const DataflowScopes> scopes;
    /// Keeps alive the signatures that came with the model, since nodes point at them.
    std::vector<std::shared_ptr<const OpSignature>> signatures;

private:
    std::vector<std::unique_ptr<Node>> m_nodes;
    std::vector<std::unique_ptr<Region>> m_regions;
};

/// Marks a node, and all inside it, as no longer part of its graph. The caller takes it off its region's list.
void markRemoved(Node &node);
void markRemoved(Region &region);

} // namespace switchyard
