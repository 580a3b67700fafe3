#include "core/dialects/pytorch/pytorch_dialect.h"

#include "core/dialects/pytorch/file/export_conditions.h"
#include "core/dialects/pytorch/ops/control_ops.h"
#include "core/dialects/pytorch/ops/definitions.h"
#include "core/dialects/tensorflow/expanded_dialect.h"

namespace switchyard {
namespace {

class PyTorchDialect : public ExpandedDialect {
public:
    PyTorchDialect() : ExpandedDialect("PyTorch", {{"restate assertions", pytorch::restateAssertions}})
    {
        addFirst(PassSlot::ToOnnx, {"warn of conditions", pytorch::warnOfUnstatedConditions});
    }

    void addOps(OpRegistry &ops) const override
    {
        pytorch::addControlOps(ops);
        pytorch::addDefinedOps(ops);
    }

    std::optional<Hazards> hazardsOf(const Node &node) const override { return pytorch::hazardsOf(node); }
};

} // namespace

const Dialect &pyTorchDialect()
{
    static const PyTorchDialect dialect;
    return dialect;
}

} // namespace switchyard
