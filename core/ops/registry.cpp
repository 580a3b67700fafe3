#include "core/ops/registry.h"

#include "core/graph/op_signature.h"
#include "core/ops/op_limits.h"

namespace switchyard {
namespace {

const Op &undefinedOp()
{
    static const Op op{};
    return op;
}

} // namespace

const OpRegistry &OpRegistry::instance()
{
    static const OpRegistry registry = [] {
        OpRegistry ops;
        ops.add({.id = OpId::parameter(), .role = Role::Parameter});
        ops.add({.id = {ownDomain, "Input"}, .role = Role::Input});
        ops.add({.id = {ownDomain, "Call"}, .category = Category::Control, .role = Role::Call});
        addTensorFlowControlOps(ops);
        addTensorFlowPureOps(ops);
        addTensorFlowStateOps(ops);
        addOnnxOps(ops);
        return ops;
    }();
    return registry;
}

void OpRegistry::add(Op op)
{
    m_ops.push_back(std::move(op));
}

void OpRegistry::addTensorFlow(std::initializer_list<std::string_view> names, const Op &op)
{
    for (const std::string_view name : names)
        m_ops.emplace_back(op).id = OpId::tensorFlow(name);
}

const Op &lookUpOp(OpId id)
{
    const Op *best = id.definitionCache().load(std::memory_order_acquire);
    if (best)
        return *best;
    for (const Op &op : OpRegistry::instance().all()) {
        const bool applies =
            op.id.name() == id.name() && op.id.domain() == id.domain() && op.id.version() <= id.version();
        if (applies && (!best || op.id.version() > best->id.version()))
            best = &op;
    }
    if (!best || isPastLastChecked(id))
        best = &undefinedOp();
    id.definitionCache().store(best, std::memory_order_release);
    return *best;
}

bool isKnown(const Node &node)
{
    return node.signature || &opOf(node) != &undefinedOp();
}

bool isStateful(const Node &node)
{
    const Op &op = opOf(node);
    // TensorFlow calls If stateful because its functions may be; we look at the regions instead.
    if (op.role != Role::Plain)
        return op.role == Role::Variable;
    if (op.stateful || !isKnown(node))
        return true;
    return node.signature
           && (node.signature->stateful || std::ranges::any_of(node.signature->inputs, &ArgumentSignature::isRef));
}

const Tensor *constantOf(const Node &node)
{
    const Attribute *value = roleOf(node) == Role::Constant ? node.attributes.find("value") : nullptr;
    return value ? std::get_if<Tensor>(value) : nullptr;
}

} // namespace switchyard
