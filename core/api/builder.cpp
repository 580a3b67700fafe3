#include <switchyard/builder.h>

#include "core/api/model_impl.h"
#include "core/dialects/tensorflow/builder/graph_builder.h"

namespace switchyard::api {
namespace {

/// Stands for one graph in the making. A value that outlives it must not be followed into its nodes.
using GraphToken = std::shared_ptr<const char>;

template <class T>
constexpr bool wrapsCoreType = std::same_as<T, DType> || std::same_as<T, Shape> || std::same_as<T, Tensor>;

template <class T>
core::Attribute coreAttribute(const T &value)
{
    if constexpr (std::same_as<T, double>)
        return static_cast<float>(value);
    else if constexpr (wrapsCoreType<T>)
        return toCore(value);
    else if constexpr (requires { requires wrapsCoreType<typename T::value_type>; })
        return transformed(value, [](const auto &item) { return toCore(item); });
    else
        return value;
}

core::Attributes coreAttributes(const Attributes &attributes)
{
    core::Attributes converted;
    for (const auto &[name, attribute] : attributes)
        converted.set(name, std::visit([](const auto &value) { return coreAttribute(value); }, attribute));
    return converted;
}

const auto &openValue(const Value &value)
{
    if (!value)
        throw Error("A value is needed here, but an empty one was given.");
    return *Bridge::open(value);
}

} // namespace

struct Value::Impl {
    GraphToken graph;
    core::Value value;
    std::string name;
    core::ValueType type;
};

std::string Value::name() const
{
    return openValue(*this).name;
}

DType Value::dtype() const
{
    return toPublic(openValue(*this).type.dtype);
}

Shape Value::shape() const
{
    return toPublic(openValue(*this).type.shape);
}

struct Dataset::Impl {
    Value handle;
    Nest<core::ValueType> element;
};

Value Dataset::handle() const
{
    return m_impl->handle;
}

struct GraphBuilder::Impl {
    explicit Impl(core::ControlForm form) : builder(form) {}

    Value wrap(core::Value value) const { return Bridge::make<Value>(graph, value, value.name(), value.type()); }

    ValueNest wrap(const core::ValueNest &nest) const
    {
        return nest.transformed([this](core::Value value, const std::string &) { return wrap(value); });
    }

    Dataset wrap(const core::DatasetValue &dataset) const
    {
        return Bridge::make<Dataset>(wrap(dataset.handle), dataset.element);
    }

    core::Value unwrap(const Value &value) const
    {
        if (openValue(value).graph != graph)
            throw core::Error({.node = value.name(),
                               .cause = "It belongs to another builder, or to a graph that is finished.",
                               .remedy = "Make it again in this one."});
        return openValue(value).value;
    }

    core::ValueNest unwrap(const ValueNest &nest) const
    {
        return nest.transformed([this](const Value &value, const std::string &) { return unwrap(value); });
    }

    core::Values unwrap(const Values &values) const
    {
        return transformed(values, [this](const Value &value) { return unwrap(value); });
    }

    /// A function of the caller's, as one that takes and gives core's values.
    template <class Function>
    auto adapt(const Function &function) const
    {
        requireFunctions(function);
        return [this, &function](const auto &...nest) { return this->unwrap(callBack(function, wrap(nest)...)); };
    }

    core::GraphBuilder builder;
    GraphToken graph = std::make_shared<char>();
};

GraphBuilder::GraphBuilder(ControlForm form)
    : m_impl(std::make_unique<Impl>(form == ControlForm::SwitchMerge ? core::ControlForm::SwitchMerge
                                                                     : core::ControlForm::Regions))
{
}

GraphBuilder::~GraphBuilder() = default;

Value GraphBuilder::input(const std::string &name, DType dtype, const Shape &shape)
{
    return guarded([&] { return m_impl->wrap(m_impl->builder.input(name, toCore(dtype), toCore(shape))); });
}

Value GraphBuilder::constant(const Tensor &value, const std::string &name)
{
    return guarded([&] { return m_impl->wrap(m_impl->builder.constant(toCore(value), name)); });
}

Values GraphBuilder::node(const std::string &op, const Values &inputs, const Attributes &attributes,
                          const std::string &name)
{
    return guarded([&] {
        const core::Node &node = m_impl->builder.node(op, m_impl->unwrap(inputs), coreAttributes(attributes), name);
        Values outputs;
        for (int i = 0; i < node.outputCount(); ++i)
            outputs.push_back(m_impl->wrap(node.output(i)));
        return outputs;
    });
}

Value GraphBuilder::op(const std::string &op, const Values &inputs, const Attributes &attributes,
                       const std::string &name)
{
    return guarded(
        [&] { return m_impl->wrap(m_impl->builder.op(op, m_impl->unwrap(inputs), coreAttributes(attributes), name)); });
}

ValueNest GraphBuilder::cond(const Value &predicate, const Branch &ifTrue, const Branch &ifFalse,
                             const std::optional<Prototype> &prototype, const std::string &name)
{
    return guarded([&] {
        return m_impl->wrap(m_impl->builder.cond(m_impl->unwrap(predicate), m_impl->adapt(ifTrue),
                                                 m_impl->adapt(ifFalse), prototype, name));
    });
}

ValueNest GraphBuilder::whileLoop(const Test &condition, const Body &body, const ValueNest &variables,
                                  const LoopOptions &options)
{
    return guarded([&] {
        const core::Value limit = options.maximumIterations ? m_impl->unwrap(options.maximumIterations) : core::Value();
        return m_impl->wrap(m_impl->builder.whileLoop(m_impl->adapt(condition), m_impl->adapt(body),
                                                      m_impl->unwrap(variables), {options.name, limit}));
    });
}

Dataset GraphBuilder::slices(const ValueNest &tensors)
{
    return guarded([&] { return m_impl->wrap(m_impl->builder.slices(m_impl->unwrap(tensors))); });
}

Dataset GraphBuilder::takeWhile(const Dataset &source, const Test &predicate, const std::string &name)
{
    return guarded([&] {
        const core::DatasetValue from = {m_impl->unwrap(source.handle()), Bridge::open(source)->element};
        return m_impl->wrap(m_impl->builder.takeWhile(from, m_impl->adapt(predicate), name));
    });
}

std::optional<Tensor> GraphBuilder::constantValue(const Value &value) const
{
    return guarded([&] {
        const core::Tensor *constant = m_impl->builder.constantValue(m_impl->unwrap(value));
        return constant ? std::optional(toPublic(*constant)) : std::nullopt;
    });
}

Model GraphBuilder::finish(const ValueNest &outputs)
{
    return guarded([&] {
        core::Graph graph = m_impl->builder.finish(m_impl->unwrap(outputs));
        m_impl->graph = std::make_shared<char>();
        return Bridge::make<Model>(core::modelOf(std::move(graph)), core::Workspace(), "");
    });
}

} // namespace switchyard::api
