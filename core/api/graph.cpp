#include "core/api/graph_impl.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"

namespace switchyard::api {

struct ValueView::Impl {
    Stages stages;
    core::Value value;
};

struct NodeView::Impl {
    Stages stages;
    const core::Node *node;
};

struct RegionView::Impl {
    Stages stages;
    const core::Region *region;
};

namespace {

std::vector<NodeView> viewsOf(const std::vector<core::Node *> &nodes, const Stages &stages)
{
    return transformed(nodes, [&](const core::Node *node) { return viewOf(*node, stages); });
}

template <class T>
AttributeValue publicAttribute(const T &value)
{
    if constexpr (std::same_as<T, core::OpaqueAttribute>)
        return OpaqueAttribute{value.bytes};
    else if constexpr (std::same_as<T, core::DType> || std::same_as<T, core::Shape> || std::same_as<T, core::Tensor>)
        return AttributeValue(std::in_place_type<decltype(toPublic(value))>, toPublic(value));
    else if constexpr (std::same_as<T, std::vector<core::DType>> || std::same_as<T, std::vector<core::Shape>>
                       || std::same_as<T, core::Tensors>)
        return transformed(value, [](const auto &item) { return toPublic(item); });
    else
        return AttributeValue(std::in_place_type<T>, value);
}

} // namespace

NodeView viewOf(const core::Node &node, const Stages &stages)
{
    return Bridge::make<NodeView>(stages, &node);
}

RegionView graphOf(const Conversion &conversion, Stage stage, const std::stop_token &stop)
{
    const auto &impl = *Bridge::open(conversion);
    const Stages stages = impl.inFile(stop, [&] { return impl.having({stage}); });
    return Bridge::make<RegionView>(stages, &stages->graph(toCore(stage)).root());
}

NodeView ValueView::node() const
{
    return viewOf(*m_impl->value.node, m_impl->stages);
}

int ValueView::index() const
{
    return m_impl->value.index;
}

TensorInfo ValueView::info() const
{
    return infoOf(m_impl->value.name(), m_impl->value);
}

std::optional<Tensor> ValueView::constant() const
{
    const core::Tensor *tensor = guarded([&] { return core::constantOf(*m_impl->value.node); });
    return tensor ? std::optional(toPublic(*tensor, m_impl->stages)) : std::nullopt;
}

bool ValueView::operator==(const ValueView &other) const
{
    return m_impl->value == other.m_impl->value;
}

int64_t NodeView::id() const
{
    return m_impl->node->id;
}

std::string NodeView::name() const
{
    return m_impl->node->name;
}

std::string NodeView::op() const
{
    return m_impl->node->op.name();
}

std::string NodeView::domain() const
{
    return m_impl->node->op.domain();
}

std::vector<std::optional<ValueView>> NodeView::inputs() const
{
    return transformed(m_impl->node->inputs, [this](core::Value input) {
        return input ? std::optional(Bridge::make<ValueView>(m_impl->stages, input)) : std::nullopt;
    });
}

std::vector<NodeView> NodeView::controlInputs() const
{
    return viewsOf(m_impl->node->controlInputs, m_impl->stages);
}

std::vector<ValueView> NodeView::outputs() const
{
    std::vector<ValueView> outputs;
    for (int index = 0; index < m_impl->node->outputCount(); ++index)
        outputs.push_back(Bridge::make<ValueView>(m_impl->stages, m_impl->node->output(index)));
    return outputs;
}

std::map<std::string, AttributeValue> NodeView::attributes() const
{
    std::map<std::string, AttributeValue> attributes;
    for (const auto &[name, attribute] : m_impl->node->attributes) {
        if (!name.starts_with("_switchyard")) // These are notes of our own passes.
            attributes[name] = std::visit([](const auto &value) { return publicAttribute(value); }, attribute);
    }
    return attributes;
}

std::vector<RegionView> NodeView::regions() const
{
    return transformed(m_impl->node->regions,
                       [this](const core::Region *region) { return Bridge::make<RegionView>(m_impl->stages, region); });
}

RegionView NodeView::parent() const
{
    return Bridge::make<RegionView>(m_impl->stages, m_impl->node->parent);
}

bool NodeView::operator==(const NodeView &other) const
{
    return m_impl->node == other.m_impl->node;
}

std::string RegionView::label() const
{
    return m_impl->region->owner ? m_impl->region->label() : "";
}

std::string RegionView::path() const
{
    return core::regionPath(*m_impl->region);
}

std::optional<NodeView> RegionView::owner() const
{
    const core::Node *owner = m_impl->region->owner;
    return owner ? std::optional(viewOf(*owner, m_impl->stages)) : std::nullopt;
}

std::vector<ValueView> RegionView::parameters() const
{
    return transformed(m_impl->region->parameters, [this](const core::Node *parameter) {
        return Bridge::make<ValueView>(m_impl->stages, parameter->output());
    });
}

std::vector<NodeView> RegionView::nodes() const
{
    return viewsOf(m_impl->region->nodes, m_impl->stages);
}

std::vector<NodeView> RegionView::allNodes() const
{
    return viewsOf(core::nodesWithin(*m_impl->region), m_impl->stages);
}

std::vector<ValueView> RegionView::results() const
{
    return transformed(m_impl->region->results,
                       [this](core::Value result) { return Bridge::make<ValueView>(m_impl->stages, result); });
}

bool RegionView::operator==(const RegionView &other) const
{
    return m_impl->region == other.m_impl->region;
}

} // namespace switchyard::api
