#include "core/ops/registry.h"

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
    ops.addTensorFlow({"Placeholder", "PlaceholderV2", "PlaceholderWithDefault"},
                      {.role = Role::Input,
                       .infer = [](InferCall &call) { call.setShape(0, call.node().attributeOr("shape", Shape())); }});
    ops.addTensorFlow({"Const", "HostConst"}, {.role = Role::Constant, .evaluate = [](KernelCall &call) {
                                                   call.setOutput(0, call.attribute<Tensor>("value"));
                                               }});
    ops.addTensorFlow({"Identity", "IdentityN", "RefIdentity"},
                      {.role = Role::Identity, .infer = inferSameTypes, .evaluate = passInputsOn});
    ops.addTensorFlow({"NoOp"}, {.role = Role::NoOp, .evaluate = [](KernelCall &) {}});
}

/// The dataflow scheduler gives these their meaning, so they have no kernels. Inference joins a Merge's inputs.
void addDataflowOps(OpRegistry &ops)
{
    constexpr Category control = Category::Control;
    ops.addTensorFlow({"Switch", "RefSwitch"}, {.category = control, .role = Role::Switch, .infer = inferSwitch});
    ops.addTensorFlow({"_SwitchN"}, {.category = control, .role = Role::SwitchN, .infer = inferSwitch});
    ops.addTensorFlow({"Merge", "RefMerge"}, {.category = control, .role = Role::Merge});
    ops.addTensorFlow({"Enter", "RefEnter"}, {.category = control, .role = Role::Enter, .infer = inferSameTypes});
    ops.addTensorFlow({"Exit", "RefExit"}, {.category = control, .role = Role::Exit, .infer = inferSameTypes});
    ops.addTensorFlow({"NextIteration", "RefNextIteration"},
                      {.category = control, .role = Role::NextIteration, .infer = inferSameTypes});
    ops.addTensorFlow({"LoopCond"}, {.category = control, .role = Role::LoopCond, .infer = inferSameTypes});
    ops.addTensorFlow({"ControlTrigger"}, {.category = control, .role = Role::ControlTrigger});
}

void addStructuredOps(OpRegistry &ops)
{
    constexpr Category control = Category::Control;
    ops.addTensorFlow({"If", "StatelessIf"}, {.category = control, .role = Role::If});
    ops.addTensorFlow({"Case", "StatelessCase"}, {.category = control, .role = Role::Case});
    ops.addTensorFlow({"While", "StatelessWhile"}, {.category = control, .role = Role::While});
    ops.addTensorFlow({"PartitionedCall", "StatefulPartitionedCall"}, {.category = control, .role = Role::Call});
}

} // namespace

void addTensorFlowControlOps(OpRegistry &ops)
{
    addValueOps(ops);
    addDataflowOps(ops);
    addStructuredOps(ops);
}

} // namespace switchyard
