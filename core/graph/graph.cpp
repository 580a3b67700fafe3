#include "core/graph/graph.h"

#include "core/graph/walk.h"

namespace switchyard {

Graph::Graph()
{
    m_regions.push_back(std::make_unique<Region>());
}

Graph::Graph(Graph &&) noexcept = default;
Graph &Graph::operator=(Graph &&) noexcept = default;
Graph::~Graph() = default;

Graph Graph::clone() const
{
    Graph copy;
    copy.dialect = dialect;
    copy.opset = opset;
    copy.inputs = inputs;
    copy.outputNames = outputNames;
    copy.dimensionBounds = dimensionBounds;
    copy.declaredRanges = declaredRanges;
    copy.fileDetails = fileDetails;
    copy.signatures = signatures;
    copy.m_nodes.resize(m_nodes.size());
    for (const Node *node : nodesAndParametersWithin(root()))
        copy.m_nodes[node->id] = std::make_unique<Node>(*node);

    const auto repoint = [&copy](Node *&node) {
        if (node) {
            node = copy.m_nodes[node->id].get();
            SWITCHYARD_ASSERT(node);
        }
    };
    for (GraphInput &input : copy.inputs)
        repoint(input.node);

    copy.root() = root();
    for (size_t next = 0; next < copy.m_regions.size(); ++next) {
        Region &region = *copy.m_regions[next];
        repoint(region.owner);
        std::ranges::for_each(region.controlResults, repoint);
        for (Value &result : region.results)
            repoint(result.node);
        for (std::vector<Node *> *list : {&region.parameters, &region.nodes}) {
            for (Node *&node : *list) {
                repoint(node);
                node->parent = &region;
                std::ranges::for_each(node->controlInputs, repoint);
                for (Value &input : node->inputs)
                    repoint(input.node);
                for (Region *&inner : node->regions)
                    inner = copy.m_regions.emplace_back(std::make_unique<Region>(*inner)).get();
            }
        }
    }
    return copy;
}

void Graph::reserveIds(size_t limit)
{
    m_nodes.resize(std::max(limit, m_nodes.size()));
}

Node &Graph::makeNode(OpId op, std::string name)
{
    Node &node = *m_nodes.emplace_back(std::make_unique<Node>(static_cast<NodeId>(m_nodes.size()), op));
    node.name = std::move(name);
    return node;
}

Node &Graph::copyNode(const Node &node)
{
    Node &copy = *m_nodes.emplace_back(std::make_unique<Node>(node));
    copy.id = static_cast<NodeId>(m_nodes.size() - 1);
    copy.parent = nullptr;
    copy.regions.clear();
    return copy;
}

Region &Graph::addRegion(Node &owner, RegionKind kind)
{
    Region &region = *m_regions.emplace_back(std::make_unique<Region>());
    region.kind = kind;
    region.owner = &owner;
    owner.regions.push_back(&region);
    return region;
}

Node &Graph::addParameter(Region &region, std::string name, ValueType type)
{
    Node &parameter = makeNode(OpId::parameter(), std::move(name));
    parameter.outputs = {std::move(type)};
    parameter.parent = &region;
    region.parameters.push_back(&parameter);
    return parameter;
}

const Node *Graph::find(NodeId id) const
{
    return id < m_nodes.size() && m_nodes[id] && m_nodes[id]->parent ? m_nodes[id].get() : nullptr;
}

Node *Graph::find(NodeId id)
{
    return const_cast<Node *>(static_cast<const Graph *>(this)->find(id));
}

void markRemoved(Node &node)
{
    node.parent = nullptr;
    for (Region *region : node.regions)
        markRemoved(*region);
}

void markRemoved(Region &region)
{
    for (Node *node : nodesAndParametersWithin(region))
        node->parent = nullptr;
}

} // namespace switchyard
