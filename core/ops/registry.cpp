#include "core/ops/registry.h"

#include "core/graph/op_signature.h"
#include "core/ops/dialect.h"

#include <mutex>
#include <stdexcept>

namespace switchyard {
namespace {

const Op &undefinedOp()
{
    static const Op op{};
    return op;
}

/// Held to grow the registry, and to read it while it may still grow.
std::mutex registryGrowth;

} // namespace

const OpRegistry &OpRegistry::instance()
{
    const std::lock_guard lock(registryGrowth);
    return ofFirstDialects(allDialects().size());
}

const OpRegistry &OpRegistry::ofFirstDialects(size_t count)
{
    static OpRegistry ops;
    static size_t added = 0;
    if (ops.m_ops.empty()) {
        ops.add({.id = OpId::parameter(), .role = Role::Parameter});
        ops.add({.id = {ownDomain, "Input"}, .role = Role::Input});
        ops.add({.id = {ownDomain, "Call"}, .category = Category::Control, .role = Role::Call, .title = "Call"});
    }
    for (; added < count; ++added)
        (ops.m_dialect = allDialects()[added])->addOps(ops);
    return ops;
}

void OpRegistry::add(Op op)
{
    op.dialect = m_dialect;
    Op &added = m_ops.emplace_back(std::move(op));
    m_byName.emplace(added.id.name(), &added);
}

std::vector<Op *> OpRegistry::named(std::string_view name) const
{
    std::vector<Op *> found;
    for (auto [entry, end] = m_byName.equal_range(name); entry != end; ++entry) {
        if (entry->second->dialect == m_dialect)
            found.push_back(entry->second);
    }
    if (found.empty())
        throw std::logic_error("Internal error: the op " + std::string(name) + " is described but not defined.");
    return found;
}

const Op *OpRegistry::find(OpId id) const
{
    const Op *best = nullptr;
    for (auto [entry, end] = m_byName.equal_range(id.name()); entry != end; ++entry) {
        const OpId own = entry->second->id;
        if (own.domain() == id.domain() && own.version() <= id.version()
            && (!best || own.version() > best->id.version()))
            best = entry->second;
    }
    return best && best->dialect && id.version() > best->dialect->rules.lastCheckedVersion ? nullptr : best;
}

const Op &lookUpOp(OpId id)
{
    const Op *op = id.definitionCache().load(std::memory_order_acquire);
    if (op)
        return *op;
    const std::lock_guard lock(registryGrowth);
    for (size_t count = 1; !op && count <= allDialects().size(); ++count)
        op = OpRegistry::ofFirstDialects(count).find(id);
    id.definitionCache().store(op ? op : &undefinedOp(), std::memory_order_release);
    return op ? *op : undefinedOp();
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

Effect effectOf(const Node &node)
{
    const Op &op = opOf(node);
    return op.role == Role::Variable || op.isRandom || !isStateful(node) ? Effect::None : op.effect;
}

const Tensor *constantOf(const Node &node)
{
    const Attribute *value = roleOf(node) == Role::Constant ? node.attributes.find("value") : nullptr;
    return value ? std::get_if<Tensor>(value) : nullptr;
}

} // namespace switchyard
