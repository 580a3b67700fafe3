#include "core/dialects/tflite/tflite_dialect.h"

#include "core/dialects/tensorflow/expanded_dialect.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/dialects/tflite/ops/definition.h"
#include "core/dialects/tflite/ops/twin_ops.h"
#include "core/dialects/tflite/passes/recurrent_state.h"
#include "core/ops/control_flow.h"
#include "core/ops/registry.h"

namespace switchyard::tflite {
namespace {

void addControlOps(OpRegistry &ops)
{
    const Category control = Category::Control;
    ops.add({.id = {domain, "IF"}, .category = control, .role = Role::If});
    ops.add({.id = {domain, "WHILE"},
             .category = control,
             .role = Role::Loop,
             .loopForm = ops.find(tensorFlowOp("While"))->loopForm});
    ops.add({.id = {domain, "STABLEHLO_COMPOSITE"}, .category = control, .role = Role::Call});
    // The reader has run its subgraph, so the variables and tables start with what that gave them.
    ops.add({.id = {domain, "CALL_ONCE"}, .category = Category::State, .evaluate = [](KernelCall &) {}});
}

class TfliteDialect : public ExpandedDialect {
public:
    TfliteDialect() : ExpandedDialect("TFLite", {{"restate twins", restateTwins}})
    {
        addFirst(PassSlot::BeforeFlattening, {"bind recurrent state", bindRecurrentState});
    }

    void addOps(OpRegistry &ops) const override
    {
        addControlOps(ops);
        addTwinOps(ops);
        Definitions::instance().addTo(ops);
    }

    /// An op that borrows a Meaning would otherwise pass for harmless, even if it divides by zero.
    std::optional<Hazards> hazardsOf(const Node &node) const override
    {
        if (meaningOf(node) == Meaning::Gather)
            return Hazards{{Hazard::Kind::Index, 1, node.attributeOr<int64_t>("axis", 0)}};
        const Definition *definition = Definitions::instance().find(node.op.name());
        if (!definition || meaningOf(node) == Meaning::None || definition->namesake->domain() != tensorFlowDomain)
            return std::nullopt;
        Node namesake = node;
        namesake.op = *definition->namesake;
        return idioms().hazardsOf(namesake);
    }

    bool lowersToOnnx(OpId op) const override
    {
        if (const std::string_view twin = twinOf(op); !twin.empty())
            return ExpandedDialect::lowersToOnnx(tensorFlowOp(twin));
        return op == OpId(domain, "CALL_ONCE") || ExpandedDialect::lowersToOnnx(op);
    }
};

} // namespace

const Dialect &dialect()
{
    static const TfliteDialect tflite;
    return tflite;
}

} // namespace switchyard::tflite
