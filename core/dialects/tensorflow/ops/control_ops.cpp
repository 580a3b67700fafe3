#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/ops/control_flow.h"

namespace switchyard {
namespace {

void inferSameTypes(InferCall &call)
{
    for (int i = 0; i < call.outputCount(); ++i) {
        const DType declared = call.output(i).dtype;
        call.output(i) = call.type(i);
        if (declared != DType::Unknown)
            call.output(i).dtype = declared;
    }
}

void passInputsOn(KernelCall &call)
{
    for (int i = 0; i < call.outputCount(); ++i)
        call.setOutput(i, call.input(i));
}

void inferSwitch(InferCall &call)
{
    for (int i = 0; i < call.outputCount(); ++i)
        call.output(i) = call.type(0);
}

void addValueOps(OpRegistry &ops)
{
    addOps(ops, {"Placeholder", "PlaceholderV2", "PlaceholderWithDefault"},
           {.role = Role::Input,
            .infer = [](InferCall &call) { call.setShape(0, call.node().attributeOr("shape", Shape())); }});
    addOps(ops, {"Const", "HostConst"}, {.role = Role::Constant, .evaluate = [](KernelCall &call) {
                                             call.setOutput(0, call.attribute<Tensor>("value"));
                                         }});
    addOps(ops, {"Identity", "IdentityN", "RefIdentity"},
           {.role = Role::Identity, .infer = inferSameTypes, .evaluate = passInputsOn});
    addOps(ops, {"NoOp"}, {.role = Role::NoOp, .evaluate = [](KernelCall &) {}});
}

/// The dataflow scheduler gives these their meaning, so they have no kernels. Inference joins a Merge's inputs.
void addDataflowOps(OpRegistry &ops)
{
    constexpr Category control = Category::Control;
    addOps(ops, {"Switch", "RefSwitch"},
           {.category = control, .role = Role::Switch, .infer = inferSwitch, .title = "Switch"});
    addOps(ops, {"_SwitchN"}, {.category = control, .role = Role::SwitchN, .infer = inferSwitch});
    addOps(ops, {"Merge", "RefMerge"}, {.category = control, .role = Role::Merge, .title = "Merge"});
    addOps(ops, {"Enter", "RefEnter"},
           {.category = control, .role = Role::Enter, .infer = inferSameTypes, .title = "Enter"});
    addOps(ops, {"Exit", "RefExit"}, {.category = control, .role = Role::Exit, .infer = inferSameTypes});
    addOps(ops, {"NextIteration", "RefNextIteration"},
           {.category = control, .role = Role::NextIteration, .infer = inferSameTypes});
    addOps(ops, {"LoopCond"}, {.category = control, .role = Role::LoopCond, .infer = inferSameTypes});
    addOps(ops, {"ControlTrigger"}, {.category = control, .role = Role::ControlTrigger});
}

LoopForm formOfWhile(const Node &loop)
{
    return {.loop = &loop,
            .condition = loop.regions.at(0),
            .body = loop.regions.at(1),
            .carriedCount = static_cast<int>(loop.inputs.size())};
}

void addStructuredOps(OpRegistry &ops)
{
    constexpr Category control = Category::Control;
    addOps(ops, {"If", "StatelessIf"}, {.category = control, .role = Role::If, .title = "If"});
    addOps(ops, {"Case", "StatelessCase"}, {.category = control, .role = Role::Case, .title = "Case"});
    addOps(ops, {"While", "StatelessWhile"},
           {.category = control, .role = Role::Loop, .loopForm = formOfWhile, .title = "While"});
    addOps(ops, {"PartitionedCall", "StatefulPartitionedCall"},
           {.category = control, .role = Role::Call, .title = "Call"});
}

} // namespace

void addTensorFlowControlOps(OpRegistry &ops)
{
    addValueOps(ops);
    addDataflowOps(ops);
    addStructuredOps(ops);
}

} // namespace switchyard
